#pragma once

#include <cushim/detail/handle.hpp>
#include <cushim/detail/memory.hpp>

namespace cushim {

struct PoolOptions {
    /// How much memory that is not in use may be kept for the next allocations.
    std::size_t keep_bytes{std::size_t{512} << 20U};
};

struct PoolInfo {
    /// What was asked for and has not been dropped.
    std::size_t used_bytes{};
    /// What the pool has from the driver, in use or not.
    std::size_t reserved_bytes{};
    /// The most that `used_bytes` has been.
    std::size_t peak_used_bytes{};
};

} // namespace cushim
