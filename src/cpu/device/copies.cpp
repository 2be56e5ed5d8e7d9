// Copies and fills.
#include "cpu/device/array.hpp"
#include "cpu/device/context.hpp"

#include <algorithm>
#include <cstring>

namespace cushim::detail::cpu {
namespace {

/// One side of a copy.
struct Rows {
    std::byte* first{};
    std::size_t pitch{};
    std::size_t slice_height{};

    [[nodiscard]] std::byte* at(std::size_t y, std::size_t z) const noexcept {
        return first + (z * slice_height + y) * pitch;
    }
};

struct RowCopy {
    Rows to;
    Rows from;
    std::size_t row_bytes;
    std::size_t height{1};
    std::size_t depth{1};

    void operator()() const noexcept {
        for (std::size_t z = 0; z < depth; ++z) {
            for (std::size_t y = 0; y < height; ++y) {
                std::memcpy(to.at(y, z), from.at(y, z), row_bytes);
            }
        }
    }
};

/// `given` is how memory that is no array lies.
Rows rows_of(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, Rows given) noexcept {
    if (type == CU_MEMORYTYPE_ARRAY) {
        const Texels& texels = behind<CpuArray>(array).texels;
        return {texels.data, texels.pitch, texels.height};
    }
    given.first = type == CU_MEMORYTYPE_HOST ? &behind<std::byte>(host) : bytes_at(device);
    return given;
}

/// The driver's three descriptions of a copy name their members alike, and the one for planes lacks the third size.
template <class Copy>
RowCopy row_copy(const Copy& copy) noexcept {
    RowCopy rows{rows_of(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, {.pitch = copy.dstPitch}),
                 rows_of(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, {.pitch = copy.srcPitch}),
                 copy.WidthInBytes, copy.Height};
    if constexpr (!std::is_same_v<Copy, CUDA_MEMCPY2D>) {
        rows.depth = copy.Depth;
        rows.to.slice_height = rows.to.slice_height != 0 ? rows.to.slice_height : copy.dstHeight;
        rows.from.slice_height = rows.from.slice_height != 0 ? rows.from.slice_height : copy.srcHeight;
        rows.to.first = rows.to.at(0, copy.dstZ);
        rows.from.first = rows.from.at(0, copy.srcZ);
    }
    rows.to.first = rows.to.at(copy.dstY, 0) + copy.dstXInBytes;
    rows.from.first = rows.from.at(copy.srcY, 0) + copy.srcXInBytes;
    return rows;
}

/// All memory counts as page-locked, so no copy waits.
void submit_copy(const RowCopy& copy, CUstream stream) {
    LockedStream{stream}.submit(make_work(CU_GRAPH_NODE_TYPE_MEMCPY, copy));
}

template <class Word>
void fill_rows(const CUDA_MEMSET_NODE_PARAMS& fill) noexcept {
    const auto word = static_cast<Word>(fill.value);
    const std::size_t width = fill.width;
    for (std::size_t y = 0; y < fill.height; ++y) {
        std::byte* const row = bytes_at(fill.dst) + y * fill.pitch;
        for (std::size_t x = 0; x < width; ++x) {
            std::memcpy(row + x * sizeof word, &word, sizeof word);
        }
    }
}

} // namespace

SharedWork copy_work(const CUDA_MEMCPY3D& copy) {
    return make_work(CU_GRAPH_NODE_TYPE_MEMCPY, row_copy(copy));
}

SharedWork fill_work(const CUDA_MEMSET_NODE_PARAMS& fill) {
    return make_work(CU_GRAPH_NODE_TYPE_MEMSET, [fill] {
        if (fill.elementSize == 4) {
            fill_rows<std::uint32_t>(fill);
        } else if (fill.elementSize == 2) {
            fill_rows<std::uint16_t>(fill);
        } else {
            fill_rows<std::uint8_t>(fill);
        }
    });
}

SharedWork fill_work(const BackendFill& fill) {
    const Rows to{bytes_at(fill.address), fill.pitch, fill.slice_height};
    std::vector value(fill.value, fill.value + fill.element_size);
    return make_work(CU_GRAPH_NODE_TYPE_KERNEL, [to, fill, value = std::move(value)] {
        if (value.empty()) { // it stands for an empty grid
            return;
        }
        // The row's start is doubled only while it stays in the cache.
        constexpr std::size_t cached_bytes = 8192;
        const std::size_t row_bytes = fill.width * value.size();
        std::memcpy(to.first, value.data(), value.size());
        for (std::size_t full = value.size(), piece = 0; full < row_bytes; full += piece) {
            piece = std::min(piece < cached_bytes ? full : piece, row_bytes - full);
            std::memcpy(to.first + full, to.first, piece);
        }
        for (std::size_t row = 1; row < fill.height * fill.depth; ++row) {
            std::memcpy(to.at(row % fill.height, row / fill.height), to.first, row_bytes);
        }
    });
}

void provide_copies() {
    provide<&api::cuMemcpyHtoDAsync, &api::cuMemcpyDtoHAsync, &api::cuMemcpyDtoDAsync>(
        [](auto to, auto from, std::size_t bytes, CUstream stream) {
            submit_copy({{&behind<std::byte>(to)}, {&behind<std::byte>(from)}, bytes}, stream);
        });
    provide<&api::cuMemcpyPeerAsync>(
        [](CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from, CUcontext /*from_context*/, std::size_t bytes,
           CUstream stream) { submit_copy({{bytes_at(to)}, {bytes_at(from)}, bytes}, stream); });
    provide<&api::cuMemcpy2DAsync, &api::cuMemcpy3DAsync, &api::cuMemcpy3DPeerAsync>(
        [](const auto* copy, CUstream stream) { submit_copy(row_copy(*copy), stream); });

    provide<&api::cuMemsetD8Async, &api::cuMemsetD16Async, &api::cuMemsetD32Async>(
        [](CUdeviceptr to, auto value, std::size_t count, CUstream stream) {
            LockedStream{stream}.submit(fill_work(CUDA_MEMSET_NODE_PARAMS{to, 0, value, sizeof value, count, 1}));
        });
    provide<&api::cuMemsetD2D8Async, &api::cuMemsetD2D16Async, &api::cuMemsetD2D32Async>(
        [](CUdeviceptr to, std::size_t pitch, auto value, std::size_t width, std::size_t height, CUstream stream) {
            LockedStream{stream}.submit(
                fill_work(CUDA_MEMSET_NODE_PARAMS{to, pitch, value, sizeof value, width, height}));
        });
}

} // namespace cushim::detail::cpu
