// The mode `timeline`. A call only adds a record to its thread's ring. One thread turns the records into text and
// writes them, and a thread whose ring is full does that for itself, so no call is dropped and memory is bounded.
#include "base/json.hpp"
#include "platform/observer.hpp"
#include "platform/threads.hpp"
#include "trace/recorder.hpp"
#include "trace/timeline_file.hpp"
#include "trace/values.hpp"

#include <charconv>
#include <condition_variable>
#include <cstring>
#include <thread>

namespace cushim::trace {
namespace {

struct Slice {
    std::int64_t start;
    std::int64_t duration;
    const Traced* traced;
    const KernelName* kernel;
    int code;
    Outcome outcome;
};

class Timeline final : public Recorder {
public:
    Timeline(const std::string& path, bool forked) : Recorder{path}, file{output, forked}, is_direct{forked} {}

    // Even with no call to write yet, this finds a file that holds something else.
    void start() override { file.add("", never); }
    std::unique_ptr<ThreadRecorder> make_thread() override;
    void at_exit(Deadline deadline) override;
    void at_crash(bool is_fatal, Deadline deadline) noexcept override;

    /// The writer runs only while some thread has a ring, or it would keep a process alive whose last thread has ended.
    void add_thread() noexcept;
    void remove_thread() noexcept;
    void wake_writer() noexcept { wake_.notify_one(); }

    TimelineFile file;
    KernelNames kernel_names;
    /// Whether each call is written at once: without a writer, or in a forked child, which often ends without an exit.
    std::atomic<bool> is_direct;

private:
    /// Whether more has come meanwhile than is worth sleeping on.
    bool write_all(Deadline deadline) noexcept;
    void run_writer() noexcept;
    void stop_writer() noexcept;

    /// Held while the writer starts or stops.
    platform::StaticMutex threads_mutex_;
    std::size_t threads_ = 0;
    platform::Thread writer_;
    std::atomic<bool> is_writing_{false};
    std::mutex sleep_mutex_;
    std::condition_variable wake_;
};

/// Appends to a buffer that has room.
class Cursor {
public:
    explicit Cursor(char* start) noexcept : start_{start}, at_{start} {}

    [[nodiscard]] std::string_view text() const noexcept { return {start_, static_cast<std::size_t>(at_ - start_)}; }

    Cursor& operator<<(std::string_view part) noexcept {
        std::memcpy(at_, part.data(), part.size());
        at_ += part.size();
        return *this;
    }

    template <std::integral Number>
    Cursor& operator<<(Number number) noexcept {
        constexpr std::size_t most_digits = 20;
        at_ = std::to_chars(at_, at_ + most_digits, number).ptr;
        return *this;
    }

    Cursor& microseconds(std::int64_t nanoseconds) noexcept {
        const auto value = static_cast<std::uint64_t>(nanoseconds);
        // The leading 1 keeps the zeros, and becomes the point.
        char* point = (*this << value / 1000).at_;
        *this << 1000 + static_cast<unsigned>(value % 1000);
        *point = '.';
        return *this;
    }

private:
    char* start_;
    char* at_;
};

class ThreadTimeline final : public ThreadRecorder {
public:
    explicit ThreadTimeline(Timeline& timeline) : timeline_{timeline}, kernels_{timeline.kernel_names} {}

    void begin_thread() override {
        const std::string own = detail::concat(timeline_.file.event_start(), ",\"tid\":", platform::thread_id());
        const std::string name = platform::thread_name().substr(0, longest_thread_name);
        {
            const std::scoped_lock lock{writing_};
            slice_start_ = own + R"(,"ph":"X","ts":)";
        }
        if (!name.empty()) {
            timeline_.file.add(
                own + R"(,"ph":"M","name":"thread_name","args":{"name":)" + detail::json_string(name) + "}}\n", never);
        }
        timeline_.add_thread();
    }

    void end_thread() noexcept override {
        const platform::Unnoticed unnoticed;
        write(never);
        timeline_.remove_thread();
    }

    void before(Call& call) override { kernels_.before(call); }

    void after(Call& call) override {
        if (call.traced.function.effect != Effect::none) {
            kernels_.after(call);
        }
        const std::uint64_t added = added_.load(std::memory_order_relaxed);
        if (added % (ring_size / 4) == 0) [[unlikely]] {
            make_room(added);
        }
        ring_[added % ring_size] = {call.start, call.duration, &call.traced, call.kernel, call.code, call.outcome};
        added_.store(added + 1, std::memory_order_release);
        if (timeline_.is_direct.load(std::memory_order_relaxed)) [[unlikely]] {
            write(never);
        }
    }

    void crashed(const Call& call, const char* cause, Deadline deadline) noexcept override {
        if (const auto lock = lock_until(writing_, deadline)) {
            Cursor cursor{text_.data()};
            add_slice(cursor, {call.start, clock.now() - call.start, &call.traced, call.kernel, 0, Outcome::failure},
                      cause);
            timeline_.file.add(cursor.text(), deadline);
        }
    }

    /// Writes all that is in the ring now. Returns whether it has filled up much meanwhile.
    bool write(Deadline deadline) noexcept {
        const std::uint64_t end = added_.load(std::memory_order_acquire);
        while (written_.load(std::memory_order_acquire) < end) {
            const auto lock = lock_until(writing_, deadline);
            if (!lock) {
                return false;
            }
            write_some(deadline);
        }
        return added_.load(std::memory_order_relaxed) - end >= ring_size / 8;
    }

private:
    static constexpr std::size_t ring_size = 8192;
    static constexpr std::size_t longest_thread_name = 256;
    /// A kernel's name with each byte escaped takes three quarters of this.
    static constexpr std::size_t longest_event = platform::LogFile::longest_line;

    /// For the next quarter of the ring. Between these calls, the thread does not look at what the writer changes.
    [[gnu::noinline]] void make_room(std::uint64_t added) noexcept {
        const platform::Unnoticed unnoticed;
        const auto waiting = [&] { return added - written_.load(std::memory_order_acquire); };
        if (waiting() >= ring_size / 4) {
            timeline_.wake_writer();
        }
        while (waiting() > ring_size / 4 * 3) {
            if (const std::unique_lock lock{writing_, std::try_to_lock}) {
                write_some(never);
            } else {
                std::this_thread::yield();
            }
        }
    }

    /// As much as the text buffer holds. It needs `writing_`.
    void write_some(Deadline deadline) noexcept {
        const std::uint64_t end = added_.load(std::memory_order_acquire);
        std::uint64_t next = written_.load(std::memory_order_relaxed);
        Cursor cursor{text_.data()};
        for (; next < end && cursor.text().size() + longest_event <= text_.size(); ++next) {
            add_slice(cursor, ring_[next % ring_size], nullptr);
        }
        timeline_.file.add(cursor.text(), deadline);
        written_.store(next, std::memory_order_release);
    }

    void add_slice(Cursor& cursor, const Slice& slice, const char* result) const noexcept {
        (cursor << slice_start_).microseconds(slice.start) << ",\"dur\":";
        cursor.microseconds(slice.duration) << R"(,"name":")" << slice.traced->symbol;
        if (slice.kernel == nullptr && slice.outcome == Outcome::success) {
            cursor << "\"}\n";
            return;
        }
        cursor << R"(","args":{)";
        if (slice.kernel != nullptr) {
            cursor << "\"kernel\":" << slice.kernel->for_json << (slice.outcome != Outcome::success ? "," : "");
        }
        if (slice.outcome != Outcome::success) {
            result = result != nullptr ? result : name_of_status(*slice.traced, slice.code);
            cursor << R"("result":")";
            (result != nullptr ? cursor << result : cursor << slice.code) << "\"";
        }
        cursor << "}}\n";
    }

    Timeline& timeline_;
    KernelNames::Reader kernels_;
    std::atomic<std::uint64_t> added_{0};

    alignas(unshared) std::atomic<std::uint64_t> written_{0};
    platform::StaticMutex writing_;
    std::string slice_start_;
    // Left untouched until they are used, so that a thread with few calls takes few pages.
    std::array<char, std::size_t{128} << 10U> text_;
    alignas(unshared) std::array<Slice, ring_size> ring_;
};

std::unique_ptr<ThreadRecorder> Timeline::make_thread() {
    return std::make_unique<ThreadTimeline>(*this);
}

bool Timeline::write_all(Deadline deadline) noexcept {
    bool is_busy = false;
    for_each_thread<ThreadTimeline>([&](ThreadTimeline& thread) { is_busy = thread.write(deadline) || is_busy; });
    return is_busy;
}

void Timeline::run_writer() noexcept {
    while (is_writing_) {
        const bool is_busy = write_all(never);
        // A thread's wake may come too early and be lost, but it can write for itself.
        if (std::unique_lock lock{sleep_mutex_}; !is_busy && is_writing_) {
            wake_.wait_for(lock, std::chrono::milliseconds{10});
        }
    }
}

void Timeline::stop_writer() noexcept {
    if (platform::can_join_while_ending && is_writing_.exchange(false)) {
        // Now it either sleeps, or will see that.
        std::unique_lock{sleep_mutex_}.unlock();
        wake_writer();
        writer_.join();
    }
}

void Timeline::add_thread() noexcept {
    const std::scoped_lock lock{threads_mutex_};
    ++threads_;
    if (!is_direct && !is_writing_.exchange(true)) {
        if (!writer_.start([](void* self) { static_cast<Timeline*>(self)->run_writer(); }, this, "cushim-trace")) {
            is_writing_ = false;
            is_direct = true;
        }
    }
}

void Timeline::remove_thread() noexcept {
    if (const std::scoped_lock lock{threads_mutex_}; --threads_ == 0) {
        stop_writer();
    }
}

void Timeline::at_crash(bool is_fatal, Deadline deadline) noexcept {
    write_all(deadline);
    if (is_fatal) {
        file.end(deadline);
    }
}

void Timeline::at_exit(Deadline deadline) {
    at_crash(true, deadline);
    // Past the deadline, the writer may be waiting for a lock for ever.
    if (const auto lock = lock_until(threads_mutex_, deadline); lock && !has_passed(deadline)) {
        is_direct = true;
        stop_writer();
    }
}

} // namespace

std::unique_ptr<Recorder> make_timeline(const std::string& path, bool forked) {
    return std::make_unique<Timeline>(path, forked);
}

} // namespace cushim::trace
