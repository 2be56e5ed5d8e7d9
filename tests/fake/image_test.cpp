// The fake's readers, on what NVRTC really writes.
#include "fixture.hpp"

#include <cushim/compile.hpp>

using namespace cushim;
using namespace cushim::test;

namespace {

constexpr const char* source = R"(
__device__ int table[3] = {4, 5, 6};
__constant__ short factor = 9;
__device__ double zeroed;
struct Triple { char bytes[3]; };
extern "C" __global__ void __launch_bounds__(128) scale(float by, double* data, Triple triple, short last) {
    __shared__ int tile[64];
    tile[threadIdx.x] = table[last] * factor + triple.bytes[1];
    __syncthreads();
    data[threadIdx.x] = zeroed += by * tile[63 - threadIdx.x];
})";

/// A fatbin with one uncompressed member.
std::string wrap(const Binary& binary, std::uint32_t arch) {
    const std::uint64_t size = binary.text().size();
    const std::uint64_t kind = binary.kind() == BinaryKind::ptx ? 1 : 2;
    const std::array<std::uint64_t, 10> headers{
        0x0010'0001'ba55'ed50, 64 + size, kind | std::uint64_t{64} << 32U, size, 0, std::uint64_t{arch} << 32U};
    return std::string{reinterpret_cast<const char*>(headers.data()), sizeof headers} + std::string{binary.text()};
}

template <class T>
T global(CUmodule module, const char* name) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    T value{};
    OK(cuModuleGetGlobal(&address, &size, module, name));
    REQUIRE(size == sizeof(T));
    OK(cuMemcpyDtoH(&value, address, size));
    return value;
}

} // namespace

TEST_CASE_FIXTURE(InContext, "PTX, CUBIN and fatbins declare the same kernel and globals") {
    SKIP_UNLESS(loadable(LibraryId::nvrtc), "there is no NVRTC");
    for (const BinaryKind kind : {BinaryKind::ptx, BinaryKind::cubin}) {
        const Binary binary = compile(source, {.arch = 90, .output = kind});
        for (const std::string& image : {std::string{binary.text()}, wrap(binary, 90)}) {
            INFO(name(kind), image.size() == binary.text().size() ? "" : " in a fatbin");
            CUfunction function = load("scale", image.c_str());
            std::array<char, 8> zeros{};
            std::array<void*, 4> arguments{zeros.data(), zeros.data(), zeros.data(), zeros.data()};
            GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 1, 1, 1, 129, 1, 1, 0, stream, &arguments[0], {}));
            OK(cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, stream, arguments.data(), {}));
            const fake::Launch launch = fake.launches().back();
            std::vector<std::size_t> sizes;
            sizes.reserve(launch.arguments.size());
            for (const auto& argument : launch.arguments) {
                sizes.push_back(argument.size());
            }
            CHECK(sizes == std::vector<std::size_t>{4, 8, 3, 2});
            int shared = 0;
            OK(cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
            CHECK(shared == 256);
            CHECK(global<std::array<int, 3>>(module, "table") == std::array{4, 5, 6});
            CHECK(global<short>(module, "factor") == 9);
            CHECK(global<double>(module, "zeroed") == 0);
        }
    }
}

TEST_CASE_FIXTURE(InContext, "machine code that is for another GPU, or is cut short, does not load") {
    SKIP_UNLESS(loadable(LibraryId::nvrtc), "there is no NVRTC");
    const Binary binary = compile(source, {.arch = 80});
    GIVES(CUDA_ERROR_NO_BINARY_FOR_GPU, cuModuleLoadData(&module, binary.text().data()));
    GIVES(CUDA_ERROR_NO_BINARY_FOR_GPU, cuModuleLoadFatBinary(&module, wrap(binary, 80).data()));
    fake.set_attribute(0, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8);
    const TempFolder folder;
    OK(cuModuleLoad(&module, folder.write("whole", binary.text()).c_str()));
    for (const std::size_t size : {std::size_t{0}, std::size_t{5}, std::size_t{64}, binary.text().size() / 2}) {
        GIVES(CUDA_ERROR_INVALID_IMAGE,
              cuModuleLoad(&module, folder.write("cut", binary.text().substr(0, size)).c_str()));
    }
    GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, (folder / "none").c_str()));
}
