#pragma once

#include "trace/call.hpp"
#include "trace/deadline.hpp"

#include <array>
#include <unordered_map>
#include <vector>

namespace cushim::trace {

/// The allocations that have not been freed. Threads seldom meet, since each address has one of many locks.
class Allocations {
public:
    struct Remaining {
        std::uint64_t count = 0;
        std::uint64_t bytes = 0;
        /// The largest first.
        std::vector<Allocation> largest;
    };

    void add(const Allocation& allocation);
    void retain(std::uint64_t address);
    /// Its `from` is null if the address is not known, or is still retained.
    Allocation take(std::uint64_t address);
    Remaining remaining(Deadline deadline);

private:
    static constexpr std::size_t most_listed = 20;

    struct alignas(unshared) Shard {
        platform::StaticMutex mutex;
        /// A freed entry stays a while, with no `from`, since a pool soon gives the address out again.
        std::unordered_map<std::uint64_t, Allocation> known;
        std::size_t live = 0;
        /// Those whose address was given out again: they went with their context, or were freed where cushim cannot
        /// see.
        Remaining replaced;
    };

    static void list(Remaining& remaining, const Allocation& allocation);
    static void count(Remaining& remaining, const Allocation& allocation);
    Shard& shard_of(std::uint64_t address) noexcept;

    std::array<Shard, 64> shards_;
};

} // namespace cushim::trace
