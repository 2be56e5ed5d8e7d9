#include "trace/allocations.hpp"

#include <algorithm>
#include <utility>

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
    constexpr std::size_t spare_entries = 64;
    if (shard.known.size() > (2 * shard.live) + spare_entries) {
        std::erase_if(shard.known, [](const auto& entry) { return entry.second.from == nullptr; });
    }
    Allocation& entry = shard.known[allocation.address];
    if (entry.from != nullptr) {
        count(shard.replaced, entry);
    } else {
        ++shard.live;
    }
    entry = allocation;
}

void Allocations::retain(std::uint64_t address) {
    Shard& shard = shard_of(address);
    const std::scoped_lock lock{shard.mutex};
    if (const auto entry = shard.known.find(address); entry != shard.known.end()) {
        ++entry->second.retained;
    }
}

Allocation Allocations::take(std::uint64_t address) {
    Shard& shard = shard_of(address);
    const std::scoped_lock lock{shard.mutex};
    const auto entry = shard.known.find(address);
    if (entry == shard.known.end() || entry->second.from == nullptr) {
        return {};
    }
    if (entry->second.retained != 0) {
        --entry->second.retained;
        return {};
    }
    --shard.live;
    return std::exchange(entry->second, {});
}

Allocations::Remaining Allocations::remaining(Deadline deadline) {
    Remaining all;
    for (Shard& shard : shards_) {
        const auto lock = lock_until(shard.mutex, deadline);
        if (!lock) {
            continue;
        }
        for (const auto& [address, allocation] : shard.known) {
            if (allocation.from != nullptr) {
                count(all, allocation);
            }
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
