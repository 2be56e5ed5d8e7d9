#include "objects/core/pools.hpp"

#include "objects/core/context_state.hpp"

#include <algorithm>

namespace cushim::detail {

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

void Pools::trim_all() {
    std::unique_lock lock{mutex_};
    const auto pools = living();
    lock.unlock();
    for (const auto& pool : pools) {
        pool->trim();
    }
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
