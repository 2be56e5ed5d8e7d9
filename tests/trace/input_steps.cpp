#include "support/support.hpp"
#include "trace/scenario.hpp"

#include <cuda.h>

#include <array>
#include <cstring>
#include <thread>
#include <vector>

#include <pthread.h>

namespace cushim::test {
namespace {

template <class T>
T* as(void* pointer) {
    return static_cast<T*>(pointer);
}

/// For a driver that fails each call before it looks at the arguments.
void bad_pointers(const std::string& /*argument*/) {
    // A sanitizer reports a read of the last.
    std::vector<char> freed(4096, 'd');
    void* const dangling = freed.data();
    freed = std::vector<char>{};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    for (void* bad : {static_cast<void*>(nullptr), reinterpret_cast<void*>(1), reinterpret_cast<void*>(-8LL),
                      static_cast<void*>(forbidden_page()), dangling}) {
        SHOW(cuDeviceGetName(as<char>(bad), 100, 0));
        SHOW(cuMemAlloc(as<CUdeviceptr>(bad), 16));
        SHOW(cuModuleLoad(as<CUmodule>(bad), as<char>(bad)));
        SHOW(cuModuleGetFunction(as<CUfunction>(bad), as<CUmod_st>(bad), as<char>(bad)));
        SHOW(cuMemcpy2D(as<CUDA_MEMCPY2D>(bad)));
        SHOW(cuMemcpy3D(as<CUDA_MEMCPY3D>(bad)));
        SHOW(cuLaunchKernel(as<CUfunc_st>(bad), 1, 1, 1, 1, 1, 1, 0, nullptr, as<void*>(bad), as<void*>(bad)));
        SHOW(cuLaunchKernelEx(as<CUlaunchConfig>(bad), as<CUfunc_st>(bad), as<void*>(bad), nullptr));
    }
    char* const end = forbidden_page();
    std::memcpy(end - 4, "tail", 4); // NOLINT(bugprone-not-null-terminated-result)
    CUmodule module = nullptr;
    SHOW(cuModuleLoad(&module, end - 4));
    SHOW(cuMemcpy2D(as<CUDA_MEMCPY2D>(end - 16)));
}

/// Calls that succeed without touching what lies behind some pointer, or beyond some length.
void unused_pointers(const std::string& /*argument*/) {
    char* const end = forbidden_page();
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CUgraphNode node = nullptr;
    std::size_t none = 0;
    SHOW(cuDeviceGetName(end, 0, 0));
    SHOW(cuDeviceGetName(end - 4, 4, 0));
    SHOW(cuModuleLoadDataEx(&module, "", 0, as<CUjit_option>(end), as<void*>(end)));
    std::memcpy(end - 5, "last", 5);
    SHOW(cuModuleGetFunction(&function, module, end - 5));
    SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, as<void*>(end), nullptr));
    const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, as<CUlaunchAttribute>(end), 0};
    SHOW(cuLaunchKernelEx(&config, function, as<void*>(end), nullptr));
    SHOW(cuMemcpyHtoD(0, end, 0));
    SHOW(cuCtxGetStreamPriorityRange(nullptr, nullptr));
    SHOW(cuGraphAddEmptyNode(&node, nullptr, as<CUgraphNode>(end), 0));
    SHOW(cuGraphGetNodes(nullptr, as<CUgraphNode>(end), &none));
    SHOW(cuMemPoolSetAccess(nullptr, as<CUmemAccessDesc>(end), 0));
    SHOW(cuPointerGetAttributes(0, as<CUpointer_attribute>(end), as<void*>(end), 0));
    SHOW(cuStreamBatchMemOp(nullptr, 0, as<CUstreamBatchMemOpParams>(end), 0));
}

/// Each of the file's texts, which end in zeros, names a thread, a kernel, a device and a file that is not there.
void names(const std::string& path) {
    const std::string all = read_file(path);
    for (const char* name = all.c_str(); *name != '\0'; name += std::strlen(name) + 1) {
        std::thread{[name] {
            pthread_setname_np(pthread_self(), std::string{name}.substr(0, 15).c_str());
            CUmodule module = nullptr;
            CUfunction function = nullptr;
            std::array<char, 1000> device{};
            SHOW(cuModuleGetFunction(&function, module, name));
            SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
            SHOW(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
            SHOW(cuDeviceGetName(device.data(), device.size(), 0));
            SHOW(cuModuleLoad(&module, name));
        }}.join();
    }
}

/// Allocates 1, 2, 3, ... bytes, and frees nothing.
void allocations(const std::string& count) {
    for (std::size_t size = 1; size <= std::stoul(count); ++size) {
        CUdeviceptr memory = 0;
        (void)cuMemAlloc(&memory, size);
    }
}

/// Makes physical memory, retains it once, and releases it that often.
void retained(const std::string& releases) {
    CUmemGenericAllocationHandle handle = 0;
    (void)cuMemCreate(&handle, 77, nullptr, 0);
    (void)cuMemRetainAllocationHandle(&handle, reinterpret_cast<void*>(handle)); // NOLINT(performance-no-int-to-ptr)
    for (int released = 0; released < std::stoi(releases); ++released) {
        (void)cuMemRelease(handle);
    }
}

/// The stand-in takes that many milliseconds over it.
void slow_call(const std::string& milliseconds) {
    SHOW(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, std::stoul(milliseconds)));
}

} // namespace

std::span<const Step> input_steps() {
    static constexpr Step steps[] = {
        {"bad-pointers", bad_pointers},
        {"unused-pointers", unused_pointers},
        {"names", names},
        {"allocations", allocations},
        {"retained", retained},
        {"slow-call", slow_call},
    };
    return steps;
}

} // namespace cushim::test
