// The arithmetic of the views of vectors and matrices, checked for bounds and overflow.
#include "math/region.hpp"
#include "math/sizes.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

using Storage = MatrixShape::Storage;

std::size_t stored_inner(const MatrixShape& matrix, const char* type) {
    if (matrix.storage != Storage::band) {
        return inner_extent(matrix);
    }
    return multiply_add(1, multiply_add(1, matrix.below, matrix.above, type), 1, type);
}

std::size_t triangle_size(std::size_t order, const char* type) {
    return multiply_add(order, order, order, type) / 2;
}

std::size_t footprint(const MatrixShape& matrix, const char* type) {
    if (matrix.storage == Storage::packed) {
        return triangle_size(matrix.rows, type);
    }
    const std::size_t lines = std::max<std::size_t>(outer_extent(matrix), 1) - 1;
    const std::size_t one = multiply_add(lines, matrix.leading, stored_inner(matrix, type), type);
    const std::size_t all = multiply_add(std::max<std::size_t>(matrix.count, 1) - 1, matrix.stride, one, type);
    return matrix.rows == 0 || matrix.columns == 0 || matrix.count == 0 ? 0 : all;
}

/// `name()` names the view in an error.
template <class Name>
Matrix place(const Span& memory, std::size_t element_size, const MatrixShape& shape, const char* type,
             const Name& name) {
    const std::size_t needed = footprint(shape, type);
    const std::size_t size = live(memory, "Buffer").bytes / element_size;
    if (needed > size) {
        reject(type, name(), " takes ", needed, " elements, but its buffer has ", size);
    }
    require_aligned(memory.address, element_size, type, "the buffer", "the size of an element");
    return {{memory.owner, memory.address, needed * element_size}, shape};
}

void settle_leading(MatrixShape& shape, const char* type) {
    if (shape.storage == Storage::packed) {
        return;
    }
    const std::size_t inner = stored_inner(shape, type);
    if (shape.leading == 0) {
        shape.leading = std::max<std::size_t>(inner, 1);
    } else if (shape.leading < inner) {
        const char* line = shape.layout == Layout::row_major ? "row" : "column";
        reject(type, "a leading dimension of ", shape.leading, " is less than the ", inner, " elements of a stored ",
               line, " of this ", line, "-major ", to_text(shape), " matrix");
    }
}

std::size_t row_stride(const MatrixShape& matrix) noexcept {
    return matrix.layout == Layout::row_major ? matrix.leading : 1;
}

std::size_t column_stride(const MatrixShape& matrix) noexcept {
    return matrix.layout == Layout::row_major ? 1 : matrix.leading;
}

/// A part that is known to lie inside.
Matrix part(const Matrix& whole, std::size_t element_size, std::size_t offset, const MatrixShape& shape) {
    const std::size_t size = footprint(shape, "MatrixView");
    const Span& span = live(whole.span, "MatrixView");
    return {{span.owner, span.address + (size == 0 ? 0 : offset * element_size), size * element_size}, shape};
}

void require_plain(const MatrixShape& matrix, const char* call) {
    if (matrix.conjugated) {
        reject(call, "the matrix is conjugated, which only a matrix can be; take the part before calling adjoint()");
    }
}

Matrix line(const Matrix& whole, std::size_t element_size, std::size_t offset, std::size_t size, std::size_t stride,
            const char* call) {
    require_plain(whole.shape, call);
    return part(whole, element_size, offset, {1, size, Layout::column_major, stride});
}

void require_index(std::size_t index, std::size_t count, const char* call) {
    if (index >= count) {
        reject(call, "there is no index ", index, " among ", count);
    }
}

} // namespace

std::string to_text(const MatrixShape& matrix) {
    return concat(matrix.rows, " x ", matrix.columns);
}

Shape stored_shape(const MatrixShape& matrix) {
    const char* type = "MatrixView";
    const std::size_t size = footprint(matrix, type);
    if (size == 0 || matrix.storage == Storage::packed) {
        return Shape::row_major({size});
    }
    return Shape::strided({matrix.count, outer_extent(matrix), stored_inner(matrix, type)},
                          {matrix.stride, matrix.leading, 1});
}

MatrixShape MatrixShape::transposed() const noexcept {
    MatrixShape other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.below, other.above);
    other.layout = layout == Layout::row_major ? Layout::column_major : Layout::row_major;
    other.triangle = triangle == Triangle::upper ? Triangle::lower : Triangle::upper;
    return other;
}

Matrix Matrix::over(const Span& memory, std::size_t element_size, MatrixShape shape, const char* type) {
    settle_leading(shape, type);
    return place(memory, element_size, shape, type, [&] {
        if (shape.storage == Storage::packed) {
            return concat("a triangle of order ", shape.rows);
        }
        return concat("a ", to_text(shape), " matrix with a leading dimension of ", shape.leading);
    });
}

Matrix Matrix::vector(const Span& memory, std::size_t element_size, std::size_t size, std::size_t stride) {
    if (stride == 0 || stride > largest_size) {
        reject("VectorView", "the stride must be positive, and is ", as_signed(stride));
    }
    return place(memory, element_size, {1, size, Layout::column_major, stride}, "VectorView",
                 [&] { return concat("a vector of ", size, " with a stride of ", stride); });
}

Matrix Matrix::batch(const Span& memory, std::size_t element_size, MatrixShape shape,
                     std::optional<std::size_t> stride) {
    const char* type = "MatrixBatchView";
    settle_leading(shape, type);
    shape.stride = stride ? *stride : multiply_add(outer_extent(shape), shape.leading, 0, type);
    return place(memory, element_size, shape, type, [&] {
        return concat("a batch of ", shape.count, " matrices of ", to_text(shape), " with a leading dimension of ",
                      shape.leading, " and a stride of ", shape.stride);
    });
}

Matrix Matrix::block(std::size_t element_size, std::size_t row, std::size_t column, std::size_t rows,
                     std::size_t columns) const {
    if (!fits(row, rows, shape.rows) || !fits(column, columns, shape.columns)) {
        reject("MatrixView::block", rows, " x ", columns, " elements from (", row, ", ", column,
               ") go past the end of ", to_text(shape));
    }
    MatrixShape smaller = shape;
    smaller.rows = rows;
    smaller.columns = columns;
    return part(*this, element_size, row * row_stride(shape) + column * column_stride(shape), smaller);
}

Matrix Matrix::row(std::size_t element_size, std::size_t index) const {
    const char* call = "MatrixView::row";
    require_index(index, shape.rows, call);
    return line(*this, element_size, index * row_stride(shape), shape.columns, column_stride(shape), call);
}

Matrix Matrix::column(std::size_t element_size, std::size_t index) const {
    const char* call = "MatrixView::column";
    require_index(index, shape.columns, call);
    return line(*this, element_size, index * column_stride(shape), shape.rows, row_stride(shape), call);
}

Matrix Matrix::diagonal(std::size_t element_size) const {
    return line(*this, element_size, 0, std::min(shape.rows, shape.columns), shape.leading + 1, "MatrixView::diagonal");
}

Matrix Matrix::member(std::size_t element_size, std::size_t index) const {
    require_index(index, shape.count, "MatrixBatchView::operator[]");
    MatrixShape one = shape;
    one.count = 1;
    one.stride = 0;
    return part(*this, element_size, index * shape.stride, one);
}

Shape Matrix::tensor_shape() const {
    require_plain(shape, "TensorView");
    return Shape::strided({shape.rows, shape.columns}, {row_stride(shape), column_stride(shape)});
}

} // namespace cushim::detail
