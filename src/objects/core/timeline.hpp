// How far the work that cushim queued on one stream has got.
#pragma once

#include "objects/core/timelines.hpp"

#include <cushim/launch.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace cushim::detail {

/// A context's events for fences. They are reused, and destroyed with the context.
class EventPool : public std::enable_shared_from_this<EventPool> {
public:
    /// The context must be current. The event comes back with its last share.
    [[nodiscard]] CUresult take(std::shared_ptr<CUevent_st>& event) noexcept;
    /// One that is never recorded, or null if none can be made. The context must be current.
    [[nodiscard]] CUevent unrecorded() noexcept;
    void destroy_all() noexcept;

private:
    std::atomic<CUevent> unrecorded_{};
    std::mutex mutex_;
    std::vector<CUevent> all_;
    /// It has room for all.
    std::vector<CUevent> spare_;
};

enum class Waiting { no, yes };

/// Work is numbered as it is queued, and a `Fence` is such a number with an event after it.
///
/// An event is recorded only where no other thread can be beginning or ending a capture on the stream, which would
/// crash the driver:
/// - on a stream that only cushim knows, at any time;
/// - on one whose handle was given out, with each work once several threads use the context, and until then by the
///   thread that used it last, which spares a single-threaded program the cost;
/// - on a borrowed one, with each work. Its owner may also destroy it at any moment.
class Timeline : public std::enable_shared_from_this<Timeline> {
public:
    Timeline(ContextState& of, CUstream stream, bool is_own, bool is_blocking);

    [[nodiscard]] std::shared_ptr<Timeline> share() noexcept { return weak_from_this().lock(); }

    /// Whether the stream is part of a capture. A default stream's context must be current.
    [[nodiscard]] bool capturing() { return (exposed_ || in_capture_) && ask_capturing(); }

    /// Whether it is the legacy stream or a blocking one, whose work follows other streams' that a query may leave out.
    /// The context must be current, and the stream not capturing.
    [[nodiscard]] bool is_blocking() const noexcept;

    /// For work that has just been queued, outside a capture. Returns its number.
    std::uint64_t count_work() noexcept;
    /// Records an event if a fence needs one, as above. The caller is using the stream.
    void record_if_wanted() noexcept {
        if (exposed_) [[unlikely]] {
            record_after_work();
        }
    }
    /// A fence after all work so far, with its event. The caller is using the stream.
    [[nodiscard]] Fence record();
    /// An event after all work so far, raw work included, for a caller that is waiting for the stream. If another
    /// thread has begun a capture there meanwhile, it is the event before that, or null if all work before it has
    /// finished.
    [[nodiscard]] CUresult mark_end(std::shared_ptr<CUevent_st>& event) noexcept;
    /// cuStreamQuery, which would break a capture that another thread has begun meanwhile. Then it is not ready.
    [[nodiscard]] CUresult query() noexcept;
    /// Whether a capture was entered through cushim, and not seen to end. It asks no driver.
    [[nodiscard]] bool has_entered_capture() const noexcept { return in_capture_; }

    [[nodiscard]] std::uint64_t submitted() const noexcept { return submitted_; }
    [[nodiscard]] bool has_finished(std::uint64_t number) const noexcept { return finished_ >= number; }
    /// Whether all its work is known to have finished.
    [[nodiscard]] bool idle() const noexcept { return has_finished(submitted_); }
    void note_finished(std::uint64_t number) noexcept;

    /// A fence after all work so far. It gets its event from `has_passed`.
    [[nodiscard]] Fence fence() noexcept { return {share(), submitted_}; }
    /// Whether the fence's work has finished, or was stopped by a fault. `caller` is any context that the caller holds.
    [[nodiscard]] static bool has_passed(Fence& fence, const ContextState& caller, Waiting waiting) noexcept;

    /// A fence after the last free of pool memory, with an event even if that has finished, unless none can be had now.
    /// If it records one, `idle` then tells whether that has no work to wait for.
    [[nodiscard]] Fence after_pool_frees() noexcept;

    /// Calls `queue` for work that no call of the user's asked for, if the stream can safely take any now. A borrowed
    /// stream can while it has a wrapper, on the thread that used it last. The context must be current.
    bool queue_unasked(const std::function<void()>& queue) noexcept;
    /// Calls `enter`, which begins or joins a capture. No event can be recorded in one, so one is recorded before.
    void enter_capture(const std::function<void()>& enter);

    /// Someone else knows the handle from now on.
    void expose() noexcept;
    [[nodiscard]] bool is_exposed() const noexcept { return exposed_; }
    /// The handle is about to end.
    void close() noexcept;
    [[nodiscard]] bool is_open() const noexcept { return open_; }

    /// Remembers which resources have noted this stream, so that a launch in a loop writes to none. False if `id` may
    /// not have.
    [[nodiscard]] bool is_noted_by(std::uint64_t id) const noexcept {
        return noted_by_[id % noted_by_.size()].load(std::memory_order_relaxed) == id;
    }
    void set_noted_by(std::uint64_t id) noexcept {
        noted_by_[id % noted_by_.size()].store(id, std::memory_order_relaxed);
    }

    /// It may be gone once the timeline is idle.
    ContextState* const context;
    const CUstream handle; // NOLINT(misc-misplaced-const)
    const bool owned;
    /// Whether its context lists it as busy.
    std::atomic<bool> listed{false};
    /// Whether another context's resource has noted it.
    std::atomic<bool> used_by_others{false};
    /// The number of the last work that freed pool memory.
    std::atomic<std::uint64_t> last_pool_free{0};
    /// About how much of what it freed has no event after it, and was not allocated again. Only if it is exposed.
    std::atomic<std::size_t> unmarked_pool_bytes{0};
    /// Whether its context's `Pools` lists it.
    std::atomic<bool> has_unshown_frees{false};

private:
    [[nodiscard]] bool ask_capturing();
    void ensure_listed() noexcept;
    [[nodiscard]] bool records_each_work() const noexcept;
    void record_after_work() noexcept;
    void attach_event(Fence& fence) noexcept;
    // The caller of these holds the lock.
    [[nodiscard]] bool may_queue(bool caller_is_user) const noexcept;
    CUresult record_event() noexcept;

    const std::weak_ptr<ContextState> weak_context_;
    /// Of a borrowed stream this is not known if it was capturing.
    const bool known_to_block_;
    std::atomic<std::uint64_t> submitted_{0};
    std::atomic<std::uint64_t> finished_{0};
    std::atomic<std::thread::id> last_thread_{};
    std::atomic<bool> exposed_;
    std::array<std::atomic<std::uint64_t>, 128> noted_by_{};

    /// Guards what follows, and is held while an event is recorded or a capture is entered.
    std::mutex mutex_;
    std::atomic<bool> open_{true};
    /// From entering a capture until the stream's next use outside one.
    std::atomic<bool> in_capture_{false};
    /// The latest event, and the work that it follows.
    std::shared_ptr<CUevent_st> event_;
    std::uint64_t recorded_{0};
};

/// Waits for all work of the current context, as the driver does in a plain free. This is undocumented, and so serves
/// only for work that no event of ours can follow. Unlike cuCtxSynchronize it breaks no capture.
void wait_as_plain_free() noexcept;

} // namespace cushim::detail
