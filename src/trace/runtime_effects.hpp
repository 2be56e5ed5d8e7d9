// The directions and sizes of the runtime's copies and arrays.
#pragma once

#include "trace/driver_effects.hpp"

#include <cuda_runtime_api.h>

namespace cushim::trace {

inline Direction direction(cudaMemcpyKind kind, Address from, Address to) noexcept {
    if (kind == cudaMemcpyDefault) {
        return direction(from, to);
    }
    return between(kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice,
                   kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
}

inline std::uint64_t array_bytes(const cudaChannelFormatDesc& format, cudaExtent extent) noexcept {
    return product((format.x + format.y + format.z + format.w) / 8, extent.width,
                   std::max<std::size_t>(extent.height, 1), std::max<std::size_t>(extent.depth, 1));
}

/// The extent is in elements if either side is an array.
template <class Parameters>
std::uint64_t volume_bytes(const Parameters& copy) noexcept {
    return product(element_bytes(copy.srcArray != nullptr ? copy.srcArray : copy.dstArray), copy.extent.width,
                   copy.extent.height, copy.extent.depth);
}

} // namespace cushim::trace
