// Kernels written for nvcc compile unchanged, with the host's types and values.
#include "compiler/cache/entry.hpp"
#include "compiler/nvrtc/installed_headers.hpp"
#include "compiler/nvrtc/program.hpp"
#include "compiler/sandbox.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <numbers>
#include <sstream>

using namespace cushim;
using namespace cushim::test;

namespace {

template <class T, class... Candidates>
const char* name_among(std::initializer_list<const char*> names) {
    const std::array<bool, sizeof...(Candidates)> fits{std::is_same_v<T, Candidates>...};
    return names.begin()[std::find(fits.begin(), fits.end(), true) - fits.begin()];
}

template <class T>
std::string host_type() {
    return name_among<std::remove_cv_t<T>, bool, char, signed char, unsigned char, short, unsigned short, int, unsigned,
                      long, unsigned long, long long, unsigned long long, float, double>(
        {"bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long",
         "unsigned long", "long long", "unsigned long long", "float", "double"});
}

/// Device code that compiles only if expressions have the types and values that they have here.
struct Claims {
    std::string text = "template <class A, class B> struct Same { enum { yes = 0 }; };\n"
                       "template <class A> struct Same<A, A> { enum { yes = 1 }; };\n"
                       "template <class A> __device__ A copy_of(A);\n";

    void add(const std::string& condition) { text += "static_assert(" + condition + ", \"\");\n"; }

    template <class T>
    void type(const std::string& expression) {
        add("Same<decltype(copy_of(" + expression + ")), " + host_type<T>() + ">::yes");
    }

    template <class T>
    void value(const std::string& expression, T expected) {
        type<T>(expression);
        std::ostringstream literal;
        if constexpr (std::is_floating_point_v<T>) {
            literal.precision(17);
            literal << std::scientific << static_cast<double>(expected);
        } else {
            literal << '(' << host_type<T>() << ')' << static_cast<unsigned long long>(+expected) << "ULL";
        }
        add('(' + expression + ") == " + literal.str());
    }

    template <class T>
    void limits() {
        using L = std::numeric_limits<T>;
        const std::string of = "std::numeric_limits<" + host_type<T>() + ">::";
#define LIMIT(member) value(of + #member, L::member)
        LIMIT(min()), LIMIT(max()), LIMIT(lowest()), LIMIT(epsilon()), LIMIT(denorm_min()), LIMIT(round_error());
        LIMIT(digits), LIMIT(digits10), LIMIT(max_digits10), LIMIT(radix), LIMIT(min_exponent), LIMIT(max_exponent);
        LIMIT(min_exponent10), LIMIT(max_exponent10), LIMIT(is_signed), LIMIT(is_integer), LIMIT(is_exact);
        LIMIT(is_modulo), LIMIT(is_iec559), LIMIT(has_infinity), LIMIT(has_quiet_NaN), LIMIT(is_specialized);
#undef LIMIT
    }
};

#define SAME_TYPE(...) claims.type<decltype(__VA_ARGS__)>(#__VA_ARGS__)
#define SAME_VALUE(...) claims.value(#__VA_ARGS__, __VA_ARGS__)
#define SAME_TEXT(macro) claims.add("equal(" #macro ", \"" macro "\")")

constexpr const char* c_headers =
    "#include <assert.h>\n#include <ctype.h>\n#include <float.h>\n#include <inttypes.h>\n#include <limits.h>\n"
    "#include <math.h>\n#include <stdarg.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n"
    "#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n#include <sys/types.h>\n#include <algorithm>\n"
    "#include <cmath>\n#include <cstdint>\n#include <limits>\n#include <numbers>\n";

std::string host_claims() {
    Claims claims;
    SAME_TYPE(int8_t()), SAME_TYPE(uint8_t()), SAME_TYPE(int16_t()), SAME_TYPE(uint32_t()), SAME_TYPE(int64_t());
    SAME_TYPE(std::uint64_t()), SAME_TYPE(intptr_t()), SAME_TYPE(std::uintptr_t()), SAME_TYPE(uintmax_t());
    SAME_TYPE(int_least64_t()), SAME_TYPE(uint_fast32_t()), SAME_TYPE(std::size_t()), SAME_TYPE(std::ptrdiff_t());
    SAME_VALUE(INT8_MIN), SAME_VALUE(UINT8_MAX), SAME_VALUE(INT16_MIN), SAME_VALUE(UINT16_MAX), SAME_VALUE(INT32_MIN);
    SAME_VALUE(UINT32_MAX), SAME_VALUE(INT64_MIN), SAME_VALUE(UINT64_MAX), SAME_VALUE(SIZE_MAX), SAME_VALUE(INTPTR_MAX);
    SAME_VALUE(UINT_FAST32_MAX), SAME_VALUE(UINT64_C(1) << 63), SAME_VALUE(UINT32_C(7)), SAME_VALUE(CHAR_MIN);
    SAME_VALUE(CHAR_BIT), SAME_VALUE(SHRT_MIN), SAME_VALUE(INT_MIN), SAME_VALUE(UINT_MAX), SAME_VALUE(LONG_MIN);
    SAME_VALUE(ULONG_MAX), SAME_VALUE(LLONG_MAX), SAME_VALUE(ULLONG_MAX), SAME_VALUE(RAND_MAX), SAME_VALUE(FLT_MAX);
    SAME_VALUE(FLT_MIN), SAME_VALUE(FLT_EPSILON), SAME_VALUE(DBL_MAX), SAME_VALUE(DBL_MIN), SAME_VALUE(DBL_EPSILON);
    SAME_TYPE(INFINITY), SAME_TYPE(NAN), SAME_TYPE(HUGE_VAL), SAME_TYPE(std::sqrt(2)), SAME_TYPE(std::sqrt(2.0F));
    SAME_TYPE(std::abs(1.0F)), SAME_TYPE(std::abs(1L)), SAME_TYPE(std::pow(1.0F, 2)), SAME_TYPE(std::pow(1.0F, 2.0F));
    SAME_TYPE(std::fmax(1.0F, 2)), SAME_TYPE(std::atan2(1.0F, 2.0)), SAME_TYPE(std::isnan(1.0F));
    SAME_TYPE(std::lround(1)), SAME_TYPE(std::ldexp(1, 2)), SAME_TYPE(std::fma(1.0F, 1.0F, 1));
    SAME_VALUE(std::min(3, 2)), SAME_VALUE(std::max(3.0F, 2.0F));
    for (const auto& [name, value] : {std::pair{"M_PI", std::numbers::pi},
                                      {"M_PI_2", std::numbers::pi / 2},
                                      {"M_PI_4", std::numbers::pi / 4},
                                      {"M_1_PI", std::numbers::inv_pi},
                                      {"M_2_PI", 2 * std::numbers::inv_pi},
                                      {"M_2_SQRTPI", 2 * std::numbers::inv_sqrtpi},
                                      {"M_E", std::numbers::e},
                                      {"M_LN2", std::numbers::ln2},
                                      {"M_LN10", std::numbers::ln10},
                                      {"M_LOG2E", std::numbers::log2e},
                                      {"M_LOG10E", std::numbers::log10e},
                                      {"M_SQRT2", std::numbers::sqrt2},
                                      {"M_SQRT1_2", std::numbers::sqrt2 / 2}}) {
        claims.value(name, value);
    }
    claims.limits<bool>(), claims.limits<char>(), claims.limits<unsigned char>(), claims.limits<short>();
    claims.limits<int>(), claims.limits<unsigned>(), claims.limits<long>(), claims.limits<unsigned long long>();
    claims.limits<float>(), claims.limits<double>();
    claims.add("std::numeric_limits<const float>::infinity() > FLT_MAX && HUGE_VAL > DBL_MAX");
    claims.text += "struct Padded { char c; double d[2]; };\n";
    claims.add("offsetof(Padded, d[1]) == 16");
#ifndef _WIN32
    // MinGW's differ from Microsoft's.
    claims.text += "__device__ constexpr bool equal(const char* a, const char* b) {\n"
                   "    return *a == *b && (*a == 0 || equal(a + 1, b + 1)); }\n";
    SAME_TEXT(PRId64), SAME_TEXT(PRIu32), SAME_TEXT(PRIxPTR), SAME_TEXT(PRIuFAST16);
    SAME_TYPE(int_fast16_t()), SAME_VALUE(FP_SUBNORMAL), SAME_VALUE(alignof(max_align_t));
#endif
    return claims.text;
}

bool has_cuda_std() {
    const auto folders = compiler_info().include_dirs;
    return std::any_of(folders.begin(), folders.end(),
                       [](const auto& folder) { return std::filesystem::exists(folder / "cuda/std/complex"); });
}

/// Compiles with the standard headers and these folders in place of those that are installed.
Binary compile_with_installed(const std::string& source, const CompileOptions& options,
                              std::vector<std::string> folders) {
    folders.emplace(folders.begin(), detail::standard_folder);
    return detail::run_nvrtc(detail::make_request(source, "", options), report(LibraryId::nvrtc).path, folders)
        .entry.binary;
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "the standard headers have the host's types and values, in each C++") {
    NEED_NVRTC();
    for (const char* standard : {"-std=c++11", "-std=c++14", "-std=c++17", "-std=c++20"}) {
        options.options = {standard};
        CHECK(compile(c_headers + host_claims(), options).log() == "");
    }
}

TEST_CASE_FIXTURE(Sandbox, "they keep them beside NVIDIA's headers, which have an int64_t of their own") {
    NEED_NVRTC();
    SKIP_UNLESS(has_cuda_std(), "cuda/std is not installed");
    const std::string nvidia = "#include <cuda/std/cstdint>\n#include <cuda_pipeline.h>\n#include <cuda.h>\n";
    const std::string claims = host_claims() + "static_assert(Same<cuda::std::int64_t, int64_t>::yes);\n";
    CHECK(compile(nvidia + c_headers + claims, options).log() == "");
    CHECK(compile(c_headers + nvidia + claims, options).log() == "");
    // Only the log can show this one.
    CHECK(compile("#define H <cuda/std/cstdint>\n#include H\n" + (c_headers + claims), options).log() == "");
}

TEST_CASE_FIXTURE(Sandbox, "the C++ headers work after using namespace std, and take specialisations") {
    NEED_NVRTC();
    SKIP_UNLESS(has_cuda_std(), "cuda/std is not installed");
    options.options = {"-std=c++20"};
    std::string source = c_headers;
    for (const char* name :
         {"array", "complex", "functional", "iterator", "ratio", "tuple", "type_traits", "utility"}) {
        source.append("#include <").append(name).append(">\n");
    }
    Claims claims;
    SAME_VALUE(alignof(std::complex<float>)), SAME_VALUE(alignof(std::complex<double>));
    SAME_VALUE(std::numbers::pi_v<float>), SAME_VALUE(std::numbers::egamma), SAME_VALUE(std::numbers::phi);
    source += claims.text + R"(
        struct Fixed { int raw; };
        namespace std {
        template <> struct numeric_limits<Fixed> { __device__ static constexpr Fixed max() { return {40}; } };
        template <> struct is_floating_point<Fixed> : true_type {};
        }
        using namespace std;
        __global__ void kernel(float* p, pair<int, int>* q) {
            swap(q[0], q[1]);
            const auto [a, b] = make_tuple(p[0], array<float, 2>{p[1], p[2]});
            *p = sqrt(a) + sqrt(2) + pow(a, 2) + pow(2, 3) + abs(a) + abs(complex<float>{a, get<1>(b)}) + isnan(a) +
                 min(a, b[0]) + max({a, a}) + fmax(a, 1.0) + clamp(a, 0.0f, INFINITY) + cuda::std::sqrt(2);
        })";
    const Binary binary =
        compile(source + answering("numeric_limits<Fixed>::max().raw + 2 * is_floating_point_v<Fixed>"), options);
    CHECK(outcome(binary) == "miss 42");
    CHECK(binary.log() == "");
}

TEST_CASE_FIXTURE(Sandbox, "std::sort sorts each sequence of up to four of three values, and searches find them") {
    NEED_NVRTC();
    CHECK(build(R"(
        #include <algorithm>
        __device__ constexpr int count_sorted() {
            int right = 0;
            for (int size = 0, codes = 1; size <= 4; ++size, codes *= 3) {
                for (int code = 0; code < codes; ++code) {
                    int a[4] = {code % 3, code / 3 % 3, code / 9 % 3, code / 27};
                    const auto zeros = std::count(a, a + size, 0), ones = std::count(a, a + size, 1);
                    std::sort(a, a + size);
                    bool ok = std::lower_bound(a, a + size, 1) == a + zeros;
                    ok = ok && std::upper_bound(a, a + size, 1) == a + zeros + ones;
                    for (int i = 0; i < size; ++i) ok = ok && a[i] == (i >= zeros) + (i >= zeros + ones);
                    right += ok;
                }
            }
            return right;
        })" + answering("count_sorted()")) == "miss 121");
}

TEST_CASE_FIXTURE(Sandbox, "a user's own header wins, as soon as it is there") {
    NEED_NVRTC();
    options.include_dirs = {folder.path()};
    const std::string source = "#include <cmath>\n#include <stdint.h>\n" + answering("INT8_MAX + (int)M_PI");
    CHECK(build(source) == "miss 130");
    CHECK(build(source) == "hit 130");
    folder.write("math.h", "#error <cmath> does not include it");
    CHECK(build(source) == "hit 130");
    folder.write("stdint.h", "#define INT8_MAX 1");
    CHECK(build(source) == "miss 4");
    folder.write("stdint.h", "#include_next <stdint.h>\n#undef INT8_MAX\n#define INT8_MAX UINT8_MAX");
    CHECK(build(source) == "miss 258");
    CHECK(build(source) == "hit 258");
    options.headers = {{"stdint.h", "#define INT8_MAX 2"}};
    CHECK(build(source) == "miss 5");
}

TEST_CASE_FIXTURE(Sandbox, "a name may be the user's in quotes and the standard's in brackets") {
    NEED_NVRTC();
    folder.write("math.h", "#pragma once\n#include <math.h>\n#define THREE (int)M_PI\n");
    folder.write("k.cu", "#include \"math.h\"\n#include \"limits.h\"\n" + answering("THREE + CHAR_BIT"));
    CHECK(outcome(compile_file(folder / "k.cu", options)) == "miss 11");
    CHECK(outcome(compile_file(folder / "k.cu", options)) == "hit 11");
}

TEST_CASE_FIXTURE(Sandbox, "a standard header is found behind a condition, a macro or an option") {
    NEED_NVRTC();
    for (const std::string start : {"#if 1\n#include <ctype.h>\n#endif\n", "#define H <ctype.h>\n#include H\n", ""}) {
        options.options.assign(start.empty() ? 1 : 0, "--pre-include=ctype.h");
        CHECK(build(start + answering("sizeof(isalpha(1))")) == "miss 4");
        CHECK(build(start + answering("sizeof(isalpha(1))")) == "hit 4");
    }
}

TEST_CASE_FIXTURE(Sandbox, "a program that compiles without the standard headers does not see them") {
    NEED_NVRTC();
    const std::string own = "typedef char int64_t;\nnamespace std { struct numeric_limits {}; }\n";
    for (const std::string& start : {
             "#if __has_include(<stdint.h>)\n#include <stdint.h>\n#else\n" + own + "#endif\n",
             "#ifndef __CUDACC_RTC__\n#include <stdint.h>\n#include <vector>\n#endif\n" + own,
             "#ifndef NULL\n#define NULL 0\n#include <stdint.h>\n#endif\n" + own,
         }) {
        const std::string probe = "#if __has_include(<cmath>)\n#error\n#endif\n";
        CHECK(build(start + probe + answering("sizeof(int64_t)")) == "miss 1");
    }
}

TEST_CASE_FIXTURE(Sandbox, "an entry is a miss if its standard headers were another release's") {
    NEED_NVRTC();
    const std::string source = "#include <stdint.h>\n" + answering("INT8_MAX");
    CHECK(build(source) == "miss 127");
    int changed = 0;
    for (const auto& file : std::filesystem::directory_iterator{cache}) {
        if (file.path().extension() != ".cushim") {
            continue;
        }
        std::ostringstream bytes;
        bytes << std::ifstream{file.path(), std::ios::binary}.rdbuf();
        detail::Digest key{};
        bytes.str().copy(key.data(), key.size(), 16);
        detail::Entry entry = detail::decode_entry(key, bytes.str()).value();
        for (detail::Dependency& dependency : entry.dependencies) {
            if (dependency == detail::standard_headers_dependency()) {
                dependency.path.back() = 'x';
                ++changed;
            }
        }
        std::ofstream{file.path(), std::ios::binary} << detail::encode_entry(key, entry);
    }
    CHECK(changed == 1);
    CHECK(build(source) == "miss 127");
    CHECK(build(source) == "hit 127");
}

TEST_CASE_FIXTURE(Sandbox, "assert follows NDEBUG at each inclusion") {
    NEED_NVRTC();
    const auto checks = [&](const std::string& start) {
        return contains(std::string{compile(start + "__global__ void k(int x) { assert(x); }", options).text()},
                        "__assertfail");
    };
    CHECK(checks("#include <assert.h>\n"));
    CHECK(!checks("#include <assert.h>\n#define NDEBUG\n#include <cassert>\n"));
    options.options = {"-DNDEBUG"};
    CHECK(!checks("#include <assert.h>\n"));
    CHECK(checks("#undef NDEBUG\n#include <assert.h>\n"));
}

TEST_CASE_FIXTURE(Sandbox, "names that nvcc declares in every file need no include") {
    NEED_NVRTC();
    const std::string source = answering("(uint)M_PI + CHAR_BIT + sizeof(int64_t) + std::min(1, 2)");
    CHECK(build(source) == "miss 20");
    CHECK(build(source) == "hit 20");
    CHECK_CONTAINS(failure(answering("M_PI + value")), "identifier \"value\" is undefined");
}

TEST_CASE_FIXTURE(Sandbox, "a shared header may hold the host's functions and variables") {
    NEED_NVRTC();
    SKIP_UNLESS(report(LibraryId::nvrtc).version != "12.0", "NVRTC 12.0 does not show the variables' names");
    options.output = BinaryKind::cubin;
    options.headers = {{"shared.h", R"(
        #include <cuda_runtime.h>
        #include <stdio.h>
        #include <stdlib.h>
        constexpr int square(int x) { return x * x; }
        struct Cell { int size() const { return square(n); } int n; };
        static bool is_verbose;
        __host__ inline void die(const char* why) { if (is_verbose) fprintf(stderr, "%s", why); exit(EXIT_FAILURE); })"}};
    const std::string kernel = "#include \"shared.h\"\nextern \"C\" __global__ void k(Cell* c) { c->n = c->size(); }\n";
    const std::string launcher = "bool run(cudaStream_t s) { k<<<1, 1, 0, s>>>(0); return cudaGetLastError() == 0; }";
    CHECK(compile(kernel, options).details().signatures.size() == 1);
    CHECK(compile(kernel, options).from_cache());
    if (has_cuda_std()) {
        CHECK(compile(kernel + launcher, options).details().signatures.size() == 1);
    }
    CHECK_CONTAINS(failure(kernel + "__global__ void dies() { exit(1); }"), "Unresolved extern function 'exit'");
}

TEST_CASE_FIXTURE(Sandbox, "a programmatic launch's calls do nothing before sm_90, also beside a host function") {
    NEED_NVRTC();
    const std::string source = R"(
        int twice(int x) { return 2 * x; }
        extern "C" __global__ void k(int* x) {
            cudaTriggerProgrammaticLaunchCompletion();
            cudaGridDependencySynchronize();
            *x = twice(*x);
        })";
    options.output = BinaryKind::ptx;
    for (const int number : {80, 90}) {
        options.arch = Arch{number};
        const std::string ptx{compile(source, options).text()};
        CHECK((ptx.find("griddepcontrol.wait") != std::string::npos) == (number == 90));
        CHECK((ptx.find("griddepcontrol.launch_dependents") != std::string::npos) == (number == 90));
    }
}

TEST_CASE_FIXTURE(Sandbox, "a file that needs any of this also has what nvcc reads before it") {
    NEED_NVRTC();
    const std::string start = "#include <stdint.h>\n";
    CHECK(build(start + answering("sizeof(pow(10, 1.F))")) == "miss 8");
    CHECK(build(start + "#ifndef M_PI\n#define M_PI 3.14F\n#endif\n" + answering("sizeof(M_PI)")) == "miss 8");
    CHECK(build(answering("sizeof(pow(1.F, 2.0))")) == "miss 8");
    CHECK(failure("extern \"C\" {\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
                  "#include <time.h>\n#include <ctype.h>\n#include <inttypes.h>\n#include <assert.h>\n}") == "");
#ifdef __linux__
    const std::string packed = R"(
        #if defined(__GNUC__) && defined(__linux__) && __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__
        #define PACKED __attribute__((packed))
        #else
        #define PACKED
        #endif
        struct PACKED Record { uint8_t tag; uint32_t value; };
    )" + answering("sizeof(Record)");
    CHECK(build(start + packed) == "miss 5");
    if (has_cuda_std()) {
        CHECK(build(start + "#include <type_traits>\n#include <cuda_fp16.h>\n" + packed) == "miss 5");
    }
    CHECK(build(start + "#ifdef __linux__\n#include <unistd.h>\n#endif\n" + answering("1")) == "miss 1");
    CHECK(build(answering("sizeof(unsigned __int128)")) == "miss 16");
#endif
}

TEST_CASE_FIXTURE(Sandbox, "a kernel that uses a host variable is an error, as it is for nvcc") {
    NEED_NVRTC();
    SKIP_UNLESS(report(LibraryId::nvrtc).version != "12.0", "NVRTC 12.0 does not show the variables' names");
    options.headers = {{"shared.h", "static int ret, add;\nnamespace app { inline float offset, gain = 1; }\n"
                                    "struct Pool { static inline int size; };\nconst float table[2]{1, 2};\n"
                                    "int count() { return ++ret + add + Pool::size; }"}};
    const auto storing = [](const std::string& value) {
        return "#include \"shared.h\"\n__global__ void k(float* out, int i) { *out += " + value + "; }";
    };
    CHECK(failure(storing("table[i]")) == "");
    CHECK_CONTAINS(failure(storing("add")), "shared.h(1): error: device code uses the host variable \"add\"");
    CHECK_CONTAINS(failure(storing("app::gain")), "shared.h(2): error: device code uses the host variable \"gain\"");
    options.options = {"-rdc=true"};
    CHECK(failure(storing("1")) == "");
    CHECK_CONTAINS(failure(storing("Pool::size")), "host variable \"size\"");
    CHECK_CONTAINS(failure("#define SETTING(name) int name;\nSETTING(level)"), "host variable");
    // Asked for, it is what the option means.
    options.options = {"-default-device"};
    CHECK(failure(storing("add")) == "");
}

TEST_CASE_FIXTURE(Sandbox, "CUB's main header gives its algorithms for kernels") {
    NEED_NVRTC();
    SKIP_UNLESS(has_cuda_std(), "cuda/std is not installed");
    CHECK(failure(R"(#include <cub/cub.cuh>
        __global__ void sum(int64_t* x) {
            __shared__ cub::BlockReduce<int64_t, 128>::TempStorage storage;
            *x = cub::BlockReduce<int64_t, 128>(storage).Sum(x[threadIdx.x]);
        })") == "");
}

TEST_CASE_FIXTURE(Sandbox, "a header that cannot exist on a GPU gets an error that says so") {
    NEED_NVRTC();
    for (const std::string name : {"<iostream>", "<vector>", "<thread>", "<unistd.h>"}) {
        CHECK_CONTAINS(failure("#include <stdint.h>\n#include " + name),
                       name + " belongs to the host and cannot exist on a GPU");
    }
    CHECK_CONTAINS(failure("#include <chrono>"), "use <cuda/std/chrono>");
}

TEST_CASE_FIXTURE(Sandbox, "the C headers need nothing installed, and come before the host's among NVIDIA's") {
    NEED_NVRTC();
    CHECK(outcome(compile_with_installed(c_headers + answering("INT8_MAX"), options, {})) == "miss 127");
    CHECK_CONTAINS(error_of([&] { return compile_with_installed("#include <type_traits>", options, {}); }),
                   "nvidia-cuda-cccl");

    folder.write("stdint.h", "#include <bits/types.h>");
    folder.write("unistd.h", "#include <bits/types.h>");
    const std::vector<std::string> debian{std::filesystem::path{folder.path()}.generic_string()};
    CHECK(outcome(compile_with_installed(c_headers + answering("INT8_MAX"), options, debian)) == "miss 127");
    CHECK_CONTAINS(error_of([&] { return compile_with_installed("#include <unistd.h>", options, debian); }),
                   "<unistd.h> belongs to the host");
}
