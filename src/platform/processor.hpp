// Instructions that C++ has no word for.
#pragma once

#include <cstddef>

namespace cushim::platform {

/// `memcpy` with stores that bypass the caches, where the processor has them. They are complete when it returns.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

/// `memcpy` for a destination that a device is about to read. Where the processor can, it leaves the data in the cache
/// that all cores share, which spares main memory a write and a read but takes each core longer.
void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

/// `copy_past_caches` for a source that a device is about to write again, which it does at half its rate while a core's
/// own cache holds the lines. Where the processor can, they are moved to the shared cache. That too takes longer.
void copy_from_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

/// One turn of a busy wait.
void spin_once() noexcept;

} // namespace cushim::platform
