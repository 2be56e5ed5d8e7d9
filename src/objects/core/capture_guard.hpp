// Keeps captures apart from the calls that act on a whole context, which would break them or crash.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

namespace cushim::detail {

/// Any number of captures, or any number of context-wide calls, have their turn at once. Turns come in order.
class CaptureGuard {
public:
    /// A capture may be waiting for the very thread that waits for it, so that wait has an end.
    static constexpr std::chrono::seconds patience{10};

    /// The turn lasts until this is dropped, on any thread. The guard must outlive it.
    using Turn = std::shared_ptr<void>;

    [[nodiscard]] Turn enter_capture() { return enter(true); }
    /// Waits for other threads' captures. Throws `Error` in the name of `call` if they outlast the patience.
    [[nodiscard]] Turn enter_context_wide(const char* call);

    [[nodiscard]] bool this_thread_is_capturing();

private:
    struct Member {
        std::thread::id thread;
        bool captures;
        bool inside;
    };

    [[nodiscard]] Turn enter(bool captures);
    [[nodiscard]] bool may_enter(const Member& member) const noexcept;

    std::mutex mutex_;
    std::condition_variable changed_;
    /// In the order of their arrival.
    std::list<Member> members_;
};

} // namespace cushim::detail
