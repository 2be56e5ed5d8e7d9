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
    auto* thread = static_cast<ThreadRecorder*>(pointer);
    thread->end_thread();
    thread->is_taken.store(false, std::memory_order_release);
}

void end_process() noexcept try {
    if (Recorder* current = recorder.load(std::memory_order_acquire)) {
        current->at_exit();
    }
} catch (...) {
    complain({"there is too little memory to end the trace"});
}

void crash(const char* cause) noexcept {
    auto* thread = static_cast<ThreadRecorder*>(thread_pointer().get());
    if (Recorder* current = recorder.load(std::memory_order_acquire)) {
        current->at_crash();
    }
    // Once, though the app's handler may go on to abort.
    if (const Call* call = thread != nullptr ? std::exchange(thread->current, nullptr) : nullptr) {
        thread->crashed(*call, cause);
    }
}

/// The child starts afresh: what the parent has recorded is the parent's to write, and its locks may be held.
void forget_parent() {
    if (const Recorder* current = recorder.exchange(nullptr)) {
        parents_recorder = current;
    }
    (void)thread_pointer().set(nullptr);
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
    auto made = std::make_unique<Settings>(Settings{*mode, path.empty() ? path : platform::absolute(path), {}});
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
    if (process != nullptr && process->output.has_failed()) {
        return nullptr;
    }
    void* thread = thread_pointer().get();
    return thread != nullptr ? static_cast<ThreadRecorder*>(thread) : begin_thread();
}

} // namespace cushim::trace
