#pragma once

#include "platform/static_mutex.hpp"
#include "trace/output.hpp"

namespace cushim::trace {

/// When to stop waiting for a lock, by the steady clock. At a crash or an exit, its holder may be this very thread.
using Deadline = std::int64_t;
inline constexpr Deadline never = INT64_MAX;

/// Holds the lock unless the deadline has passed.
std::unique_lock<platform::StaticMutex> lock_until(platform::StaticMutex& mutex, Deadline deadline) noexcept;

/// The JSON array of Chrome's trace format, which Perfetto reads. Each event is a line that begins with its comma.
///
/// A regular file always ends in the closing bracket, and any number of writers add before that. Anything else cannot
/// be written over, so it gets its brackets from the start and the exit of the process that began it.
class TimelineFile {
public:
    TimelineFile(Output& output, bool forked);

    void add(std::string_view events, Deadline deadline) noexcept;
    void end(Deadline deadline) noexcept;

    /// `,{"pid":N`
    [[nodiscard]] const std::string& event_start() const noexcept { return event_start_; }

private:
    void write(std::string_view events) noexcept;

    Output& output_;
    std::string event_start_;
    std::string process_event_;
    std::string opening_;
    platform::StaticMutex mutex_;
    bool is_opened_ = false;
    bool is_closed_ = false;
    bool is_forked_;
};

} // namespace cushim::trace
