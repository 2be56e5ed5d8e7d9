#include "objects/texture/sampling.hpp"

#include "objects/texture/array_shape.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cushim::detail {
namespace {

CUaddress_mode address_mode(AddressMode mode, bool normalized) {
    switch (mode) {
    case AddressMode::clamp:
        return CU_TR_ADDRESS_MODE_CLAMP;
    case AddressMode::border:
        return CU_TR_ADDRESS_MODE_BORDER;
    case AddressMode::wrap:
    case AddressMode::mirror:
        if (!normalized) {
            reject(texture_caller, "the address modes wrap and mirror need {.normalized_coordinates = true}");
        }
        return mode == AddressMode::wrap ? CU_TR_ADDRESS_MODE_WRAP : CU_TR_ADDRESS_MODE_MIRROR;
    }
    reject(texture_caller, "there is no AddressMode with the value ", static_cast<int>(mode));
}

CUfilter_mode filter_mode(FilterMode mode) {
    if (mode != FilterMode::point && mode != FilterMode::linear) {
        reject(texture_caller, "there is no FilterMode with the value ", static_cast<int>(mode));
    }
    return mode == FilterMode::point ? CU_TR_FILTER_MODE_POINT : CU_TR_FILTER_MODE_LINEAR;
}

void check_source(const TextureSource& source, const TextureOptions& options) {
    const CUresourcetype type = source.resource.resType;
    if (type == CU_RESOURCE_TYPE_LINEAR &&
        (options.filter != FilterMode::point || options.normalized_coordinates || options.address != AddressModes{})) {
        reject(texture_caller,
               "linear memory is fetched by index, with no filter, address mode or normalised coordinates; ",
               "use an Array or pitched memory for those");
    }
    if (type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY && !options.normalized_coordinates) {
        reject(texture_caller, "a mipmapped array needs {.normalized_coordinates = true}");
    }
    if (options.view && type != CU_RESOURCE_TYPE_ARRAY && type != CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        reject(texture_caller, "only an array can be given a view");
    }
    if (options.seamless_cubemap && !source.cubemap) {
        reject(texture_caller, "seamless_cubemap needs a cubemap");
    }
}

void check_reading(const ChannelType& channel, const TextureOptions& options) {
    const bool normalized = options.read == ReadMode::normalized_float;
    if (normalized && (!channel.integer || channel.size > 2)) {
        reject(texture_caller, "only 8- and 16-bit integers can be read as normalised floats, and these are ",
               channel.name);
    }
    if (channel.integer && !normalized &&
        (options.filter == FilterMode::linear || options.mipmap_filter == FilterMode::linear)) {
        reject(texture_caller, "a linear filter gives floats, and these elements are read as ", channel.name,
               channel.size <= 2 ? "; add {.read = ReadMode::normalized_float}" : "");
    }
    if (options.srgb && (!normalized || channel.type != CU_AD_FORMAT_UNSIGNED_INT8)) {
        reject(texture_caller, "srgb needs uint8 channels and {.read = ReadMode::normalized_float}");
    }
}

/// The hardware returns the border's bits as they are, so integers must be passed in the floats' place.
float integer_border(float value, const ChannelType& channel) {
    const bool is_signed = channel.name[0] == 'i';
    const double range = std::ldexp(1.0, static_cast<int>(8 * channel.size) - (is_signed ? 1 : 0));
    if (value != std::trunc(value) || value >= range || value < (is_signed ? -range : 0)) {
        reject(texture_caller, "the border colour ", value, " is no ", channel.name);
    }
    return std::bit_cast<float>(static_cast<std::uint32_t>(static_cast<std::int64_t>(value)));
}

void set_levels(CUDA_TEXTURE_DESC& sampling, const TextureSource& source, const TextureOptions& options) {
    const float least = options.min_mipmap_level;
    const float most = options.max_mipmap_level.value_or(static_cast<float>(source.levels - 1));
    if (!std::isfinite(least) || !std::isfinite(most) || least < 0 || least > most) {
        reject(texture_caller, "the mipmap levels from ", least, " to ", most, " are no range of levels");
    }
    if (!std::isfinite(options.mipmap_bias)) {
        reject(texture_caller, "the mipmap bias is ", options.mipmap_bias);
    }
    sampling.mipmapFilterMode = filter_mode(options.mipmap_filter);
    sampling.mipmapLevelBias = options.mipmap_bias;
    sampling.minMipmapLevelClamp = least;
    sampling.maxMipmapLevelClamp = most;
}

} // namespace

CUDA_TEXTURE_DESC sampling_descriptor(const TextureSource& source, const TextureOptions& options) {
    check_source(source, options);
    if (options.read != ReadMode::element && options.read != ReadMode::normalized_float) {
        reject(texture_caller, "there is no ReadMode with the value ", static_cast<int>(options.read));
    }
    if (options.max_anisotropy < 1 || options.max_anisotropy > 16) {
        reject(texture_caller, "max_anisotropy is from 1 to 16, not ", options.max_anisotropy);
    }
    // What suits a view's own format is left to the driver.
    const bool reformatted = options.view && options.view->format != CU_RES_VIEW_FORMAT_NONE;
    const ChannelType* channel = reformatted ? nullptr : find_channel_type(source.format.type);
    if (channel != nullptr) {
        check_reading(*channel, options);
    }
    const bool as_stored = options.read == ReadMode::element;

    CUDA_TEXTURE_DESC sampling{};
    sampling.addressMode[0] = address_mode(options.address.x, options.normalized_coordinates);
    sampling.addressMode[1] = address_mode(options.address.y, options.normalized_coordinates);
    sampling.addressMode[2] = address_mode(options.address.z, options.normalized_coordinates);
    sampling.filterMode = filter_mode(options.filter);
    sampling.flags = (as_stored && (channel == nullptr || channel->integer) ? CU_TRSF_READ_AS_INTEGER : 0U) |
                     (options.normalized_coordinates ? CU_TRSF_NORMALIZED_COORDINATES : 0U) |
                     (options.srgb ? CU_TRSF_SRGB : 0U) | (options.seamless_cubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0U);
    sampling.maxAnisotropy = options.max_anisotropy;
    set_levels(sampling, source, options);
    std::transform(options.border_color.begin(), options.border_color.end(), sampling.borderColor, [&](float value) {
        return as_stored && channel != nullptr && channel->integer ? integer_border(value, *channel) : value;
    });
    return sampling;
}

} // namespace cushim::detail
