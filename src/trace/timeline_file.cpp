#include "trace/timeline_file.hpp"

#include "base/json.hpp"
#include "platform/files.hpp"
#include "platform/observer.hpp"
#include "platform/threads.hpp"

#include <utility>

namespace cushim::trace {
namespace {

constexpr std::string_view closing = "]\n";

} // namespace

std::unique_lock<platform::StaticMutex> lock_with(platform::StaticMutex& mutex, Patience patience) noexcept {
    if (patience == Patience::endless) {
        return std::unique_lock{mutex};
    }
    constexpr int tries = 10'000;
    std::unique_lock lock{mutex, std::defer_lock};
    for (int tried = 0; tried < tries && !lock.try_lock(); ++tried) {
        platform::sleep_for(std::chrono::microseconds{100});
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

void TimelineFile::add(std::string_view events, Patience patience) noexcept {
    if (const auto lock = lock_with(mutex_, patience)) {
        if (!std::exchange(is_opened_, true)) {
            write(output_.is_regular() || is_forked_ ? process_event_ : opening_);
        }
        if (!events.empty()) {
            write(events);
        }
    }
}

void TimelineFile::end() noexcept {
    const auto lock = lock_with(mutex_, Patience::brief);
    if (lock && is_opened_ && !output_.is_regular() && !is_forked_ && !std::exchange(is_closed_, true)) {
        output_.append(closing);
    }
}

} // namespace cushim::trace
