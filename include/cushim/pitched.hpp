#pragma once

#include <cushim/buffer.hpp>

namespace cushim {

/// A plane or a volume in device memory, whose rows may be padded. It keeps the memory alive.
///
/// Copies and fills behave as `BufferView`'s do, and never touch padding. Two views must have the same extent. Host
/// memory is a range of `T` or of bytes. It is packed and of exactly that size, unless a `layout` says how its rows
/// lie.
template <class T>
class PitchedView {
    static_assert(detail::Plain<T>, "device memory holds trivially copyable elements only");
    using Until = detail::Until;

public:
    using value_type = std::remove_const_t<T>;

    PitchedView() noexcept = default;

    template <detail::SameOrLessConst<T> U>
    PitchedView(const PitchedView<U>& other) noexcept : block_{detail::Access::block(other)} {}

    explicit operator bool() const noexcept { return block_.span.owner != nullptr; }
    [[nodiscard]] const Context& context() const { return detail::context_of(block_.span.owner, "PitchedBuffer"); }

    /// The address of the first element.
    [[nodiscard]] CUdeviceptr get() const noexcept { return block_.span.exposed_address(); }
    [[nodiscard]] T* device_pointer() const noexcept { return block_.span.exposed_pointer<T>(); }

    [[nodiscard]] Extent extent() const noexcept { return *this ? block_.extent : Extent{}; }
    [[nodiscard]] std::size_t width() const noexcept { return extent().width; }
    [[nodiscard]] std::size_t height() const noexcept { return extent().height; }
    [[nodiscard]] std::size_t depth() const noexcept { return extent().depth; }
    /// Bytes from one row to the next.
    [[nodiscard]] std::size_t pitch() const noexcept { return block_.layout.pitch; }
    /// Bytes from one slice to the next.
    [[nodiscard]] std::size_t slice_pitch() const noexcept { return pitch() * block_.layout.slice_height; }

    /// A box inside it. Throws `Error` if the box sticks out.
    [[nodiscard]] PitchedView view(const Offset& offset, const Extent& extent) const {
        return PitchedView{memory().part(offset, extent)};
    }

    template <detail::HostRows<T> R>
    void copy_from(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(target(), on_host(detail::host_span(host), layout), stream, Until::done);
    }
    void copy_from(const PitchedView<const T>& from, const Stream& stream) const {
        detail::copy(target(), from.memory(), stream, Until::done);
    }
    void copy_from_async(const PinnedView<const T>& from, const Stream& stream,
                         const PitchedLayout& layout = {}) const {
        detail::copy(target(), on_host(pinned(from), layout), stream, Until::queued);
    }
    void copy_from_async(const PitchedView<const T>& from, const Stream& stream) const {
        detail::copy(target(), from.memory(), stream, Until::queued);
    }

    template <detail::WritableHostRows<T> R>
    void copy_to(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(on_host(detail::host_span(host), layout), memory(), stream, Until::done);
    }
    void copy_to(const PitchedView<value_type>& to, const Stream& stream) const { to.copy_from(*this, stream); }
    void copy_to_async(const PinnedView<value_type>& to, const Stream& stream, const PitchedLayout& layout = {}) const {
        detail::copy(on_host(pinned(to), layout), memory(), stream, Until::queued);
    }
    void copy_to_async(const PitchedView<value_type>& to, const Stream& stream) const {
        to.copy_from_async(*this, stream);
    }

    template <detail::HostRows<T> R>
        requires detail::NoTemporary<R>
    Transfer upload(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        return detail::transfer(target(), on_host(detail::host_span(host), layout), stream);
    }
    template <detail::WritableHostRows<T> R>
        requires detail::NoTemporary<R>
    Transfer download(R&& host, const Stream& stream, const PitchedLayout& layout = {}) const {
        return detail::transfer(on_host(detail::host_span(host), layout), memory(), stream);
    }

    /// The elements, packed.
    [[nodiscard]] std::vector<value_type> to_vector(const Stream& stream) const {
        std::vector<value_type> host(width() * height() * depth());
        copy_to(host, stream);
        return host;
    }

    void fill(const value_type& value, const Stream& stream) const {
        detail::fill(target(), std::addressof(value), stream, Until::done);
    }
    void fill_async(const value_type& value, const Stream& stream) const {
        detail::fill(target(), std::addressof(value), stream, Until::queued);
    }

protected:
    explicit PitchedView(detail::Block block) noexcept : block_{std::move(block)} {}

private:
    friend detail::Access;
    template <class>
    friend class PitchedView;

    [[nodiscard]] const detail::Block& memory() const {
        detail::live(block_.span, "PitchedBuffer");
        return block_;
    }
    [[nodiscard]] const detail::Block& target() const {
        static_assert(detail::Mutable<T>, "a view of const elements cannot be written");
        return memory();
    }
    [[nodiscard]] detail::Block on_host(const detail::Span& host, const PitchedLayout& layout) const {
        return detail::Block::over(host, detail::Side::host, sizeof(T), memory().extent, layout);
    }
    template <class U>
    static const detail::Span& pinned(const PinnedView<U>& view) {
        return detail::live(detail::Access::span(view), "PinnedBuffer");
    }

    detail::Block block_;
};

/// Owns a plane or a volume whose rows the driver pads for fast access. It is freed as a `Buffer` is.
template <class T>
class PitchedBuffer : public PitchedView<T> {
public:
    PitchedBuffer() noexcept = default;

    /// The elements are not initialised.
    PitchedBuffer(const Context& context, const Extent& extent)
        : PitchedView<T>{detail::allocate_pitched(context, extent, sizeof(T))} {}
    PitchedBuffer(const Context& context, std::size_t width, std::size_t height, std::size_t depth = 1)
        : PitchedBuffer{context, Extent{width, height, depth}} {}

    PitchedBuffer(PitchedBuffer&&) noexcept = default;
    PitchedBuffer& operator=(PitchedBuffer&&) noexcept = default;
};

} // namespace cushim
