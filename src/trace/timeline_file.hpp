#pragma once

#include "trace/deadline.hpp"
#include "trace/output.hpp"

namespace cushim::trace {

/// The JSON array of Chrome's trace format, which Perfetto reads. Each event is a line that begins with its comma.
///
/// A regular file always ends in the closing bracket, and any number of writers add before that. Anything else cannot
/// be written over, so it gets its brackets from the start and the exit of the process that began it.
class TimelineFile {
public:
    TimelineFile(Output& output, bool forked);

    void add(std::string_view events, Deadline deadline) noexcept;
    /// Nothing is added afterwards, since the end of the process would cut another thread's write short.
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
