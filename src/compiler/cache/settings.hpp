#pragma once

#include <cstdint>
#include <string>

namespace cushim::detail {

struct CacheSettings {
    /// Empty if there is no place for a cache.
    std::string folder{};
    std::uint64_t max_bytes{};
    /// Why the cache is off, or which setting was ignored.
    std::string note{};

    [[nodiscard]] bool enabled() const noexcept { return !folder.empty() && max_bytes > 0; }
};

/// Reads the environment anew.
[[nodiscard]] CacheSettings cache_settings();

} // namespace cushim::detail
