// Device memory seen as an array of any rank.
#pragma once

#include <cushim/matrix_view.hpp>

namespace cushim {
namespace detail {

/// The part of `memory` that the shape covers. Throws `Error` in the name of `call` if it does not fit.
[[nodiscard]] Span cover(const Span& memory, std::size_t element_size, const Shape& shape, const char* call,
                         const char* what);

} // namespace detail

/// A buffer and a `Shape`. It is cheap to copy and keeps the memory alive.
template <class T>
class TensorView {
    static_assert(MathElement<T>, "the math libraries have no such element type");

public:
    using value_type = std::remove_const_t<T>;

    TensorView() noexcept = default;

    /// Throws `Error` unless the shape lies inside the buffer.
    TensorView(const BufferView<T>& buffer, const Shape& shape)
        : span_{detail::cover(detail::Access::span(buffer), sizeof(T), shape, "TensorView", "the shape")},
          shape_{shape} {}

    /// Rows by columns. Throws `Error` if the matrix is conjugated.
    explicit TensorView(const MatrixView<T>& matrix)
        : span_{detail::Access::state(matrix).span}, shape_{detail::Access::state(matrix).tensor_shape()} {}
    explicit TensorView(const VectorView<T>& vector)
        : span_{detail::Access::state(vector).span}, shape_{Shape::strided({vector.size()}, {vector.stride()})} {}

    template <detail::SameOrLessConst<T> U>
    TensorView(const TensorView<U>& other) : span_{detail::Access::span(other)}, shape_{other.shape()} {}

    /// False if default-constructed or moved from.
    explicit operator bool() const noexcept { return span_.owner != nullptr; }
    [[nodiscard]] T* device_pointer() const noexcept { return span_.exposed_pointer<T>(); }
    [[nodiscard]] const Shape& shape() const noexcept { return shape_; }

private:
    friend detail::Access;

    detail::Span span_;
    Shape shape_;
};

namespace detail {

/// An operand of a plan, for the length of one call: a view of the planned shape, or a buffer that holds that shape.
struct Planned {
    Planned(const Span& memory, cudaDataType element) noexcept : span{&memory}, type{element} {}
    template <MathElement T>
    Planned(const BufferView<T>& buffer) noexcept : span{&Access::span(buffer)}, type{data_type<T>} {}
    template <class T>
    Planned(const TensorView<T>& view) noexcept : span{&Access::span(view)}, shape{&view.shape()}, type{data_type<T>} {}

    const Span* span;
    const Shape* shape{nullptr};
    cudaDataType type;
};

/// One that is written.
struct PlannedOutput : Planned {
    template <Mutable T>
    PlannedOutput(const BufferView<T>& buffer) noexcept : Planned{buffer} {}
    template <Mutable T>
    PlannedOutput(const TensorView<T>& view) noexcept : Planned{view} {}
};

/// One whose type is known at compile time.
template <class T>
struct PlannedAs : Planned {
    template <SameOrLessConst<T> U>
    PlannedAs(const BufferView<U>& buffer) noexcept : Planned{buffer} {}
    template <SameOrLessConst<T> U>
    PlannedAs(const TensorView<U>& view) noexcept : Planned{view} {}
};

} // namespace detail
} // namespace cushim
