// Compiling with the real NVRTC. Meson runs this once for each major version.
#include "compiler/sandbox.hpp"

#include "platform/std_path.hpp"

#include <cushim/api/nvrtc.hpp>

#include <algorithm>

using namespace cushim;
using namespace cushim::test;
using namespace std::string_literals;

namespace {

const char* const scale = "template <class T> __global__ void scale(T* v, T f) { v[threadIdx.x] *= f; }\n"
                          "namespace n { __device__ int table[4]; }\n";

} // namespace

TEST_CASE_FIXTURE(Sandbox, "each kind of output is made, and comes back the same from the cache") {
    NEED_NVRTC();
    const auto check_output = [](BinaryKind kind, std::string_view start) {
        const CompileOptions wanted{.arch = 80, .name_expressions = {"scale<float>", "&n::table"}, .output = kind};
        const Binary made = compile(scale, wanted);
        const Binary kept = compile(scale, wanted);
        CHECK_FALSE(made.from_cache());
        CHECK(kept.from_cache());
        CHECK(kept.kind() == kind);
        CHECK(kept.arch() == Arch{80});
        CHECK(kept.text() == made.text());
        CHECK(kept.text().starts_with(start));
        CHECK(kept.log().empty());
        CHECK(kept.lowered_name("scale<float>") == "_Z5scaleIfEvPT_S0_");
        CHECK(kept.lowered_name("n::table") == "_ZN1n5tableE");
    };
    check_output(BinaryKind::cubin, "\177ELF");
    check_output(BinaryKind::ptx, "//");
    check_output(BinaryKind::lto_ir, "\xED\x43\x4E\x7F");
    check_output(BinaryKind::optix_ir, "\xED\x43\x4E\x7F");
    CHECK(compile("", {.arch = 80}).kind() == BinaryKind::cubin);
}

TEST_CASE_FIXTURE(Sandbox, "the target is one that will load") {
    NEED_NVRTC();
    const CompilerInfo compiler = compiler_info();
    CHECK(report(LibraryId::nvrtc).version.starts_with(std::to_string(compiler.major_version) + '.'));
    CHECK(compiler.archs.front() == Arch{compiler.major_version == 12 ? 50 : 75});

    const Binary future = compile(answering("7"), {.arch = 990});
    CHECK(future.kind() == BinaryKind::ptx);
    CHECK(future.arch() == compiler.archs.back());
    CHECK_CONTAINS(future.text(), ".target " + compiler.archs.back().name() + '\n');
    CHECK(compile(answering("7"), {.arch = 990}).arch() == future.arch());
    CHECK(compile(answering("7"), {.arch = 85}).arch() == Arch{80});

    options.arch = "sm_90a";
    CHECK_CONTAINS(compile(answering("7"), options).text(), ".target sm_90a");
    options.arch = "sm_990a";
    CHECK_CONTAINS(failure(""), "does not know sm_990a");
    options.arch = 35;
    CHECK_CONTAINS(failure(""), "sm_35 is too old for NVRTC");
    CHECK_CONTAINS(failure(""), compiler.archs.front().name() + " to " + compiler.archs.back().name());
    CHECK_CONTAINS(failure(""), report(LibraryId::nvrtc).path);
    CHECK(!contains(failure(""), "install"));
    options.arch = "sm_80a";
    CHECK_CONTAINS(failure(""), "check the name, or ask for sm_80");
    if (compiler.major_version > 12) {
        options.arch = 61;
        CHECK_CONTAINS(failure(""), "pip install nvidia-cuda-nvrtc-cu12");
    } else if (compiler.minor_version >= 8) {
        options.arch = "sm_110a";
        CHECK_CONTAINS(failure(""), "NVRTC 13.0 is the first for sm_110a: install NVRTC 13");
    }
}

TEST_CASE_FIXTURE(Sandbox, "options that choose the target are honoured, and refused if they conflict") {
    NEED_NVRTC();
    const Binary ptx = compile(answering("__CUDA_ARCH__"), {.options = {"--gpu-architecture", "compute_86"}});
    CHECK(answer_of(ptx) == 860);
    CHECK(compile("", {.options = {"-arch=sm_86", "-dlto"}}).kind() == BinaryKind::lto_ir);
    options.options = {"-arch=sm_86"};
    CHECK_CONTAINS(failure(""), "sm_86 as well as sm_80");
    options.options = {"-dlto"};
    CHECK_CONTAINS(failure(""), "-dlto makes LTO IR, not PTX");
    options.options = {"-I"};
    CHECK_CONTAINS(failure(""), "-I needs a value");
    options.options = {"--no-such-option"};
    CHECK_CONTAINS(failure(""), "--no-such-option");
    CHECK_CONTAINS(compile(scale, {.arch = 80, .options = {"-Xptxas", "-v"}}).log(), "ptxas info");
}

TEST_CASE_FIXTURE(Sandbox, "a failure carries the whole log, with names and lines") {
    NEED_NVRTC();
    options.source_name = "mine.cu";
    options.headers = {{"mine.h", "\n__device__ int a = first;"}};
    try {
        static_cast<void>(compile("#include \"mine.h\"\n\n__device__ int b = second;", options));
        FAIL("it compiled");
    } catch (const CompileError& error) {
        CHECK(error.code() == NVRTC_ERROR_COMPILATION);
        CHECK(error.log().starts_with("mine.h(2): error: identifier \"first\""));
        CHECK_CONTAINS(error.log(), "\nmine.cu(3): error: identifier \"second\"");
        CHECK_CONTAINS(error.what(), "mine.cu(3): error: identifier \"second\"");
        CHECK_FALSE(contains(error.what(), "<memory>"));
    }
    CHECK(compile_cache_info().entries == 0);
    options.name_expressions = {"missing<int>"};
    CHECK_CONTAINS(failure(scale), "missing");
}

TEST_CASE_FIXTURE(Sandbox, "warnings are in the log on a hit too") {
    NEED_NVRTC();
    const char* source = "__global__ void k() {\n int idle; }";
    CHECK_CONTAINS(compile(source, options).log(), "kernel.cu(2): warning");
    const Binary kept = compile(source, options);
    CHECK(kept.from_cache());
    CHECK_CONTAINS(kept.log(), "\"idle\" was declared but never referenced");
}

TEST_CASE_FIXTURE(Sandbox, "the headers installed with NVRTC work, and their users are cached" *
                               doctest::test_suite("long-and-serial")) {
    NEED_NVRTC();
    const auto installed = compiler_info().include_dirs;
    SKIP_UNLESS(
        std::any_of(installed.begin(), installed.end(), [](const auto& dir) { return exists(dir / "cuda/std"); }),
        "libcu++ is not installed with NVRTC");
    const std::string source = "#include <cuda_fp16.h>\n#include <cuda/std/complex>\n#include <cooperative_groups.h>\n"
                               "#include <cub/warp/warp_reduce.cuh>\n" +
                               answering("sizeof(__half) + sizeof(cuda::std::complex<double>)");
    CHECK(build(source) == "miss 18");
    CHECK(build(source) == "hit 18");
    CHECK_FALSE(contains(failure("#include <cuda_typo.h>"), "install"));
}

TEST_CASE_FIXTURE(Sandbox, "a source file gives the same code however it was saved") {
    NEED_NVRTC();
    folder.write("größe 日本/beside.h", "#define BESIDE 40\n");
    const std::string clean = "#include \"beside.h\"\n#define TWO \\\n 2\n" + answering("BESIDE + TWO + __LINE__");
    std::string crlf;
    std::string wide = "\xFF\xFE";
    for (const char c : clean) {
        crlf += c == '\n' ? "\r\n"s : std::string{c};
        wide += {c, '\0'};
    }
    options.cache = false;
    const Binary expected = compile_file(platform::as_path(folder.write("größe 日本/k.cu", clean)), options);
    CHECK(answer_of(expected) == 46);
    for (const std::string& bytes : {"\xEF\xBB\xBF" + crlf, wide, clean + "// größe €", clean + "// caf\xE9\n"}) {
        CHECK(compile_file(platform::as_path(folder.write("größe 日本/k.cu", bytes)), options).text() ==
              expected.text());
    }
    const std::string faulty = folder.write("größe 日本/k.cu", "\xEF\xBB\xBF\r\nfault");
    CHECK_CONTAINS(error_of([&] { return compile_file(platform::as_path(faulty), options); }), faulty + "(2): error");
    options.include_dirs = {platform::as_path(folder / "größe 日本")};
    CHECK(build("#include <beside.h>\n" + answering("BESIDE")) == "miss 40");
}

TEST_CASE_FIXTURE(Sandbox, "so does a header on disk") {
    NEED_NVRTC();
    options.include_dirs = {folder / "include"};
    folder.write("include/lib/inner.h", "// old Mac\r#define INNER 5\r");
    folder.write("include/lib/outer.h", "\xEF\xBB\xBF#pragma once\r\n#include \"inner.h\"\r\nstruct Once {};\r\n");
    const std::string source = "#include <lib/outer.h>\n#include \"lib/../lib/outer.h\"\n" + answering("INNER");
    CHECK(build(source) == "miss 5");
    CHECK(build(source) == "hit 5");
    folder.write("include/lib/inner.h", "// old Mac\r#define INNER 6\r");
    CHECK(build(source) == "miss 6");
    folder.write("include/lib/inner.h", "#define INNER 6\n\0\n"s);
    CHECK_CONTAINS(failure(source), "inner.h has a NUL byte on line 2");

    // One name for two files: neither may stand in for the other.
    folder.write("include/lib/inner.h", "\xEF\xBB\xBF#define INNER 7\n");
    folder.write("include/inner.h", "#define INNER 8\n");
    const std::string both =
        "#include <inner.h>\nconstexpr int first = INNER;\n#undef INNER\n#include <lib/outer.h>\n" +
        answering("10 * first + INNER");
    CHECK(build(both) == "miss 87");
    folder.write("include/lib/outer.h", "#include \"inner.h\"\n");
    CHECK(build(both) == "miss 87");
    CHECK(build(both) == "hit 87");

    // A macro's result cannot be replaced by a path.
    folder.write("include/lib/inner.h", "// old Mac\r#define INNER 6\r");
    CHECK(build("#define H <lib/inner.h>\n#include H\n" + answering("INNER")) == "miss 6");
    folder.write("include/lib/outer.h", "#define H \"inner.h\"\n#include H\n#ifndef INNER\n#define INNER 0\n#endif\n");
    CHECK_CONTAINS(failure(both), "lib/inner.h must be a file saved as UTF-8 without");
}

TEST_CASE_FIXTURE(Sandbox, "text and names reach NVRTC as they were written") {
    NEED_NVRTC();
    options.headers = {{"lib/a.h", "constexpr char text[] = R\"(\n#include \"b.h\")\";\n#include \"b.h\""},
                       {"lib/b.h", "#define B 100"},
                       {"b.h/other.h", ""},
                       {"odd\t\"name\\.h", "constexpr const char* name = __FILE__;"}};
    const std::string source = "#include \"lib/a.h\"\n" + answering("B + sizeof text");
    CHECK(build(source) == "miss 116");
    CHECK(build("#if __has_include(\"b.h\")\n#error\n#endif\n" + source) == "miss 116");
    CHECK(build("#include <odd\t\"name\\.h>\n" + answering("name[3] + name[4] + name[9]")) == "miss 135");
}

TEST_CASE_FIXTURE(Sandbox, "a result has its options, from the cache too") {
    NEED_NVRTC();
    options.options = {"--fmad=false"};
    for (const bool from_cache : {false, true}) {
        const Binary binary = compile("", options);
        CHECK(binary.from_cache() == from_cache);
        CHECK(binary.details().options == options.options);
    }
}

TEST_CASE_FIXTURE(Sandbox, "everything given is in the key") {
    NEED_NVRTC();
    const std::string source = "#include \"h.h\"\n" + answering("H + D + __CUDA_ARCH__ + sizeof(__FILE__)") + scale;
    options.headers = {{"h.h", "#define H 1000"}};
    options.options = {"-DD=10000"};
    CHECK(build(source) == "miss 11810");
    CHECK(build(source) == "hit 11810");
    CHECK(build(source + "//") == "miss 11810");
    options.headers = {{"h.h", "#define H 2000"}};
    CHECK(build(source) == "miss 12810");
    options.options = {"-D", "D=20000"};
    CHECK(build(source) == "miss 22810");
    options.arch = 86;
    CHECK(build(source) == "miss 22870");
    options.source_name = "k.cu";
    CHECK(build(source) == "miss 22865");
    options.name_expressions = {"scale<int>"};
    CHECK(build(source) == "miss 22865");
    CHECK(build(source) == "hit 22865");
}

TEST_CASE_FIXTURE(Sandbox, "hits and misses are counted and timed") {
    NEED_NVRTC();
    const CompileStats before = compile_stats();
    CHECK(build(answering("1")) == "miss 1");
    CHECK(build(answering("1")) == "hit 1");
    options.cache = false;
    CHECK(build(answering("1")) == "miss 1");
    const CompileStats after = compile_stats();
    CHECK(after.hits - before.hits == 1);
    CHECK(after.misses - before.misses == 2);
    CHECK(after.stores - before.stores == 1);
    CHECK(after.hit_time > before.hit_time);
    CHECK(after.miss_time > before.miss_time);
}
