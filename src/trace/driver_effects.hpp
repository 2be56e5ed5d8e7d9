// The directions and sizes of the driver's copies and arrays. These are templates, since older functions have older
// structures, and older headers lack the batches.
#pragma once

#include "trace/effects.hpp"

#include <cuda.h>

#include <algorithm>

namespace cushim::trace {

/// 0 for a packed, planar or compressed format.
std::uint64_t element_bytes(CUarray_format format, unsigned channels) noexcept;

/// Asks the driver; 1 for null.
std::uint64_t element_bytes(Address array) noexcept;

template <class Description>
std::uint64_t array_bytes(const Description& array) noexcept {
    std::uint64_t depth = 1;
    if constexpr (requires { array.Depth; }) {
        depth = std::max<std::uint64_t>(array.Depth, 1);
    }
    return product(element_bytes(array.Format, array.NumChannels), array.Width,
                   std::max<std::uint64_t>(array.Height, 1), depth);
}

template <class Shape>
Direction direction(const Shape& copy) noexcept {
    const auto is_device = [](CUmemorytype type, const auto& address) {
        return type == CU_MEMORYTYPE_UNIFIED ? is_on_device(address) : type != CU_MEMORYTYPE_HOST;
    };
    return between(is_device(copy.srcMemoryType, copy.srcDevice), is_device(copy.dstMemoryType, copy.dstDevice));
}

/// One copy of a batch, of the driver's or of the runtime's. Its extent is in elements if either side is an array.
template <class Operation>
Copy batched_volume(const Operation& copy) noexcept {
    constexpr int pointer_operand = 1;
    std::uint64_t element = 1;
    const auto is_device = [&](const auto& side) {
        if (side.type == pointer_operand) {
            return is_on_device(side.op.ptr.ptr);
        }
        element = element_bytes(side.op.array.array);
        return true;
    };
    const Direction way = between(is_device(copy.src), is_device(copy.dst));
    return {way, product(element, copy.extent.width, copy.extent.height, copy.extent.depth)};
}

} // namespace cushim::trace
