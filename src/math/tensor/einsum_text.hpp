// Reading einsum's notation.
#pragma once

#include <cushim/shape.hpp>

#include <cstdint>
#include <string_view>

namespace cushim::detail {

inline constexpr const char* einsum_caller = "TensorHandle::einsum";

/// The mode of each axis of each shape, the last of which is the output's. An input may repeat a mode.
/// Throws `Error`, with the column of the fault, if the text is malformed or does not suit the shapes.
[[nodiscard]] std::vector<std::vector<std::int32_t>> read_einsum(std::string_view text, std::span<const Shape> shapes);

} // namespace cushim::detail
