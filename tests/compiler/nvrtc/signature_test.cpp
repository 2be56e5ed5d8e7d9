// The parameter types that a compile reports for its kernels.
#include "compiler/sandbox.hpp"

#include <algorithm>

namespace cushim::test {
namespace {

/// "(float*, int)", or "none".
std::string parameters_of(const Binary& binary, std::string_view symbol) {
    const auto& all = binary.details().signatures;
    const auto found =
        std::find_if(all.begin(), all.end(), [&](const auto& kernel) { return kernel.symbol == symbol; });
    return found == all.end() ? "none" : '(' + found->parameters + ')';
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "an extern \"C\" kernel has a signature in every kind of code, and on a hit") {
    NEED_NVRTC();
    constexpr std::string_view source = R"(
        enum class Mode : short {};
        template <class, int> struct Tile {};
        typedef REAL real;
        #define T 1
        extern "C" __global__ void __launch_bounds__(64) k(const real* __restrict__, Mode, Tile<int, 2>, bool) {}
        extern "C" {
        __global__ void idle() {}
        })";
    options.options = {"-DREAL=float"};
    for (const BinaryKind kind : {BinaryKind::cubin, BinaryKind::ptx, BinaryKind::lto_ir}) {
        options.output = kind;
        const Binary miss = compile(source, options);
        CHECK(parameters_of(miss, "k") == "(float const*, short, Tile<int, 2>, bool)");
        CHECK(miss.log().empty());
        CHECK_FALSE(contains(miss.text(), "__cushim"));
        const Binary hit = compile(source, options);
        CHECK(hit.from_cache());
        CHECK(hit.details().signatures == miss.details().signatures);
    }
}

TEST_CASE_FIXTURE(Sandbox, "a kernel is found wherever and however it is declared") {
    NEED_NVRTC();
    options.include_dirs = {folder.path()};
    folder.write("kernels.h", "extern \"C\" __global__ void in_header(double*) {}\n");
    constexpr std::string_view source = R"(
        #include "kernels.h"
        #define FILL(T) extern "C" __global__ void fill_##T(T* out, T value) { *out = value; }
        FILL(int)
        namespace app::inner { FILL(float) }
        __global__ void fill_float(int*, int) {}
        namespace app { extern "C" __global__ void written(short*) {} }
        __device__ void overloaded(int) {}
        extern "C" __global__ void overloaded(float, int, float*, float2) {}
        #if 0
        extern "C" __global__ void skipped(int) {}
        #endif
        template <class T> struct Same { using type = T; };
        template <class T> __global__ void scale(T*, typename Same<T>::type) {}
        __device__ int table[4];)";
    options.name_expressions = {"scale<double>", "&table"};
    for (const BinaryKind kind : {BinaryKind::cubin, BinaryKind::lto_ir}) {
        options.output = kind;
        const Binary binary = compile(source, options);
        CHECK(parameters_of(binary, "in_header") == "(double*)");
        CHECK(parameters_of(binary, "fill_int") == "(int*, int)");
        CHECK(parameters_of(binary, "fill_float") == "(float*, float)");
        CHECK(parameters_of(binary, "written") == "(short*)");
        CHECK(parameters_of(binary, "overloaded") ==
              "(float, an integer (.u32), a pointer or an integer (.u64), a value)");
        CHECK(parameters_of(binary, binary.lowered_name("scale<double>")) == "(double*, double)");
        CHECK(parameters_of(binary, "_Z10fill_floatPii") == "(a pointer or an integer (.u64), an integer (.u32))");
        CHECK(parameters_of(binary, "table") == "none");
        CHECK(binary.lowered_names().size() == 2);
        CHECK(binary.log().empty());
    }
}

TEST_CASE_FIXTURE(Sandbox, "asking for signatures shows in no message") {
    NEED_NVRTC();
    for (const char* source :
         {"extern \"C\" __global__ void k(Unknown* p) {}", "extern \"C\" __global__ void k(int) {",
          "extern \"C\" __global__ void k(int) {} /*", "extern \"C\" __global__ void k(int) {} int"}) {
        const std::string message = failure(source);
        CHECK_CONTAINS(message, "error");
        CHECK_FALSE(contains(message, "cushim_"));
        CHECK_FALSE(contains(message, "__nv_name_map"));
        CHECK_FALSE(contains(message, "kernel.cu(4)"));
    }
    options.options = {"--std=c++03"};
    CHECK(compile("extern \"C\" __global__ void k(int) {}", options).log().empty());
}

} // namespace cushim::test
