// Compiling leaves the process as it was, and works from any thread.
#include "compiler/sandbox.hpp"

#include <cfenv>
#include <clocale>
#include <csignal>
#include <future>

#include <pthread.h>
#include <sys/resource.h>

using namespace cushim;
using namespace cushim::test;

namespace {

using Action = struct sigaction;

void handler(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {}

/// Installs `handler` with flags and a mask that signal() would lose.
class Handled {
public:
    explicit Handled(int signal) : signal_{signal} {
        Action action{};
        action.sa_sigaction = handler;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        sigaddset(&action.sa_mask, SIGUSR1);
        sigaction(signal, &action, &previous_);
    }
    Handled(const Handled&) = delete;
    Handled& operator=(const Handled&) = delete;
    ~Handled() { sigaction(signal_, &previous_, nullptr); }

    [[nodiscard]] bool is_intact() const {
        Action now{};
        sigaction(signal_, nullptr, &now);
        return now.sa_sigaction == handler && sigismember(&now.sa_mask, SIGUSR1) == 1 &&
               (now.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART)) == (SA_SIGINFO | SA_ONSTACK);
    }

private:
    int signal_;
    Action previous_{};
};

rlim_t stack_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    return limit.rlim_cur;
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "handlers, limits and the locale survive compiles from many threads") {
    NEED_NVRTC();
    const Handled interrupt{SIGINT};
    const Handled terminate{SIGTERM};
    const Handled file_size{SIGXFSZ};
    const rlim_t limit = stack_limit();
    REQUIRE(std::setlocale(LC_ALL, "C.UTF-8") != nullptr);

    std::vector<std::future<int>> threads;
    threads.reserve(12);
    for (int i = 0; i < 12; ++i) {
        threads.push_back(std::async(std::launch::async, [this, i] {
            return answer_of(compile(answering(std::to_string(1 + i % 6)), options));
        }));
    }
    for (std::size_t i = 0; i < threads.size(); ++i) {
        while (threads[i].wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
            REQUIRE(stack_limit() == limit);
        }
        CHECK(threads[i].get() == 1 + i % 6);
    }
    CHECK(compile_cache_info().entries == 6);
    CHECK_CONTAINS(failure("#error stop"), "stop");

    CHECK(interrupt.is_intact());
    CHECK(terminate.is_intact());
    CHECK(file_size.is_intact());
    CHECK(stack_limit() == limit);
    CHECK(uselocale(nullptr) == LC_GLOBAL_LOCALE);
    CHECK(std::string{std::setlocale(LC_ALL, nullptr)} == "C.UTF-8");
    CHECK(std::setlocale(LC_ALL, "C") != nullptr);
}

TEST_CASE_FIXTURE(Sandbox, "the application's handlers get the signals that come while two plugins compile") {
    NEED_NVRTC();
    const std::string second = folder / "second.so";
    std::filesystem::copy_file(PLUGIN_PATH, second);
    const Finished host = run({PLUGIN_HOST_PATH, "together", PLUGIN_PATH, second});
    CHECK(host.status == 0);
    CHECK(host.out == "compiled handled unloaded compiled handled unloaded ");
}

TEST_CASE("NVRTC works, and leaves the handlers alone, after the plugin that loaded it has gone") {
    NEED_NVRTC();
    const Finished host = run({PLUGIN_HOST_PATH, "unloaded", PLUGIN_PATH, report(LibraryId::nvrtc).path});
    CHECK(host.status == 0);
    CHECK(host.out == "unloaded compiled handled ");
}

TEST_CASE("a signal with no handler has its default action during a compile") {
    NEED_NVRTC();
    for (const int signal : {SIGINT, SIGTERM, SIGXFSZ}) {
        CHECK(run({PLUGIN_HOST_PATH, "unhandled", PLUGIN_PATH, std::to_string(signal)}).status == -signal);
    }
}

TEST_CASE_FIXTURE(Sandbox, "the caller's rounding mode neither reaches the result nor is lost") {
    NEED_NVRTC();
    options.cache = false;
    const char* source = "__global__ void k(double* p) { p[0] = 1.0 / 3.0; p[1] = sqrt(3.0); p[2] = exp(1.0) + 0.3; }";
    const Binary expected = compile(source, options);
    std::fesetround(FE_UPWARD);
    const Binary rounded = compile(source, options);
    CHECK(std::fegetround() == FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    CHECK(rounded.text() == expected.text());
}

TEST_CASE_FIXTURE(Sandbox, "deeply nested code compiles on a thread with a small stack") {
    NEED_NVRTC();
    std::string result;
    std::function<void()> work = [&] {
        result = build(answering(std::string(20'000, '(') + "7" + std::string(20'000, ')')));
    };
    pthread_attr_t attributes{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128U << 10U);
    pthread_t thread{};
    const auto enter = [](void* function) -> void* {
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
    };
    REQUIRE(pthread_create(&thread, &attributes, enter, &work) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    CHECK(result == "miss 7");
}
