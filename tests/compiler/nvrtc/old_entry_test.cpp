// Entries of format 1. Their keys and bytes are spelled out here, so that a change to the writer cannot hide one.
#include "compiler/cache/entry_checks.hpp"
#include "compiler/sandbox.hpp"

#include "compiler/cache/cached_build.hpp"
#include "compiler/cache/store.hpp"
#include "compiler/nvrtc/installed_headers.hpp"
#include "platform/files.hpp"
#include "platform/std_path.hpp"

using namespace cushim;
using namespace cushim::test;

namespace {

struct OldCache : Sandbox {
    std::string include = platform::absolute_path(folder / "include");

    OldCache() {
        options.options = {"--fmad=false"};
        options.include_dirs = {include};
    }

    [[nodiscard]] detail::Digest key_for(const std::string& source) const {
        const std::string library = detail::loaded_path(LibraryId::nvrtc);
        const platform::File file{library};
        detail::RecordWriter key;
        key.number(1).number(LibraryId::nvrtc).text(library).number(file.size());
        for (const std::uint64_t offset : {std::uint64_t{0}, file.size() - 4096}) {
            std::string page(4096, '\0');
            REQUIRE(file.read(offset, page) == page.size());
            key.text(page);
        }
        key.text("").text("").text("sm_80").number(1).text("kernel.cu").number(0).text(source);
        key.number(options.headers.size());
        for (const Header& header : options.headers) {
            key.text(header.name).text(header.text);
        }
        key.number(0).number(1).text(include).number(0).texts(options.options).text("");
        return detail::digest(key.texts(detail::installed_include_dirs(library)).bytes());
    }

    /// Stores an entry whose answer is 1, for a source whose answer is 2. `paths` are under the include folder.
    std::string store(const std::string& prelude, std::initializer_list<std::string> paths = {},
                      const std::string& kernels = "") {
        std::string source = prelude + '\n' + answering("2");
        const std::string ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 answer = 1;\n" + kernels;
        const detail::Digest key = key_for(source);
        detail::RecordWriter out;
        out.raw("CUSHIMKC").number(1).raw(detail::view(key)).number(1).number(80).number(0).text(ptx).text("");
        out.number(0).number(paths.size());
        for (const std::string& name : paths) {
            const std::string path = include + '/' + name;
            const platform::FileStamp stamp = platform::file_stamp(path);
            out.text(path).number(stamp.kind);
            if (stamp.kind == platform::FileStamp::Kind::file) {
                out.number(stamp.size).number(stamp.inode).number(stamp.modified).number(stamp.changed);
                out.number(0).number(1).raw(detail::view(detail::digest(read_file(path))));
            }
        }
        REQUIRE(detail::CacheStore{detail::cache_settings()}.save(key, sealed(out.bytes())).empty());
        return source;
    }

    void check_replaced(const std::string& source) const {
        INFO(source);
        CHECK(build(source) == "miss 2");
        CHECK(build(source) == "hit 2");
        CHECK(clear_compile_cache() == 1);
    }
};

} // namespace

TEST_CASE_FIXTURE(OldCache, "an entry of format 1 stays a hit until a header changes") {
    NEED_NVRTC();
    folder.write("include/v.h", "// #include MACRO\n");
    const std::string source = store("#include <v.h>", {"v.h"}, ".visible .entry _Z1ki(.param .u32 n) { ret; }\n");
    for (int round = 0; round < 2; ++round) {
        const Binary binary = compile(source, options);
        CHECK(outcome(binary) == "hit 1");
        CHECK(binary.details().options == options.options);
    }
    folder.write("include/v.h", "\n");
    check_replaced(source);
}

TEST_CASE_FIXTURE(OldCache, "or until a file with NVRTC's own suffix appears") {
    NEED_NVRTC();
    const std::string source = store("#if __has_include(<v>)\n#endif", {"v"});
    CHECK(build(source) == "hit 1");
    folder.write("include/v.stdh", "");
    check_replaced(source);
}

TEST_CASE_FIXTURE(OldCache, "an entry of format 1 that may be wrong, or lacks its kernels' types, is replaced") {
    NEED_NVRTC();
    folder.write("include/v.h", "");
    folder.write("include/v.stdh", "");
    folder.write("include/outer.h", "#define H <v.h>\n#include H\n");
    check_replaced(store("", {}, ".visible .entry k(.param .u32 n) { ret; }\n"));
    check_replaced(store("#define H <v.h>\n#include H", {"v.h"}));
    check_replaced(store("#include <outer.h>", {"outer.h", "v.h"}));
    check_replaced(store("#include <v>", {"v"}));
    check_replaced(store("constexpr bool has = __has_include(<w.h>);"));
    options.headers = {{"lib/a.h", "constexpr char text[] = R\"(#include \"b.h\")\";\n"}, {"lib/b.h", "\n"}};
    check_replaced(store("#include \"lib/a.h\""));
}
