#include "objects/core/submission.hpp"
#include "objects/memory/block.hpp"
#include "objects/transfer/host_copy.hpp"
#include "status/reject.hpp"

#include <cushim/detail/array.hpp>

#include <algorithm>

namespace cushim::detail {
namespace {

void set_source(CUDA_MEMCPY3D& copy, const ArrayBox& from) noexcept {
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = from.handle;
    copy.srcXInBytes = from.offset.x * from.element_size;
    copy.srcY = from.offset.y;
    copy.srcZ = from.offset.z;
}

void set_destination(CUDA_MEMCPY3D& copy, const ArrayBox& to) noexcept {
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = to.handle;
    copy.dstXInBytes = to.offset.x * to.element_size;
    copy.dstY = to.offset.y;
    copy.dstZ = to.offset.z;
}

Resource* resource_of(const ArrayBox& box) noexcept {
    return box.owner.get();
}
Resource* resource_of(const Block& block) noexcept {
    return block.span.owner.get();
}

void check_context(const ArrayBox& box, const StreamState& stream, const char* call) {
    require_same_context(box.owner->context(), stream.context(), call, "the array and the stream");
}
void check_context(const Block& block, const StreamState& stream, const char* call) {
    if (block.side == Side::device) {
        require_same_context(block.span.owner->context(), stream.context(), call, "the device memory and the stream");
    }
}

std::size_t pitch_of(const ArrayBox& /*box*/) noexcept {
    return 0;
}
std::size_t pitch_of(const Block& block) noexcept {
    return block.layout.pitch;
}

ArrayBox row_of(const ArrayBox& box, std::size_t y, std::size_t z) {
    return box.part({0, y, z}, {box.extent.width});
}
Block row_of(const Block& block, std::size_t y, std::size_t z) {
    return as_block({block.span.owner, row_address(block, y, z), block.row_bytes()}, block.side, block.element_size);
}

/// For a layered 1D array, the driver steps through device memory by the pitch and ignores the slice height. So slices
/// of one row are described as rows.
Block with_slices_as_rows(Block block) noexcept {
    if (block.extent.height == 1 && block.extent.depth > 1) {
        block.layout = {block.layout.pitch * block.layout.slice_height, 1};
    }
    return block;
}

template <class To, class From>
CUresult queue_box(const To& to, const From& from, CUstream stream) noexcept {
    CUDA_MEMCPY3D copy{};
    set_source(copy, from);
    set_destination(copy, to);
    copy.WidthInBytes = to.extent.width * to.element_size;
    copy.Height = to.extent.height;
    copy.Depth = to.extent.depth;
    return driver<&api::cuMemcpy3DAsync>(&copy, stream);
}

/// Calls `queue` with the two sides, or with a stand-in for host memory that the driver would refuse.
template <class To, class From, class Queue>
void with_sides(const To& to, const From& from, CUstream stream, const Queue& queue) {
    if constexpr (std::is_same_v<From, Block>) {
        if (!from.span.owner) {
            return queue_host_rows(from, true, stream, [&](const Block& host) { queue(to, host); });
        }
    } else if constexpr (std::is_same_v<To, Block>) {
        if (!to.span.owner) {
            return queue_host_rows(to, false, stream, [&](const Block& host) { queue(host, from); });
        }
    }
    queue(to, from);
}

/// `pitch` is that of the side that is no array. The driver may refuse any that cuMemAllocPitch did not choose.
template <class To, class From>
void queue_array_copy(const To& to, const From& from, std::size_t pitch, const StreamState& on) {
    constexpr const char* symbol = "cuMemcpy3DAsync_v2";
    const CUresult result =
        pitch <= on.context().limits.pitch ? queue_box(to, from, on.handle) : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_ERROR_INVALID_VALUE || pitch == 0) {
        check(result, symbol);
        return;
    }
    for (std::size_t z = 0; z < to.extent.depth; ++z) {
        for (std::size_t y = 0; y < to.extent.height; ++y) {
            with_sides(row_of(to, y, z), row_of(from, y, z), on.handle, [&](const To& target, const From& source) {
                check(queue_box(target, source, on.handle), symbol);
            });
        }
    }
}

template <class To, class From>
void copy_box(const To& to, const From& from, const Stream& stream, Until until, const char* call) {
    StreamState& on = state_of(stream);
    check_same_extent(to.extent, from.extent, call);
    check_context(to, on, call);
    check_context(from, on, call);
    Submission submission{on, until, call};
    if (!is_empty(to.extent)) {
        submission.check_target(resource_of(to), call);
        submission.use({resource_of(to), resource_of(from)});
        if (resource_of(from) == nullptr || resource_of(to) == nullptr) {
            wait_before_host_copy(submission.timeline(), resource_of(from) == nullptr);
        }
        with_sides(to, from, on.handle, [&](const To& target, const From& source) {
            queue_array_copy(target, source, std::max(pitch_of(target), pitch_of(source)), on);
        });
    }
    submission.finish();
}

bool boxes_overlap(const ArrayBox& a, const ArrayBox& b) noexcept {
    const auto overlaps = [](std::size_t x, std::size_t y, std::size_t size) {
        return std::max(x, y) - std::min(x, y) < size;
    };
    return a.handle == b.handle && a.extent == b.extent && overlaps(a.offset.x, b.offset.x, a.extent.width) &&
           overlaps(a.offset.y, b.offset.y, a.extent.height) && overlaps(a.offset.z, b.offset.z, a.extent.depth);
}

} // namespace

void copy(const ArrayBox& to, const Block& from, const Stream& stream, Until until) {
    copy_box(to, with_slices_as_rows(from), stream, until, "Array::copy_from");
}

void copy(const Block& to, const ArrayBox& from, const Stream& stream, Until until) {
    copy_box(with_slices_as_rows(to), from, stream, until, "Array::copy_to");
}

void copy(const ArrayBox& to, const ArrayBox& from, const Stream& stream, Until until) {
    if (boxes_overlap(to, from)) {
        reject("Array::copy_from", "the source and the destination overlap");
    }
    copy_box(to, from, stream, until, "Array::copy_from");
}

} // namespace cushim::detail
