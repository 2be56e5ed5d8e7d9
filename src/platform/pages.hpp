// Memory as the system sees it.
#pragma once

#include <cstddef>

namespace cushim::platform {

inline constexpr std::size_t small_page_bytes = std::size_t{4} << 10U;
inline constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;

/// Untouched memory, in huge pages where the system gives them; null if there is none. `bytes` is a multiple of
/// 64 KiB. A forked child does not inherit it, so a fork never moves pages that a device is using.
[[nodiscard]] std::byte* map_pages(std::size_t bytes) noexcept;
void unmap_pages(std::byte* pages, std::size_t bytes) noexcept;

/// Whether the process can read the byte at this address. It takes microseconds.
[[nodiscard]] bool is_readable(const void* address) noexcept;

} // namespace cushim::platform
