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

/// Long enough for a slow disk or pipe.
Deadline last_chance() noexcept {
    return platform::steady_nanoseconds() + std::chrono::nanoseconds{std::chrono::seconds{5}}.count();
}

class Timeline final : public Recorder {
public:
    Timeline(const std::string& path, bool forked) : Recorder{path}, file{output, forked}, is_direct{forked} {}

    void start() override;
    std::unique_ptr<ThreadRecorder> make_thread() override;
    void at_exit() override;
    void at_crash() noexcept override;

    void wake_writer() noexcept { wake_.notify_one(); }

    TimelineFile file;
    KernelNames kernel_names;
    /// Whether each call is written at once, as where nothing would write it later: after the exit, or in a forked
    /// child, which often ends without one.
    std::atomic<bool> is_direct;
    /// The end of the process cuts short a write that another thread is in. So the writer rests until then, and after
    /// the exit only that thread writes its calls at once.
    std::atomic<Deadline> writer_rests_until{0};
    std::atomic<std::thread::id> exiting_thread{};

private:
    /// Whether more has come meanwhile than is worth sleeping on.
    bool write_all(Deadline deadline, bool may_rest = false) noexcept;
    [[noreturn]] void run_writer() noexcept;

    platform::Thread writer_;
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
        const std::scoped_lock lock{writing_};
        slice_start_ = own + R"(,"ph":"X","ts":)";
        if (!name.empty()) {
            timeline_.file.add(
                own + R"(,"ph":"M","name":"thread_name","args":{"name":)" + detail::json_string(name) + "}}\n", never);
        }
    }

    void end_thread() noexcept override { write(never); }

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
            const std::thread::id exiting = timeline_.exiting_thread;
            if (exiting == std::thread::id{} || exiting == std::this_thread::get_id()) {
                write(last_chance());
            }
        }
    }

    void crashed(const Call& call, const char* cause) noexcept override {
        const Deadline deadline = last_chance();
        if (const auto lock = lock_until(writing_, deadline)) {
            Cursor cursor{text_.data()};
            add_slice(cursor, {call.start, clock.now() - call.start, &call.traced, call.kernel, 0, Outcome::failure},
                      cause);
            timeline_.file.add(cursor.text(), deadline);
        }
    }

    /// Writes all that is in the ring now. Returns whether it has filled up much meanwhile.
    bool write(Deadline deadline, bool may_rest = false) noexcept {
        const std::uint64_t end = added_.load(std::memory_order_acquire);
        while (written_.load(std::memory_order_acquire) < end) {
            const auto lock = lock_until(writing_, deadline);
            if (!lock || (may_rest && platform::steady_nanoseconds() < timeline_.writer_rests_until)) {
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

void Timeline::start() {
    // Even with no call to write yet, this finds a file that holds something else.
    file.add("", never);
    const auto run = [](void* self) { static_cast<Timeline*>(self)->run_writer(); };
    if (!is_direct && !output.has_failed() && !writer_.start(run, this, "cushim-trace")) {
        is_direct = true;
    }
}

std::unique_ptr<ThreadRecorder> Timeline::make_thread() {
    return std::make_unique<ThreadTimeline>(*this);
}

bool Timeline::write_all(Deadline deadline, bool may_rest) noexcept {
    bool is_busy = false;
    for_each_thread<ThreadTimeline>(
        [&](ThreadTimeline& thread) { is_busy = thread.write(deadline, may_rest) || is_busy; });
    return is_busy;
}

void Timeline::run_writer() noexcept {
    // Nobody else takes this lock. A wake that comes too early is lost, and its thread can write for itself.
    std::mutex mutex;
    for (std::unique_lock lock{mutex};;) {
        if (!write_all(never, true)) {
            wake_.wait_for(lock, std::chrono::milliseconds{10});
        }
    }
}

void Timeline::at_crash() noexcept {
    // Not for good, since the app's handler may mend the fault.
    writer_rests_until = last_chance();
    write_all(last_chance());
    writer_rests_until =
        platform::steady_nanoseconds() + std::chrono::nanoseconds{std::chrono::milliseconds{100}}.count();
}

void Timeline::at_exit() {
    writer_rests_until = never;
    exiting_thread = std::this_thread::get_id();
    is_direct = true;
    write_all(last_chance());
    file.end(last_chance());
}

} // namespace

std::unique_ptr<Recorder> make_timeline(const std::string& path, bool forked) {
    return std::make_unique<Timeline>(path, forked);
}

} // namespace cushim::trace
