// No change to a header may give a stale hit. Each case checks the compiled value, with the real NVRTC.
#include "compiler/sandbox.hpp"

#include "compiler/cache/cached_build.hpp"
#include "compiler/nvrtc/header_search.hpp"

#include <chrono>
#include <thread>

using namespace cushim;
using namespace cushim::test;
namespace fs = std::filesystem;

namespace {

struct Project : Sandbox {
    Project() { options.include_dirs = {folder / "first", folder / "second"}; }

    void define(std::string_view file, int value) const {
        folder.write(file, "#define V " + std::to_string(value) + '\n');
    }

    /// Compiles `prelude` before and after `file` is edited, with no change of size and within a clock tick or two.
    void check_tracks(const std::string& prelude, std::string_view file) const {
        INFO(prelude);
        const std::string source = prelude + '\n' + answering("V");
        define(file, 1);
        CHECK(build(source) == "miss 1");
        CHECK(build(source) == "hit 1");
        const auto time = fs::last_write_time(folder / file);
        define(file, 2);
        fs::last_write_time(folder / file, time);
        CHECK(build(source) == "miss 2");
    }

    void check_never_kept(const std::string& source) const {
        INFO(source);
        static_cast<void>(compile(source, options));
        CHECK(compile_cache_info().entries == 0);
    }
};

} // namespace

TEST_CASE_FIXTURE(Project, "a header is tracked however the directive is written") {
    NEED_NVRTC();
    for (const char* prelude : {"#include <v.h>", " # /* a\n b */ include /**/ \"v.h\" // c", "/* a\n */ #include<v.h>",
                                "#inc\\\nlude \"v\\\n.h\"", "%:include <.//v.h>", "#include <../second/v.h>"}) {
        check_tracks(prelude, "second/v.h");
    }
    check_tracks("#include \"" + folder / "elsewhere/v.h\"", "elsewhere/v.h");
}

TEST_CASE_FIXTURE(Project, "a header in memory gets its own neighbour, whatever that name means elsewhere") {
    NEED_NVRTC();
    folder.write("first/config.h", "#define C 100\n");
    options.headers = {{"a/lib.h", "#include \"config.h\""},
                       {"a/config.h", "#define A 1"},
                       {"b/lib.h", "# include\"./config.h\""},
                       {"./b/config.h", "#define B 20"}};
    CHECK(build("#include \"a/lib.h\"\n#include <b/lib.h>\n#include \"config.h\"\n" + answering("A + B + C")) ==
          "miss 121");
    CHECK(build("#include \"b/config.h\"\n" + answering("B")) == "miss 20");
}

TEST_CASE_FIXTURE(Project, "a macro's test for a neighbour in memory is answered right, or refused") {
    NEED_NVRTC();
    options.headers = {{"a/lib.h", "#if HAS(\"c.h\")\n#define V 1\n#else\n#define V 2\n#endif"},
                       {"a/c.h", ""},
                       {"b/lib.h", "#if HAS(\"c.h\")\n#endif"}};
    const std::string source = "#define HAS(x) __has_include(x)\n#include <a/lib.h>\n" + answering("V");
    CHECK(build(source) == "miss 1");
    CHECK_CONTAINS(failure(source + "\n#include <b/lib.h>"), "\"c.h\" means more than one header");
}

TEST_CASE_FIXTURE(Project, "a source string cannot reach the current folder through its parents") {
    NEED_NVRTC();
    define("here/second/v.h", 7);
    fs::current_path(folder / "here");
    check_tracks("#include \"../second/v.h\"", "second/v.h");
}

TEST_CASE_FIXTURE(Project, "headers that other headers include are tracked") {
    NEED_NVRTC();
    folder.write("second/lib/a.h", "#pragma once\n#include \"../lib/a.h\"\n#include \"detail/b.h\"\n");
    check_tracks("#include <lib/a.h>", "second/lib/detail/b.h");
    folder.write("first/next.h", "#include_next <next.h>\n");
    check_tracks("#include <next.h>", "second/next.h");
    options.headers = {{"memory/a.h", "#include \"b.h\""}, {"memory/b.h", "#include \"c.h\""}};
    check_tracks("#include \"memory/a.h\"", "first/c.h");
}

TEST_CASE_FIXTURE(Project, "so are headers that macros name") {
    NEED_NVRTC();
    check_tracks("#define H \"v.h\"\n#include H", "first/v.h");
    check_tracks("#define DIR lib\n#define H <DIR/v.h>\n#include H", "first/lib/v.h");
    check_tracks("#define S(x) #x\n#define Q(x) S(x)\n#define P(a, b) a ## b.h\n#include Q(P(v, 2))", "first/v2.h");
    folder.write("first/choose.h", "#if 0\n#define H <no.h>\n#else\n#define H <late.h>\n#endif\n");
    check_tracks("#define G <choose.h>\n#include G\n#include H", "second/late.h");
    check_tracks("#define S(...) #__VA_ARGS__\n#include S(any.h)", "first/any.h");
    check_tracks("#define S(x) #x\n#define P(a) S(tune##a.h)\n#define X(a) P(a)\n#include X(__CUDA_ARCH__)",
                 "second/tune800.h");
    options.options = {"-DH=<option.h>"};
    check_tracks("#include H", "first/option.h");
}

TEST_CASE_FIXTURE(Project, "so are headers that options bring in") {
    NEED_NVRTC();
    fs::current_path(folder.path());
    const std::vector<std::vector<std::string>> spellings{
        {"-Ia"}, {" -I b"}, {"-I=c"}, {"-I", "d"}, {"--include-path=e"}, {"--include-path", "f"}};
    for (const auto& spelling : spellings) {
        options.options = spelling;
        check_tracks("#include <v.h>", spelling.back().back() + std::string{"/v.h"});
    }
    options.options = {"--pre-include=pre.h"};
    check_tracks("", "second/pre.h");
    options.options = {"-include", "here.h"};
    check_tracks("", "here.h");
    options.options = {"--pre-include=pre.h", "--no-source-include"};
    CHECK(build(answering("V")) == "miss 2");
    define("pre.h", 3);
    CHECK(build(answering("V")) == "miss 3");
}

TEST_CASE_FIXTURE(Project, "a header that is shadowed, uncovered or removed is a miss") {
    NEED_NVRTC();
    const std::string source = "#include <lib/v.h>\n" + answering("V");
    define("second/lib/v.h", 1);
    CHECK(build(source) == "miss 1");
    define("first/lib/v.h", 2);
    CHECK(build(source) == "miss 2");
    CHECK(build(source) == "hit 2");
    fs::remove(folder / "first/lib/v.h");
    CHECK(build(source) == "miss 1");
    define("first/lib/v.h", 3);
    CHECK(build(source) == "miss 3");
    fs::remove_all(folder / "first");
    fs::remove_all(folder / "second");
    CHECK_CONTAINS(failure(source), "open source file \"lib/v.h\"");
}

TEST_CASE_FIXTURE(Project, "a header that only __has_include looks for is tracked") {
    NEED_NVRTC();
    for (const char* test : {"#if __has_include(<maybe.h>)",
                             "#define HAS(...) __has_include(__VA_ARGS__)\n#if 0\n/* c */ #elif HAS(<maybe.h>)",
                             "#if 0\n#elif 0 || \\\n __has_include ( \"maybe.h\" )",
                             "#define OK HAS(\"maybe.h\")\n#define HAS __has_include\n#if OK",
                             "#define HAS(x) __has_include(x)\n#define OK HAS(<maybe.h>)\n#if OK",
                             "#if defined(__has_include) && __has_include(\"maybe.h\")"}) {
        INFO(test);
        const std::string source = test + ('\n' + answering("2") + "#else\n" + answering("1") + "#endif");
        fs::remove(folder / "second/maybe.h");
        CHECK(build(source) == "miss 1");
        CHECK(build(source) == "hit 1");
        folder.write("second/maybe.h", "");
        CHECK(build(source) == "miss 2");
    }
}

TEST_CASE_FIXTURE(Project, "so is one that it looks for in code, or beside a header that uses the macro") {
    NEED_NVRTC();
    folder.write("second/lib/user.h", answering("1 + BESIDE + 2 * __has_include(<far/away.h>)"));
    const std::string source = "#define BESIDE __has_include(\"near.h\")\n#include <lib/user.h>";
    CHECK(build(source) == "miss 1");
    CHECK(build(source) == "hit 1");
    folder.write("second/lib/near.h", "");
    CHECK(build(source) == "miss 2");
    folder.write("first/far/away.h", "");
    CHECK(build(source) == "miss 4");
    fs::remove(folder / "second/lib/near.h");
    CHECK(build(source) == "miss 3");
}

TEST_CASE_FIXTURE(Project, "a name without a suffix may mean a file with NVRTC's own") {
    NEED_NVRTC();
    check_tracks("#include <v>", "second/v.stdh");
    const std::string source = "#include <v>\n" + answering("V");
    int value = 2;
    for (const char* shadow : {"second/v", "first/v.stdh", "first/v"}) {
        define(shadow, ++value);
        CHECK(build(source) == "miss " + std::to_string(value));
    }
}

TEST_CASE_FIXTURE(Project, "a header that a macro names is shadowed from beside the file that includes it") {
    NEED_NVRTC();
    folder.write("second/lib/user.h", "#include H\n");
    const std::string source = "#define H \"v.h\"\n#include <lib/user.h>\n" + answering("V");
    define("second/v.h", 1);
    fs::create_directories(folder / "second/lib/v.h");
    CHECK(build(source) == "miss 1");
    CHECK(build(source) == "hit 1");
    fs::remove(folder / "second/lib/v.h");
    define("second/lib/v.h", 2);
    CHECK(build(source) == "miss 2");
}

#ifndef _WIN32
TEST_CASE_FIXTURE(Project, "a link that moves is a miss, though the header behind it reads the same") {
    NEED_NVRTC();
    std::string header = "#undef V\n#include \"v.h\"\n";
    std::string source = "#ifdef OLD\n#include <1/h.h>\n#endif\n#include <now/h.h>\n" + answering("V");
    const char* again = "hit 1";
    bool is_hard_link = true;
    SUBCASE("a hard link") {}
    SUBCASE("one that NVRTC has to be given") {
        header.insert(0, "\xEF\xBB\xBF");
        again = "miss 1";
    }
    SUBCASE("one that #pragma once skipped") {
        header.insert(0, "#pragma once\n");
        source = "#include <1/h.h>\n#define H <now/h.h>\n#include H\n" + answering("V");
        is_hard_link = false;
    }
    define("first/1/v.h", 1);
    define("first/2/v.h", 2);
    fs::copy(folder.write("first/1/h.h", header), folder / "first/2/h.h",
             is_hard_link ? fs::copy_options::create_hard_links : fs::copy_options::none);
    fs::create_directory_symlink("1", folder / "first/now");
    CHECK(build(source) == "miss 1");
    CHECK(build(source) == again);
    fs::remove(folder / "first/now");
    fs::create_directory_symlink("2", folder / "first/now");
    CHECK(build(source) == "miss 2");
}
#endif

TEST_CASE_FIXTURE(Project, "a header that is rewritten as it was, or a new neighbour, is still a hit") {
    NEED_NVRTC();
    const std::string source = "#include <v.h>\n" + answering("V");
    define("first/v.h", 1);
    CHECK(build(source) == "miss 1");
    define("first/new.h", 1);
    fs::rename(folder / "first/new.h", folder / "first/v.h");
    define("first/neighbour.h", 2);
    CHECK(build(source) == "hit 1");
}

TEST_CASE_FIXTURE(Project, "the current folder is not searched, but relative folders start there") {
    NEED_NVRTC();
    options.headers = {{"memory.h", "#include \"v.h\""}};
    options.include_dirs = {"include"};
    const std::string source = "#include \"v.h\"\n#include \"memory.h\"\n" + answering("V");
    for (const int value : {1, 2}) {
        const std::string name = std::to_string(value);
        define(name + "/include/v.h", value);
        folder.write(name + "/v.h", "#error from the current folder\n");
        fs::current_path(folder / name);
        CHECK(build(source) == "miss " + name);
    }
    fs::current_path(folder / "1");
    CHECK(build(source) == "hit 1");
}

TEST_CASE_FIXTURE(Project, "equal source files in two folders each get their own neighbours") {
    NEED_NVRTC();
    const std::string source = "#include \"v.h\"\n" + answering("V");
    define("a/v.h", 1);
    define("b/v.h", 2);
    CHECK(outcome(compile_file(folder.write("a/k.cu", source), options)) == "miss 1");
    CHECK(outcome(compile_file(folder.write("b/k.cu", source), options)) == "miss 2");
    CHECK(outcome(compile_file(folder / "a/k.cu", options)) == "hit 1");
    define("a/v.h", 3);
    CHECK(outcome(compile_file(folder / "a/k.cu", options)) == "miss 3");
}

TEST_CASE_FIXTURE(Project, "a result that cannot be vouched for is not kept") {
    NEED_NVRTC();
    define("first/v.h", 1);
    define("first/800.h", 1);
    folder.write("first/date.h", "__device__ char built[] = __DATE__;");
    check_never_kept("__device__ char built[] = __TIME__;");
    check_never_kept("#include <date.h>");
    check_never_kept("#define JOIN(a, b) a##b\n__device__ char built[] = JOIN(__DA, TE__);");
    check_never_kept("#define JOIN(a, b) a##b\n#if JOIN(__has_, include)(<v.h>)\n#endif");
    check_never_kept("#define SAME(x) x\n#define DIR lib\n#if SAME(__has_include(<DIR/v.h>))\n#endif");
    check_never_kept("#define H \"v.h\"\n#if __has_include(H)\n#endif");
    check_never_kept("#define HAS(x) __has_include(x)\n#define DIR lib\n#if HAS(<DIR/v.h>)\n#endif");
    check_never_kept("#define H <__CUDA_ARCH__.h>\n#if __has_include(H)\n#endif");
    check_never_kept("#define HAS(x) __has_include(<x.h>)\n#if HAS(v)\n#endif");
    options.options = {"-DWHEN=__TIMESTAMP__"};
    check_never_kept("");
    options.options = {"-Xcudafe=--incl_suffixes=h"};
    check_never_kept("#include <v>");

    options.options = {};
    const std::string fixed = "__device__ char noon[] = \"12:00:00\"; // not __TIME__\n" + answering("1");
    CHECK(build(fixed) == "miss 1");
    CHECK(build(fixed) == "hit 1");
}

TEST_CASE_FIXTURE(Project, "nor is one for which NVRTC opened a file that no name leads to") {
    define("first/v.h", 1);
    define("second/v.h", 2);
    const detail::Request request = detail::make_request("#include <v.h>", "", options);
    detail::HeaderSearch search{request, {}};
    CHECK_FALSE(search.follow({.files = {folder / "first/v.h"}}));
    CHECK(search.uncacheable().empty());
    search.follow({.files = {folder / "second/v.h"}});
    CHECK(search.uncacheable() == "cannot tell how NVRTC found " + folder / "second/v.h");
}

TEST_CASE_FIXTURE(Project, "a result is not kept if a header is edited during the compile") {
    NEED_NVRTC();
    const detail::Request request = detail::make_request("#include <v.h>", "", options);
    const auto is_kept = [&](const std::function<void()>& meanwhile) {
        define("second/v.h", 1);
        const auto work = [&](const std::string& /*library*/) {
            const detail::HeaderSearch search{request, {}};
            meanwhile();
            return detail::Built{{Binary{BinaryKind::ptx, 80, "code"}, search.dependencies()}};
        };
        static_cast<void>(detail::build_cached({LibraryId::nvrtc, "test", "", [](auto&, const auto&) {}, work}));
        return clear_compile_cache() == 1;
    };
    CHECK(is_kept([] {}));
    CHECK_FALSE(is_kept([&] { define("second/v.h", 2); }));
    CHECK_FALSE(is_kept([&] {
        define("second/put-back.h", 1);
        fs::rename(folder / "second/put-back.h", folder / "second/v.h");
    }));
    CHECK_FALSE(is_kept([&] { define("first/v.h", 1); }));
}

TEST_CASE_FIXTURE(Project, "a header that a macro names, replaced at any moment of a compile, leaves no stale entry") {
    NEED_NVRTC();
    const std::string source = "#define H <v.h>\n#include H\n" + answering("V");
    define("first/v.h", 9);
    const auto start = std::chrono::steady_clock::now();
    CHECK(build(source) == "miss 9");
    const auto duration = std::chrono::steady_clock::now() - start;
    constexpr int steps = 6;
    for (int step = 1; step <= steps; ++step) {
        clear_compile_cache();
        define("next.h", step);
        std::thread editor{[&] {
            std::this_thread::sleep_for(duration * step / (steps + 1));
            // Windows refuses while the file is open.
            for (std::error_code error; fs::rename(folder / "next.h", folder / "first/v.h", error), error;) {
                std::this_thread::yield();
            }
        }};
        static_cast<void>(error_of([&] { return compile(source, options); }));
        editor.join();
        CHECK(answer_of(compile(source, options)) == step);
    }
}
