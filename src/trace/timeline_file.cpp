#include "trace/timeline_file.hpp"

#include "base/json.hpp"
#include "platform/files.hpp"
#include "platform/observer.hpp"
#include "platform/thread_clock.hpp"
#include "platform/threads.hpp"

#include <utility>

namespace cushim::trace {
namespace {

constexpr std::string_view closing = "]\n";

} // namespace

std::unique_lock<platform::StaticMutex> lock_until(platform::StaticMutex& mutex, Deadline deadline) noexcept {
    if (deadline == never) {
        return std::unique_lock{mutex};
    }
    const platform::Unnoticed unnoticed;
    std::unique_lock lock{mutex, std::defer_lock};
    while (!lock.try_lock() && platform::steady_nanoseconds() < deadline) {
        platform::sleep_for(platform::shortest_sleep);
    }
    return lock;
}

TimelineFile::TimelineFile(Output& output, bool forked)
    : output_{output}, event_start_{detail::concat(",{\"pid\":", platform::process_id())},
      process_event_{detail::concat(event_start_, R"(,"ph":"M","name":"process_name","args":{"name":)",
                                    detail::json_string(platform::file_name_of(platform::own_binary())), "}}\n")},
      opening_{'[' + process_event_.substr(1)}, is_forked_{forked} {}

void TimelineFile::write(std::string_view events) noexcept {
    if (output_.is_regular()) {
        output_.insert(opening_, events, closing);
    } else if (!is_closed_) {
        output_.append(events);
    }
}

void TimelineFile::add(std::string_view events, Deadline deadline) noexcept {
    if (const auto lock = lock_until(mutex_, deadline)) {
        if (!std::exchange(is_opened_, true)) {
            write(output_.is_regular() || is_forked_ ? process_event_ : opening_);
        }
        if (!events.empty()) {
            write(events);
        }
    }
}

void TimelineFile::end(Deadline deadline) noexcept {
    const auto lock = lock_until(mutex_, deadline);
    if (lock && is_opened_ && !output_.is_regular() && !is_forked_ && !std::exchange(is_closed_, true)) {
        output_.append(closing);
    }
}

} // namespace cushim::trace
