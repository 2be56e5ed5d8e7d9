#include "trace/timeline_file.hpp"

#include "base/json.hpp"
#include "platform/files.hpp"
#include "platform/observer.hpp"

#include <utility>

namespace cushim::trace {
namespace {

constexpr std::string_view closing = "]\n";

} // namespace

TimelineFile::TimelineFile(Output& output, bool forked)
    : output_{output}, event_start_{detail::concat(",{\"pid\":", platform::process_id())},
      process_event_{detail::concat(event_start_, R"(,"ph":"M","name":"process_name","args":{"name":)",
                                    detail::json_string(platform::file_name_of(platform::own_binary())), "}}\n")},
      opening_{'[' + process_event_.substr(1)}, is_forked_{forked} {}

void TimelineFile::write(std::string_view events) noexcept {
    if (output_.is_regular()) {
        output_.insert(opening_, events, closing);
    } else {
        output_.append(events);
    }
}

void TimelineFile::add(std::string_view events, Deadline deadline) noexcept {
    if (const auto lock = lock_until(mutex_, deadline); lock && !is_closed_) {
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
    if (lock && !std::exchange(is_closed_, true) && is_opened_ && !output_.is_regular() && !is_forked_) {
        output_.append(closing);
    }
}

} // namespace cushim::trace
