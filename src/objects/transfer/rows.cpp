#include "objects/transfer/rows.hpp"

#include "platform/processor.hpp"

#include <algorithm>
#include <cstring>

namespace cushim::detail {
namespace {

/// Stores that bypass the caches end with a fence, which shorter rows do not repay.
constexpr std::size_t shortest_streamed_row = 1024;
/// So little is better left in the cache, for whoever reads it next.
constexpr std::size_t smallest_streamed = std::size_t{256} << 10U;

void copy_plainly(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    std::memcpy(to, from, bytes);
}

/// The same bytes, in rows that are as long as its padding allows.
Block longest_rows(const Block& block) noexcept {
    const std::size_t bytes = packed_bytes(block);
    Block rows{{nullptr, block.span.address, block.span.bytes}, block.side, 1, block.extent, block.layout};
    rows.extent.width = block.row_bytes();
    if (is_packed(block)) {
        rows.extent = {bytes};
    } else if (block.layout.pitch == block.row_bytes()) {
        rows.extent = {bytes / block.extent.depth, block.extent.depth};
        rows.layout.pitch *= block.layout.slice_height;
    }
    return rows;
}

CopyBytes way_to_copy(const Block& rows, bool upload, bool in_shared_cache) noexcept {
    if (rows.extent.width < shortest_streamed_row || packed_bytes(rows) < smallest_streamed) {
        return copy_plainly;
    }
    if (in_shared_cache) {
        return upload ? platform::copy_to_shared_cache : platform::copy_from_shared_cache;
    }
    return platform::copy_past_caches;
}

} // namespace

std::size_t BlockCopy::whole_rows(std::size_t bytes) const noexcept {
    const std::size_t row = device.row_bytes();
    const std::size_t slice = row * device.extent.height;
    return is_packed(device) || row > bytes ? bytes : bytes - bytes % (slice <= bytes ? slice : row);
}

void BlockCopy::queue(std::byte* staged, std::size_t offset, std::size_t bytes) const {
    const std::size_t row = device.row_bytes();
    const std::size_t height = device.extent.height;
    while (bytes != 0) {
        const std::size_t x = offset % row;
        const std::size_t y = offset / row % height;
        // The largest box that starts here: part of a row, rows of one slice, or slices.
        Extent box{bytes};
        if (!is_packed(device)) {
            box = {std::min(bytes, row - x)};
            box.height = box.width == row ? std::min(bytes / row, height - y) : 1;
            box.depth = box.width == row && box.height == height ? bytes / row / height : 1;
        }
        const std::size_t count = box.width * box.height * box.depth;
        const Span rest{device.span.owner, row_address(device, y, offset / row / height) + x, device.span.bytes};
        const Block there = Block::over(rest, Side::device, 1, box,
                                        {std::max(device.layout.pitch, box.width), device.layout.slice_height});
        const Block here =
            Block::over({nullptr, reinterpret_cast<std::uintptr_t>(staged), count}, Side::host, 1, box, {});
        queue_copy(upload ? there : here, upload ? here : there, stream);
        staged += count;
        offset += count;
        bytes -= count;
    }
}

HostSide::HostSide(const Block& host, bool is_upload, bool in_shared_cache) noexcept
    : upload{is_upload}, bytes{packed_bytes(host)}, rows_{longest_rows(host)},
      copy_{way_to_copy(rows_, upload, in_shared_cache)} {}

void HostSide::move(std::byte* staged, std::size_t offset, std::size_t count) const noexcept {
    const std::size_t width = rows_.extent.width;
    std::size_t y = offset / width % rows_.extent.height;
    std::size_t z = offset / width / rows_.extent.height;
    for (std::size_t x = offset % width; count != 0; x = 0) {
        auto* const host = Span{nullptr, row_address(rows_, y, z) + x, 0}.pointer<std::byte>();
        const std::size_t part = std::min(count, width - x);
        copy_(upload ? staged : host, upload ? host : staged, part);
        staged += part;
        count -= part;
        if (++y == rows_.extent.height) {
            y = 0;
            ++z;
        }
    }
}

} // namespace cushim::detail
