// Copies of pitched memory, in the terms that streams and graphs share.
#pragma once

#include <cushim/detail/memory.hpp>

#include <string>

namespace cushim::detail {

[[nodiscard]] constexpr bool is_empty(const Extent& extent) noexcept {
    return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/// "640 x 480 x 1".
[[nodiscard]] std::string to_text(const Extent& extent);

[[nodiscard]] inline std::uint64_t row_address(const Block& block, std::size_t y, std::size_t z) noexcept {
    return block.span.address + (z * block.layout.slice_height + y) * block.layout.pitch;
}

/// Of its elements alone.
[[nodiscard]] inline std::size_t packed_bytes(const Block& block) noexcept {
    return block.row_bytes() * block.extent.height * block.extent.depth;
}

/// Whether there is no padding between its elements.
[[nodiscard]] inline bool is_packed(const Block& block) noexcept {
    return block.span.bytes == packed_bytes(block);
}

/// One row.
[[nodiscard]] inline Block as_block(const Span& span, Side side, std::size_t element_size) {
    return {span, side, element_size, {span.bytes / element_size}, {span.bytes, 1}};
}

/// These throw `Error` in the name of `call`.
void check_inside(const Offset& offset, const Extent& size, const Extent& whole, const char* call);
void check_same_extent(const Extent& to, const Extent& from, const char* call);

/// Throws `Error` in the name of `call` if the extents differ or the two overlap.
void check_copy(const Block& to, const Block& from, const char* call);

/// Makes a block the source, or the destination, of a copy.
void set_source(CUDA_MEMCPY3D& copy, const Block& from) noexcept;
void set_destination(CUDA_MEMCPY3D& copy, const Block& to) noexcept;
[[nodiscard]] CUDA_MEMCPY3D copy_descriptor(const Block& to, const Block& from) noexcept;

class StreamState;

/// Queues a checked copy. The stream's context must be current.
void queue_copy(const Block& to, const Block& from, const StreamState& stream);

} // namespace cushim::detail
