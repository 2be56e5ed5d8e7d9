// The arithmetic of views, checked for bounds and overflow.
#include "objects/core/resource.hpp"
#include "objects/memory/block.hpp"
#include "status/reject.hpp"

#include <limits>

namespace cushim::detail {
namespace {

constexpr std::size_t most = std::numeric_limits<std::size_t>::max();

/// `count * stride + rest`.
std::size_t stretch(std::size_t count, std::size_t stride, std::size_t rest) {
    const std::size_t bytes = byte_count(count, stride, "PitchedView");
    if (rest > most - bytes) {
        reject("PitchedView", "the size overflows: ", bytes, " + ", rest, " bytes");
    }
    return bytes + rest;
}

/// From the first element to the end of the last.
std::size_t footprint(const Block& block) {
    if (is_empty(block.extent)) {
        return 0;
    }
    const std::size_t slice = stretch(block.extent.height - 1, block.layout.pitch, block.row_bytes());
    return stretch(block.extent.depth - 1, byte_count(block.layout.slice_height, block.layout.pitch, "PitchedView"),
                   slice);
}

} // namespace

std::string to_text(const Extent& extent) {
    return concat(extent.width, " x ", extent.height, " x ", extent.depth);
}

std::size_t byte_count(std::size_t count, std::size_t element_size, const char* call) {
    if (element_size != 0 && count > most / element_size) {
        reject(call, "the size overflows: ", count, " times ", element_size, " bytes");
    }
    return count * element_size;
}

void reject_index(std::size_t index, std::size_t size) {
    reject("Buffer::operator[]", "index ", index, " is past the end of ", size, " elements");
}

Span Span::slice(std::size_t offset, std::size_t count, std::size_t element_size) const {
    live(*this, "Buffer");
    if (!fits(offset, count, bytes / element_size)) {
        reject("Buffer::view", count, " elements from offset ", offset, " go past the end of ", bytes / element_size);
    }
    return {owner, address + offset * element_size, count * element_size};
}

Span Span::slice(std::size_t offset, std::size_t element_size) const {
    const std::size_t size = live(*this, "Buffer").bytes / element_size;
    if (offset > size) {
        reject("Buffer::view", "offset ", offset, " is past the end of ", size, " elements");
    }
    return slice(offset, size - offset, element_size);
}

Span Span::as(std::size_t element_size, std::size_t alignment) const {
    live(*this, "Buffer");
    if (bytes % element_size != 0) {
        reject("Buffer::as", bytes, " bytes are not a whole number of ", element_size, "-byte elements");
    }
    if (address % alignment != 0) {
        reject("Buffer::as", "the address is not aligned to the ", alignment, " bytes that the new type needs");
    }
    return *this;
}

Block Block::over(Span memory, Side side, std::size_t element_size, const Extent& extent, PitchedLayout layout) {
    const bool packed = layout == PitchedLayout{};
    const std::size_t row = byte_count(extent.width, element_size, "PitchedView");
    if (layout.pitch == 0) {
        layout.pitch = row;
    }
    if (layout.slice_height == 0) {
        layout.slice_height = extent.height;
    }
    if (layout.pitch < row) {
        reject("PitchedView", "a pitch of ", layout.pitch, " bytes is less than a row of ", row, " bytes");
    }
    if (layout.slice_height < extent.height) {
        reject("PitchedView", "a slice height of ", layout.slice_height, " is less than the ", extent.height, " rows");
    }

    Block block{std::move(memory), side, element_size, extent, layout};
    const std::size_t needed = footprint(block);
    if (needed > block.span.bytes || (packed && needed != block.span.bytes)) {
        reject("PitchedView", to_text(extent), " elements with a pitch of ", layout.pitch, " bytes take ", needed,
               " bytes, but the ", side == Side::host ? "host" : "device", " memory has ", block.span.bytes,
               needed > block.span.bytes ? ": they would go past the end" : ": give a layout or a smaller view");
    }
    block.span.bytes = needed;
    return block;
}

void check_inside(const Offset& offset, const Extent& size, const Extent& whole, const char* call) {
    if (!fits(offset.x, size.width, whole.width) || !fits(offset.y, size.height, whole.height) ||
        !fits(offset.z, size.depth, whole.depth)) {
        reject(call, to_text(size), " elements from (", offset.x, ", ", offset.y, ", ", offset.z,
               ") go past the end of ", to_text(whole));
    }
}

Block Block::part(const Offset& offset, const Extent& size) const {
    check_inside(offset, size, extent, "PitchedView::view");
    Block block{span, side, element_size, size, layout};
    block.span.address = row_address(*this, offset.y, offset.z) + offset.x * element_size;
    block.span.bytes = footprint(block);
    return block;
}

} // namespace cushim::detail
