// Input that would exhaust memory, overflow NVRTC's stack or never end is refused before NVRTC reads it.
#include "compiler/sandbox.hpp"

#include <sys/stat.h>

using namespace cushim;
using namespace cushim::test;
namespace fs = std::filesystem;

TEST_CASE_FIXTURE(Sandbox, "a file that is endless or huge is refused wherever it is named") {
    NEED_NVRTC();
    const std::string pipe = folder / "pipe.h";
    REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
    const std::string sparse = folder.write("sparse.h", "");
    fs::resize_file(sparse, 100'000'000'000);
    const auto check_refused = [&](const std::string& path, const std::string& problem) {
        const std::string message = fs::path{path}.filename().string() + ' ' + problem;
        const std::string include = "#include \"" + path + "\"\n";
        options.options = {};
        CHECK_CONTAINS(error_of([&] { return compile_file(path, options); }), path + ": it " + problem);
        CHECK_CONTAINS(failure(include), message);
        CHECK_CONTAINS(failure("#include \"" + folder.write("outer.h", include) + '"'), message);
        CHECK(build("#if 0\n" + include + "#endif\n" + answering("1")) == "miss 1");
        options.options = {"--pre-include=" + path};
        CHECK_CONTAINS(failure(""), message);
    };
    check_refused("/dev/zero", "is not a plain file");
    check_refused(pipe, "is not a plain file");
    check_refused(sparse, "is larger than the limit of 128 MiB");
}

TEST_CASE_FIXTURE(Sandbox, "code that is nested too deeply is refused wherever it is given") {
    NEED_NVRTC();
    const std::string deep = std::string(300'000, '(') + '1' + std::string(300'000, ')');
    const std::string problem = " is nested deeper than the limit of 32768 levels";
    const auto with = [](const CompileOptions& bad) { return error_of([&] { return compile("", bad); }); };
    CHECK_CONTAINS(failure(answering(deep)), "kernel.cu" + problem);
    CHECK_CONTAINS(with({.options = {"-DDEEP=" + deep}}), "an option" + problem);
    CHECK_CONTAINS(with({.headers = {{"h.h", answering(deep)}}}), "the header h.h" + problem);
    CHECK_CONTAINS(with({.name_expressions = {"k<" + deep + '>'}}), "a name expression" + problem);
    folder.write("deep.h", answering(deep));
    options.include_dirs = {folder.path()};
    CHECK_CONTAINS(failure("#include <deep.h>"), "deep.h" + problem);
    CHECK_CONTAINS(failure("#define H <deep.h>\n#include H"), "deep.h" + problem);
}
