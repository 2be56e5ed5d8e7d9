#include "objects/core/pools.hpp"

#include "objects/core/context_state.hpp"
#include "objects/core/wait.hpp"

#include <algorithm>
#include <chrono>

namespace cushim::detail {
namespace {

/// Shows the frees up to the fence, if its event completes. A fault ends all work, and so counts as that.
bool show_up_to(const Fence& fence, Waiting waiting, std::chrono::microseconds patience) noexcept {
    const auto give_up = std::chrono::steady_clock::now() + patience;
    while (waiting == Waiting::no && driver<&api::cuEventQuery>(fence.event.get()) == CUDA_ERROR_NOT_READY) {
        if (std::chrono::steady_clock::now() >= give_up) {
            return false;
        }
    }
    CUevent event = fence.event.get();
    static_cast<void>(waiting == Waiting::yes ? wait_for_event(event) : driver<&api::cuEventSynchronize>(event));
    return true;
}

/// Moves the fence on for as long as its frees can be shown. True if none is left that ever can be.
bool show_timeline(Fence& fence, Waiting waiting) noexcept {
    if (fence.event && !show_up_to(fence, waiting, {})) {
        return false;
    }
    if (fence.timeline->last_pool_free <= fence.number) {
        return true;
    }
    const bool was_open = fence.timeline->is_open();
    Fence next = fence.timeline->after_pool_frees();
    if (!next.event) {
        return !was_open;
    }
    fence = std::move(next);
    // An event that was just recorded takes some microseconds, even on a stream that has no work.
    return show_up_to(fence, waiting, std::chrono::microseconds{fence.timeline->idle() ? 1000 : 0});
}

} // namespace

// Callers drop the result after the lock, since it may have a pool's last share.
std::vector<std::shared_ptr<Pool>> Pools::living() const {
    std::vector<std::shared_ptr<Pool>> pools;
    pools.reserve(all_.size());
    for (const auto& weak : all_) {
        if (auto pool = weak.lock()) {
            pools.push_back(std::move(pool));
        }
    }
    return pools;
}

void Pools::add(const std::shared_ptr<Pool>& pool) {
    const std::scoped_lock lock{mutex_};
    for (const auto& [context, device] : peers_) {
        pool->set_access(device, true);
    }
    std::erase_if(all_, [](const auto& weak) { return weak.expired(); });
    all_.push_back(pool);
}

void Pools::offer_shared(const std::shared_ptr<Pool>& pool) {
    const std::scoped_lock lock{mutex_};
    if (!shared_) {
        shared_ = pool;
        has_shared_ = true;
    }
}

void Pools::list_for_showing(Timeline& timeline) {
    std::unique_lock lock{mutex_};
    unshown_.try_emplace(&timeline, Unshown{{timeline.share(), 0}});
    timeline.has_unshown_frees = true;
    if (unshown_.size() < prune_unshown_at_) {
        return;
    }
    lock.unlock();
    show_frees(Waiting::no, [](const Unshown& listed) { return !listed.fence.timeline->is_open(); });
    lock.lock();
    prune_unshown_at_ = 2 * unshown_.size() + 16;
}

void Pools::mark_frees(Timeline& timeline) {
    timeline.unmarked_pool_bytes = 0;
    Fence fence = timeline.after_pool_frees();
    const std::scoped_lock lock{mutex_};
    if (const auto listed = unshown_.find(&timeline); fence.event && listed != unshown_.end()) {
        std::swap(listed->second.fence, fence);
    }
}

bool Pools::show_frees(Waiting waiting) {
    return show_frees(waiting, [](const Unshown&) { return true; });
}

bool Pools::show_frees(Waiting waiting, bool (*chosen)(const Unshown&)) {
    std::vector<Fence> fences;
    std::unique_lock lock{mutex_};
    for (const auto& [timeline, listed] : unshown_) {
        if (chosen(listed)) {
            fences.push_back(listed.fence);
        }
    }
    for (Fence& fence : fences) {
        Timeline& timeline = *fence.timeline;
        lock.unlock();
        const std::uint64_t last_free = timeline.last_pool_free;
        const std::uint64_t first = fence.number;
        const bool shown = show_timeline(fence, waiting);
        lock.lock();
        // A free is noted before the flag is read, and this clears the flag before it looks for one.
        timeline.has_unshown_frees = false;
        if (shown && timeline.last_pool_free == last_free) {
            unshown_.erase(&timeline);
        } else {
            Unshown& listed = unshown_[&timeline];
            listed.fence = fence;
            // A fence moves on only once it has been shown.
            if (shown ? last_free >= listed.due : fence.number != first && first >= listed.due) {
                listed.due = 0;
            }
            timeline.has_unshown_frees = true;
        }
    }
    return std::none_of(unshown_.begin(), unshown_.end(), [&](const auto& one) { return chosen(one.second); });
}

void Pools::trim_all() {
    show_frees(Waiting::yes);
    std::unique_lock lock{mutex_};
    const auto pools = living();
    lock.unlock();
    for (const auto& pool : pools) {
        pool->trim();
    }
}

void Pools::shrink_all() noexcept try {
    std::unique_lock lock{mutex_};
    const auto pools = living();
    lock.unlock();
    const auto shrink = [&] {
        return std::count_if(pools.begin(), pools.end(), [](const auto& pool) { return !pool->shrink(); }) == 0;
    };
    bool is_due = has_due_frees_.exchange(false);
    if (const bool has_excess = has_excess_.exchange(false);
        has_ended_pool_.exchange(false) || (has_excess && !shrink())) {
        is_due = true;
        lock.lock();
        for (auto& [timeline, listed] : unshown_) {
            listed.due = timeline->last_pool_free;
        }
        lock.unlock();
    }
    if (!is_due) {
        return;
    }
    if (!show_frees(Waiting::no, [](const Unshown& listed) { return listed.due != 0; })) {
        has_due_frees_ = true;
    }
    static_cast<void>(shrink());
} catch (const std::bad_alloc&) {
    note_end(); // the next wait tries again
}

void Pools::close(const ContextState& context) noexcept {
    shared_.reset();
    if (const CurrentContext scope{context, std::nothrow}) {
        after_wait();
    }
    unshown_.clear();
}

void Pools::set_peer(const ContextState& peer, bool allowed) {
    const CUdevice device = peer.device.get();
    std::vector<std::shared_ptr<Pool>> pools;
    const std::scoped_lock lock{mutex_};
    if (allowed) {
        peers_[peer.id] = device;
    } else {
        peers_.erase(peer.id);
    }
    const bool any = std::any_of(peers_.begin(), peers_.end(), [&](const auto& one) { return one.second == device; });
    pools = living();
    for (const auto& pool : pools) {
        pool->set_access(device, any);
    }
}

} // namespace cushim::detail
