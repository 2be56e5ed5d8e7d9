// A texture's options, checked against what it reads and put in the driver's terms.
#pragma once

#include <cushim/texture.hpp>

namespace cushim::detail {

inline constexpr const char* texture_caller = "cushim::Texture";

/// What a texture is to read.
struct TextureSource {
    CUDA_RESOURCE_DESC resource{};
    ArrayFormat format{};
    unsigned levels{1};
    bool cubemap{false};
};

/// Throws `Error` for options that the hardware would refuse or silently ignore.
[[nodiscard]] CUDA_TEXTURE_DESC sampling_descriptor(const TextureSource& source, const TextureOptions& options);

} // namespace cushim::detail
