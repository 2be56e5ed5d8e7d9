"""Runs the examples as a user would: with no CUDA, with parts of it, and on a GPU."""

import collections
import os
import re
import subprocess

import support
import traces

# The start of an ELF file whose machine is 190, NVIDIA's GPUs.
CUBIN = re.compile(rb"\x7fELF\x02\x01\x01.{11}\xbe\x00", re.DOTALL)


class Example(support.Case):
    def need_kernels(self) -> None:
        if "saxpy" not in support.GIVEN:
            self.skipTest("built without NVRTC")


class WithoutGpu(Example):
    def run_example(self, name: str, **variables: str | os.PathLike[str]) -> subprocess.CompletedProcess[str]:
        self.need_kernels()
        return support.run(support.given(name), CUSHIM_NVRTC_LIBRARY=self.folder / "absent.so", **variables)

    def test_saxpy_says_why_and_uses_the_cpu(self) -> None:
        kepler = {
            "CUSHIM_CUDA_LIBRARY": support.given("fake"),
            "CUSHIM_FAKE_ATTRIBUTES": "COMPUTE_CAPABILITY_MAJOR=3",
        }
        for cause, variables in [
            ("CUSHIM_DISABLE", {"CUSHIM_DISABLE": "1"}),
            ("absent.so", {"CUSHIM_CUDA_LIBRARY": self.folder / "absent.so"}),
            ("is too old", kepler),
        ]:
            with self.subTest(cause):
                done = self.run_example("saxpy", **variables)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertIn(cause, done.stdout)
                self.assertIn("saxpy on the CPU: all 1000000 results are right", done.stdout)

    def test_saxpy_runs_on_the_fake_driver_without_nvrtc(self) -> None:
        for name in ("saxpy", "saxpy_ptx"):
            trace = self.folder / f"{name}.txt"
            done = self.run_example(
                name,
                CUSHIM_CUDA_LIBRARY=support.given("fake"),
                CUSHIM_FAKE_DRIVER_VERSION="13.9",
                CUSHIM_FAKE_CHECK="1",
                CUSHIM_FAKE_TRACE=trace,
            )
            self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
            self.assertEqual(done.stdout, "saxpy on the GPU: all 1000000 results are right\n")
            self.assertIn("cuLaunchKernel", trace.read_text(encoding="utf-8"))

    def test_frames_are_right_on_the_cpu_and_on_the_fake_driver(self) -> None:
        fake = {"CUSHIM_CUDA_LIBRARY": support.given("fake"), "CUSHIM_FAKE_CHECK": "1"}
        for device, variables in [("CPU", {"CUSHIM_DISABLE": "1"}), ("GPU", fake)]:
            done = self.run_example("frames", **variables)
            self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
            self.assertEqual(done.stdout, f"frames on the {device}: 12 of 12 are right\n")

    def test_only_one_saxpy_holds_cubins(self) -> None:
        self.need_kernels()
        self.assertTrue(CUBIN.search(support.given("saxpy").read_bytes()))
        self.assertFalse(CUBIN.search(support.given("saxpy_ptx").read_bytes()))

    def test_the_others_start_with_no_driver(self) -> None:
        for name in ("dropin", "typed"):
            output = self.succeed(support.given(name), CUSHIM_CUDA_LIBRARY=self.folder / "absent.so")
            self.assertRegex(output, "^No GPU: .*CUDA_ERROR_NO_DEVICE")

    def test_the_others_describe_the_device(self) -> None:
        for name in ("dropin", "typed"):
            output = self.succeed(
                support.given(name),
                CUSHIM_CUDA_LIBRARY=support.given("fake"),
                CUSHIM_FAKE_DEVICE_NAME="Card",
                CUSHIM_FAKE_MEMORY_MB="5000",
            )
            self.assertEqual(output, "GPU 0: Card, 5000 MiB\n")


class GpuExample(Example):
    def output(self, name: str, **variables: str) -> str:
        """In this process's own environment, which may be what leads to CUDA."""
        command, environment = [support.given(name)], os.environ | variables
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=100, env=environment)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def setUp(self) -> None:
        super().setUp()
        self.described = self.output("dropin")
        if self.described.startswith("No GPU") and os.environ.get("CUSHIM_REQUIRE_GPU", "") in ("", "0"):
            self.skipTest("no GPU")


class OnGpu(GpuExample):
    def check_saxpy(self, name: str, **variables: str) -> None:
        self.need_kernels()
        output = self.output(name, CUSHIM_NVRTC_LIBRARY=str(self.folder / "absent.so"), **variables)
        self.assertEqual(output, "saxpy on the GPU: all 1000000 results are right\n")

    def test_the_others_describe_the_gpu(self) -> None:
        self.assertTrue(re.fullmatch(r"GPU 0: .+, [1-9]\d+ MiB\n", self.described), self.described)
        self.assertIn(self.described, self.output("typed"))

    def test_frames(self) -> None:
        self.need_kernels()
        self.assertEqual(self.output("frames"), "frames on the GPU: 12 of 12 are right\n")

    def test_saxpy_from_a_cubin(self) -> None:
        self.check_saxpy("saxpy", CUDA_DISABLE_PTX_JIT="1", CUDA_CACHE_DISABLE="1")

    def test_saxpy_from_ptx(self) -> None:
        self.check_saxpy("saxpy_ptx", CUDA_CACHE_DISABLE="1")


class Traced:
    """For an Example with `output`."""

    def trace(self, name: str) -> tuple[list[traces.Line], traces.Summary, list[dict]]:
        """In each mode the example prints what it does untraced, and none of its calls fails."""
        if name not in support.GIVEN:
            self.skipTest("built without it")
        usual = self.output(name)
        texts = {}
        for mode in traces.MODES:
            file = self.folder / f"{name}.{mode}"
            self.assertEqual(self.output(name, CUSHIM_TRACE=mode, CUSHIM_TRACE_FILE=str(file)), usual, mode)
            texts[mode] = file.read_bytes().decode()
        self.show(name, texts)
        self.assertEqual(texts["errors"], "")
        (summary,) = traces.summaries(texts["summary"])
        lines, slices = traces.lines(texts["calls"]), traces.slices(texts["timeline"])
        for symbols in ({line.symbol for line in lines}, {event["name"] for event in slices}, set(summary.rows)):
            self.assertIn("cuInit", symbols)
        return lines, summary, slices

    def show(self, name: str, texts: dict[str, str]) -> None:
        pass

    def check_kernel(self, name: str, kernel: str, launches: int, up: int, down: int) -> None:
        lines, summary, slices = self.trace(name)
        in_lines = [line.arguments.split('"')[1] for line in lines if line.symbol.startswith("cuLaunchKernel")]
        in_slices = [event["args"]["kernel"] for event in slices if event["name"].startswith("cuLaunchKernel")]
        for names in (in_lines, in_slices):
            self.assertEqual(collections.Counter(name.split("(")[0] for name in names), {kernel: launches})
        self.assertEqual([size for size, _ in summary.copied], [up, down, 0, 0])
        self.assertEqual(summary.largest, [])

    def test_the_two_that_describe_the_device(self) -> None:
        lines, summary, slices = self.trace("dropin")
        expected = ["cuInit", "cuDeviceGet", "cuDeviceGetName", "cuDeviceTotalMem_v2"]
        self.assertEqual([line.symbol for line in lines], expected)
        self.assertEqual([event["name"] for event in slices], expected)
        self.assertEqual(summary.counts, dict.fromkeys(expected, 1))
        self.assertIn(lines[2].arguments.split(",")[0], "".join(map(str, self.trace("typed")[0])))

    def test_saxpy(self) -> None:
        self.check_kernel("saxpy", "saxpy", 1, 8_000_000, 4_000_000)

    def test_frames(self) -> None:
        self.check_kernel("frames", "negative", 12, 12 * 1280 * 720 * 4, 12 * 1280 * 720 * 4)


class TracedOnTheFake(Traced, Example):
    def output(self, name: str, **variables: str) -> str:
        fake = {"CUSHIM_CUDA_LIBRARY": support.given("fake"), "CUSHIM_FAKE_CHECK": "1"}
        done = support.run(support.given(name), CUSHIM_FAKE_DRIVER_VERSION="13.9", **fake, **variables)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return done.stdout


class TracedOnGpu(Traced, GpuExample):
    def show(self, name: str, texts: dict[str, str]) -> None:
        calls = [line[:600] for line in texts["calls"].splitlines() if "Query(" not in line]
        print(f"---- {name}", *calls[:70], texts["errors"], texts["summary"], sep="\n")

    def check_math(self, name: str, symbol: str, down: int) -> None:
        if name in support.GIVEN and "was not found" in support.run(support.given(name), **os.environ).stderr:
            self.skipTest("its library is not installed")
        lines, summary, slices = self.trace(name)
        for symbols in ([line.symbol for line in lines], [event["name"] for event in slices], summary.rows):
            self.assertRegex(" ".join(symbols), symbol)
        self.assertEqual(summary.copied[1][0], down)

    def test_gemm(self) -> None:
        self.check_math("gemm", r"cublas\w*[Gg]emm", 4 * 4)

    def test_spectrum(self) -> None:
        self.check_math("spectrum", r"cufft(Xt)?Exec", 5 * 8)

    def test_einsum(self) -> None:
        self.check_math("einsum", r"cutensor(Contract|Elementwise|Reduce)", 3 * 4)


if __name__ == "__main__":
    support.main()
