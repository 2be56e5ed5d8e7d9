// What each mode implements.
#pragma once

#include "platform/thread_clock.hpp"
#include "trace/call.hpp"
#include "trace/deadline.hpp"
#include "trace/kernel_names.hpp"
#include "trace/output.hpp"

#include <memory>

namespace cushim::trace {

class Recorder;

/// One thread's part of a recorder, so that threads share nothing on the way of a call. It is never freed: when its
/// thread ends, a new one takes it over. What its members throw costs the trace that call, and the app nothing.
class alignas(unshared) ThreadRecorder {
public:
    ThreadRecorder() = default;
    ThreadRecorder(const ThreadRecorder&) = delete;
    ThreadRecorder& operator=(const ThreadRecorder&) = delete;
    virtual ~ThreadRecorder() = default;

    virtual void begin_thread() {}
    virtual void end_thread() noexcept {}
    /// Only for a function with an effect.
    virtual void before(Call& call) = 0;
    virtual void after(Call& call) = 0;
    /// For the call that this thread is in as it crashes. It runs in a signal handler.
    virtual void crashed(const Call& /*call*/, const char* /*cause*/, Deadline /*deadline*/) noexcept {}

    platform::ThreadClock clock;
    Call* current = nullptr;
    /// While it is set, the thread may hold the trace's locks. A call that it makes then, as from a signal handler that
    /// exits, is not recorded.
    std::atomic<bool> is_recording{false};
    std::atomic<bool> is_taken{true};
    ThreadRecorder* older = nullptr;
};

class Recording {
public:
    explicit Recording(ThreadRecorder& thread) noexcept : thread_{thread} { set(true); }
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording() { set(false); }

private:
    void set(bool is_recording) noexcept {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        thread_.is_recording.store(is_recording, std::memory_order_relaxed);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    ThreadRecorder& thread_;
};

/// A process's trace. It is never freed, since other threads may be in a call as it ends.
class alignas(unshared) Recorder {
public:
    explicit Recorder(const std::string& path) : output{path} {}
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    virtual ~Recorder() = default;

    /// Runs once, perhaps after other threads' first calls.
    virtual void start() {}
    virtual std::unique_ptr<ThreadRecorder> make_thread() = 0;
    /// It must leave no thread of its own running.
    virtual void at_exit(Deadline /*deadline*/) {}
    /// It runs in a signal handler.
    virtual void at_crash(bool /*is_fatal*/, Deadline /*deadline*/) noexcept {}

    /// `Thread` is what `make_thread` makes.
    template <class Thread, class Visit>
    void for_each_thread(Visit visit) const {
        for (ThreadRecorder* thread = newest.load(std::memory_order_acquire); thread; thread = thread->older) {
            visit(static_cast<Thread&>(*thread));
        }
    }

    Output output;
    std::atomic<ThreadRecorder*> newest{nullptr};
    /// Keeps the parent's recorder reachable, so that leak checkers pass over it.
    const Recorder* parent = nullptr;
};

std::unique_ptr<Recorder> make_lines(const std::string& path, bool only_failures);
std::unique_ptr<Recorder> make_summary(const std::string& path);
std::unique_ptr<Recorder> make_timeline(const std::string& path, bool forked);

} // namespace cushim::trace
