// The cache folder: its place, its bound, and what it leaves alone. Needs no NVRTC.
#include "compiler/sandbox.hpp"

#include "compiler/cache/store.hpp"
#include "platform/std_path.hpp"
#include "platform/storage.hpp"

#include <functional>

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

using namespace cushim;
using namespace cushim::test;
using detail::CacheStore;
using detail::digest;
namespace fs = std::filesystem;

namespace {

struct SmallStore : Sandbox {
    /// Room for 32 files of up to 4 KiB.
    CacheStore store{{.folder = cache, .max_bytes = 128U << 10U}};

    static detail::Digest key(int number) { return digest(std::to_string(number)); }
    static std::string file(int number) { return "cache/" + detail::to_hex(key(number)) + ".cushim"; }

    /// Saves files that look a second apart, on any file system.
    void fill(int first, int end) const {
        for (int i = first; i < end; ++i) {
            REQUIRE(store.save(key(i), "code").empty());
            fs::last_write_time(folder / file(i), fs::file_time_type::clock::now() - std::chrono::seconds{1000 - i});
        }
    }
};

} // namespace

TEST_CASE_FIXTURE(SmallStore, "the least recently used entries make room") {
    fill(0, 32);
    CHECK(store.list().size() == 32);
    CHECK(store.load(key(0)) == "code");
    fill(32, 33);
    CHECK(store.list().size() == 30);
    for (int i = 0; i < 33; ++i) {
        CHECK(fs::exists(folder / file(i)) == (i == 0 || i > 3));
    }
    for (int i = 33; i < 100; ++i) {
        fill(i, i + 1);
        REQUIRE(store.list().size() <= 32);
    }
    CHECK_CONTAINS(store.save(key(0), std::string(200'000, 'x')), "larger than");
    CHECK(store.load(key(0)) == "code");
}

TEST_CASE_FIXTURE(SmallStore, "the bound holds when the ledger is wrong or the bound is lowered") {
    fill(0, 2);
    for (int i = 100; i < 160; ++i) {
        folder.write(file(i), "copied in");
    }
    SUBCASE("entries were copied in") {
        // One more, until the folder's clock has moved on.
        for (const auto stamp = platform::file_stamp(cache); platform::file_stamp(cache).modified == stamp.modified;) {
            fs::remove(folder.write("cache/passing", ""));
        }
    }
    SUBCASE("the ledger is damaged") {
        folder.write("cache/cushim.usage", std::string(100, '\0'));
    }
    fill(2, 3);
    CHECK(store.list().size() == 30);
    CHECK(CacheStore{{.folder = cache, .max_bytes = 4096}}.save(key(3), "code").empty());
    CHECK(store.list().size() == 1);
}

TEST_CASE_FIXTURE(SmallStore, "only the cache's own files are ever deleted") {
    fill(0, 1);
    const std::vector<std::string> others{"cache/notes.txt", "cache/abc.cushim", file(200) + ".bak",
                                          file(201) + "/inside"};
    for (const std::string& name : others) {
        fs::last_write_time(folder.write(name, std::string(200'000, 'x')),
                            fs::file_time_type::clock::now() - std::chrono::hours{9});
    }
    fill(1, 40);
    const CompileCacheInfo info = compile_cache_info();
    CHECK(info.entries >= 30);
    CHECK(info.bytes == 4 * info.entries);
    CHECK(clear_compile_cache() == info.entries);
    CHECK(compile_cache_info().entries == 0);
    for (const std::string& name : others) {
        CHECK(fs::exists(folder / name));
    }
}

#ifndef _WIN32
TEST_CASE_FIXTURE(SmallStore, "what stands in the place of the cache's own files is replaced") {
    fill(0, 1);
    const std::string outside = folder.write("outside", "mine");
    for (const std::string& name : {std::string{"cache/cushim.usage"}, std::string{"cache/cushim.incoming"}, file(0)}) {
        const std::string path = folder / name;
        const std::vector<std::function<void()>> intruders{
            [&] {
                // Only root can give a file away. To others, one that they may not open is the same.
                folder.write(name, "another user's");
                REQUIRE((geteuid() == 0 ? chown(path.c_str(), 65534, 65534) : chmod(path.c_str(), 0)) == 0);
            },
            [&] { fs::create_symlink(outside, path); },
            [&] { fs::create_directory(path); },
            [&] { REQUIRE(mkfifo(path.c_str(), 0600) == 0); },
        };
        for (const auto& intrude : intruders) {
            INFO(name);
            fs::remove(path);
            intrude();
            CHECK(compile_cache_info().enabled);
            CHECK(store.save(key(0), name).empty());
            CHECK(store.load(key(0)) == name);
        }
    }
    CHECK(read_file(outside) == "mine");
}
#endif

TEST_CASE_FIXTURE(SmallStore, "what cannot be replaced without loss is reported") {
    for (const std::string name : {"cushim.usage", "cushim.incoming"}) {
        fill(0, 1);
        fs::remove(folder / ("cache/" + name));
        const std::string inside = folder.write("cache/" + name + "/inside", "mine");
        CHECK_FALSE(store.save(key(1), "code").empty());
        CHECK_FALSE(compile_cache_info().enabled);
        CHECK_CONTAINS(compile_cache_info().note, name + " is a folder");
        CHECK(fs::remove(inside));
    }
}

TEST_CASE_FIXTURE(Sandbox, "settings are read as people type them") {
    const auto with_bound = [](const char* text) {
        set_variable("CUSHIM_CACHE_MAX_MB", text);
        return compile_cache_info();
    };
    CHECK(with_bound(" 2 ").max_bytes == 2U << 20U);
    CHECK(with_bound("0.5").max_bytes == 1U << 19U);
    CHECK(with_bound("99999999999999999999999").max_bytes > 1U << 30U);
    CHECK_FALSE(with_bound("0").enabled);
    for (const char* junk : {"-1", "1GB", "1,5", "."}) {
        CHECK(with_bound(junk).max_bytes == 1U << 30U);
        CHECK_CONTAINS(with_bound(junk).note, "CUSHIM_CACHE_MAX_MB=" + std::string{junk} + " is ignored");
    }
    set_variable("CUSHIM_CACHE_DIR", '"' + folder / "größe 1/" + '"');
    CHECK(with_bound("").directory == platform::as_path(folder / "größe 1"));
    CHECK(with_bound("").enabled);
    CHECK(fs::is_empty(folder.path()));
    set_variable("CUSHIM_CACHE_DIR", folder.write("file", "") + "/cache");
    CHECK_CONTAINS(with_bound("").note, "file is not a folder");
}
