#include "platform/threads.hpp"

#include "platform/cgroups.hpp"

#include <algorithm>
#include <bit>
#include <csignal>
#include <ctime>
#include <initializer_list>

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

namespace cushim::platform {

CpuSet allowed_cpus() noexcept {
    CpuSet cpus{};
    sched_getaffinity(0, sizeof cpus, reinterpret_cast<cpu_set_t*>(cpus.data()));
    return cpus;
}

CpuSet other_cpus(CpuSet cpus) noexcept {
    CPU_CLR_S(static_cast<std::size_t>(sched_getcpu()), sizeof cpus, reinterpret_cast<cpu_set_t*>(cpus.data()));
    return cpus;
}

std::optional<unsigned> cpu_quota() {
    return cgroup_cpu_quota();
}

std::uint64_t memory_limit() {
    const auto installed =
        static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(getpagesize());
    return std::min(installed, cgroup_memory_limit().value_or(installed));
}

void sleep_for(std::chrono::nanoseconds time) noexcept {
    const timespec asked{.tv_sec = 0, .tv_nsec = static_cast<long>(time.count())};
    nanosleep(&asked, nullptr);
}

bool Thread::start(void (*run)(void*), void* argument, const char* name) noexcept {
    run_ = run;
    argument_ = argument;
    name_ = name;
    const auto enter = [](void* self) -> void* {
        const Thread& thread = *static_cast<Thread*>(self);
        pthread_setname_np(pthread_self(), thread.name_);
        thread.run_(thread.argument_);
        return nullptr;
    };

    // Faults stay open: an app may handle those of its own memory, and a blocked one kills the process.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) {
        sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, enter, this) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    handle_ = std::bit_cast<std::uintptr_t>(thread);
    return started;
}

void Thread::confine_to(const CpuSet& cpus) const noexcept {
    pthread_setaffinity_np(std::bit_cast<pthread_t>(handle_), sizeof cpus,
                           reinterpret_cast<const cpu_set_t*>(cpus.data()));
}

void Thread::join() const noexcept {
    pthread_join(std::bit_cast<pthread_t>(handle_), nullptr);
}

} // namespace cushim::platform
