#pragma once

#include <cushim/detail/array.hpp>
#include <cushim/pitched.hpp>

#include <vector>

namespace cushim {

struct ArrayOptions {
    /// A `Surface` may be made of it, so that kernels can write to it.
    bool surface{false};
    /// The depth counts layers of one or two dimensions.
    bool layered{false};
    /// The depth counts square faces: six, or with `layered` any multiple of six.
    bool cubemap{false};
    /// For tex2Dgather.
    bool gather{false};
    /// For external memory: the other API renders to the image.
    bool color_attachment{false};
    /// 1, 2 or 3, not counting layers. Left at 0, it is the number of sizes given, or the fewest that an `Extent`
    /// needs.
    unsigned dimensions{0};
};

/// A box in a CUDA array. A view is cheap to copy and keeps the array alive.
///
/// Copies behave as `PitchedView`'s do: two views must have the same extent, and flat memory is packed and of exactly
/// that many elements, unless a `layout` says how its rows lie. Device memory and the stream must be of its context.
template <class T>
class ArrayView {
    static_assert(detail::Mutable<T>, "an array's elements cannot be const");
    using Side = detail::Side;
    using Until = detail::Until;

public:
    using value_type = T;

    ArrayView() noexcept = default;

    /// False if default-constructed or moved from.
    explicit operator bool() const noexcept { return block_.owner != nullptr; }
    [[nodiscard]] const Context& context() const { return detail::context_of(block_.owner, "Array"); }

    /// The whole array's handle, in which the view begins at `offset`.
    [[nodiscard]] CUarray get() const noexcept {
        detail::expose(block_.owner);
        return *this ? block_.handle : nullptr;
    }
    [[nodiscard]] Offset offset() const noexcept { return *this ? block_.offset : Offset{}; }

    [[nodiscard]] Extent extent() const noexcept { return *this ? block_.extent : Extent{}; }
    [[nodiscard]] std::size_t width() const noexcept { return extent().width; }
    [[nodiscard]] std::size_t height() const noexcept { return extent().height; }
    [[nodiscard]] std::size_t depth() const noexcept { return extent().depth; }
    [[nodiscard]] std::size_t size() const noexcept { return width() * height() * depth(); }
    [[nodiscard]] static constexpr ArrayFormat format() noexcept { return detail::element_of<T>().format; }

    /// A box inside it. Throws `Error` if the box sticks out.
    [[nodiscard]] ArrayView view(const Offset& offset, const Extent& extent) const {
        return ArrayView{box().part(offset, extent)};
    }

    template <detail::HostRows<T> R>
    void copy_from(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(box(), flat(detail::host_span(host), Side::host, layout), stream, Until::done);
    }
    void copy_from(const BufferView<const T>& from, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(box(), flat(from, layout), stream, Until::done);
    }
    void copy_from(const PitchedView<const T>& from, const Stream& stream) const {
        detail::copy(box(), rows(from), stream, Until::done);
    }
    void copy_from(const ArrayView& from, const Stream& stream) const {
        detail::copy(box(), from.box(), stream, Until::done);
    }

    void copy_from_async(const PinnedView<const T>& from, const Stream& stream,
                         const PitchedLayout& layout = {}) const {
        detail::copy(box(), pinned(from, layout), stream, Until::queued);
    }
    void copy_from_async(const BufferView<const T>& from, const Stream& stream,
                         const PitchedLayout& layout = {}) const {
        detail::copy(box(), flat(from, layout), stream, Until::queued);
    }
    void copy_from_async(const PitchedView<const T>& from, const Stream& stream) const {
        detail::copy(box(), rows(from), stream, Until::queued);
    }
    void copy_from_async(const ArrayView& from, const Stream& stream) const {
        detail::copy(box(), from.box(), stream, Until::queued);
    }

    template <detail::WritableHostRows<T> R>
    void copy_to(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(flat(detail::host_span(host), Side::host, layout), box(), stream, Until::done);
    }
    void copy_to(const BufferView<T>& to, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(flat(to, layout), box(), stream, Until::done);
    }
    void copy_to(const PitchedView<T>& to, const Stream& stream) const {
        detail::copy(rows(to), box(), stream, Until::done);
    }
    void copy_to(const ArrayView& to, const Stream& stream) const { to.copy_from(*this, stream); }

    void copy_to_async(const PinnedView<T>& to, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(pinned(to, layout), box(), stream, Until::queued);
    }
    void copy_to_async(const BufferView<T>& to, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(flat(to, layout), box(), stream, Until::queued);
    }
    void copy_to_async(const PitchedView<T>& to, const Stream& stream) const {
        detail::copy(rows(to), box(), stream, Until::queued);
    }
    void copy_to_async(const ArrayView& to, const Stream& stream) const { to.copy_from_async(*this, stream); }

    /// The elements, packed.
    [[nodiscard]] std::vector<T> to_vector(const Stream& stream) const {
        std::vector<T> host(size());
        copy_to(host, stream);
        return host;
    }

protected:
    explicit ArrayView(detail::ArrayBox box) noexcept : block_{std::move(box)} {}

    [[nodiscard]] const detail::ArrayBox& box() const {
        if (!*this) {
            detail::reject_empty("Array");
        }
        return block_;
    }

private:
    friend detail::Access;

    [[nodiscard]] detail::Block flat(const detail::Span& memory, Side side, const PitchedLayout& layout) const {
        return detail::Block::over(memory, side, sizeof(T), box().extent, layout);
    }
    [[nodiscard]] detail::Block flat(const BufferView<const T>& memory, const PitchedLayout& layout) const {
        return flat(detail::live(detail::Access::span(memory), "Buffer"), Side::device, layout);
    }
    [[nodiscard]] detail::Block pinned(const PinnedView<const T>& memory, const PitchedLayout& layout) const {
        return flat(detail::live(detail::Access::span(memory), "PinnedBuffer"), Side::host, layout);
    }
    [[nodiscard]] static detail::Block rows(const PitchedView<const T>& memory) {
        detail::live(detail::Access::block(memory).span, "PitchedBuffer");
        return detail::Access::block(memory);
    }

    detail::ArrayBox block_;
};

/// Owns a CUDA array: memory laid out for textures and surfaces, which has no address. It is freed when it and its
/// views, textures, surfaces and graphs are gone, and their work has finished.
template <class T>
class Array : public ArrayView<T> {
public:
    Array() noexcept = default;

    /// The elements are not initialised. Throws `Error` for a size of zero, or one beyond the device's limits.
    Array(const Context& context, const Extent& extent, const ArrayOptions& options = {})
        : Array{detail::allocate_array(context, detail::element_of<T>(), extent, options, 0)} {}
    Array(const Context& context, std::size_t width, const ArrayOptions& options = {})
        : Array{detail::allocate_array(context, detail::element_of<T>(), {width}, options, 1)} {}
    Array(const Context& context, std::size_t width, std::size_t height, const ArrayOptions& options = {})
        : Array{detail::allocate_array(context, detail::element_of<T>(), {width, height}, options, 2)} {}
    Array(const Context& context, std::size_t width, std::size_t height, std::size_t depth,
          const ArrayOptions& options = {})
        : Array{detail::allocate_array(context, detail::element_of<T>(), {width, height, depth}, options, 3)} {}

    /// A copy of a packed contiguous range, in the stream's context. Done when it returns.
    template <detail::HostRange<T> R>
    [[nodiscard]] static Array from(R&& host, const Extent& extent, const Stream& stream,
                                    const ArrayOptions& options = {}) {
        Array array{stream.context(), extent, options};
        array.copy_from(host, stream);
        return array;
    }

    /// Wraps someone else's array, and never frees it. Throws `Error` unless its format is that of `T`.
    [[nodiscard]] static Array borrow(const Context& context, CUarray handle, KeepAlive keep_alive = {}) {
        return Array{detail::borrow_array(context, handle, detail::element_of<T>(), std::move(keep_alive))};
    }

    Array(Array&&) noexcept = default;
    Array& operator=(Array&&) noexcept = default;

    /// In the driver's terms, where a dimension that it lacks has the size 0.
    [[nodiscard]] CUDA_ARRAY3D_DESCRIPTOR descriptor() const { return this->box().shape; }

private:
    friend detail::Access;
    explicit Array(detail::ArrayBox box) noexcept : ArrayView<T>{std::move(box)} {}
};

/// Owns a chain of arrays, each half the size of the one before. It is freed as an `Array` is.
template <class T>
class MipmappedArray {
public:
    using value_type = T;

    MipmappedArray() noexcept = default;

    /// With `levels` left at 0, the chain goes down to one element. Throws `Error` for more levels than that.
    MipmappedArray(const Context& context, const Extent& extent, unsigned levels = 0, const ArrayOptions& options = {})
        : block_{detail::allocate_mipmap(context, detail::element_of<T>(), extent, levels, options)} {}

    /// Wraps someone else's, and never frees it. Throws `Error` unless its format is that of `T`.
    [[nodiscard]] static MipmappedArray borrow(const Context& context, CUmipmappedArray handle,
                                               KeepAlive keep_alive = {}) {
        return MipmappedArray{detail::borrow_mipmap(context, handle, detail::element_of<T>(), std::move(keep_alive))};
    }

    MipmappedArray(MipmappedArray&&) noexcept = default;
    MipmappedArray& operator=(MipmappedArray&&) noexcept = default;

    explicit operator bool() const noexcept { return block_.owner != nullptr; }
    [[nodiscard]] const Context& context() const { return detail::context_of(block_.owner, "MipmappedArray"); }
    [[nodiscard]] CUmipmappedArray get() const noexcept {
        detail::expose(block_.owner);
        return *this ? block_.handle : nullptr;
    }

    /// Of level 0.
    [[nodiscard]] Extent extent() const noexcept { return *this ? detail::extent_of(block_.shape) : Extent{}; }
    [[nodiscard]] unsigned levels() const noexcept { return *this ? block_.levels : 0; }
    [[nodiscard]] static constexpr ArrayFormat format() noexcept { return detail::element_of<T>().format; }

    /// One level, which keeps the whole chain alive. Throws `Error` if there is no such level.
    [[nodiscard]] Array<T> level(unsigned index) const { return detail::Access::make<Array<T>>(block_.level(index)); }

private:
    friend detail::Access;
    explicit MipmappedArray(detail::Mipmap mipmap) noexcept : block_{std::move(mipmap)} {}

    detail::Mipmap block_;
};

} // namespace cushim
