// First calls at awkward times. Each "alone" case needs a process in which nothing has been loaded yet.
#include "platform/shared_library.hpp"
#include "support/test.hpp"

#include <cushim/init.hpp>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <thread>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace cushim::test {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string fake() {
    return variable("CUSHIM_TEST_FAKE");
}

/// Calls both ways in, as a program's own static object might.
void print_a_call(const char* when) {
    int devices = -1;
    const CUresult result = cuInit(0);
    (void)api::cuDeviceGetCount(&devices);
    std::printf("%s: %s, %d, %d\n", when, name(result), devices, static_cast<int>(available()));
}

const struct StaticCaller {
    StaticCaller() noexcept { call_if_asked("before main"); }
    ~StaticCaller() { call_if_asked("after main"); }

    static void call_if_asked(const char* when) noexcept {
        if (contains(variable("CUSHIM_TEST_WHEN"), when)) {
            print_a_call(when);
        }
    }
} static_caller;

Finished run_alone(const std::string& name, Variables variables) {
    variables.try_emplace("CUSHIM_CUDA_LIBRARY", fake());
    Finished done = run({own_path(), "--no-skip", "--minimal", "--test-case=alone: " + name}, variables);
    CHECK_MESSAGE(done.status == 0, done.out, done.err);
    CHECK(done.err == "");
    return done;
}

template <class Work>
void at_once(int count, Work work) {
    // Not a std::latch: MinGW's in GCC 12.2 can miss its wake-up.
    std::atomic<int> missing{count};
    std::vector<std::jthread> threads;
    threads.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index) {
        threads.emplace_back([&, index] {
            --missing;
            while (missing > 0) {
                std::this_thread::yield();
            }
            work(index);
        });
    }
}

TEST_CASE("alone: nothing" * doctest::skip()) {
    CHECK(own_path() != "");
}

TEST_CASE("alone: 32 threads" * doctest::skip()) {
    const bool works = variable("CUSHIM_DISABLE").empty();
    std::atomic<int> right{0};
    at_once(32, [&](int index) {
        int version = -1;
        const CUresult first = index % 3 == 0   ? cuDriverGetVersion(&version)
                               : index % 3 == 1 ? api::cuDriverGetVersion(&version)
                                                : try_ensure_init();
        right += first == (works ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE) && available() == works ? 1 : 0;
    });
    CHECK(right == 32);
}

TEST_CASE("32 threads make their first call at once, and cuInit is called once") {
    const TempFolder folder;
    folder.write("good/libcuda.so.1", read_file(fake()));
    folder.write("empty/libcuda.so.1", "");
    Variables variables;
#ifndef _WIN32
    // A stub is open for a moment in each thread that judges it, which must not mislead the others.
    const std::string stub = std::filesystem::path{part("stub/libcuda.so.1").value_or("/none/")}.parent_path();
    variables = {{"CUSHIM_CUDA_LIBRARY", std::nullopt},
                 {"LD_LIBRARY_PATH", stub + ':' + folder / "empty" + ':' + folder / "good"}};
#endif
    for (int repeat = 0; repeat < 10; ++repeat) {
        const std::string trace = folder / ("trace" + std::to_string(repeat));
        variables["CUSHIM_FAKE_TRACE"] = trace;
        run_alone("32 threads", variables);
        const std::string calls = read_file(trace);
        CHECK(contains(calls, "cuInit"));
        CHECK(calls.find("cuInit") == calls.rfind("cuInit"));
    }
    run_alone("32 threads", {{"CUSHIM_DISABLE", "1"}});
}

TEST_CASE("calls work from static constructors and destructors, first calls too") {
    CHECK(run_alone("nothing", {{"CUSHIM_TEST_WHEN", "before main, after main"}}).out ==
          "before main: CUDA_SUCCESS, 1, 1\nafter main: CUDA_SUCCESS, 1, 1\n");
    CHECK(run_alone("nothing", {{"CUSHIM_TEST_WHEN", "after main"}}).out == "after main: CUDA_SUCCESS, 1, 1\n");
    CHECK(run_alone("nothing", {{"CUSHIM_TEST_WHEN", "before main, after main"}, {"CUSHIM_DISABLE", "1"}}).out ==
          "before main: CUDA_ERROR_NO_DEVICE, 0, 0\nafter main: CUDA_ERROR_NO_DEVICE, 0, 0\n");
}

#ifndef _WIN32
/// Whether `work` returns true in a forked child.
template <class Work>
bool in_fork(Work work) {
    const pid_t child = fork();
    if (child == 0) {
        _exit(work() ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

TEST_CASE("alone: fork" * doctest::skip()) {
    CHECK(in_fork(available));
    REQUIRE(loadable(LibraryId::cuda));
    CHECK(in_fork(available));
    ensure_init();
    CHECK(in_fork([] {
        int devices = 0;
        return !available() && try_ensure_init() == CUDA_ERROR_NOT_INITIALIZED &&
               retry() == CUDA_ERROR_NOT_INITIALIZED && cuDeviceGetCount(&devices) == CUDA_ERROR_NOT_INITIALIZED &&
               diagnose().cause == Cause::forked && in_fork([] { return !available(); });
    }));
    CHECK(available());
}

TEST_CASE("a child can use CUDA if forked before cuInit, and fails cleanly if forked after") {
    run_alone("fork", {});
}
#endif

TEST_CASE("alone: retry" * doctest::skip()) {
    const TempFolder folder;
    REQUIRE(configure(LibraryId::cuda, {.path = folder / "libcuda.so.1"}));
    REQUIRE_FALSE(available());
    std::atomic<int> calls{0};
    std::atomic<int> wrong{0};
    at_once(8, [&](int index) {
        if (index == 0) {
            while (calls < 100) {
                std::this_thread::yield();
            }
            std::filesystem::rename(folder.write("arriving", read_file(fake())), folder / "libcuda.so.1");
        }
        for (CUresult result = CUDA_ERROR_NO_DEVICE; result != CUDA_SUCCESS; ++calls) {
            int version = -1;
            result = index < 3 ? retry() : cuDriverGetVersion(&version);
            wrong += result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE ? 1 : 0;
            std::this_thread::yield();
        }
    });
    CHECK(wrong == 0);
    CHECK(available());
}

TEST_CASE("retry finds a driver that appears while other threads call") {
    run_alone("retry", {{"CUSHIM_CUDA_LIBRARY", std::nullopt}});
}

TEST_CASE("alone: failed init" * doctest::skip()) {
    CHECK(try_ensure_init() == CUDA_ERROR_SYSTEM_NOT_READY);
    CHECK(try_ensure_init() == CUDA_ERROR_SYSTEM_NOT_READY);
    CHECK_THROWS_AS(ensure_init(), Error);
    CHECK(retry() == CUDA_SUCCESS);
    CHECK(available());
}

TEST_CASE("a failed cuInit stands until retry") {
    run_alone("failed init", {{"CUSHIM_FAKE_FAIL", "cuInit@1=802"}});
}

std::atomic<bool> plugin_starting{false};
std::atomic<bool> plugin_saw_cuda{false};

void while_plugin_starts() {
    plugin_starting = true;
    // Long enough for the other thread to begin its load and come to wait for the system loader.
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    plugin_saw_cuda = available();
}

TEST_CASE("alone: plugin" * doctest::skip()) {
    set_variable("CUSHIM_TEST_CALLBACK", std::to_string(reinterpret_cast<std::uintptr_t>(while_plugin_starts)));
    at_once(2, [](int index) {
        if (index == 0) {
            std::string error;
            CHECK(platform::open_library(variable("CUSHIM_TEST_PLUGIN"), error) != nullptr);
            plugin_starting = true;
            return;
        }
        while (!plugin_starting) {
            std::this_thread::yield();
        }
        CHECK(available());
    });
    CHECK(plugin_saw_cuda);
}

TEST_CASE("a plugin's constructor and another thread can both make the first call") {
    run_alone("plugin", {});
}

} // namespace
} // namespace cushim::test
