// Each way to end is tried in a process of its own, which says on stderr what ran.
#include "platform/endings.hpp"
#include "platform/log_file.hpp"
#include "support/test.hpp"

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <thread>

#ifdef _WIN32
#include "platform/windows/win32.hpp"
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

using namespace cushim;

namespace {

void say_in_ending(const char* word) noexcept {
    platform::LogFile errors{""};
    if (errors.append(word) != 0 || errors.append(" ") != 0) {
        std::_Exit(2);
    }
}

struct EarlyStatic {
    bool speaks = false;
    ~EarlyStatic() {
        if (speaks) {
            say_in_ending("static");
        }
    }
} early_static;

void write_to_nowhere() {
    // Not null, for which a sanitizer checks.
    const volatile std::uintptr_t nowhere = 16;
    *reinterpret_cast<volatile int*>(nowhere) = 1;
}

/// Takes away the handlers of doctest and the sanitizers.
void restore_default_endings() {
    std::signal(SIGSEGV, SIG_DFL);
    std::signal(SIGABRT, SIG_DFL);
#ifdef _WIN32
    SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* /*exception*/) -> LONG { return EXCEPTION_EXECUTE_HANDLER; });
#else
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
#endif
}

void watch_crashes() {
    for (int repeat = 0; repeat < 2; ++repeat) {
        platform::on_crash([](const char* cause, bool /*is_fatal*/) noexcept {
            say_in_ending(cause);
            errno = ERANGE;
        });
    }
}

void check_ending(const char* how, int status, std::string_view words) {
    const test::Finished child =
        test::run({test::own_path(), "--no-skip", "--test-case=a process ends"}, {{"CUSHIM_TEST_ENDING", how}});
    INFO(std::string{how}, ": ", child.err);
    CHECK(child.status == status);
    // An emulator or Windows' runtime may add its own words.
    CHECK(test::contains(child.err, words));
}

} // namespace

TEST_CASE("a process ends" * doctest::skip()) {
    const char* given = std::getenv("CUSHIM_TEST_ENDING");
    const std::string_view how = given != nullptr ? given : "";
    restore_default_endings();
    say_in_ending("start");
    if (how == "exit") {
        early_static.speaks = true;
        std::atexit([] { say_in_ending("atexit"); });
        platform::on_last_exit([]() noexcept { say_in_ending("last"); });
    } else if (how == "fault") {
        watch_crashes();
        write_to_nowhere();
    } else if (how == "abort") {
        watch_crashes();
        std::abort();
    } else if (how == "handled or ignored") {
        std::signal(SIGABRT, [](int /*number*/) { say_in_ending(errno != ERANGE ? "app" : "our errno"); });
        std::signal(SIGSEGV, SIG_IGN);
        watch_crashes();
        errno = EDOM;
        std::raise(SIGABRT);
        std::raise(SIGSEGV);
        say_in_ending("on");
    }
#ifndef _WIN32
    if (how == "sent") {
        watch_crashes();
        kill(getpid(), SIGSEGV);
        sleep(5); // ThreadSanitizer may have a thread that takes it.
    } else if (how == "handled once") {
        struct sigaction once{};
        once.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
        sigaddset(&once.sa_mask, SIGUSR1);
        once.sa_sigaction = [](int /*number*/, siginfo_t* details, void* /*context*/) {
            sigset_t blocked;
            pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
            say_in_ending(details->si_code == SEGV_MAPERR && sigismember(&blocked, SIGUSR1) == 1 ? "app" : "wrong");
        };
        sigaction(SIGSEGV, &once, nullptr);
        watch_crashes();
        write_to_nowhere();
    }
#endif
}

TEST_CASE("the last handler runs after exit handlers and the destructors of earlier statics") {
    check_ending("exit", 0, "start atexit static last ");
}

TEST_CASE("a crash is reported, and then goes on as it would have") {
#ifdef _WIN32
    check_ending("fault", static_cast<int>(EXCEPTION_ACCESS_VIOLATION), "start SIGSEGV ");
    check_ending("abort", 3, "SIGABRT ");
#else
    check_ending("fault", -SIGSEGV, "start SIGSEGV ");
    check_ending("abort", -SIGABRT, "start SIGABRT ");
    check_ending("sent", -SIGSEGV, "start SIGSEGV ");
    check_ending("handled once", -SIGSEGV, "start SIGSEGV app ");
#endif
    check_ending("handled or ignored", 0, "start SIGABRT app on ");
}

TEST_CASE("a thread's pointer is its own, and is cleaned up even if the clean-up sets it") {
    static platform::ThreadPointer pointer;
    static int first = 0;
    static int second = 0;
    REQUIRE(pointer.create([](void* count) {
        *static_cast<int*>(count) += pointer.get() == nullptr ? 1 : 100;
        if (count == &first && !pointer.set(&second)) {
            std::abort();
        }
    }));
    bool kept = false;
    std::thread{[&] { kept = pointer.get() == nullptr && pointer.set(&first) && pointer.get() == &first; }}.join();
    CHECK(kept);
    CHECK(pointer.get() == nullptr);
    CHECK(first == 1);
    CHECK(second == 1);
}
