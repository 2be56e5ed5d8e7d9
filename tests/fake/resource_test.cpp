// The fake's devices, contexts, memory and modules, and its scripts and reports.
#include "fixture.hpp"

#include <numeric>

using namespace cushim;
using namespace cushim::test;

TEST_CASE_FIXTURE(InContext, "devices have an H200's attributes until they are changed") {
    int value = 0;
    OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    CHECK(value == 132);
    GIVES(CUDA_ERROR_INVALID_DEVICE, cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 1));
    CHECK_THROWS_WITH(fake.set_device_name(1, "x"), "there is no device 1");
    CHECK_THROWS_WITH(fake.set_device_count(0), "device 0 still has a context");

    fake.set_device_count(2);
    fake.set_device_name(1, "second");
    fake.set_attribute(1, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_PROHIBITED);
    std::array<char, 4> name{};
    OK(cuDeviceGetName(name.data(), 4, 1));
    CHECK(std::string{name.data()} == "sec");
    GIVES(CUDA_ERROR_DEVICE_UNAVAILABLE, cuDevicePrimaryCtxRetain(&context, 1));
    OK(cuDeviceCanAccessPeer(&value, 0, 1));
    CHECK(value == 1);
    fake.set_peer_access(false);
    OK(cuDeviceCanAccessPeer(&value, 0, 1));
    CHECK(value == 0);
}

TEST_CASE_FIXTURE(InContext, "each thread has a stack of contexts, and primary contexts are counted") {
    CUcontext primary = nullptr;
    CUcontext seen = nullptr;
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxPushCurrent(primary));
    std::thread{[] { GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxSynchronize_v1()); }}.join();
    allocate(8);
    OK(cuCtxPopCurrent(&seen));
    CHECK(seen == primary);
    OK(cuCtxGetCurrent(&seen));
    CHECK(seen == context);
    CHECK(reported("1 retain(s) of the primary context of device 0"));

    OK(cuDevicePrimaryCtxRelease(0));
    CHECK(reported("from cuMemAlloc_v2, left to the end of its context"));
    unsigned long long id = 0;
    GIVES(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuCtxGetId(primary, &id));
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
    CHECK(reported("the primary context is not retained"));
}

TEST_CASE_FIXTURE(InContext, "leaks, double frees and stale handles are reported") {
    const CUdeviceptr memory = allocate(100);
    CHECK(fake.leaks().size() == 3);
    OK(cuMemFree(memory));
    OK(cuStreamDestroy(stream));
    OK(cuCtxDestroy(context));
    CHECK(fake.report() == "");

    OK(cuCtxCreate_v2(&context, 0, 0));
    CHECK(allocate(100) != memory);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(memory));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuStreamDestroy(stream));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuStreamQuery(stream));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuEventQuery(reinterpret_cast<CUevent>(context)));
    const auto problems = fake.problems();
    REQUIRE(problems.size() == 4);
    CHECK(problems[0].starts_with("cuMemFree_v2: double free of 0x"));
    CHECK(problems[1].starts_with("cuStreamDestroy_v2: double free of stream handle"));
    CHECK(problems[2].starts_with("cuStreamQuery: stale stream handle"));
    CHECK(contains(problems[3], "got context"));
}

TEST_CASE_FIXTURE(InContext, "scripted failures hit the calls that they name") {
    CUdeviceptr memory = 0;
    fake.fail("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY, {.nth = 2});
    OK(cuMemAlloc(&memory, 1));
    GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&memory, 1));
    CHECK(fake.calls().back().scripted);
    CHECK(fake.calls().back().context == context);
    OK(cuMemAlloc(&memory, 1));
    CHECK(fake.count("cuMemAlloc_v2") == 3);

    fake.fail(fake::any_call, CUDA_ERROR_UNKNOWN, {.nth = 2, .onwards = true});
    OK(cuStreamQuery(stream));
    GIVES(CUDA_ERROR_UNKNOWN, cuStreamQuery(stream));
    GIVES(CUDA_ERROR_UNKNOWN, cuMemFree(memory));
    CHECK(fake.leaks().size() == 3);
    fake.clear_failures();
    OK(cuStreamQuery(stream));

    CHECK_THROWS_WITH(fake.fail("cuMalloc", CUDA_ERROR_UNKNOWN),
                      "expected a driver function's name or *, got \"cuMalloc\"");
    CHECK_THROWS_AS(fake.fail("cuInit", CUDA_SUCCESS), std::invalid_argument);
    CHECK_THROWS_AS(fake.fail("cuInit", CUDA_ERROR_UNKNOWN, {.nth = 0}), std::invalid_argument);
}

TEST_CASE_FIXTURE(InContext, "symbols that are newer, older or not implemented say so") {
    unsigned long long id = 0;
    fake.set_version(11080);
    GIVES(36, cuCtxGetId(context, &id));
    fake.set_version(12000);
    OK(cuCtxGetId(context, &id));
    GIVES(CUDA_ERROR_NOT_SUPPORTED, cuMemAddressFree(1, 1));
    GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc_v1(nullptr, 1));

    void* found = nullptr;
    OK(cuGetProcAddress("cuMemAlloc", &found, 12000, CU_GET_PROC_ADDRESS_DEFAULT, nullptr));
    CUdeviceptr memory = 0;
    CHECK(reinterpret_cast<CUresult (*)(CUdeviceptr*, std::size_t)>(found)(&memory, 4) == CUDA_SUCCESS);
    CHECK(fake.calls().back().symbol == "cuMemAlloc_v2");
    const char* text = nullptr;
    OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
    CHECK(std::string{text} == "out of memory");
}

TEST_CASE_FIXTURE(InContext, "copies and fills move the right bytes and stay in bounds") {
    std::array<unsigned char, 24> host{};
    std::iota(host.begin(), host.end(), 0);
    const CUdeviceptr memory = allocate(24);
    OK(cuMemcpyHtoD(memory, host.data(), 24));
    OK(cuMemsetD2D16(memory + 2, 8, 0x0102, 2, 2));
    OK(cuMemcpyDtoH(host.data(), memory, 24));
    CHECK(host == decltype(host){0, 1, 2, 1, 2, 1, 6, 7, 8, 9, 2, 1, 2, 1, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23});

    CUarray array = nullptr;
    const CUDA_ARRAY3D_DESCRIPTOR shape{2, 2, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0};
    OK(cuArray3DCreate(&array, &shape));
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = memory;
    copy.srcXInBytes = copy.WidthInBytes = copy.Height = copy.Depth = 2;
    copy.srcY = 1;
    copy.srcPitch = 4;
    copy.srcHeight = 3;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    OK(cuMemcpy3D(&copy));
    CUDA_MEMCPY3D back{};
    std::array<unsigned char, 8> cube{};
    back.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    back.srcArray = array;
    back.dstMemoryType = CU_MEMORYTYPE_HOST;
    back.dstHost = cube.data();
    back.dstPitch = back.dstHeight = back.WidthInBytes = back.Height = back.Depth = 2;
    OK(cuMemcpy3D(&back));
    CHECK(cube == decltype(cube){6, 7, 2, 1, 18, 19, 22, 23});
    CHECK(fake.problems().empty());

    copy.dstZ = 1;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy3D(&copy));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoD(memory + 1, host.data(), 24));
    CHECK(reported("out of bounds: 24 bytes at offset 1 of memory"));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD8(memory + 24, 0, 1));
    CHECK(fake.problems().size() == 3);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(memory, 0, std::size_t{1} << 62));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(memory + 2, 0, 1));
}

TEST_CASE_FIXTURE(InContext, "each kind of memory is known for what it is, and freed by its own call") {
    fake.set_total_memory(0, 1000);
    const CUdeviceptr device = allocate(600);
    CUdeviceptr managed = 0;
    GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAllocManaged(&managed, 401, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocManaged(&managed, 400, CU_MEM_ATTACH_GLOBAL));
    std::array<char, 64> host{};
    const auto address = reinterpret_cast<CUdeviceptr>(host.data());
    unsigned type = 0;
    GIVES(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address));
    OK(cuMemHostRegister(&host[8], 8, 0));
    GIVES(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(host.data(), 9, 0));
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address + 8));
    CHECK(type == CU_MEMORYTYPE_HOST);
    OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_IS_MANAGED, managed + 399));
    CHECK(type == 1);
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFreeHost(&host[8]));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemFree(device + 1));
    OK(cuMemHostUnregister(&host[8]));
    GIVES(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(&host[8]));
}

TEST_CASE_FIXTURE(InContext, "a module has the kernels and globals that its PTX declares") {
    CUfunction function = load("scale");
    GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&function, module, "hidden"));
    int value = 0;
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    CHECK(value == 1024);
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    CHECK(value == 512);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, 256, 0));
    CHECK(value == 2048 / 256);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, function, 256, 47 * 1024));
    CHECK(value == 233472 / (49 * 1024));

    CUdeviceptr address = 0;
    std::size_t size = 0;
    std::array<int, 3> counts{};
    OK(cuModuleGetGlobal(&address, &size, module, "counts"));
    OK(cuMemcpyDtoH(counts.data(), address, size));
    CHECK(counts == std::array{7, -1, 0});
    float half = 0;
    OK(cuModuleGetGlobal(&address, &size, module, "half"));
    OK(cuMemcpyDtoH(&half, address, size));
    CHECK(half == 0.5F);
    OK(cuModuleUnload(module));
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
}

TEST_CASE_FIXTURE(InContext, "damaged PTX is refused with a log") {
    std::array<char, 200> log{};
    const auto load_text = [&](const std::string& text) {
        std::array keys{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(200)};
        return api::cuModuleLoadDataEx(&module, text.c_str(), 2, keys.data(), values.data());
    };
    const std::string ptx = scale_ptx;
    CHECK(load_text("int main() {}") == CUDA_ERROR_INVALID_IMAGE);
    CHECK(load_text("\xef\xbb\xbf" + ptx) == CUDA_ERROR_INVALID_PTX);
    CHECK(load_text(".version 8.0\n.target sm_100\n") == CUDA_ERROR_INVALID_PTX);
    for (std::size_t end = ptx.find(".entry scale") + 6; end < ptx.find("}\n.visible .entry idle"); ++end) {
        CHECK(load_text(ptx.substr(0, end)) == CUDA_ERROR_INVALID_PTX);
    }
    CHECK(contains(log.data(), "line 13; fatal   : Parsing error near end of file"));
    fake.reject_next_module("no such instruction");
    CHECK(load_text(ptx) == CUDA_ERROR_INVALID_PTX);
    CHECK(std::string{log.data()} == "no such instruction");
    CHECK(load_text(ptx) == CUDA_SUCCESS);
}

TEST_CASE_FIXTURE(InContext, "textures read back their descriptions, and mipmap levels halve") {
    CUmipmappedArray mipmap = nullptr;
    CUDA_ARRAY3D_DESCRIPTOR shape{8, 3, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    OK(cuMipmappedArrayCreate(&mipmap, &shape, 99));
    CUDA_RESOURCE_DESC resource{};
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMipmappedArrayGetLevel(&resource.res.array.hArray, mipmap, 4));
    OK(cuMipmappedArrayGetLevel(&resource.res.array.hArray, mipmap, 2));
    OK(cuArray3DGetDescriptor(&shape, resource.res.array.hArray));
    CHECK(std::array{shape.Width, shape.Height, shape.Depth} == std::array<std::size_t, 3>{2, 1, 0});
    GIVES(CUDA_ERROR_INVALID_VALUE, cuArrayDestroy(resource.res.array.hArray));

    CUDA_TEXTURE_DESC sampling{};
    sampling.filterMode = CU_TR_FILTER_MODE_LINEAR;
    CUtexObject texture = 0;
    OK(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
    sampling = {};
    OK(cuTexObjectGetTextureDesc(&sampling, texture));
    CHECK(sampling.filterMode == CU_TR_FILTER_MODE_LINEAR);
    GIVES(CUDA_ERROR_INVALID_HANDLE, cuSurfObjectDestroy(texture));
    OK(cuTexObjectDestroy(texture));
}

TEST_CASE_FIXTURE(InContext, "an OpenGL buffer keeps its contents between mappings") {
    CUgraphicsResource resource = nullptr;
    GIVES(CUDA_ERROR_INVALID_GRAPHICS_CONTEXT, cuGraphicsGLRegisterBuffer(&resource, 5, 0));
    fake.add_gl_buffer(5, 16);
    OK(cuGraphicsGLRegisterBuffer(&resource, 5, 0));
    CUdeviceptr address = 0;
    std::size_t size = 0;
    GIVES(CUDA_ERROR_NOT_MAPPED, cuGraphicsResourceGetMappedPointer(&address, &size, resource));
    OK(cuGraphicsMapResources(1, &resource, stream));
    OK(cuGraphicsResourceGetMappedPointer(&address, &size, resource));
    OK(cuMemsetD8Async(address, 9, size, stream));
    OK(cuGraphicsUnmapResources(1, &resource, stream));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuMemsetD8Async(address, 1, size, stream));
    OK(cuGraphicsMapResources(1, &resource, stream));
    OK(cuGraphicsResourceGetMappedPointer(&address, &size, resource));
    CHECK(byte_at(address + 15) == 9);
}
