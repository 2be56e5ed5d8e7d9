// Which of a context's streams are busy, and what waiting for them frees.
#include "objects/core/context_state.hpp"
#include "objects/core/wait.hpp"
#include "status/reject.hpp"

#include <cushim/attempt.hpp>

namespace cushim::detail {

// Work is counted before `listed` is read, and this clears `listed` before it reads the count. So one sees the other.
bool ContextState::unlist(Timeline& timeline) noexcept {
    if (!timeline.idle()) {
        return false;
    }
    timeline.listed = false;
    timeline.listed = !timeline.idle();
    return !timeline.listed;
}

void ContextState::list_as_busy(Timeline& timeline) noexcept try {
    std::unique_lock lock{mutex};
    if (timeline.listed) {
        return;
    }
    busy_.push_back(timeline.share());
    timeline.listed = true;
    if (busy_.size() < prune_busy_at_) {
        return;
    }
    prune_busy_at_ = SIZE_MAX;
    lock.unlock();
    // Nobody waits for a stream that is gone, so it has to be asked.
    for (const auto& other : busy_timelines()) {
        if (Fence fence = other->fence(); !other->is_open()) {
            static_cast<void>(Timeline::has_passed(fence, *this, Waiting::no));
        }
    }
    const std::size_t left = busy_timelines().size();
    lock.lock();
    prune_busy_at_ = 2 * left + 16;
} catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): its next work tries again
}

std::vector<std::shared_ptr<Timeline>> ContextState::busy_timelines() {
    const std::scoped_lock lock{mutex};
    std::erase_if(busy_, [](const auto& timeline) { return unlist(*timeline); });
    return busy_;
}

bool ContextState::is_idle() noexcept {
    for (;;) {
        std::unique_lock lock{mutex};
        while (!busy_.empty() && unlist(*busy_.back())) {
            busy_.pop_back();
        }
        if (busy_.empty()) {
            return true;
        }
        Fence fence = busy_.back()->fence();
        lock.unlock();
        if (!Timeline::has_passed(fence, *this, Waiting::no) || !fence.timeline->idle()) {
            return false;
        }
    }
}

void ContextState::after_wait(const Timeline* waited_for, Waiting waiting) noexcept {
    releases.collect(waited_for);
    pools.after_wait();
    // A keep-alive that goes in the first round may own something for a second.
    for (int round = 0; waiting == Waiting::yes && round < 2; ++round) {
        if ((!releases.has_deferred() && deferred_load == nullptr) || !is_idle()) [[likely]] {
            return;
        }
        releases.collect_all();
        releases.free_deferred();
        if (const auto load = deferred_load.exchange(nullptr)) {
            load(*this);
        }
    }
}

void ContextState::free_spares(const char* call) {
    if (!has_spares || guard.this_thread_is_capturing()) {
        return;
    }
    // Destroying a math library's handle synchronises the context.
    const CaptureGuard::Turn turn = guard.enter_context_wide(call);
    has_spares = false;
    for (std::size_t index = 0;; ++index) {
        std::unique_lock lock{mutex};
        if (index == attachments_.size()) {
            return;
        }
        Attachment& attached = *attachments_[index];
        lock.unlock();
        attached.free_spares();
    }
}

void ContextState::wait_for_own_work() {
    for (const auto& timeline : busy_timelines()) {
        Fence fence = timeline->fence();
        if (!Timeline::has_passed(fence, *this, Waiting::no) && fence.event) {
            static_cast<void>(Timeline::has_passed(fence, *this, Waiting::yes));
        }
    }
}

void ContextState::synchronize() {
    constexpr const char* caller = "Context::synchronize";
    if (guard.this_thread_is_capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, caller,
             "a stream of this context is capturing; end the capture first, or synchronise single streams");
    }
    // No capture can begin during the turn, so the work that cushim knows is waited for before it.
    wait_for_own_work();
    std::vector<Fence> unfinished;
    for (const auto& timeline : busy_timelines()) {
        unfinished.push_back(timeline->fence());
    }
    CaptureGuard::Turn turn = guard.enter_context_wide(caller);
    check(wait_for_context(*this), "cuCtxSynchronize");
    turn.reset();
    for (const Fence& fence : unfinished) {
        fence.timeline->note_finished(fence.number);
    }
    releases.collect_all();
    releases.free_deferred();
    after_wait(nullptr, Waiting::yes);
    free_spares(caller);
}

void ContextState::reclaim_memory(bool with_spares) {
    for (const auto& context : all()) {
        const CurrentContext scope{*context, std::nothrow};
        if (!scope || context->device != device) {
            continue;
        }
        context->releases.drain();
        context->pools.trim_all();
        if (with_spares) {
            // Beside a capture that does not end, the allocation goes without.
            static_cast<void>(attempt([&] { context->free_spares(""); }));
        }
    }
}

} // namespace cushim::detail
