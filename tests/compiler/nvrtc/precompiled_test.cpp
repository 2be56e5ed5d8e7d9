// A precompiled header changes nothing but the time: not the result, and not what the cache knows of its headers.
#include "compiler/nvrtc/heavy_headers.hpp"

#include "base/text.hpp"
#include "compiler/nvrtc/compile.hpp"

#include <algorithm>
#include <future>
#include <set>

using namespace cushim;
using namespace cushim::test;
namespace fs = std::filesystem;

namespace {

/// All that a caller can see of a compile.
std::string all_results(const detail::Request& request) {
    try {
        const detail::Built built = detail::build_program(request, detail::loaded_path(LibraryId::nvrtc));
        const Binary& binary = built.entry.binary;
        std::string all =
            detail::concat(detail::to_hex(detail::digest(
                               {reinterpret_cast<const char*>(binary.bytes().data()), binary.bytes().size()})),
                           '\n', binary.log(), built.uncacheable);
        for (const LoweredName& name : binary.lowered_names()) {
            all += detail::concat('\n', name.expression, " is ", name.symbol);
        }
        for (const KernelSignature& signature : binary.details().signatures) {
            all += detail::concat('\n', signature.symbol, '(', signature.parameters, ')');
        }
        for (const detail::Dependency& dependency : built.entry.dependencies) {
            all += '\n' + dependency.path + (dependency.contents ? " read" : "");
        }
        return all;
    } catch (const Error& error) {
        return error.what();
    }
}

struct Alike : HeavyHeaders {
    /// Compares with a compile that has no precompiled header. Returns whether one was used.
    bool check_alike(const std::string& source, bool is_file = false) {
        INFO(source);
        options.source_name = "dir/a \"name\" " + std::to_string(++programs) + ".cu";
        detail::Request request =
            is_file ? detail::make_file_request(folder.write(std::to_string(programs) + ".cu", source), options)
                    : detail::make_request(source, "", options);
        const std::uint64_t before = detail::precompiled_stats().passes;
        results = all_results(request);
        const std::uint64_t after = detail::precompiled_stats().passes;
        request.may_precompile = false;
        CHECK(results == all_results(request));
        CHECK(detail::precompiled_stats().passes == after);
        return after != before;
    }

    std::string results;
};

} // namespace

TEST_CASE_FIXTURE(Alike, "code, warnings, names, signatures and dependencies are the same with a precompiled header" *
                             doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    write_heavy(R"(#include <v.h>
        #include "beside.h"
        #if __has_include(<missing.h>)
        #endif
        #pragma pack(push, 1)
        namespace { __device__ int counter; struct Tag {}; }
        template <class T> __device__ T twice(T x) { int unused; return x + x + __LINE__ + sizeof(__FILE__); }
        template <class T> __global__ void fill(T) { ++counter; }
        #define KERNEL(name) extern "C" __global__ void name(long long* p))");
    folder.write("second/cub/beside.h", "namespace lib { extern \"C\" __global__ void in_header(short*) {} }");
    folder.write("second/only/v.h", "");
    options.name_expressions = {"fill<Tag>", "&counter"};
    const std::string preamble =
        "#define N 4\n#ifdef NEVER\n#include <v.h>\n#endif\n#include <cub/heavy.h> /* why */\n";
    const std::string body = R"(#include <cub/heavy.h>
        struct Packed { char c; int i; };
        KERNEL(by_macro) { int idle; p[0] = twice(p[N]) + sizeof(Packed) + __LINE__; printf(__FILE__); })";
    const auto check_both = [&](BinaryKind output, std::vector<std::string> more, bool is_file) {
        detail::empty_precompiled_pool();
        options.output = output;
        options.options = std::move(more);
        CHECK(check_alike(preamble + body + "\n#include <only/v.h>", is_file));
        CHECK(check_alike("// Another\n/* file. */\n" + preamble + "\n\n" + body, is_file));
        CHECK(detail::precompiled_stats().attempts == 1);
        for (const char* piece :
             {".cu(12): warning", "heavy.h(", "by_macro(long long*)", "beside.h read", "second/missing.h"}) {
            CHECK_CONTAINS(results, piece);
        }
    };
    check_both(BinaryKind::cubin, {"-lineinfo"}, true);
    check_both(BinaryKind::ptx, {"-lineinfo"}, false);
    CHECK_CONTAINS(results, "in_header(short*)");
    // With IR, a preamble that defines something external is not precompiled.
    folder.write("second/cub/beside.h", "");
    check_both(BinaryKind::lto_ir, {}, false);
}

TEST_CASE_FIXTURE(Alike, "a header of libcu++ is precompiled by the first kernel, for the second" *
                             doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const auto installed = compiler_info().include_dirs;
    SKIP_UNLESS(std::any_of(installed.begin(), installed.end(), [](auto& dir) { return exists(dir / "cuda/std"); }),
                "libcu++ is not installed");
    options = {.arch = 80};
    static_cast<void>(compile("#include <cuda/std/complex>\n", options));
    CHECK(check_alike("#include <cuda/std/complex>\n__global__ void k(cuda::std::complex<float>* p) { *p *= p[1]; }"));
    CHECK_CONTAINS(results, "cuda/std/complex read");
    CHECK(detail::precompiled_stats().attempts == 1);
}

TEST_CASE_FIXTURE(Alike, "a program that defines nothing external has the same symbols every time, and its own") {
    NEED_NVRTC();
    const CompilerInfo info = compiler_info();
    SKIP_UNLESS((info.major_version > 12 || info.minor_version >= 9), "NVRTC takes no seed before 12.9");
    write_heavy("namespace { struct Tag {}; }\ntemplate <class T> __global__ void k() {}\n");
    options.name_expressions = {"k<Tag>"};
    options.cache = false;
    CHECK(check_alike(heavy_include));
    const auto symbol = [&](int i) {
        return compile(detail::concat(heavy_include, "// ", i), options).lowered_name("k<Tag>");
    };
    std::vector<std::future<std::string>> at_once;
    at_once.reserve(4);
    for (int i = 0; i < 4; ++i) {
        at_once.push_back(std::async(std::launch::async, symbol, i));
    }
    std::set<std::string> symbols;
    for (int i = 0; std::future<std::string>& result : at_once) {
        CHECK(*symbols.insert(result.get()).first == symbol(i++));
    }
    CHECK(symbols.size() == 4);
    CHECK(detail::precompiled_stats().attempts == 1);
}

TEST_CASE_FIXTURE(Alike, "errors are the same with a precompiled header" * doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    write_heavy("template <class T> __device__ void call(T x) { x(); }\n");
    const std::string start = heavy_include;
    CHECK(check_alike(start + "extern \"C\" __global__ void k() { wrong; call(1); }"));
    CHECK_CONTAINS(results, ".cu(2): error");
    CHECK_CONTAINS(results, "heavy.h(");
    CHECK(check_alike(start + "#include <absent.h>\n"));
    CHECK_CONTAINS(results, "absent.h");
    CHECK(check_alike(start + "__global__ void k() {"));
}

TEST_CASE_FIXTURE(HeavyHeaders, "only NVRTC 12.8 and later are asked to precompile") {
    NEED_NVRTC();
    CHECK(next() == (nvrtc_precompiles() ? "made 1" : "plain 1"));
    CHECK(detail::precompiled_stats().attempts == (nvrtc_precompiles() ? 1 : 0));
}

TEST_CASE_FIXTURE(Alike, "what a precompiled header would get wrong is compiled without one" *
                             doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const std::string start = std::string{"#define A 1\n"} + heavy_include;
    CHECK(check_alike(start));
    CHECK_FALSE(check_alike("\n\n" + start + "#define A 2\n"));
    CHECK_CONTAINS(results, "(declared at line 3)");
    CHECK_FALSE(check_alike("/* a /* b */\n" + start));
    CHECK_CONTAINS(results, "nested comment");
    CHECK_FALSE(check_alike(start + answering("sizeof(__DATE__)")));
    CHECK_FALSE(check_alike(start + "#pragma nv_no_pch\n"));
    CHECK_FALSE(check_alike("#include <cub/heavy.h> /* a\n b */\n" + answering("__LINE__")));

    const std::string with_lambda = start + "template <class F> __device__ __noinline__ void call(F f) { f(); }\n"
                                            "__global__ void k() { call([] { printf(__PRETTY_FUNCTION__); }); }";
    CHECK(check_alike(with_lambda));
    options.options = {"-G"};
    CHECK_FALSE(check_alike(with_lambda));
    options.options = {};

    const auto check_not_kept = [&](const char* header, const std::string& rest) {
        detail::empty_precompiled_pool();
        write_heavy(header);
        CHECK_FALSE(check_alike(heavy_include + rest));
        CHECK_FALSE(check_alike(heavy_include + rest));
        CHECK(detail::precompiled_stats().attempts == 1);
    };
    check_not_kept("#warning careful", "");
    check_not_kept("constexpr int size = sizeof(__BASE_FILE__);", answering("size"));
    check_not_kept("namespace open {", "}");
}

TEST_CASE_FIXTURE(Alike, "internal symbols are the same when a precompiled header has the first external definition" *
                             doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const std::string start = heavy_include;
    options.name_expressions = {"k<Tag>"};
    for (const std::string name : {"a", "a_name_that_is_hashed"}) {
        detail::empty_precompiled_pool();
        write_heavy("__device__ int " + name +
                    " = 1;\nnamespace { struct Tag {}; }\ntemplate <class> __global__ void k() {}");
        CHECK(check_alike(start + "__global__ void another() {}"));
        CHECK_FALSE(check_alike(start));
    }
    detail::empty_precompiled_pool();
    options.output = BinaryKind::lto_ir;
    CHECK_FALSE(check_alike(start));
}

TEST_CASE_FIXTURE(HeavyHeaders, "a header under a precompiled one that is edited, shadowed or removed is seen" *
                                    doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const auto check_seen = [&](int value) {
        CHECK(build(last_source) == "miss " + std::to_string(value));
        CHECK(next() == "reused " + std::to_string(value));
        CHECK(build(last_source) == "hit " + std::to_string(value));
    };
    CHECK(next() == "made 1");
    CHECK(next() == "reused 1");
    const auto time = fs::last_write_time(folder / "second/v.h");
    define("second/v.h", 2);
    fs::last_write_time(folder / "second/v.h", time);
    check_seen(2);
    define("first/v.h", 3);
    check_seen(3);
    fs::remove(folder / "first/v.h");
    check_seen(2);
    options.headers = {{"v.h", "#define V 4"}};
    check_seen(4);
    options.headers = {{"v.h", "#define V 5"}};
    check_seen(5);
    options.headers = {};
    check_seen(2);
    write_heavy("#if __has_include(\"new.h\")\n#define V 7\n#else\n#define V 6\n#endif\n");
    check_seen(6);
    folder.write("second/cub/new.h", "");
    check_seen(7);
    fs::remove(folder / "second/cub/heavy.h");
    CHECK_CONTAINS(failure(last_source), "cub/heavy.h");
}

TEST_CASE_FIXTURE(HeavyHeaders, "other options, macros or folders get a precompiled header of their own" *
                                    doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const auto check_own = [&](int value, const std::string& preamble = heavy_include) {
        CHECK(next(preamble) == "made " + std::to_string(value));
        CHECK(next(preamble) == "reused " + std::to_string(value));
    };
    write_heavy("#ifndef D\n#define D 0\n#endif\nenum { V = __CUDA_ARCH__ + D };\n");
    check_own(800);
    options.arch = 90;
    check_own(900);
    check_own(901, std::string{"#define D 1\n"} + heavy_include);
    options.options = {"-DD=2"};
    check_own(902);
    options.options = {"-DD=3", "--pre-include=cub/heavy.h"};
    check_own(903, "");
    CHECK(detail::precompiled_stats().kept == 4);

    options.options = {};
    for (const std::string place : {"4", "5"}) {
        folder.write(place + "/d.h", "#define D " + place);
        const std::string file = folder.write(place + "/k.cu", "#include \"d.h\"\n" + (heavy_include + answering("V")));
        CHECK(outcome(compile_file(file, options)) == "miss 90" + place);
    }
    CHECK(detail::precompiled_stats().attempts == 7);
}

TEST_CASE_FIXTURE(HeavyHeaders,
                  "kernels share the heavy start of their preambles" * doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const auto with_own_header = [&](const std::string& start, int value) {
        const std::string name = "own" + std::to_string(value) + ".h";
        options.headers.resize(1);
        options.headers.push_back({name, "#undef V\n#define V " + std::to_string(value)});
        return next(start + "#include <" + name + ">\n");
    };
    options.headers = {{"common.h", heavy_include}};
    CHECK(with_own_header(heavy_include, 2) == "made 2");
    CHECK(with_own_header(heavy_include, 3) == "reused 3");
    CHECK(next("#include \"common.h\"\n") == "made 1");
    CHECK(with_own_header("#include \"common.h\"\n", 4) == "reused 4");
    CHECK(with_own_header("#include <common.h>\n", 5) == "made 5");
    CHECK(with_own_header("#include <common.h>\n", 6) == "made 6");
    CHECK(with_own_header("#include <common.h>\n", 7) == "reused 7");
}

TEST_CASE_FIXTURE(HeavyHeaders, "little time goes into precompiled headers that are not used again" *
                                    doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    CHECK(next("#include <v.h>\n") == "plain 1");
    CHECK(next("#include <v.h>\n") == "plain 1");
    CHECK(detail::precompiled_stats().attempts == 0);

    SUBCASE("a heavy header that its name does not give away") {
        fs::rename(folder / "second/cub/heavy.h", folder / "second/mine.h");
        for (const char* expected : {"plain 1", "made 1", "reused 1"}) {
            CHECK(next("#include <mine.h>\n") == expected);
        }
    }
    SUBCASE("more preambles than are kept, in turn") {
        for (const char* expected : {"mmpppp", "rrmmpp", "rrrrpp"}) {
            std::string round;
            for (int i = 0; i < 6; ++i) {
                round += next(detail::concat("#define I ", i, '\n', heavy_include)).front();
            }
            CHECK(round == expected);
        }
    }
    SUBCASE("a header that changes each time") {
        for (int value = 1; value < 10; ++value) {
            define("second/v.h", value);
            CHECK(next().ends_with(' ' + std::to_string(value)));
        }
        CHECK(detail::precompiled_stats().attempts == 3);
    }
}

TEST_CASE_FIXTURE(HeavyHeaders, "threads that start together share one precompiled header") {
    NEED_PRECOMPILING();
    std::vector<std::future<std::string>> results;
    results.reserve(8);
    for (int i = 0; i < 8; ++i) {
        results.push_back(std::async(std::launch::async,
                                     [&, i] { return build(heavy_include + answering("V + " + std::to_string(i))); }));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
        CHECK(results[i].get() == "miss " + std::to_string(1 + i));
    }
    CHECK(detail::precompiled_stats().attempts == 1);
    CHECK(detail::precompiled_stats().passes == 8);
}

TEST_CASE_FIXTURE(HeavyHeaders, "the caller's own options for precompiled headers work beside cushim's" *
                                    doctest::test_suite("long-and-serial")) {
    NEED_PRECOMPILING();
    const std::string file = folder.write("k.cu", heavy_include + answering("V"));
    CompileOptions own = options;
    CHECK(next() == "made 1");
    own.options = {"--create-pch=" + folder / "own.pch"};
    CHECK_CONTAINS(compile_file(file, own).log(), "creating precompiled header");
    CHECK(next() == "reused 1");
    own.options = {"--use-pch=" + folder / "own.pch"};
    CHECK_CONTAINS(compile_file(file, own).log(), "using precompiled header");
    CHECK(detail::precompiled_stats().passes == 2);
}
