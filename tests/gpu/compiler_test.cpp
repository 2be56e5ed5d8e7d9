// What the compiler makes runs, whether it is fresh or from the cache.
#include <cushim/cushim.hpp>

#include "../compiler/sandbox.hpp"

#include <cmath>
#include <numeric>

using namespace cushim;
using namespace cushim::test;

namespace {

constexpr std::size_t count = 100;

/// Runs a kernel that changes 0, 1, 2... in place, and compares the result with `expected` of each.
template <class Expected>
void check_kernel(const Binary& binary, const char* name, Expected expected) {
    const Context gpu{Device{0}};
    const Stream stream{gpu};
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    auto buffer = Buffer<float>::from(values, stream);
    Module::load(gpu, binary).kernel<float*>(name)({.grid = 1, .block = count}, stream, buffer);
    buffer.copy_to(values, stream);
    for (std::size_t i = 0; i < count; ++i) {
        REQUIRE(values[i] == doctest::Approx(expected(static_cast<double>(i))));
    }
}

constexpr const char* scale = R"(
#include "factor.h"
template <class T, int N> __global__ void scale(T* v) { v[threadIdx.x] *= FACTOR * N; })";

} // namespace

TEST_CASE_FIXTURE(Sandbox, "template kernels run as CUBIN and as PTX, and follow an edited header") {
    NEED_GPU();
    NEED_NVRTC();
    options = {.include_dirs = {folder.path()}, .name_expressions = {"scale<float, 2>", "scale<float, 3>"}};
    for (const BinaryKind kind : {BinaryKind::cubin, BinaryKind::ptx}) {
        options.output = kind;
        for (const int factor : {5, 7}) {
            folder.write("factor.h", "#define FACTOR " + std::to_string(factor));
            for (const bool hit : {false, true}) {
                const Binary binary = compile(scale, options);
                CHECK(binary.from_cache() == hit);
                CHECK(binary.arch() <= Device{0}.arch());
                check_kernel(binary, "scale<float, 2>", [&](double x) { return x * factor * 2; });
                check_kernel(binary, "scale<float,3>", [&](double x) { return x * factor * 3; });
            }
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "PTX for an older architecture runs, as it must on a GPU newer than NVRTC") {
    NEED_GPU();
    NEED_NVRTC();
    SKIP_UNLESS(Device{0}.arch() > Arch{80}, "the GPU is not newer than sm_80");
    const Binary binary =
        compile(R"(extern "C" __global__ void k(float* v) { v[threadIdx.x] += __CUDA_ARCH__; })", {.arch = 81});
    CHECK(binary.kind() == BinaryKind::ptx);
    check_kernel(binary, "k", [](double x) { return x + 800; });
}

TEST_CASE_FIXTURE(Sandbox, "kernels that use the installed headers run") {
    NEED_GPU();
    NEED_NVRTC();
    const char* source = R"(
#include <cuda_fp16.h>
#include <cuda/std/complex>
extern "C" __global__ void k(float* v) {
    const float twice = __half2float(__float2half(v[threadIdx.x]) * __float2half(2.0f));
    v[threadIdx.x] = cuda::std::abs(cuda::std::complex<float>{twice, 3.0f});
})";
    for (const bool hit : {false, true}) {
        const Binary binary = compile(source);
        CHECK(binary.from_cache() == hit);
        check_kernel(binary, "k", [](double x) { return std::hypot(2 * x, 3.0); });
    }
}

#if CUSHIM_HAS_NVJITLINK
TEST_CASE_FIXTURE(Sandbox, "linked code runs, from every pairing of inputs") {
    NEED_GPU();
    NEED_NVRTC();
    NEED_NVJITLINK();
    const char* kernel = "__device__ float f(float);\n"
                         "template <int N> __global__ void k(float* v) { v[threadIdx.x] = f(v[threadIdx.x]) + N; }";
    const char* function = "__device__ float f(float x) { return x * x; }";
    for (const BinaryKind first : {BinaryKind::ptx, BinaryKind::lto_ir, BinaryKind::cubin}) {
        for (const BinaryKind second : {BinaryKind::ptx, BinaryKind::lto_ir, BinaryKind::cubin}) {
            const std::vector<Binary> inputs{
                compile(kernel, {.options = {"-rdc=true"}, .name_expressions = {"k<4>"}, .output = first}),
                compile(function, {.options = {"-rdc=true"}, .output = second})};
            check_kernel(link(inputs), "k<4>", [](double x) { return x * x + 4; });
            check_kernel(link(inputs), "k<4>", [](double x) { return x * x + 4; });
            if (first == BinaryKind::lto_ir && second == first) {
                check_kernel(link(inputs, {.output = BinaryKind::ptx}), "k<4>", [](double x) { return x * x + 4; });
            }
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "linked code keeps --fmad=false, and the kernels of PTX built without -rdc") {
    NEED_GPU();
    NEED_NVRTC();
    NEED_NVJITLINK();
    // The product needs 25 bits, so only a fused multiply-add sees its last one.
    const char* source = R"(extern "C" __global__ void k(float* v) {
        const float a = 4096 + v[1], b = -16785408 * v[1]; __syncthreads(); v[threadIdx.x] = a * a + b; })";
    const Binary whole =
        compile(R"(__device__ float by = 2; extern "C" __global__ void w(float* v) { v[threadIdx.x] *= by; })",
                {.output = BinaryKind::ptx});
    for (const bool fused : {true, false}) {
        const Binary lto =
            compile(source, {.options = {fused ? "--fmad=true" : "--fmad=false"}, .output = BinaryKind::lto_ir});
        check_kernel(link({lto}), "k", [&](double) { return fused ? 1 : 0; });
        const Binary mixed = link({whole, lto});
        check_kernel(mixed, "k", [&](double) { return fused ? 1 : 0; });
        check_kernel(mixed, "w", [](double x) { return 2 * x; });
    }
}
#endif
