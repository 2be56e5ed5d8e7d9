#include "objects/core/submission.hpp"
#include "objects/memory/block.hpp"
#include "objects/transfer/host_copy.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

void* host_pointer(std::uint64_t address) noexcept {
    return Span{nullptr, address, 0}.pointer<void>();
}

/// Walks the rows of both in the order of their addresses.
bool blocks_overlap(const Block& a, const Block& b) noexcept {
    if (a.span.address >= b.span.address + b.span.bytes || b.span.address >= a.span.address + a.span.bytes) {
        return false;
    }
    const std::size_t height = a.extent.height;
    const std::size_t rows = height * a.extent.depth;
    for (std::size_t i = 0, j = 0; i < rows && j < rows;) {
        const std::uint64_t in_a = row_address(a, i % height, i / height);
        const std::uint64_t in_b = row_address(b, j % height, j / height);
        if (std::max(in_a, in_b) - std::min(in_a, in_b) < a.row_bytes()) {
            return true;
        }
        ++(in_a < in_b ? i : j);
    }
    return false;
}

/// The driver cannot capture its peer copies. Its ordinary ones find the contexts from the addresses.
bool is_peer_copy(const Block& to, const Block& from, const StreamState& stream) {
    return to.side == Side::device && from.side == Side::device &&
           to.span.owner->context().handle != from.span.owner->context().handle && !stream.capturing();
}

/// Copies `bytes` that start in row `y` of slice `z`.
void queue_run(const Block& to, const Block& from, std::size_t y, std::size_t z, std::size_t bytes, bool peer,
               CUstream stream) {
    const std::uint64_t target = row_address(to, y, z);
    const std::uint64_t source = row_address(from, y, z);
    if (from.side == Side::host || to.side == Side::host) {
        const bool upload = from.side == Side::host;
        auto* const host = static_cast<std::byte*>(host_pointer(upload ? source : target));
        queue_divided({upload, host, upload ? target : source, bytes, stream});
    } else if (peer) {
        call_driver<&api::cuMemcpyPeerAsync>(target, to.span.owner->context().handle, source,
                                             from.span.owner->context().handle, bytes, stream);
    } else {
        call_driver<&api::cuMemcpyDtoDAsync>(target, source, bytes, stream);
    }
}

/// The driver's three descriptions of a copy name these members alike.
template <class Copy>
Copy same_plane(const CUDA_MEMCPY3D& volume) noexcept {
    Copy copy{};
    copy.srcMemoryType = volume.srcMemoryType;
    copy.srcHost = volume.srcHost;
    copy.srcDevice = volume.srcDevice;
    copy.srcPitch = volume.srcPitch;
    copy.dstMemoryType = volume.dstMemoryType;
    copy.dstHost = volume.dstHost;
    copy.dstDevice = volume.dstDevice;
    copy.dstPitch = volume.dstPitch;
    copy.WidthInBytes = volume.WidthInBytes;
    copy.Height = volume.Height;
    return copy;
}

/// False if the driver refuses the pitches, which it may do for any that cuMemAllocPitch did not choose.
bool queue_strided(const Block& to, const Block& from, bool peer, CUstream stream) {
    const auto accepted = [](CUresult result, const char* symbol) {
        if (result != CUDA_ERROR_INVALID_VALUE) {
            check(result, symbol);
        }
        return result == CUDA_SUCCESS;
    };
    const CUDA_MEMCPY3D volume = copy_descriptor(to, from);
    if (peer) {
        auto across = same_plane<CUDA_MEMCPY3D_PEER>(volume);
        across.srcContext = from.span.owner->context().handle;
        across.srcHeight = volume.srcHeight;
        across.dstContext = to.span.owner->context().handle;
        across.dstHeight = volume.dstHeight;
        across.Depth = volume.Depth;
        return accepted(driver<&api::cuMemcpy3DPeerAsync>(&across, stream), "cuMemcpy3DPeerAsync");
    }
    if (volume.Depth > 1) {
        return accepted(driver<&api::cuMemcpy3DAsync>(&volume, stream), "cuMemcpy3DAsync_v2");
    }
    const auto plane = same_plane<CUDA_MEMCPY2D>(volume);
    return accepted(driver<&api::cuMemcpy2DAsync>(&plane, stream), "cuMemcpy2DAsync_v2");
}

} // namespace

void check_same_extent(const Extent& to, const Extent& from, const char* call) {
    if (to != from) {
        const auto size = [](const Extent& e) { return e == Extent{e.width} ? concat(e.width) : to_text(e); };
        reject(call, "the source has ", size(from), " elements and the destination ", size(to),
               ", so the copy would go past the end of one; take a view to copy a part");
    }
}

void check_copy(const Block& to, const Block& from, const char* call) {
    check_same_extent(to.extent, from.extent, call);
    if (to.side == from.side && !is_empty(to.extent) && blocks_overlap(to, from)) {
        reject(call, "the source and the destination overlap");
    }
}

void set_source(CUDA_MEMCPY3D& copy, const Block& from) noexcept {
    copy.srcMemoryType = from.side == Side::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    if (from.side == Side::host) {
        copy.srcHost = host_pointer(from.span.address);
    } else {
        copy.srcDevice = from.span.address;
    }
    copy.srcPitch = from.layout.pitch;
    copy.srcHeight = from.layout.slice_height;
}

void set_destination(CUDA_MEMCPY3D& copy, const Block& to) noexcept {
    copy.dstMemoryType = to.side == Side::host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    if (to.side == Side::host) {
        copy.dstHost = host_pointer(to.span.address);
    } else {
        copy.dstDevice = to.span.address;
    }
    copy.dstPitch = to.layout.pitch;
    copy.dstHeight = to.layout.slice_height;
}

CUDA_MEMCPY3D copy_descriptor(const Block& to, const Block& from) noexcept {
    CUDA_MEMCPY3D copy{};
    set_source(copy, from);
    set_destination(copy, to);
    copy.WidthInBytes = to.row_bytes();
    copy.Height = to.extent.height;
    copy.Depth = to.extent.depth;
    return copy;
}

void queue_copy(const Block& to, const Block& from, const StreamState& stream) {
    const bool peer = is_peer_copy(to, from, stream);
    if (is_packed(to) && is_packed(from)) {
        queue_run(to, from, 0, 0, to.span.bytes, peer, stream.handle);
        return;
    }
    const bool in_range = std::max(to.layout.pitch, from.layout.pitch) <= stream.context().limits.pitch;
    if (in_range && queue_strided(to, from, peer, stream.handle)) {
        return;
    }
    for (std::size_t z = 0; z < to.extent.depth; ++z) {
        for (std::size_t y = 0; y < to.extent.height; ++y) {
            queue_run(to, from, y, z, to.row_bytes(), peer, stream.handle);
        }
    }
}

void copy(const Block& to, const Block& from, const Stream& stream, Until until) {
    const char* caller = to.side == Side::host ? "Buffer::copy_to" : "Buffer::copy_from";
    StreamState& on = state_of(stream);
    check_copy(to, from, caller);
    Submission submission{on, until, caller};
    if (!is_empty(to.extent)) {
        submission.check_target(to.span.owner.get(), caller);
        submission.use({to.span.owner.get(), from.span.owner.get()});
        if (!from.span.owner) {
            copy_host({true, from, to, on}, submission.timeline());
        } else if (!to.span.owner) {
            copy_host({false, to, from, on}, submission.timeline());
        } else {
            queue_copy(to, from, on);
        }
    }
    submission.finish();
}

void copy(const Span& to, Side to_side, const Span& from, Side from_side, std::size_t element_size,
          const Stream& stream, Until until) {
    copy(as_block(to, to_side, element_size), as_block(from, from_side, element_size), stream, until);
}

} // namespace cushim::detail
