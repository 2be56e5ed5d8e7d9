#pragma once

#include <cushim/detail/memory.hpp>

namespace cushim {

struct PinnedOptions {
    /// Counts as page-locked in every context.
    bool portable{false};
    /// Kernels can use it in place, through `device_view`.
    bool mapped{false};
    /// Quicker for the GPU to read on some machines, and very slow for the CPU to read.
    bool write_combined{false};
};

struct RegisterOptions {
    bool portable{false};
    bool mapped{false};
};

/// A contiguous range of page-locked host memory, which is what `_async` copies take. It keeps that memory alive.
/// As with `std::span`, a const view still allows writing; `PinnedView<const T>` does not.
template <class T>
class PinnedView {
    static_assert(detail::Plain<T>, "memory that a GPU copies holds trivially copyable elements only");

public:
    using value_type = std::remove_const_t<T>;

    PinnedView() noexcept = default;

    template <detail::SameOrLessConst<T> U>
    PinnedView(const PinnedView<U>& other) noexcept : span_{detail::Access::span(other)} {}

    explicit operator bool() const noexcept { return span_.owner != nullptr; }
    [[nodiscard]] const Context& context() const { return detail::context_of(span_.owner, "PinnedBuffer"); }

    [[nodiscard]] T* get() const noexcept { return data(); }
    [[nodiscard]] T* data() const noexcept { return span_.pointer<T>(); }
    [[nodiscard]] std::size_t size() const noexcept { return span_.bytes / sizeof(T); }
    [[nodiscard]] std::size_t size_bytes() const noexcept { return span_.bytes; }
    [[nodiscard]] bool empty() const noexcept { return span_.bytes == 0; }
    [[nodiscard]] T* begin() const noexcept { return data(); }
    [[nodiscard]] T* end() const noexcept { return data() + size(); }
    /// Throws `Error` past the end.
    T& operator[](std::size_t index) const { return data()[detail::checked_index(index, size())]; }

    /// `count` elements from `offset`, or all the rest. Throws `Error` unless they lie inside.
    [[nodiscard]] PinnedView view(std::size_t offset, std::size_t count) const {
        return PinnedView{span_.slice(offset, count, sizeof(T))};
    }
    [[nodiscard]] PinnedView view(std::size_t offset = 0) const { return PinnedView{span_.slice(offset, sizeof(T))}; }

    /// The same elements as kernels see them. Throws `Error` if the memory is not mapped.
    [[nodiscard]] BufferView<T> device_view() const {
        return detail::Access::make<BufferView<T>>(detail::mapped_span(span_));
    }
    [[nodiscard]] T* device_pointer() const { return detail::mapped_span(span_).template pointer<T>(); }

protected:
    explicit PinnedView(detail::Span span) noexcept : span_{std::move(span)} {}

private:
    friend detail::Access;
    detail::Span span_;
};

/// Owns page-locked host memory, not initialised.
template <class T>
class PinnedBuffer : public PinnedView<T> {
public:
    PinnedBuffer() noexcept = default;
    PinnedBuffer(const Context& context, std::size_t count, const PinnedOptions& options = {})
        : PinnedView<T>{detail::allocate_pinned(context, count, sizeof(T),
                                                (options.portable ? CU_MEMHOSTALLOC_PORTABLE : 0U) |
                                                    (options.mapped ? CU_MEMHOSTALLOC_DEVICEMAP : 0U) |
                                                    (options.write_combined ? CU_MEMHOSTALLOC_WRITECOMBINED : 0U))} {}

    /// Wraps memory that someone else page-locked, and never frees it.
    [[nodiscard]] static PinnedBuffer borrow(const Context& context, T* data, std::size_t count,
                                             KeepAlive keep_alive = {}) {
        detail::Span span = detail::borrow_memory(context, reinterpret_cast<std::uintptr_t>(data), count, sizeof(T),
                                                  std::move(keep_alive));
        detail::expose(span.owner); // as all page-locked memory is, through `data`
        return PinnedBuffer{std::move(span)};
    }

    PinnedBuffer(PinnedBuffer&&) noexcept = default;
    PinnedBuffer& operator=(PinnedBuffer&&) noexcept = default;

private:
    explicit PinnedBuffer(detail::Span span) noexcept : PinnedView<T>{std::move(span)} {}
};

/// Page-locks the caller's own memory, which may be read-only if `T` is const. Hand its owner over as `keep_alive`.
/// Without one, the last drop waits for the work that uses the memory; that drop must then not be in a stream callback,
/// and the memory must outlive any graph that uses it.
template <class T>
class RegisteredBuffer : public PinnedView<T> {
public:
    RegisteredBuffer() noexcept = default;
    RegisteredBuffer(const Context& context, std::span<T> memory, const RegisterOptions& options = {},
                     KeepAlive keep_alive = {})
        : PinnedView<T>{detail::register_host(context, detail::host_span(memory),
                                              (options.portable ? CU_MEMHOSTREGISTER_PORTABLE : 0U) |
                                                  (options.mapped ? CU_MEMHOSTREGISTER_DEVICEMAP : 0U) |
                                                  (std::is_const_v<T> ? CU_MEMHOSTREGISTER_READ_ONLY : 0U),
                                              std::move(keep_alive))} {}

    RegisteredBuffer(RegisteredBuffer&&) noexcept = default;
    RegisteredBuffer& operator=(RegisteredBuffer&&) noexcept = default;
};

} // namespace cushim
