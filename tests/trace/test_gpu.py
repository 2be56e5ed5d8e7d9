"""The trace of NVIDIA's own driver and libraries."""

import os
import re
from typing import ClassVar

import support

import any_driver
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
        if not {"cudart", "cublas"} <= set(support.GIVEN["libraries"].split(",")):
            self.skipTest("built without them")
        done = {mode: self.trace(mode, "toolkit") for mode in traces.MODES}
        for run in done.values():
            self.assertIn("dot: 100\n", run.out)
        self.assert_lines(
            done["calls"],
            "cudaMalloc(devPtr=-><memory>, size=4096) = cudaSuccess",
            "cudaMemcpy(dst=<memory>, src=0x*, count=16, kind=cudaMemcpyHostToDevice) = cudaSuccess",
            "cublasSetPointerMode_v2(handle=0x*, mode=CUBLAS_POINTER_MODE_DEVICE) = CUBLAS_STATUS_SUCCESS",
            "cublasSscal_v2(handle=0x*, n=2, alpha=0x*, x=<memory>, incx=1) = CUBLAS_STATUS_SUCCESS",
            "cublasSdot_v2(handle=0x*, n=2, x=<memory>, incx=1, y=<memory>, incy=1, result=0x*) = *SUCCESS",
        )
        self.assertEqual(list(map(str, done["errors"].lines())), ["cudaSetDevice(device=-1) = cudaErrorInvalidDevice"])
        summary = done["summary"].summary
        self.assertEqual(summary.copied, [(16 + 30 * 7, 2), (4, 1), (8, 1), (0, 0)])
        self.assertEqual(summary.largest, [(777, done["summary"].notes["kept"], "cudaMalloc")])
        self.assertEqual(
            traces.symbols("timeline", done["timeline"].trace), traces.symbols("calls", done["calls"].trace)
        )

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
