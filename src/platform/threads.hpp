// Background threads, and the CPUs and memory that they may use.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <optional>

namespace cushim::platform {

/// One bit for each CPU.
using CpuSet = std::array<std::uint64_t, 64>;

/// The CPUs on which the calling thread may run. None is set if the system does not tell.
CpuSet allowed_cpus() noexcept;

inline unsigned count_cpus(const CpuSet& cpus) noexcept {
    unsigned count = 0;
    for (const std::uint64_t word : cpus) {
        count += static_cast<unsigned>(std::popcount(word));
    }
    return count;
}

/// The same set without the CPU that the calling thread is on now.
CpuSet other_cpus(CpuSet cpus) noexcept;

/// How many CPUs' worth of time the process's container or job may use, if that is limited. It reads files.
std::optional<unsigned> cpu_quota();

/// The machine's memory in bytes, or its container's or job's limit if that is less. It reads files.
std::uint64_t memory_limit();

/// About how much longer than asked a sleep takes: Linux's timer slack, or a tick of Windows' finest timer.
#ifdef _WIN32
inline constexpr std::chrono::microseconds shortest_sleep{500};
#else
inline constexpr std::chrono::microseconds shortest_sleep{50};
#endif

/// For less than a second. A signal may cut it short. On Windows the standard library's would take up to 16 ms.
void sleep_for(std::chrono::nanoseconds time) noexcept;

/// Whether a thread or a binary that is ending can wait for a thread. Windows holds a lock then that the other needs.
#ifdef _WIN32
inline constexpr bool can_join_while_ending = false;
#else
inline constexpr bool can_join_while_ending = true;
#endif

/// A thread that takes none of the signals sent to the process. It has no destructor, so it can live in static storage.
///
/// On Windows, starting one keeps this binary loaded until the process ends: a DLL cannot wait for a thread while it
/// is being unloaded.
class Thread {
public:
    /// False if the system has no thread to give. The object must not move until `join`. `name` has at most 15 bytes.
    [[nodiscard]] bool start(void (*run)(void*), void* argument, const char* name) noexcept;
    void confine_to(const CpuSet& cpus) const noexcept;
    void join() const noexcept;

private:
    void (*run_)(void*){};
    void* argument_{};
    const char* name_{};
    std::uintptr_t handle_{};
};

} // namespace cushim::platform
