// Threads that arrive together each make what is missing, and the first to finish publishes. As in the loader, a lock
// could deadlock against the system loader's, and would stay locked in a forked child.
#include "trace/tracer.hpp"

#include "base/text.hpp"
#include "platform/endings.hpp"
#include "platform/environment.hpp"
#include "platform/files.hpp"
#include "platform/observer.hpp"
#include "platform/process.hpp"
#include "platform/shared_library.hpp"

#include <array>
#include <utility>

namespace cushim::trace {
namespace {

enum class Mode : std::uint8_t { off, calls, errors, summary, timeline };

struct alignas(unshared) Settings {
    Mode mode = Mode::off;
    std::string path;
    platform::ThreadPointer thread_pointer;
};

/// Null until the variables have been read.
constinit std::atomic<const Settings*> settings{nullptr};
/// Stands for the settings when the trace is off, so that nothing is allocated.
constinit std::atomic<bool> is_off{false};
/// Null until this process's first call.
constinit std::atomic<Recorder*> recorder{nullptr};
constinit const Recorder* parents_recorder = nullptr;
constinit std::atomic<bool> has_ended{false};

std::optional<Mode> parse_mode(std::string_view value) {
    constexpr std::array<std::pair<std::string_view, Mode>, 4> names{
        {{"calls", Mode::calls}, {"errors", Mode::errors}, {"summary", Mode::summary}, {"timeline", Mode::timeline}}};
    const std::string word = detail::lower(detail::trim(detail::unquote(value)));
    for (const auto& [name, mode] : names) {
        if (word == name) {
            return mode;
        }
    }
    const std::optional<bool> on = detail::parse_switch(word);
    return on ? std::optional{*on ? Mode::calls : Mode::off} : std::nullopt;
}

const platform::ThreadPointer& thread_pointer() noexcept {
    return settings.load(std::memory_order_acquire)->thread_pointer;
}

void end_thread(void* pointer) noexcept {
    if (!has_ended) {
        auto* thread = static_cast<ThreadRecorder*>(pointer);
        thread->end_thread();
        thread->is_taken.store(false, std::memory_order_release);
    }
}

/// Long enough for a slow disk or pipe, unless the thread would be waiting for itself.
Deadline last_chance(const ThreadRecorder* thread) noexcept {
    using namespace std::chrono_literals;
    return platform::steady_nanoseconds() + ((thread != nullptr && thread->is_recording ? 100ms : 5s) / 1ns);
}

/// It leaves nothing that leads into this binary: a plugin whose first call is in its destructor cannot be kept loaded.
void end_process() noexcept {
    const platform::Unnoticed unnoticed;
    const Deadline deadline = last_chance(static_cast<ThreadRecorder*>(thread_pointer().get()));
    has_ended = true;
    try {
        if (Recorder* current = recorder.load(std::memory_order_acquire)) {
            current->at_exit(deadline);
        }
    } catch (...) {
        complain({"there is too little memory to end the trace"});
    }
    platform::end_crash_handling();
    thread_pointer().destroy();
}

void crash(const char* cause, bool is_fatal) noexcept {
    Recorder* current = recorder.load(std::memory_order_acquire);
    if (current == nullptr || has_ended) {
        return;
    }
    auto* thread = static_cast<ThreadRecorder*>(thread_pointer().get());
    const Deadline deadline = last_chance(thread);
    // Once, though the app's handler may go on to abort. A longjmp out of a call leaves its frame to be overwritten.
    const Call* call = thread != nullptr && !thread->is_recording ? std::exchange(thread->current, nullptr) : nullptr;
    if (call != nullptr && call->thread == thread) {
        thread->crashed(*call, cause, deadline);
    }
    current->at_crash(is_fatal, deadline);
}

/// The child starts afresh: what the parent has recorded is the parent's to write, and its locks may be held.
void forget_parent() {
    const platform::Unnoticed unnoticed;
    if (Recorder* current = recorder.exchange(nullptr)) {
        current->output.close();
        parents_recorder = current;
    }
    if (!has_ended) {
        (void)thread_pointer().set(nullptr);
    }
}

void read_settings() {
    const std::string value = platform::environment("CUSHIM_TRACE").value_or("");
    const std::optional<Mode> mode = parse_mode(value);
    if (mode.value_or(Mode::off) == Mode::off) {
        if (!is_off.exchange(true) && !mode) {
            complain({"not tracing: CUSHIM_TRACE=", detail::printable(value),
                      " is not calls, errors, summary, timeline or off"});
        }
        return;
    }
    const std::string path{detail::unquote(platform::environment("CUSHIM_TRACE_FILE").value_or(""))};
    const bool is_stderr = path.empty() || path == "-" || detail::lower(path) == "stderr";
    auto made = std::make_unique<Settings>(Settings{*mode, is_stderr ? "" : platform::absolute(path), {}});
    if (!made->thread_pointer.create(end_thread)) {
        if (!is_off.exchange(true)) {
            complain({"not tracing: the process has no thread-local key left"});
        }
        return;
    }
    // Before any thread can leave something that leads into this binary.
    platform::keep_loaded(reinterpret_cast<AnyFunction>(&end_thread));
    if (const Settings* none = nullptr; settings.compare_exchange_strong(none, made.get()) && made.release()) {
        platform::on_fork_in_child(forget_parent);
        platform::on_last_exit(end_process);
        if (mode != Mode::summary) {
            platform::on_crash(crash);
        }
    }
}

Recorder& this_process() {
    Recorder* current = recorder.load(std::memory_order_acquire);
    if (current != nullptr) {
        return *current;
    }
    const Settings& chosen = *settings.load(std::memory_order_acquire);
    std::unique_ptr<Recorder> made = chosen.mode == Mode::summary ? make_summary(chosen.path)
                                     : chosen.mode == Mode::timeline
                                         ? make_timeline(chosen.path, parents_recorder != nullptr)
                                         : make_lines(chosen.path, chosen.mode == Mode::errors);
    made->parent = parents_recorder;
    if (recorder.compare_exchange_strong(current, made.get())) {
        current = made.release();
        current->output.check();
        current->start();
    }
    return *current;
}

ThreadRecorder& take_thread(Recorder& process) {
    for (ThreadRecorder* thread = process.newest.load(std::memory_order_acquire); thread; thread = thread->older) {
        if (!thread->is_taken.load(std::memory_order_relaxed) && !thread->is_taken.exchange(true)) {
            return *thread;
        }
    }
    ThreadRecorder* made = process.make_thread().release();
    made->older = process.newest.load(std::memory_order_relaxed);
    while (!process.newest.compare_exchange_weak(made->older, made)) {
    }
    return *made;
}

[[gnu::noinline]] ThreadRecorder* begin_thread() noexcept try {
    const platform::Unnoticed unnoticed;
    Recorder& process = this_process();
    if (process.output.has_failed()) {
        return nullptr;
    }
    ThreadRecorder& thread = take_thread(process);
    thread.current = nullptr;
    thread.begin_thread();
    if (!thread_pointer().set(&thread)) {
        end_thread(&thread);
        return nullptr;
    }
    return &thread;
} catch (...) {
    return nullptr;
}

} // namespace

bool is_on() noexcept try {
    if (!is_off.load(std::memory_order_relaxed) && settings.load(std::memory_order_acquire) == nullptr) {
        const platform::Unnoticed unnoticed;
        read_settings();
    }
    return settings.load(std::memory_order_acquire) != nullptr;
} catch (...) {
    return false;
}

ThreadRecorder* this_thread() noexcept {
    const Recorder* process = recorder.load(std::memory_order_acquire);
    if (has_ended.load(std::memory_order_relaxed) || (process != nullptr && process->output.has_failed())) {
        return nullptr;
    }
    auto* thread = static_cast<ThreadRecorder*>(thread_pointer().get());
    if (thread == nullptr) {
        return begin_thread();
    }
    return thread->is_recording.load(std::memory_order_relaxed) ? nullptr : thread;
}

} // namespace cushim::trace
