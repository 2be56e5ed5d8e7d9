#pragma once

#include <cushim/detail/memory.hpp>
#include <cushim/pinned.hpp>
#include <cushim/pool.hpp>
#include <cushim/transfer.hpp>

#include <vector>

namespace cushim {

template <class T>
class PitchedView;

/// Contiguous elements in device memory. A view is cheap to copy and keeps the memory alive. As with `std::span`, a
/// const view still allows writing; `BufferView<const T>` does not.
///
/// Copies and fills run in order on `stream`. The plain forms are done when they return, and throw `Error` on a
/// capturing stream. The `_async` forms only queue the work. Both sides of a copy must have the same number of
/// elements: take a `view` to copy a part.
template <class T>
class BufferView : detail::DeviceMemory {
    static_assert(detail::Plain<T>, "device memory holds trivially copyable elements only");
    using Side = detail::Side;
    using Until = detail::Until;

public:
    using value_type = std::remove_const_t<T>;

    BufferView() noexcept = default;

    template <detail::SameOrLessConst<T> U>
    BufferView(const BufferView<U>& other) noexcept : span_{detail::Access::span(other)} {}

    /// False if default-constructed or moved from.
    explicit operator bool() const noexcept { return span_.owner != nullptr; }
    [[nodiscard]] const Context& context() const { return detail::context_of(span_.owner, "Buffer"); }

    [[nodiscard]] CUdeviceptr get() const noexcept { return span_.exposed_address(); }
    /// The same address, typed, for libraries and for structs passed to kernels. The host must not follow it.
    [[nodiscard]] T* device_pointer() const noexcept { return span_.exposed_pointer<T>(); }
    [[nodiscard]] std::size_t size() const noexcept { return span_.bytes / sizeof(T); }
    [[nodiscard]] std::size_t size_bytes() const noexcept { return span_.bytes; }
    [[nodiscard]] bool empty() const noexcept { return span_.bytes == 0; }

    /// `count` elements from `offset`, or all the rest. Throws `Error` unless they lie inside.
    [[nodiscard]] BufferView view(std::size_t offset, std::size_t count) const {
        return BufferView{span_.slice(offset, count, sizeof(T))};
    }
    [[nodiscard]] BufferView view(std::size_t offset = 0) const { return BufferView{span_.slice(offset, sizeof(T))}; }

    /// The same bytes as another type. Throws `Error` unless they are whole, aligned elements of it.
    template <class U>
    [[nodiscard]] BufferView<U> as() const {
        static_assert(detail::Mutable<T> || !detail::Mutable<U>, "as<U>() cannot cast const away");
        return detail::Access::make<BufferView<U>>(span_.as(sizeof(U), alignof(U)));
    }

    /// The same memory as rows and slices, with any pitch. Needs <cushim/pitched.hpp>.
    [[nodiscard]] PitchedView<T> as_pitched(const Extent& extent, const PitchedLayout& layout = {}) const {
        return detail::Access::make<PitchedView<T>>(
            detail::Block::over(memory(), Side::device, sizeof(T), extent, layout));
    }

    template <detail::HostRange<T> R>
    void copy_from(R&& host, const Stream& stream) const {
        write(detail::host_span(host), Side::host, stream, Until::done);
    }
    void copy_from(const BufferView<const T>& from, const Stream& stream) const {
        write(from.memory(), Side::device, stream, Until::done);
    }
    void copy_from_async(const PinnedView<const T>& from, const Stream& stream) const {
        write(detail::live(detail::Access::span(from), "PinnedBuffer"), Side::host, stream, Until::queued);
    }
    void copy_from_async(const BufferView<const T>& from, const Stream& stream) const {
        write(from.memory(), Side::device, stream, Until::queued);
    }

    template <detail::WritableHostRange<T> R>
    void copy_to(R&& host, const Stream& stream) const {
        read(detail::host_span(host), stream, Until::done);
    }
    void copy_to(const BufferView<value_type>& to, const Stream& stream) const { to.copy_from(*this, stream); }
    void copy_to_async(const PinnedView<value_type>& to, const Stream& stream) const {
        read(detail::live(detail::Access::span(to), "PinnedBuffer"), stream, Until::queued);
    }
    void copy_to_async(const BufferView<value_type>& to, const Stream& stream) const {
        to.copy_from_async(*this, stream);
    }

    /// These return at once, and use the host's memory when the stream gets there. So that memory must last, and be
    /// left alone, until the transfer has finished.
    template <detail::HostRange<T> R>
        requires detail::NoTemporary<R>
    Transfer upload(R&& host, const Stream& stream) const {
        return detail::transfer(target(), Side::device, detail::host_span(host), Side::host, sizeof(T), stream);
    }
    template <detail::WritableHostRange<T> R>
        requires detail::NoTemporary<R>
    Transfer download(R&& host, const Stream& stream) const {
        return detail::transfer(detail::host_span(host), Side::host, memory(), Side::device, sizeof(T), stream);
    }

    [[nodiscard]] std::vector<value_type> to_vector(const Stream& stream) const {
        std::vector<value_type> host(size());
        copy_to(host, stream);
        return host;
    }

    /// Sets every element. Any value takes about as long as a memset.
    void fill(const value_type& value, const Stream& stream) const {
        detail::fill(target(), std::addressof(value), sizeof(T), stream, Until::done);
    }
    void fill_async(const value_type& value, const Stream& stream) const {
        detail::fill(target(), std::addressof(value), sizeof(T), stream, Until::queued);
    }

protected:
    explicit BufferView(detail::Span span) noexcept : span_{std::move(span)} {}

private:
    friend detail::Access;
    template <class>
    friend class BufferView;

    [[nodiscard]] const detail::Span& memory() const { return detail::live(span_, "Buffer"); }
    [[nodiscard]] const detail::Span& target() const {
        static_assert(detail::Mutable<T>, "a view of const elements cannot be written");
        return memory();
    }
    void write(const detail::Span& from, Side side, const Stream& stream, Until until) const {
        detail::copy(target(), Side::device, from, side, sizeof(T), stream, until);
    }
    void read(const detail::Span& to, const Stream& stream, Until until) const {
        detail::copy(to, Side::host, memory(), Side::device, sizeof(T), stream, until);
    }

    detail::Span span_;
};

/// Owns device memory, and is a view of all of it. The memory is freed when the buffer, its views and its graphs are
/// gone and the work that uses it has finished. Dropping it does not wait for that.
template <class T>
class Buffer : public BufferView<T> {
public:
    Buffer() noexcept = default;

    /// `count` elements, not initialised. Zero is allowed.
    Buffer(const Context& context, std::size_t count)
        : BufferView<T>{detail::allocate_device(context, count, sizeof(T))} {}

    /// Memory from `pool`, allocated in order on `stream`. Another stream must wait for that one before it first uses
    /// the memory. If the stream is capturing, the graph owns the memory, and each launch finds it uninitialised.
    Buffer(const MemoryPool& pool, const Stream& stream, std::size_t count)
        : BufferView<T>{detail::allocate_pooled(pool, stream, count, sizeof(T))} {}

    /// A copy of any contiguous range, in the stream's context. Done when it returns.
    template <detail::HostRange<T> R>
    [[nodiscard]] static Buffer from(R&& host, const Stream& stream) {
        Buffer buffer{stream.context(), detail::range_size(host)};
        buffer.writable().copy_from(host, stream);
        return buffer;
    }

    /// As `Buffer{MemoryPool::of(stream.context()), stream, count}`.
    [[nodiscard]] static Buffer stream_ordered(const Stream& stream, std::size_t count) {
        return Buffer{detail::allocate_ordered(stream, count, sizeof(T))};
    }

    /// Wraps someone else's memory, and never frees it.
    [[nodiscard]] static Buffer borrow(const Context& context, CUdeviceptr address, std::size_t count,
                                       KeepAlive keep_alive = {}) {
        return Buffer{detail::borrow_memory(context, address, count, sizeof(T), std::move(keep_alive))};
    }

    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&&) noexcept = default;

private:
    friend detail::Access;
    explicit Buffer(detail::Span span) noexcept : BufferView<T>{std::move(span)} {}

    [[nodiscard]] auto writable() const {
        return detail::Access::make<BufferView<std::remove_const_t<T>>>(detail::Access::span(*this));
    }
};

} // namespace cushim
