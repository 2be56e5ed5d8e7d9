// The threads' lives: their start, their sleep, fork, exit and unloading. Each case runs again as a process of its own.
#include "objects/transfer/staging_fixture.hpp"
#include "support/test.hpp"

#include <cushim/attempt.hpp>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace cushim;
using namespace cushim::test;
using namespace std::chrono_literals;

namespace {

/// True in the new process. In the first, it checks that the new one ends well.
bool alone(const std::string& name) {
    if (std::getenv("STAGING_TEST_CHILD") != nullptr) {
        return true;
    }
    // A forked child has the memory of other threads, and not the threads. A plugin leaves the loader's records.
    const char* leaks = contains(name, "forked") || contains(name, "unloading") ? "detect_leaks=0" : "";
    const Finished child = run({own_path(), "-tc=" + name}, {{"STAGING_TEST_CHILD", "1"}, {"LSAN_OPTIONS", leaks}});
    INFO(child.out, child.err);
    CHECK(child.status == 0);
    CHECK(contains(child.out, " 1 passed"));
    return false;
}

/// The text of /proc/self/task/N/status for each of cushim's threads.
std::vector<std::string> copy_thread_reports() {
    std::vector<std::string> reports;
    for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
        std::string status;
        std::getline(std::ifstream{task.path() / "status"}, status, '\0');
        if (status.starts_with("Name:\tcushim-copy") || status.starts_with("Name:\tcushim-transfer")) {
            reports.push_back(status);
        }
    }
    return reports;
}

template <class Condition>
bool eventually(Condition condition) {
    for (int attempt = 0; attempt < 1000; ++attempt, std::this_thread::sleep_for(10ms)) {
        if (condition()) {
            return true;
        }
    }
    return false;
}

bool threads_become(std::size_t count) {
    return eventually([&] { return copy_thread_reports().size() == count; });
}

std::string field(const std::string& report, const std::string& name) {
    const std::size_t start = report.find('\n' + name + ":\t") + name.size() + 3;
    return report.substr(start, report.find('\n', start) - start);
}

} // namespace

#define PROCESS_CASE(name, function)                                                                                   \
    void function();                                                                                                   \
    TEST_CASE(name) {                                                                                                  \
        NEED_GPU();                                                                                                    \
        SKIP_UNLESS(copy_threads() > 1, "only one CPU");                                                               \
        if (alone(name))                                                                                               \
            function();                                                                                                \
    }                                                                                                                  \
    void function()

TEST_SUITE_BEGIN("any driver");

PROCESS_CASE("threads start when needed and then sleep and take no signals", threads_sleep) {
    const Link link;
    CHECK(link.round_trip(smallest_staged));
    CHECK(copy_thread_reports().empty());
    set_copy_thread_limit(2);
    REQUIRE(link.warm_up());
    CHECK(link.round_trip(16 * mib));
    REQUIRE(threads_become(1));
    const auto read = [](const char* name) { return field(copy_thread_reports().at(0), name); };
    CHECK(eventually([&] {
        const std::string switches = read("voluntary_ctxt_switches");
        std::this_thread::sleep_for(50ms);
        return read("State").starts_with('S') && read("voluntary_ctxt_switches") == switches;
    }));
    const auto blocked = std::stoull(read("SigBlk"), nullptr, 16);
    CHECK((blocked >> (SIGTERM - 1)) % 2 == 1);
    CHECK((blocked >> (SIGSEGV - 1)) % 2 == 0);
}

PROCESS_CASE("without threads the driver copies", no_threads) {
    const Link link;
    pthread_attr_t usual;
    pthread_attr_t impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    REQUIRE(pthread_setattr_default_np(&impossible) == 0);
    CHECK_FALSE(link.warm_up());
    CHECK(link.round_trip(5 * mib));
    CHECK(link.pinned() == 0);
    CHECK(link.round_trip_by_transfers(mib));
    CHECK(link.staged() == 0);
    pthread_setattr_default_np(&usual);
    CHECK(link.warm_up());
}

PROCESS_CASE("a child forked during copies gets an error and exits while the parent goes on", forks) {
    std::optional<Link> link{std::in_place};
    REQUIRE(link->warm_up());
    std::vector<char> host(8 * mib);
    std::optional<Buffer<char>> device{std::in_place, link->context, host.size()};
    std::atomic<int> wrong{0};
    std::jthread busy{[&](const std::stop_token& stop) {
        for (std::uint64_t seed = 0; !stop.stop_requested() || seed < 2; ++seed) {
            wrong += link->round_trip(8 * mib, seed) ? 0 : 1;
        }
    }};
    for (int turn = 0; turn < 3; ++turn) {
        static_cast<void>(std::fflush(nullptr));
        const pid_t child = fork();
        if (child == 0) {
            alarm(20);
            try {
                device->copy_from(host, link->stream);
            } catch (const Error& error) {
                device.reset();
                link.reset();
                std::exit(contains(error.what(), "forked") ? 0 : 2);
            }
            std::_Exit(3);
        }
        int status = -1;
        waitpid(child, &status, 0);
        CHECK(status == 0);
    }
    busy.request_stop();
    busy.join();
    CHECK(wrong == 0);
}

PROCESS_CASE("exit stops the threads during another thread's copies and copies still work after it", exits) {
    // Made before the threads start, so destroyed after they have ended.
    static struct Late {
        Link link;
        std::atomic<int> wrong{0};
        std::jthread busy;

        ~Late() {
            if (!threads_become(0) || !link.round_trip(7 * mib) || wrong != 0) {
                std::_Exit(4);
            }
        }
    } late;
    REQUIRE(late.link.warm_up());
    late.busy = std::jthread{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            late.wrong += late.link.round_trip(16 * mib) ? 0 : 1;
        }
    }};
    CHECK(eventually([] { return late.link.staged() > 2; }));
}

PROCESS_CASE("the thread of the transfers sleeps without them and a forked child may drop one", transfers_fork) {
    const Link link;
    CHECK(link.round_trip_by_transfers(mib / 2));
    REQUIRE(threads_become(1));
    const auto switches = [] { return field(copy_thread_reports().at(0), "voluntary_ctxt_switches"); };
    CHECK(eventually([&] {
        const std::string before = switches();
        std::this_thread::sleep_for(50ms);
        return switches() == before;
    }));

    const std::vector<char> data = pattern(mib, 4);
    std::vector<char> back(mib);
    const auto device = Buffer<char>::from(data, link.stream);
    const PinnedBuffer<unsigned> gate{link.context, 1, {.mapped = true}};
    gate[0] = 0;
    link.stream.wait_value(gate.device_view(), 1);
    Transfer down = device.download(back, link.stream);
    static_cast<void>(std::fflush(nullptr));
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        const auto waited = attempt([&] { down.wait(); });
        down = {};
        std::exit(!waited && contains(waited.error().what(), "forked") ? 0 : 2);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
    Stream{link.context}.write_value(gate.device_view(), 1);
    down.wait();
    CHECK((back == data));
}

PROCESS_CASE("exit lets transfers finish for a while and then fails them", transfers_exit) {
    static struct Late {
        Link link;
        Stream held{link.context};
        std::vector<char> data = pattern(mib, 5);
        Buffer<char> device = Buffer<char>::from(data, link.stream);
        PinnedBuffer<unsigned> gate{link.context, 1, {.mapped = true}};
        std::vector<char> in_time = std::vector<char>(mib);
        std::vector<char> too_late = in_time;
        std::array<Transfer, 2> transfers;

        ~Late() { // NOLINT(bugprone-exception-escape): that fails the process, as it should
            Stream{link.context}.write_value(gate.device_view(), 1);
            const auto waited = attempt([&] { held.synchronize(); });
            if (!threads_become(0) || !transfers[0].done() || in_time != data || waited ||
                !contains(waited.error().what(), "exiting") || attempt([&] { transfers[1].wait(); }) ||
                !link.round_trip_by_transfers(mib)) {
                std::_Exit(4);
            }
        }
    } late;
    late.gate[0] = 0;
    late.held.wait_value(late.gate.device_view(), 1);
    late.transfers[1] = late.device.download(late.too_late, late.held);
    late.link.stream.add_callback([] { std::this_thread::sleep_for(50ms); });
    late.transfers[0] = late.device.download(late.in_time, late.link.stream);
    CHECK_FALSE(late.transfers[1].done());
}

PROCESS_CASE("unloading a plugin ends its threads", unloads) {
    const Link host;
    const std::string path = std::filesystem::path{own_path()}.replace_filename("staging-plugin.so");
    for (const bool keep : {false, true, false}) {
        void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        REQUIRE(plugin != nullptr);
        CHECK(reinterpret_cast<bool (*)(bool)>(dlsym(plugin, "stage_a_copy"))(keep));
        CHECK(eventually([] { return !copy_thread_reports().empty(); }));
        dlclose(plugin);
        CHECK(dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr);
        CHECK(threads_become(0));
    }
    CHECK(host.warm_up());
}

TEST_SUITE_END();
