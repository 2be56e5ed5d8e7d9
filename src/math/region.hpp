// Laying shapes over memory.
#pragma once

#include "math/overlap.hpp"

#include <cushim/tensor_view.hpp>

namespace cushim::detail {

/// Throws `Error` in the name of `call` unless `what` starts at a multiple of `alignment` bytes, a power of two.
void require_aligned(std::uint64_t address, std::size_t alignment, const char* call, const char* what, const char* why);

/// Throws `Error` in the name of `call` if two elements of the output `what` lie at the same place.
void require_distinct(const Shape& shape, const char* call, const char* what);

/// Throws `Error` in the name of `call` unless the operand `what` has or holds the planned shape, with its type.
[[nodiscard]] Region region_of(const Planned& operand, const Shape& planned, cudaDataType type, const char* call,
                               const char* what);

/// All axes, the one that varies slowest first.
[[nodiscard]] std::vector<std::size_t> axes_in_memory_order(const Shape& shape);

/// The extents with no gaps, and with the axes in the memory order of `model`.
[[nodiscard]] Shape packed_like(const Shape& model, Shape::Sizes extents);

[[nodiscard]] inline bool has_gaps(const Shape& shape) noexcept {
    return shape.footprint() > shape.size();
}

/// The elements that a matrix occupies in memory.
[[nodiscard]] Shape stored_shape(const MatrixShape& matrix);

/// The length of a stored row or column, and their number.
[[nodiscard]] inline std::size_t inner_extent(const MatrixShape& matrix) noexcept {
    return matrix.layout == Layout::column_major ? matrix.rows : matrix.columns;
}
[[nodiscard]] inline std::size_t outer_extent(const MatrixShape& matrix) noexcept {
    return matrix.layout == Layout::column_major ? matrix.columns : matrix.rows;
}

/// Such as "3 x 4".
[[nodiscard]] std::string to_text(const MatrixShape& matrix);

} // namespace cushim::detail
