#include "platform/endings.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include <pthread.h>

namespace cushim::platform {
namespace {

struct CrashSignal {
    int number;
    const char* name;
    struct sigaction earlier{};
};

constinit std::array<CrashSignal, 5> crash_signals{{
    {.number = SIGSEGV, .name = "SIGSEGV"},
    {.number = SIGBUS, .name = "SIGBUS"},
    {.number = SIGILL, .name = "SIGILL"},
    {.number = SIGFPE, .name = "SIGFPE"},
    {.number = SIGABRT, .name = "SIGABRT"},
}};
constinit std::atomic<CrashHandler> crash_handler{nullptr};
constinit std::atomic<void (*)() noexcept> last_exit_handler{nullptr};

// Static objects are destroyed before any of these functions runs, or by one that has no priority. The lowest is last.
[[gnu::destructor(101)]] void run_last_exit_handler() {
    if (const auto handler = last_exit_handler.load()) {
        handler();
    }
}

void take_default_action(int number, const siginfo_t* details) noexcept {
    struct sigaction standard{};
    struct sigaction replaced{};
    standard.sa_handler = SIG_DFL;
    sigaction(number, &standard, &replaced);
    // There are no details if the app has put our handler back with `signal`.
    const int code = (replaced.sa_flags & SA_SIGINFO) != 0 && details != nullptr ? details->si_code : SI_USER;
    // An instruction faults again after the return, and so the core dump and the kernel's log have its address.
    const bool comes_again = code > 0 && code != SI_KERNEL && (number != SIGBUS || code != BUS_MCEERR_AO);
    if (!comes_again) {
        raise(number);
    }
}

// Not noexcept: an earlier handler may throw.
void handle_crash(int number, siginfo_t* details, void* context) {
    const int app_errno = errno;
    const CrashSignal& crash = *std::ranges::find(crash_signals, number, &CrashSignal::number);
    crash_handler.load()(crash.name, crash.earlier.sa_handler == SIG_DFL);
    errno = app_errno;
    if (crash.earlier.sa_handler == SIG_DFL) {
        take_default_action(number, details);
    } else if ((crash.earlier.sa_flags & SA_SIGINFO) != 0) {
        crash.earlier.sa_sigaction(number, details, context);
    } else {
        crash.earlier.sa_handler(number);
    }
}

} // namespace

void on_last_exit(void (*handler)() noexcept) noexcept {
    last_exit_handler = handler;
}

void on_crash(CrashHandler handler) noexcept {
    if (crash_handler.exchange(handler) != nullptr) {
        return;
    }
    for (CrashSignal& crash : crash_signals) {
        // Any handler would interrupt system calls, and a program that the app starts would not inherit SIG_IGN.
        if (sigaction(crash.number, nullptr, &crash.earlier) != 0 || crash.earlier.sa_handler == SIG_IGN) {
            continue;
        }
        // With the earlier handler's mask and flags, the kernel blocks and resets just what it would have.
        struct sigaction ours{};
        ours.sa_flags = SA_ONSTACK;
        if (crash.earlier.sa_handler != SIG_DFL) {
            ours = crash.earlier;
        }
        ours.sa_sigaction = handle_crash;
        ours.sa_flags |= SA_SIGINFO;
        // Another plugin's may have come in between.
        sigaction(crash.number, &ours, &crash.earlier);
    }
}

void end_crash_handling() noexcept {
    for (const CrashSignal& crash : crash_signals) {
        if (struct sigaction now{}; sigaction(crash.number, nullptr, &now) == 0 && now.sa_sigaction == handle_crash) {
            sigaction(crash.number, &crash.earlier, nullptr);
        }
    }
}

bool ThreadPointer::create(void (*at_end)(void*)) noexcept {
    pthread_key_t key{};
    const bool created = pthread_key_create(&key, at_end) == 0;
    key_ = key;
    return created;
}

void ThreadPointer::destroy() const noexcept {
    pthread_key_delete(static_cast<pthread_key_t>(key_));
}

void* ThreadPointer::get() const noexcept {
    return pthread_getspecific(static_cast<pthread_key_t>(key_));
}

bool ThreadPointer::set(void* pointer) const noexcept {
    return pthread_setspecific(static_cast<pthread_key_t>(key_), pointer) == 0;
}

} // namespace cushim::platform
