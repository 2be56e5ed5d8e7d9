// The cache between processes, and on disks that give trouble.
#include "compiler/sandbox.hpp"

#include "platform/storage.hpp"

#include <algorithm>
#include <csignal>
#include <future>

#include <sys/stat.h>
#include <unistd.h>

using namespace cushim;
using namespace cushim::test;
namespace fs = std::filesystem;

namespace {

struct Processes : Sandbox {
    Variables variables;

    [[nodiscard]] Finished start(const std::string& value, const std::string& trouble = "") const {
        return run({CHILD_PATH, value, trouble}, variables);
    }
    [[nodiscard]] std::string child(const std::string& value, const std::string& trouble = "") const {
        return start(value, trouble).out;
    }

    /// The cache's files, but for the ledger.
    [[nodiscard]] std::vector<fs::path> files() const {
        std::vector<fs::path> found{fs::directory_iterator{cache}, {}};
        std::erase(found, fs::path{cache} / "cushim.usage");
        return found;
    }

    /// Uses a copy of NVRTC, with no headers, from now on.
    std::string install_copy(const std::string& prefix) {
        const fs::path library = report(LibraryId::nvrtc).path;
        const fs::path lib = folder / (prefix + "/lib");
        fs::create_directories(lib);
        for (const auto& sibling : fs::directory_iterator{library.parent_path()}) {
            if (sibling.path().filename().string().starts_with("libnvrtc-builtins.so")) {
                fs::create_symlink(sibling, lib / sibling.path().filename());
            }
        }
        fs::copy_file(library, lib / library.filename());
        variables["CUSHIM_NVRTC_LIBRARY"] = lib / library.filename();
        return lib / library.filename();
    }
};

} // namespace

TEST_CASE_FIXTURE(Processes, "a miss opens no driver, and a hit opens nothing") {
    NEED_NVRTC();
    variables["CUSHIM_LOG"] = "info";
    const Finished miss = start("1");
    const Finished hit = start("1");
    CHECK(miss.out == "miss 1 libnvrtc.so");
    CHECK(hit.out == "hit 1");
    if (LOGGING) {
        CHECK_CONTAINS(miss.err, "kernel cache miss: kernel.cu for sm_80 in ");
        CHECK_CONTAINS(hit.err, "kernel cache hit: kernel.cu for sm_80 in ");
    }
    variables = {{"CUSHIM_DISABLE", "1"}};
    CHECK_CONTAINS(child("1"), "CUSHIM_DISABLE");
}

TEST_CASE_FIXTURE(Processes, "NVRTC does not look for the driver by itself") {
    NEED_NVRTC();
    variables["LD_DEBUG"] = "libs";
    const std::string searches = start("1").err;
    CHECK(contains(searches, "libnvrtc"));
    CHECK_FALSE(contains(searches, "find library=libcuda.so"));
}

TEST_CASE_FIXTURE(Processes, "nor does nvJitLink, and a hit does not open it") {
    NEED_NVRTC();
#if CUSHIM_HAS_NVJITLINK
    NEED_NVJITLINK();
    variables["LD_DEBUG"] = "libs";
    const Finished miss = start("1", "link");
    CHECK(miss.out == "miss 1 libnvrtc.so libnvJitLink.so");
    CHECK_FALSE(contains(miss.err, "find library=libcuda.so"));
    CHECK(child("1", "link") == "hit 1");
    variables["CUSHIM_NVJITLINK_LIBRARY"] = folder / "no-linker.so";
    CHECK_CONTAINS(child("1", "link"), "no-linker.so");
#else
    CHECK_CONTAINS(child("1", "link"), "built without nvJitLink.h");
#endif
}

TEST_CASE_FIXTURE(Processes, "without an architecture it is device 0's") {
    NEED_NVRTC();
    variables = {{"CUSHIM_CUDA_LIBRARY", FAKE_PATH}, {"CUSHIM_FAKE_ATTRIBUTES", "75=8,76=6"}};
    CHECK(child("__CUDA_ARCH__", "default-arch").starts_with("miss 860"));
    variables["CUSHIM_FAKE_ATTRIBUTES"] = "75=8,76=9";
    CHECK(child("__CUDA_ARCH__", "default-arch").starts_with("miss 890"));
    variables["CUSHIM_CUDA_LIBRARY"] = folder / "no-driver.so";
    CHECK_CONTAINS(child("1", "default-arch"), "no-driver.so");
    CHECK_CONTAINS(child("1", "default-arch"), "CompileOptions::arch");
}

TEST_CASE_FIXTURE(Processes, "a GPU that the first NVRTC has dropped gets a later one") {
    NEED_NVRTC();
    const std::optional<std::string> older = part("cu12/nvidia/cuda_nvrtc/lib");
    SKIP_UNLESS(older && compiler_info().major_version >= 13, "NVRTC 12 and 13 are not both there");
    variables = {{"CUSHIM_CUDA_LIBRARY", FAKE_PATH},
                 {"CUSHIM_FAKE_DRIVER_VERSION", "13.0"},
                 {"CUSHIM_FAKE_ATTRIBUTES", "75=6,76=1"},
                 {"LD_LIBRARY_PATH", fs::path{report(LibraryId::nvrtc).path}.parent_path().string() + ':' + *older}};
    CHECK(child("__CUDA_ARCH__", "default-arch").starts_with("miss 610"));
    CHECK(child("__CUDA_ARCH__", "default-arch").starts_with("hit 610"));
    CHECK(child("__CUDACC_VER_MAJOR__").starts_with("miss 13"));
}

TEST_CASE_FIXTURE(Processes, "another compiler, or the same one upgraded, is a miss") {
    NEED_NVRTC();
    CHECK(child("1").starts_with("miss 1"));
    variables["NV_NVVM_VERSION"] = "nvvm-latest";
    CHECK(child("1").starts_with("miss 1"));
    variables.clear();
    const std::string library = install_copy("copy");
    CHECK(child("1").starts_with("miss 1"));
    CHECK(child("1") == "hit 1");
    fs::copy_file(library, library + ".new");
    fs::rename(library + ".new", library);
    CHECK(child("1") == "hit 1");
    // What a process makes with the old library must not be filed under the new one.
    fs::copy_file(library, library + ".new");
    fs::resize_file(library + ".new", fs::file_size(library) + 1);
    CHECK(child("1", "upgrade").starts_with("miss 1"));
    CHECK(child("1").starts_with("miss 1"));
    CHECK(child("1") == "hit 1");
}

TEST_CASE_FIXTURE(Processes, "missing CUDA headers are named with their packages, and found once installed" *
                                 doctest::test_suite("long-and-serial")) {
    NEED_NVRTC();
    const fs::path library = install_copy("conda/targets/x86_64-linux");
    fs::create_directories(folder / "conda/lib");
    for (const auto& file : fs::directory_iterator{library.parent_path()}) {
        fs::create_symlink(file, folder / "conda/lib" / file.path().filename());
    }
    variables["CUSHIM_NVRTC_LIBRARY"] = folder / "conda/lib" / library.filename();
    const std::string message = child("HALF", "--pre-include=cuda_fp16.h");
    CHECK_CONTAINS(message, "pip install nvidia-cuda-runtime");
    CHECK_CONTAINS(message, "conda install cuda-cudart-dev cuda-cccl cuda-");
    CHECK_CONTAINS(message, "cuda-version=" + report(LibraryId::nvrtc).version);
    CHECK_CONTAINS(message, "cuda_fp16.h is not in " + fs::canonical(library).parent_path().parent_path().string());
    const std::string suffix = major_of(LibraryId::nvrtc) == "12" ? "-cu12" : "";
    for (const char* header : {"cuda/std/tuple", "cuda/atomic", "cub/cub.cuh", "thrust/pair.h", "nv/target"}) {
        CHECK_CONTAINS(child("1", std::string{"--pre-include="} + header), "nvidia-cuda-cccl" + suffix + "~=");
    }
    CHECK_CONTAINS(child("1", "--pre-include=curand_kernel.h"), "nvidia-curand" + suffix + '"');
    CHECK(!contains(message, "curand"));
    for (const char* header : {"cuda_utils.h", "vector_math.h", "device_list.h", "cuda/mine.cuh", "nv/mine.h"}) {
        const std::string own = child("1", std::string{"--pre-include="} + header);
        CHECK_CONTAINS(own, header);
        CHECK(!contains(own, "install"));
    }
    folder.write("conda/targets/x86_64-linux/include/cuda_fp16.h", "#define HALF 1\n");
    CHECK(child("HALF", "--pre-include=cuda_fp16.h").starts_with("miss 1"));
    folder.write("conda/targets/x86_64-linux/include/cuda_fp16.h", "#define HALF 2\n");
    CHECK(child("HALF", "--pre-include=cuda_fp16.h").starts_with("miss 2"));
    CHECK_CONTAINS(child("1", "--pre-include=cuda_fp4.h"), "another release of CUDA, or the package is incomplete");
}

TEST_CASE_FIXTURE(Processes, "cuRAND's header is found where its wheel for CUDA 12 puts it") {
    NEED_NVRTC();
    install_copy("nvidia/cuda_nvrtc");
    folder.write("nvidia/curand/include/curand_kernel.h", "#define RANDOM 4\n");
    CHECK(child("RANDOM", "--pre-include=curand_kernel.h").starts_with("miss 4"));
}

TEST_CASE_FIXTURE(Processes, "an NVRTC without its built-in functions names the file and the package") {
    NEED_NVRTC();
    const fs::path library = install_copy("alone");
    const std::string builtins = "libnvrtc-builtins.so." + report(LibraryId::nvrtc).version;
    fs::remove(library.parent_path() / builtins);
    const std::string message = child("1");
    SKIP_UNLESS(!message.starts_with("miss 1"), "the system's loader has another copy");
    const std::string package = "NVRTC " + report(LibraryId::nvrtc).version + " (\"pip install nvidia-cuda-nvrtc";
    CHECK_CONTAINS(message, builtins + " comes with " + package);
    // Some other library under that name gets past the loader, and then NVRTC fails.
    fs::copy_file(FAKE_PATH, library.parent_path() / builtins);
    CHECK_CONTAINS(child("1"), "(" + library.string() + ") cannot open " + builtins);
    CHECK_CONTAINS(child("1"), "reinstall " + package);
}

TEST_CASE_FIXTURE(Processes, "an nvJitLink that is missing or too old is named with the one to install") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const std::string version = report(LibraryId::nvrtc).version;
    variables["CUSHIM_NVJITLINK_LIBRARY"] = folder / "nothing";
    CHECK_CONTAINS(child("1", "link"), "install nvJitLink " + version + " (\"pip install nvidia-nvjitlink");
    const auto old = part("cu12/nvidia/nvjitlink/lib/libnvJitLink.so.12");
    if (old && major_of(LibraryId::nvrtc) != "12") {
        variables["CUSHIM_NVJITLINK_LIBRARY"] = *old;
        const std::string message = child("1", "link");
        CHECK_CONTAINS(message, "inputs[0] is LTO IR of CUDA " + version);
        CHECK_CONTAINS(message, "at " + *old + " cannot read: install nvJitLink " + version);
    }
}

TEST_CASE_FIXTURE(Processes, "sixteen processes on a cold cache, some killed mid-write, end right and tidy") {
    NEED_NVRTC();
    std::vector<std::future<Finished>> children;
    children.reserve(16);
    // Each of those to be killed has a program of its own, so that it is sure to write.
    const auto value = [](std::size_t i) { return std::to_string(i % 4 == 0 ? 100 + i : i % 4); };
    for (std::size_t i = 0; i < 16; ++i) {
        children.push_back(
            std::async(std::launch::async, [&, i] { return start(value(i), i % 4 == 0 ? "killed" : ""); }));
    }
    for (std::size_t i = 0; i < 16; ++i) {
        const Finished end = children[i].get();
        CHECK(end.status == (i % 4 == 0 ? -SIGKILL : 0));
        CHECK((i % 4 == 0 || end.out == "hit " + value(i) || end.out == "miss " + value(i) + " libnvrtc.so"));
    }
    CHECK(start("99", "killed").status == -SIGKILL);
    CHECK(files().size() == 4);
    for (const std::string survivor : {"1", "2", "3"}) {
        CHECK(child(survivor) == "hit " + survivor);
    }
    CHECK(files().size() == 3);
}

TEST_CASE_FIXTURE(Processes, "a damaged or foreign entry is a miss, and is replaced") {
    NEED_NVRTC();
    CHECK(build(answering("2")) == "miss 2");
    const std::string other = read_file(files().at(0));
    clear_compile_cache();
    CHECK(build(answering("1")) == "miss 1");
    const fs::path entry = files().at(0);
    std::string altered = read_file(entry);
    altered[altered.find("answer = 1") + 9] = '7';
    const std::vector<std::function<void()>> damages{
        [&] { fs::resize_file(entry, 100); },
        [&] { folder.write("cache/" + entry.filename().string(), altered); },
        [&] { folder.write("cache/" + entry.filename().string(), other); },
        [&] { fs::permissions(entry, fs::perms::others_write, fs::perm_options::add); },
        [&] { REQUIRE((fs::remove(entry) && mkfifo(entry.c_str(), 0600) == 0)); },
        [&] {
            fs::rename(entry, folder / "moved");
            fs::create_symlink(folder / "moved", entry);
        },
    };
    for (const auto& damage : damages) {
        damage();
        CHECK(build(answering("1")) == "miss 1");
        CHECK(build(answering("1")) == "hit 1");
    }
    CHECK(fs::exists(folder / "moved"));
}

TEST_CASE_FIXTURE(Processes, "the cache is in the user's cache folder, and private") {
    NEED_NVRTC();
    variables = {{"CUSHIM_CACHE_DIR", std::nullopt}, {"XDG_CACHE_HOME", "relative"}, {"HOME", folder.path()}};
    const mode_t mask = umask(0);
    CHECK(child("1").starts_with("miss 1"));
    umask(mask);
    cache = folder / ".cache/cushim";
    CHECK(fs::status(cache).permissions() == fs::perms::owner_all);
    CHECK(fs::status(files().at(0)).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    variables["XDG_CACHE_HOME"] = folder / "xdg";
    CHECK(child("1").starts_with("miss 1"));
    variables["CUSHIM_CACHE_DIR"] = "~/xdg/cushim/";
    CHECK(child("1") == "hit 1");
    fs::permissions(folder / "xdg/cushim", fs::perms::all);
    CHECK(child("1").starts_with("miss 1"));
}

TEST_CASE_FIXTURE(Processes, "a folder that cannot be used only turns caching off") {
    NEED_NVRTC();
    std::string trouble;
    SUBCASE("no HOME") {
        variables = {{"CUSHIM_CACHE_DIR", std::nullopt}, {"XDG_CACHE_HOME", std::nullopt}, {"HOME", std::nullopt}};
    }
    SUBCASE("a HOME that does not exist") {
        variables = {{"CUSHIM_CACHE_DIR", std::nullopt}, {"XDG_CACHE_HOME", std::nullopt}, {"HOME", folder / "gone"}};
    }
    SUBCASE("a file in its place") {
        folder.write("cache", "mine");
    }
    SUBCASE("a bound of 0") {
        variables["CUSHIM_CACHE_MAX_MB"] = "0";
    }
    SUBCASE("a full disk") {
        trouble = "full";
    }
    SUBCASE("a limit on file size") {
        trouble = "size-limit";
    }
    SUBCASE("read-only") {
        trouble = "unprivileged";
        fs::create_directory(cache);
        REQUIRE(chown(cache.c_str(), geteuid() == 0 ? 65534 : geteuid(), getegid()) == 0);
        REQUIRE((chmod(folder.path().c_str(), 0755) == 0 && chmod(cache.c_str(), 0500) == 0));
    }
    for (int round = 0; round < 2; ++round) {
        const Finished end = start("1", trouble);
        CHECK(end.out + end.err == "miss 1 libnvrtc.so");
    }
    CHECK((!fs::is_directory(cache) || files().empty()));
    CHECK_FALSE(fs::exists(folder / "gone"));
}

TEST_CASE_FIXTURE(Processes, "with no room for NVRTC's listing a program compiles, and is not kept") {
    NEED_NVRTC();
    variables["CUSHIM_LOG"] = "info";
    const Finished end = start("1 + __has_include(<none.h>)", "no-listing");
    CHECK(end.out == "miss 1 libnvrtc.so");
    CHECK((!LOGGING || contains(end.err, "not kept: NVRTC gave no whole list")));
    CHECK(compile_cache_info().entries == 0);
    CHECK(child("1", "no-listing") == "miss 1 libnvrtc.so");
    CHECK(child("1", "no-listing") == "hit 1");
}

TEST_CASE_FIXTURE(Processes, "a result is made and kept under a cap on memory") {
    NEED_NVRTC();
    // A sanitizer has by now reserved more address space than the cap.
    SKIP_UNLESS(std::stoull(read_file("/proc/self/statm")) < 1ULL << 28U, "built with a sanitizer");
    CHECK(child("1", "memory-limit") == "miss 1 libnvrtc.so");
    CHECK(child("1", "memory-limit") == "hit 1");
}

TEST_CASE_FIXTURE(Processes, "a writer that is stuck holds up no hit, and no miss for long") {
    NEED_NVRTC();
    CHECK(build(answering("1")) == "miss 1");
    platform::File ledger{cache + "/cushim.usage", platform::File::Private::update};
    REQUIRE(ledger.try_lock());
    const std::string in_progress = folder.write("cache/cushim.incoming", "half");
    CHECK(build(answering("1")) == "hit 1");
    CHECK(build(answering("2")) == "miss 2");
    CHECK(read_file(in_progress) == "half");
}
