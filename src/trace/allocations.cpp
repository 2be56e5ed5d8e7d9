#include "trace/allocations.hpp"

#include <algorithm>

namespace cushim::trace {

void Allocations::list(Remaining& remaining, const Allocation& allocation) {
    const auto is_listed_before = [](const Allocation& a, const Allocation& b) {
        return a.bytes != b.bytes ? a.bytes > b.bytes : a.address < b.address;
    };
    std::vector<Allocation>& largest = remaining.largest;
    largest.insert(std::upper_bound(largest.begin(), largest.end(), allocation, is_listed_before), allocation);
    largest.resize(std::min(largest.size(), most_listed));
}

void Allocations::count(Remaining& remaining, const Allocation& allocation) {
    list(remaining, allocation);
    ++remaining.count;
    remaining.bytes += allocation.bytes;
}

Allocations::Shard& Allocations::shard_of(std::uint64_t address) noexcept {
    return shards_[spread(address) % shards_.size()];
}

void Allocations::add(const Allocation& allocation) {
    Shard& shard = shard_of(allocation.address);
    const std::scoped_lock lock{shard.mutex};
    if (const auto [place, is_new] = shard.live.try_emplace(allocation.address, allocation); !is_new) {
        count(shard.replaced, place->second);
        place->second = allocation;
    }
}

Allocation Allocations::take(std::uint64_t address) {
    Shard& shard = shard_of(address);
    const std::scoped_lock lock{shard.mutex};
    const auto taken = shard.live.extract(address);
    return taken ? taken.mapped() : Allocation{};
}

Allocations::Remaining Allocations::remaining() {
    Remaining all;
    for (Shard& shard : shards_) {
        const std::scoped_lock lock{shard.mutex};
        for (const auto& [address, allocation] : shard.live) {
            count(all, allocation);
        }
        all.count += shard.replaced.count;
        all.bytes += shard.replaced.bytes;
        for (const Allocation& allocation : shard.replaced.largest) {
            list(all, allocation);
        }
    }
    return all;
}

} // namespace cushim::trace
