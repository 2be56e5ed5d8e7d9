#include "benchmarks/spin.hpp"
#include "trace/scenario.hpp"

#include <cushim/error.hpp>
#include <cushim/init.hpp>

#ifdef WITH_TOOLKIT
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#endif

#include <array>

namespace cushim::test {
namespace {

std::array<char, 1 << 16> host_bytes;

void start(const std::string& /*argument*/) {
    CUdevice device = -1;
    CUcontext context = nullptr;
    SHOW(cuInit(0));
    SHOW(cuDeviceGet(&device, 0));
    SHOW(api::cuDevicePrimaryCtxRetain(&context, 0));
    SHOW(cuCtxSetCurrent(context));
    note("context", context);
}

CUDA_MEMCPY2D upload_2d(CUdeviceptr to) {
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = host_bytes.data();
    copy.srcPitch = 40;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = to;
    copy.dstPitch = 64;
    copy.WidthInBytes = 30;
    copy.Height = 7;
    return copy;
}

void arguments(const std::string& /*argument*/) {
    std::array<char, 200> name{};
    int warp = 0;
    SHOW(cuDeviceGetName(name.data(), name.size(), 0));
    SHOW(api::cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
    std::printf("device: %s, %d\n", name.data(), warp);

    CUstream stream = nullptr;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    SHOW(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
    SHOW(cuStreamIsCapturing(stream, &status));
    note("stream", stream);

    CUdeviceptr memory = 0;
    SHOW(cuMemAlloc(&memory, 4096));
    note("memory", memory);
    note("host", host_bytes.data());
    const CUDA_MEMCPY2D copy = upload_2d(memory);
    SHOW(cuMemcpy2D(&copy));
    SHOW(cuMemcpyDtoH(host_bytes.data(), memory, 8));
    SHOW(cuMemFree(memory));

    CUarray array = nullptr;
    CUDA_ARRAY_DESCRIPTOR shape{16, 8, CU_AD_FORMAT_FLOAT, 2};
    SHOW(cuArrayCreate(&array, &shape));
    shape = {1, 1, CU_AD_FORMAT_HALF, 1};
    SHOW(cuArrayGetDescriptor(&shape, array));
    SHOW(cuArrayDestroy(array));
    SHOW(cuStreamDestroy(stream));
}

void kernels(const std::string& /*argument*/) {
    CUmodule module = nullptr;
    CUfunction empty = nullptr;
    CUfunction touch = nullptr;
    SHOW(cuModuleLoadData(&module, std::string{spin_ptx}.c_str()));
    SHOW(cuModuleGetFunction(&empty, module, "empty"));
    SHOW(api::cuModuleGetFunction(&touch, module, "touch"));
    note("empty", empty);
    SHOW(cuLaunchKernel(empty, 2, 3, 4, 5, 6, 7, 8, nullptr, nullptr, nullptr));

    CUdeviceptr data = 0;
    void* parameter = &data;
    const CUlaunchConfig config{9, 1, 1, 32, 1, 1, 0, nullptr, nullptr, 0};
    SHOW(api::cuLaunchKernelEx(&config, touch, &parameter, nullptr));
    // No device has blocks so large.
    SHOW(cuLaunchKernel(empty, 1, 1, 1, 5000, 1, 1, 0, nullptr, nullptr, nullptr));
    SHOW(cuCtxSynchronize());
    SHOW(cuModuleUnload(module));
}

std::string ptx_of(const std::string& kernel_name) {
    return ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry " + kernel_name + "() { ret; }";
}

/// The program never says these kernels' names. The second module may get the handles of the first.
void enumerated([[maybe_unused]] const std::string& argument) {
#if CUDA_VERSION >= 12040
    for (const std::string name : {"first", "second"}) {
        CUmodule module = nullptr;
        CUfunction function = nullptr;
        SHOW(cuModuleLoadData(&module, ptx_of(name).c_str()));
        SHOW(cuModuleEnumerateFunctions(&function, 1, module));
        SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
        SHOW(cuCtxSynchronize());
        SHOW(cuModuleUnload(module));
    }
#endif
}

/// Launches a library's kernel by its own handle, and then by its function's.
void library(const std::string& kernel_name) {
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    CUfunction function = nullptr;
    SHOW(cuLibraryLoadData(&library, ptx_of(kernel_name).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    SHOW(cuLibraryGetKernel(&kernel, library, kernel_name.c_str()));
    SHOW(cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    SHOW(cuKernelGetFunction(&function, kernel));
    SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    SHOW(cuCtxSynchronize());
    SHOW(cuLibraryUnload(library));
}

/// The program never says this kernel's name either, and its handle is not a function's.
void enumerated_library([[maybe_unused]] const std::string& argument) {
#if CUDA_VERSION >= 12040
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    SHOW(cuLibraryLoadData(&library, ptx_of("third").c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    SHOW(cuLibraryEnumerateKernels(&kernel, 1, library));
    SHOW(cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    SHOW(cuCtxSynchronize());
    SHOW(cuLibraryUnload(library));
#endif
}

/// Queries a stream that has 50 ms of work.
void query(const std::string& /*argument*/) {
    CUmodule module = nullptr;
    CUfunction spin = nullptr;
    std::uint64_t nanoseconds = 50'000'000;
    void* parameter = &nanoseconds;
    SHOW(cuModuleLoadData(&module, std::string{spin_ptx}.c_str()));
    SHOW(cuModuleGetFunction(&spin, module, "spin"));
    SHOW(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, nullptr, &parameter, nullptr));
    SHOW(cuStreamQuery(nullptr));
    SHOW(cuCtxSynchronize());
}

void bad_ordinal(const std::string& /*argument*/) {
    CUdevice device = 4242;
    note("device", &device);
    try {
        check(api::cuDeviceGet(&device, 99));
    } catch (const Error& error) {
        std::printf("reason: %s\n", error.reason().c_str());
    }
}

void texts(const std::string& /*argument*/) {
    const char* name = "";
    const char* text = "";
    SHOW(cuGetErrorName(CUDA_ERROR_OUT_OF_MEMORY, &name));
    SHOW(api::cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    std::printf("name: %s\ntext: %s\n", name, text);
}

void newer_function([[maybe_unused]] const std::string& argument) {
#if CUDA_VERSION >= 12040
    unsigned count = 0;
    SHOW(cuModuleGetFunctionCount(&count, nullptr));
#endif
}

void copies(const std::string& /*argument*/) {
    CUdeviceptr device = 0;
    void* pinned = nullptr;
    SHOW(cuMemAlloc(&device, 1 << 16));
    SHOW(cuMemAllocHost(&pinned, 1 << 16));
    const CUdeviceptr other = device + (1 << 15);
    SHOW(cuMemcpyHtoD(device, host_bytes.data(), 1000));
    SHOW(api::cuMemcpyHtoDAsync(device, pinned, 2000, nullptr));
    SHOW(cuMemcpyDtoH(host_bytes.data(), device, 500));
    SHOW(cuMemcpyDtoD(other, device, 77));
    // This one fails, and so copies nothing.
    SHOW(cuMemcpyHtoD(0, host_bytes.data(), 9));

    const CUDA_MEMCPY2D rows = upload_2d(device);
    SHOW(cuMemcpy2DAsync(&rows, nullptr));
    CUDA_MEMCPY3D box{};
    box.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    box.srcDevice = device;
    box.dstMemoryType = CU_MEMORYTYPE_HOST;
    box.dstHost = pinned;
    box.srcPitch = box.dstPitch = 32;
    box.srcHeight = box.dstHeight = 8;
    box.WidthInBytes = 11;
    box.Height = 5;
    box.Depth = 3;
    SHOW(cuMemcpy3D(&box));
    SHOW(cuMemFreeHost(pinned));
    SHOW(cuMemFree(device));
}

/// Only the addresses tell which way these go.
void unified_copies(const std::string& /*argument*/) {
    CUdeviceptr device = 0;
    void* pinned = nullptr;
    SHOW(cuMemAlloc(&device, 1 << 16));
    SHOW(cuMemAllocHost(&pinned, 1 << 16));
    const auto locked = reinterpret_cast<CUdeviceptr>(pinned);
    const auto pageable = reinterpret_cast<CUdeviceptr>(host_bytes.data());
    SHOW(cuMemcpyAsync(device + 16, locked + 8, 1, nullptr));
    SHOW(cuMemcpyAsync(device, pageable, 2, nullptr));
    SHOW(cuMemcpyAsync(locked, device + 100, 10, nullptr));
    SHOW(cuMemcpy(pageable, device, 20));
    SHOW(cuMemcpyAsync(device + 1000, device, 300, nullptr));
    SHOW(cuMemcpy(locked, pageable, 4000));
    CUDA_MEMCPY2D rows = upload_2d(device);
    rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    rows.srcDevice = locked;
    SHOW(cuMemcpy2D(&rows));
    SHOW(cuCtxSynchronize());
    SHOW(cuMemFreeHost(pinned));
    SHOW(cuMemFree(device));
}

/// Makes two allocations of each kind, and frees the second.
void leaks(const std::string& /*argument*/) {
    for (const bool freed : {false, true}) {
        CUdeviceptr plain = 0;
        CUdeviceptr ordered = 0;
        CUdeviceptr managed = 0;
        CUdeviceptr pitched = 0;
        void* pinned = nullptr;
        std::size_t pitch = 0;
        SHOW(cuMemAlloc(&plain, 5000));
        SHOW(cuMemAllocAsync(&ordered, 400, nullptr));
        SHOW(cuMemAllocManaged(&managed, 30, CU_MEM_ATTACH_GLOBAL));
        SHOW(cuMemHostAlloc(&pinned, 2, 0));
        SHOW(cuMemAllocPitch(&pitched, &pitch, 100, 300, 4));
        if (freed) {
            SHOW(cuMemFreeAsync(plain, nullptr));
            SHOW(cuMemFree(ordered));
            SHOW(cuMemFree(managed));
            SHOW(cuMemFreeHost(pinned));
            SHOW(cuMemFree(pitched));
        } else {
            note("plain", plain);
            note("ordered", ordered);
            note("managed", managed);
            note("pinned", pinned);
            note("pitched", pitched);
            note("pitch", pitch);
        }
    }
    CUdeviceptr refused = 1234;
    SHOW(cuMemAlloc(&refused, std::size_t{1} << 50U));
}

void toolkit([[maybe_unused]] const std::string& argument) {
#ifdef WITH_TOOLKIT
    std::array<float, 4> host{3, 4, 2, 0};
    void* memory = nullptr;
    void* kept = nullptr;
    SHOW(cudaMalloc(&memory, 4096));
    SHOW(cudaMalloc(&kept, 777));
    note("memory", memory);
    note("kept", kept);
    auto* device = static_cast<float*>(memory);
    SHOW(cudaMemcpy(device, host.data(), 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyAsync(device + 8, device, 8, cudaMemcpyDefault, nullptr));
    SHOW(cudaMemcpy2D(device + 64, 64, host_bytes.data(), 40, 30, 7, cudaMemcpyDefault));

    // The factor and the result lie on the device, where the host cannot follow.
    cublasHandle_t handle = nullptr;
    SHOW(cublasCreate(&handle));
    SHOW(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    SHOW(cublasSscal(handle, 2, device + 2, device, 1));
    SHOW(cublasSdot(handle, 2, device, 1, device, 1, device + 3));
    SHOW(cudaMemcpy(host.data(), device + 3, 4, cudaMemcpyDeviceToHost));
    std::printf("dot: %g\n", static_cast<double>(host[0]));
    SHOW(cublasDestroy(handle));
    SHOW(cudaFree(memory));
    SHOW(cudaSetDevice(-1));
#endif
}

} // namespace

std::span<const Step> gpu_steps() {
    static constexpr Step steps[] = {
        {"start", start},     {"arguments", arguments},
        {"kernels", kernels}, {"enumerated", enumerated},
        {"library", library}, {"enumerated-library", enumerated_library},
        {"query", query},     {"bad-ordinal", bad_ordinal},
        {"texts", texts},     {"newer-function", newer_function},
        {"copies", copies},   {"unified-copies", unified_copies},
        {"leaks", leaks},     {"toolkit", toolkit},
    };
    return steps;
}

} // namespace cushim::test
