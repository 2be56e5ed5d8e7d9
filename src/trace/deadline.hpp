// At a crash or an exit, a lock's holder may be the thread itself, interrupted by a signal, or one that is dead.
#pragma once

#include "platform/observer.hpp"
#include "platform/static_mutex.hpp"
#include "platform/thread_clock.hpp"
#include "platform/threads.hpp"

namespace cushim::trace {

/// When to stop waiting for a lock, by the steady clock.
using Deadline = std::int64_t;
inline constexpr Deadline never = INT64_MAX;

inline bool has_passed(Deadline deadline) noexcept {
    return platform::steady_nanoseconds() >= deadline;
}

/// Holds the lock unless the deadline has passed.
inline std::unique_lock<platform::StaticMutex> lock_until(platform::StaticMutex& mutex, Deadline deadline) noexcept {
    if (deadline == never) {
        return std::unique_lock{mutex};
    }
    const platform::Unnoticed unnoticed;
    std::unique_lock lock{mutex, std::defer_lock};
    while (!lock.try_lock() && !has_passed(deadline)) {
        platform::sleep_for(platform::shortest_sleep);
    }
    return lock;
}

} // namespace cushim::trace
