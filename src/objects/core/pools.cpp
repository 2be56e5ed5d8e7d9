#include "objects/core/pools.hpp"

#include "objects/core/context_state.hpp"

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
    driver<&api::cuEventSynchronize>(fence.event.get());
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
    return show_up_to(fence, waiting, std::chrono::microseconds{fence.timeline->idle() ? 1000 : 50});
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
    unshown_.try_emplace(&timeline, Fence{timeline.share(), 0});
    timeline.has_unshown_frees = true;
    if (unshown_.size() < prune_unshown_at_) {
        return;
    }
    lock.unlock();
    show_frees(Waiting::no, [](const Timeline& listed) { return !listed.is_open(); });
    lock.lock();
    prune_unshown_at_ = 2 * unshown_.size() + 16;
}

bool Pools::show_frees(Waiting waiting) {
    return show_frees(waiting, [](const Timeline&) { return true; });
}

bool Pools::show_frees(Waiting waiting, bool (*chosen)(const Timeline&)) {
    std::vector<Fence> fences;
    std::unique_lock lock{mutex_};
    for (const auto& [timeline, fence] : unshown_) {
        if (chosen(*timeline)) {
            fences.push_back(fence);
        }
    }
    for (Fence& fence : fences) {
        Timeline& timeline = *fence.timeline;
        lock.unlock();
        const std::uint64_t last_free = timeline.last_pool_free;
        const bool shown = show_timeline(fence, waiting);
        lock.lock();
        // A free is noted before the flag is read, and this clears the flag before it looks for one.
        timeline.has_unshown_frees = false;
        if (shown && timeline.last_pool_free == last_free) {
            unshown_.erase(&timeline);
        } else {
            unshown_.insert_or_assign(&timeline, fence);
            timeline.has_unshown_frees = true;
        }
    }
    return unshown_.empty();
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
    has_excess_ = false;
    const bool has_ended_pool = has_ended_pool_.exchange(false);
    if (shrink() && !has_ended_pool) {
        return;
    }
    const bool all_shown = show_frees(Waiting::no);
    if (const bool within_bounds = shrink(); !all_shown && has_ended_pool) {
        note_end();
    } else if (!all_shown && !within_bounds) {
        note_excess();
    }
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
