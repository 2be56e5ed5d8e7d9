#include "platform/threads.hpp"

#include "platform/windows/win32.hpp"

#include <algorithm>

#include <process.h>

namespace cushim::platform {

// The calling thread's processor group, which has at most 64 CPUs, is the first word.
CpuSet allowed_cpus() noexcept {
    GROUP_AFFINITY affinity{};
    GetThreadGroupAffinity(GetCurrentThread(), &affinity);
    return {affinity.Mask};
}

CpuSet other_cpus(CpuSet cpus) noexcept {
    cpus[0] &= ~(std::uint64_t{1} << GetCurrentProcessorNumber());
    return cpus;
}

std::optional<unsigned> cpu_quota() {
    // JOBOBJECT_CPU_RATE_CONTROL_INFORMATION, which headers declare only for some values of _WIN32_WINNT.
    struct {
        DWORD flags;
        DWORD rate;
    } control{};
    constexpr auto rate_control = static_cast<JOBOBJECTINFOCLASS>(15);
    constexpr DWORD enabled_hard_cap = 0x1 | 0x4;
    constexpr DWORD whole_machine = 10000;
    if (QueryInformationJobObject(nullptr, rate_control, &control, sizeof control, nullptr) == 0 ||
        (control.flags & enabled_hard_cap) != enabled_hard_cap) {
        return std::nullopt;
    }
    return std::max<unsigned>(1, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) * control.rate / whole_machine);
}

std::uint64_t memory_limit() {
    MEMORYSTATUSEX machine{};
    machine.dwLength = sizeof machine;
    GlobalMemoryStatusEx(&machine);
    // The second is what this process may commit, which a job limits.
    return std::min(machine.ullTotalPhys, machine.ullTotalPageFile);
}

void sleep_for(std::chrono::nanoseconds time) noexcept {
    // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older headers lack.
    constexpr DWORD high_resolution = 0x2;
    HANDLE timer = CreateWaitableTimerExW(nullptr, nullptr, high_resolution, TIMER_ALL_ACCESS);
    LARGE_INTEGER from_now{};
    from_now.QuadPart = -std::max<LONGLONG>(1, time.count() / 100);
    if (timer != nullptr && SetWaitableTimer(timer, &from_now, 0, nullptr, nullptr, FALSE) != 0) {
        WaitForSingleObject(timer, INFINITE);
    } else {
        Sleep(static_cast<DWORD>(std::chrono::ceil<std::chrono::milliseconds>(time).count()));
    }
    if (timer != nullptr) {
        CloseHandle(timer);
    }
}

bool Thread::start(void (*run)(void*), void* argument, const char* name) noexcept {
    run_ = run;
    argument_ = argument;
    name_ = name;
    const auto enter = [](void* self) -> unsigned {
        const Thread& thread = *static_cast<Thread*>(self);
        thread.run_(thread.argument_);
        return 0;
    };
    HMODULE self = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                           reinterpret_cast<LPCWSTR>(run), &self) == 0) {
        return false;
    }
    handle_ = _beginthreadex(nullptr, 0, enter, this, 0, nullptr);
    return handle_ != 0;
}

void Thread::confine_to(const CpuSet& cpus) const noexcept {
    SetThreadAffinityMask(reinterpret_cast<HANDLE>(handle_), static_cast<DWORD_PTR>(cpus[0]));
}

void Thread::join() const noexcept {
    WaitForSingleObject(reinterpret_cast<HANDLE>(handle_), INFINITE);
    CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

} // namespace cushim::platform
