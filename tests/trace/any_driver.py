"""Tests that hold on the fake driver and on NVIDIA's."""

import collections
import re

import support
import traces
import tracing
from tracing import ALL_CALLS

SUCCESS = " = CUDA_SUCCESS"


class Tests:
    """For a tracing.Case, with `has_log` and `busy`, the variables under which a stream has unfinished work."""

    def test_arguments_have_names_and_outputs_have_values(self):
        done = self.trace("calls", "start", "arguments")
        name = re.search("device: (.+), 32", done.out)[1]
        self.assert_lines(
            done,
            "cuInit(Flags=0x0)" + SUCCESS,
            "cuDeviceGet(device=->0, ordinal=0)" + SUCCESS,
            "cuDevicePrimaryCtxRetain(pctx=-><context>, dev=0)" + SUCCESS,
            "cuCtxSetCurrent(ctx=<context>)" + SUCCESS,
            f'cuDeviceGetName(name=->"{name}", len=200, dev=0)' + SUCCESS,
            "cuDeviceGetAttribute(pi=->32, attrib=CU_DEVICE_ATTRIBUTE_WARP_SIZE, dev=0)" + SUCCESS,
            "cuStreamCreateWithPriority(phStream=-><stream>, flags=0x1, priority=-1)" + SUCCESS,
            "cuStreamIsCapturing(hStream=<stream>, captureStatus=->CU_STREAM_CAPTURE_STATUS_NONE)" + SUCCESS,
            "cuMemAlloc_v2(dptr=-><memory>, bytesize=4096)" + SUCCESS,
            "cuMemcpy2D_v2(pCopy={srcXInBytes=0, srcY=0, srcMemoryType=CU_MEMORYTYPE_HOST, srcHost=<host>, *"
            "srcArray=NULL, srcPitch=40, *dstDevice=<memory>, *dstPitch=64, WidthInBytes=30, Height=7})" + SUCCESS,
            "cuMemcpyDtoH_v2(dstHost=<host>, srcDevice=<memory>, ByteCount=8)" + SUCCESS,
            "cuMemFree_v2(dptr=<memory>)" + SUCCESS,
            "cuArrayCreate_v2(pHandle=->0x*, "
            "pAllocateArray={Width=16, Height=8, Format=CU_AD_FORMAT_FLOAT, NumChannels=2})" + SUCCESS,
            "cuArrayGetDescriptor_v2("
            "pArrayDescriptor=->{Width=16, Height=8, Format=CU_AD_FORMAT_FLOAT, NumChannels=2}, hArray=0x*)" + SUCCESS,
        )

    def test_launches_have_their_kernels_names(self):
        done = self.trace("calls", "start", "kernels")
        self.assert_lines(
            done,
            'cuModuleGetFunction(hfunc=-><empty>, hmod=0x*, name="empty")' + SUCCESS,
            'cuLaunchKernel(f=<empty> "empty", gridDimX=2, gridDimY=3, gridDimZ=4, blockDimX=5, blockDimY=6, '
            "blockDimZ=7, sharedMemBytes=8, hStream=NULL, kernelParams=NULL, extra=NULL)" + SUCCESS,
            'cuLaunchKernelEx(config={gridDimX=9, *numAttrs=0}, f=0x* "touch", kernelParams=0x*, extra=NULL)' + SUCCESS,
            'cuLaunchKernel(f=<empty> "empty", *blockDimX=5000, *) = CUDA_ERROR_INVALID_VALUE',
        )
        (failed,) = self.trace("errors", "start", "kernels").lines()
        self.assertRegex(str(failed), '^cuLaunchKernel.* "empty", .*blockDimX=5000')
        self.assertEqual(
            self.launches("start", "kernels"), [{"empty"}, {"touch"}, {"empty", "CUDA_ERROR_INVALID_VALUE"}]
        )

    def launches(self, *steps):
        found = traces.slices(self.trace("timeline", *steps).trace)
        return [set(traces.details(event)) for event in found if event["name"].startswith("cuLaunchKernel")]

    def test_a_kernel_that_the_program_never_named(self):
        if tracing.CUDA_VERSION < 12040:
            self.skipTest("these headers cannot enumerate kernels")
        self.assert_lines(
            self.trace("calls", "start", "enumerated"),
            'cuLaunchKernel(f=0x* "first", *' + SUCCESS,
            'cuLaunchKernel(f=0x* "second", *' + SUCCESS,
        )
        self.assertEqual(self.launches("start", "enumerated"), [{"first"}, {"second"}])

    def test_the_drivers_log_is_in_the_line_and_still_in_the_error(self):
        if not self.has_log:
            self.skipTest("these headers have no log")
        words = "the driver's log for cuDeviceGet says \"Parameter ordinal must be between"
        for mode in ("errors", "calls"):
            done = self.trace(mode, "start", "bad-ordinal", "bad-ordinal")
            self.assertEqual(done.out.count("reason: " + words), 2, done.out)
            self.assert_lines(done, "cuDeviceGet(device=<device>, ordinal=99) = CUDA_ERROR_INVALID_DEVICE")
            causes = [line.cause for line in done.lines() if line.cause]
            self.assertEqual([cause[: len(words)] for cause in causes], [words] * 2, done.trace)
            self.assertEqual([cause.count("Parameter ordinal") for cause in causes], [1, 1], done.trace)

    def test_not_ready_is_no_failure(self):
        done = {mode: self.trace(mode, "start", "query", **self.busy) for mode in traces.MODES}
        self.assert_lines(done["calls"], "cuStreamQuery(hStream=NULL) = CUDA_ERROR_NOT_READY")
        self.assertIn("cuStreamQuery 600", done["errors"].out)
        self.assertEqual(done["errors"].trace, "")
        self.assertEqual(done["summary"].summary.rows["cuStreamQuery"][:2], (1, 0))
        (query,) = (event for event in traces.slices(done["timeline"].trace) if event["name"] == "cuStreamQuery")
        self.assertEqual(traces.details(query), ["CUDA_ERROR_NOT_READY"])

    def test_bytes_each_way(self):
        summary = self.trace("summary", "start", "copies").summary
        self.assertEqual(summary.copied, [(1000 + 2000 + 30 * 7, 3), (500 + 11 * 5 * 3, 2), (77, 1), (0, 0)])
        self.assertEqual(summary.rows["cuMemcpyHtoD_v2"][:2], (2, 1))
        self.assertEqual(summary.never_freed, (0, 0))

    def test_bytes_each_way_between_unified_addresses(self):
        summary = self.trace("summary", "start", "unified-copies").summary
        self.assertEqual(summary.copied, [(1 + 2 + 30 * 7, 3), (10 + 20, 2), (300, 1), (4000, 1)])

    def test_allocations_never_freed(self):
        done = self.trace("summary", "start", "leaks")
        notes = done.notes
        expected = [
            (notes["pitch"] * 300, notes["pitched"], "cuMemAllocPitch_v2"),
            (5000, notes["plain"], "cuMemAlloc_v2"),
            (400, notes["ordered"], "cuMemAllocAsync"),
            (30, notes["managed"], "cuMemAllocManaged"),
            (2, notes["pinned"], "cuMemHostAlloc"),
        ]
        self.assertEqual(done.summary.largest, expected)
        self.assertEqual(done.summary.never_freed, (sum(size for size, _, _ in expected), 5))

    def test_threads_lose_and_mix_nothing(self):
        for mode in ALL_CALLS:
            done = self.trace(mode, "start", "eight-threads=150")
            self.assertEqual(traces.symbols(mode, done.trace).count("cuDeviceGetName"), 8 * 150, mode)
            if mode == "calls":
                numbers = collections.defaultdict(list)
                for line in done.lines("cuDeviceGetName"):
                    numbers[line.thread].append(int(re.search(r"len=(\d+)", line.arguments)[1]))
                self.assertEqual(list(numbers.values()), [list(range(1, 151))] * 8)
            elif mode == "timeline":
                tracks = collections.Counter(event["tid"] for event in traces.slices(done.trace))
                self.assertEqual(sorted(tracks.values()), [4] + [150] * 8)


def check_toolkit(case, *steps, **variables):
    """Returns the run in each mode."""
    if not {"cudart", "cublas"} <= set(support.GIVEN["libraries"].split(",")):
        case.skipTest("built without them")
    done = {mode: case.trace(mode, *steps, **variables) for mode in traces.MODES}
    case.assert_lines(
        done["calls"],
        "cudaMalloc(devPtr=-><memory>, size=4096) = cudaSuccess",
        "cudaMemcpy(dst=<memory>, src=0x*, count=16, kind=cudaMemcpyHostToDevice) = cudaSuccess",
        "cublasSetPointerMode_v2(handle=0x*, mode=CUBLAS_POINTER_MODE_DEVICE) = CUBLAS_STATUS_SUCCESS",
        "cublasSscal_v2(handle=0x*, n=2, alpha=0x*, x=<memory>, incx=1) = CUBLAS_STATUS_SUCCESS",
        "cublasSdot_v2(handle=0x*, n=2, x=<memory>, incx=1, y=<memory>, incy=1, result=0x*) = *SUCCESS",
    )
    case.assertEqual(list(map(str, done["errors"].lines())), ["cudaSetDevice(device=-1) = cudaErrorInvalidDevice"])
    summary = done["summary"].summary
    case.assertEqual(summary.copied, [(16 + 30 * 7, 2), (4, 1), (8, 1), (0, 0)])
    case.assertEqual(summary.largest, [(777, done["summary"].notes["kept"], "cudaMalloc")])
    case.assertEqual(traces.symbols("timeline", done["timeline"].trace), traces.symbols("calls", done["calls"].trace))
    return done.values()
