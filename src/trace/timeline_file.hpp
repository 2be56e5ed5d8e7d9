#pragma once

#include "platform/static_mutex.hpp"
#include "trace/output.hpp"

namespace cushim::trace {

/// Whether to wait for a lock however long it takes. At a crash or an exit, its holder may be this very thread.
enum class Patience : std::uint8_t { endless, brief };

/// Holds the lock unless patience ran out.
std::unique_lock<platform::StaticMutex> lock_with(platform::StaticMutex& mutex, Patience patience) noexcept;

/// The JSON array of Chrome's trace format, which Perfetto reads. Each event is a line that begins with its comma.
///
/// A regular file always ends in the closing bracket, and any number of writers add before that. Anything else cannot
/// be written over, so it gets its brackets from the start and the exit of the process that began it.
class TimelineFile {
public:
    TimelineFile(Output& output, bool forked);

    void add(std::string_view events, Patience patience) noexcept;
    void end() noexcept;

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
