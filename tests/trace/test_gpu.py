"""The trace of NVIDIA's own driver and libraries."""

import os
import re
from typing import ClassVar

import any_driver
import support
import traces
import tracing


class OnGpu(any_driver.Tests, tracing.Case):
    busy: ClassVar = {}
    have_gpu = None

    def environment(self, **variables):
        """This process's own, which may be what leads to CUDA."""
        return os.environ | {name: os.fspath(value) for name, value in variables.items()}

    def attempt(self, mode, *steps, **options):
        """Shows each run, since the next chance to see it may be far off."""
        done = super().attempt(mode, *steps, **options)
        shown = [line[:600] for line in done.trace.splitlines()[:40]]
        failed = re.findall(r"(?m)^\w+ [1-9]\d* errno.*", done.out)
        print(f"---- {mode} {' '.join(steps)}: status {done.status}, {failed}", *shown, done.err, sep="\n")
        return done

    def setUp(self):
        super().setUp()
        if OnGpu.have_gpu is None:
            out = self.attempt(None, "start", "bad-ordinal").out
            OnGpu.have_gpu, OnGpu.has_log = out.startswith("cuInit 0 "), "the driver's log" in out
        if not self.have_gpu:
            self.assertIn(os.environ.get("CUSHIM_REQUIRE_GPU", ""), ("", "0"), "there is no GPU")
            self.skipTest("no GPU")

    def test_a_librarys_kernels(self):
        steps = ["start", "library=empty"]
        self.assert_lines(self.trace("calls", *steps), *['cuLaunchKernel(f=0x* "empty", *) = CUDA_SUCCESS'] * 2)
        self.assertEqual(self.launches(*steps), [{"empty"}] * 2)
        if tracing.CUDA_VERSION >= 12040:
            self.assertEqual(self.launches("start", "enumerated-library"), [{"third"}])

    def test_the_runtime_and_cublas(self):
        for run in any_driver.check_toolkit(self, "toolkit"):
            self.assertIn("dot: 100\n", run.out)

    def test_a_crash_inside_the_driver(self):
        done = self.attempt("calls", "start", "fault-in-call")
        self.assertNotEqual(done.status, 0)
        self.assert_lines(done, "cuCtxSetCurrent(*", "cuCtxGetCurrent(pctx=0x*) = SIGSEGV")

    def test_a_program_that_ends_with_its_context_alive(self):
        for mode in tracing.ALL_CALLS:
            done = self.trace(mode, "start", "destructors")
            self.assertIn("cuMemFree_v2", traces.symbols(mode, done.trace))


if __name__ == "__main__":
    support.main()
