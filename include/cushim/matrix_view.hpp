// Device memory seen as vectors and matrices. A view is cheap to copy and keeps the memory alive. Sizes and strides are
// in elements. Making a view throws `Error` unless it lies inside its buffer; for an offset, use `buffer.view(offset)`.
#pragma once

#include <cushim/detail/matrix.hpp>

namespace cushim {

/// Element i lies at `i * stride`.
template <class T>
class VectorView {
    static_assert(MathElement<T>, "the math libraries have no such element type");

public:
    using value_type = std::remove_const_t<T>;

    VectorView() noexcept = default;
    VectorView(const BufferView<T>& buffer, std::size_t size, std::size_t stride = 1)
        : state_{detail::Matrix::vector(detail::Access::span(buffer), sizeof(T), size, stride)} {}

    /// The whole buffer.
    template <detail::SameOrLessConst<T> U>
    VectorView(const BufferView<U>& buffer)
        : state_{detail::Matrix::vector(detail::Access::span(buffer), sizeof(T), buffer.size(), 1)} {}
    template <detail::SameOrLessConst<T> U>
    VectorView(const VectorView<U>& other) noexcept : state_{detail::Access::state(other)} {}

    /// False if default-constructed or moved from.
    explicit operator bool() const noexcept { return state_.span.owner != nullptr; }
    [[nodiscard]] T* device_pointer() const noexcept { return state_.span.exposed_pointer<T>(); }
    [[nodiscard]] std::size_t size() const noexcept { return state_.shape.columns; }
    [[nodiscard]] std::size_t stride() const noexcept { return state_.shape.leading; }

private:
    friend detail::Access;
    explicit VectorView(detail::Matrix vector) noexcept : state_{std::move(vector)} {}

    detail::Matrix state_;
};

template <class T>
VectorView(const BufferView<T>&) -> VectorView<T>;

/// Element (i, j) lies at `i * leading_dimension + j` in row-major layout, and at `i + j * leading_dimension` in
/// column-major layout.
template <class T>
class MatrixView : public detail::MatrixBase<MatrixView, T> {
    using Base = detail::MatrixBase<cushim::MatrixView, T>;

public:
    MatrixView() noexcept = default;

    /// A leading dimension of zero means no padding.
    MatrixView(const BufferView<T>& buffer, std::size_t rows, std::size_t columns, Layout layout,
               std::size_t leading_dimension = 0)
        : Base{detail::Matrix::over(detail::Access::span(buffer), sizeof(T), {rows, columns, layout, leading_dimension},
                                    "MatrixView")} {}

    template <detail::SameOrLessConst<T> U>
    MatrixView(const MatrixView<U>& other) noexcept : Base{detail::Access::state(other)} {}

    [[nodiscard]] std::size_t leading_dimension() const noexcept { return this->matrix().shape.leading; }

    /// Parts of it. These throw `Error` unless the part lies inside. A conjugated matrix gives only blocks.
    [[nodiscard]] MatrixView block(std::size_t row, std::size_t column, std::size_t rows, std::size_t columns) const {
        return MatrixView{this->matrix().block(sizeof(T), row, column, rows, columns)};
    }
    [[nodiscard]] VectorView<T> row(std::size_t index) const {
        return detail::Access::make<VectorView<T>>(this->matrix().row(sizeof(T), index));
    }
    [[nodiscard]] VectorView<T> column(std::size_t index) const {
        return detail::Access::make<VectorView<T>>(this->matrix().column(sizeof(T), index));
    }
    [[nodiscard]] VectorView<T> diagonal() const {
        return detail::Access::make<VectorView<T>>(this->matrix().diagonal(sizeof(T)));
    }

private:
    friend detail::Access;
    explicit MatrixView(detail::Matrix matrix) noexcept : Base{std::move(matrix)} {}
};

/// Matrices of one shape, evenly spaced.
template <class T>
class MatrixBatchView : public detail::MatrixBase<MatrixBatchView, T> {
    using Base = detail::MatrixBase<cushim::MatrixBatchView, T>;

public:
    MatrixBatchView() noexcept = default;

    /// `stride` leads from one matrix to the next. Left out, each starts where the last one's padding ends.
    MatrixBatchView(const BufferView<T>& buffer, std::size_t count, std::size_t rows, std::size_t columns,
                    Layout layout, std::size_t leading_dimension = 0, std::optional<std::size_t> stride = {})
        : Base{detail::Matrix::batch(
              detail::Access::span(buffer), sizeof(T),
              {.rows = rows, .columns = columns, .layout = layout, .leading = leading_dimension, .count = count},
              stride)} {}

    /// A batch of one.
    template <detail::SameOrLessConst<T> U>
    MatrixBatchView(const MatrixView<U>& matrix) noexcept : Base{detail::Access::state(matrix)} {}
    template <detail::SameOrLessConst<T> U>
    MatrixBatchView(const MatrixBatchView<U>& other) noexcept : Base{detail::Access::state(other)} {}

    [[nodiscard]] std::size_t count() const noexcept { return this->matrix().shape.count; }
    [[nodiscard]] std::size_t stride() const noexcept { return this->matrix().shape.stride; }
    [[nodiscard]] std::size_t leading_dimension() const noexcept { return this->matrix().shape.leading; }

    /// Throws `Error` if there is no such matrix.
    [[nodiscard]] MatrixView<T> operator[](std::size_t index) const {
        return detail::Access::make<MatrixView<T>>(this->matrix().member(sizeof(T), index));
    }

private:
    friend detail::Access;
    explicit MatrixBatchView(detail::Matrix matrix) noexcept : Base{std::move(matrix)} {}
};

/// A matrix that is zero but for the main diagonal, `below` diagonals under it and `above` over it, stored as BLAS
/// does. Element (i, j) lies at `i * leading_dimension + below + j - i` in row-major layout, and at
/// `j * leading_dimension + above + i - j` in column-major layout.
///
/// A symmetric, Hermitian or triangular band is given by one triangle: `below` or `above` is zero.
template <class T>
class BandView : public detail::MatrixBase<BandView, T> {
    using Base = detail::MatrixBase<cushim::BandView, T>;

public:
    BandView() noexcept = default;

    /// A leading dimension of zero means `below + above + 1`.
    BandView(const BufferView<T>& buffer, std::size_t rows, std::size_t columns, std::size_t below, std::size_t above,
             Layout layout, std::size_t leading_dimension = 0)
        : Base{detail::Matrix::over(detail::Access::span(buffer), sizeof(T),
                                    {rows, columns, layout, leading_dimension, detail::MatrixShape::Storage::band,
                                     below == 0 ? Triangle::upper : Triangle::lower, below, above},
                                    "BandView")} {}

    template <detail::SameOrLessConst<T> U>
    BandView(const BandView<U>& other) noexcept : Base{detail::Access::state(other)} {}

    [[nodiscard]] std::size_t below() const noexcept { return this->matrix().shape.below; }
    [[nodiscard]] std::size_t above() const noexcept { return this->matrix().shape.above; }
    [[nodiscard]] std::size_t leading_dimension() const noexcept { return this->matrix().shape.leading; }

private:
    friend detail::Access;
    explicit BandView(detail::Matrix matrix) noexcept : Base{std::move(matrix)} {}
};

/// One triangle of a square matrix in `order * (order + 1) / 2` elements, row after row or column after column.
template <class T>
class PackedView : public detail::MatrixBase<PackedView, T> {
    using Base = detail::MatrixBase<cushim::PackedView, T>;

public:
    PackedView() noexcept = default;
    PackedView(const BufferView<T>& buffer, std::size_t order, Triangle triangle, Layout layout)
        : Base{detail::Matrix::over(detail::Access::span(buffer), sizeof(T),
                                    {order, order, layout, 0, detail::MatrixShape::Storage::packed, triangle},
                                    "PackedView")} {}

    template <detail::SameOrLessConst<T> U>
    PackedView(const PackedView<U>& other) noexcept : Base{detail::Access::state(other)} {}

    [[nodiscard]] Triangle triangle() const noexcept { return this->matrix().shape.triangle; }

private:
    friend detail::Access;
    explicit PackedView(detail::Matrix matrix) noexcept : Base{std::move(matrix)} {}
};

} // namespace cushim
