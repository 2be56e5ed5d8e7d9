// Formats and shapes of arrays, checked and in words, for all that makes one or is handed one.
#pragma once

#include "objects/core/resource.hpp"

#include <cushim/array.hpp>

#include <string>

namespace cushim::detail {

using MipmapState = HandleState<CUmipmappedArray>;

/// A kind of channel that cushim can reason about.
struct ChannelType {
    CUarray_format type;
    const char* name;
    std::size_t size;
    bool integer;
};

/// Null for the packed, planar and compressed formats.
[[nodiscard]] const ChannelType* find_channel_type(CUarray_format type) noexcept;

[[nodiscard]] inline ArrayFormat format_of(const CUDA_ARRAY3D_DESCRIPTOR& shape) noexcept {
    return {shape.Format, shape.NumChannels};
}

/// "4 x uint8".
[[nodiscard]] std::string to_text(const ArrayFormat& format);
/// "a 2D array of 640 x 480 x 1 elements of 4 x uint8".
[[nodiscard]] std::string to_text(const CUDA_ARRAY3D_DESCRIPTOR& shape);

// All below throw `Error` in the name of `call`.

/// A user's `ArrayFormatOf` must agree with the type's size.
void check_element(Element element, const char* call);

/// Refuses what makes no array, and what is beyond the device's limits.
[[nodiscard]] CUDA_ARRAY3D_DESCRIPTOR make_shape(const Device& device, Element element, const Extent& extent,
                                                 const ArrayOptions& options, unsigned sizes_given, const char* call);

/// `asked`, or for 0 all the levels that the shape can have.
[[nodiscard]] unsigned count_levels(const CUDA_ARRAY3D_DESCRIPTOR& shape, unsigned asked, const char* call);

/// The least memory that these levels take.
[[nodiscard]] std::size_t least_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape, std::size_t element_size, unsigned levels);

/// The whole of an array that exists already, whose format must be the element's. Its context must be current.
[[nodiscard]] ArrayBox inspect_array(Owner owner, CUarray handle, Element element, const char* call);
[[nodiscard]] Mipmap inspect_mipmap(Owner owner, CUmipmappedArray handle, Element element, const char* call);

} // namespace cushim::detail
