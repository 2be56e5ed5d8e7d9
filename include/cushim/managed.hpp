#pragma once

#include <cushim/buffer.hpp>

namespace cushim {

/// Owns memory that both the host and the GPU can address: a contiguous range, and a `BufferView`. Synchronise before
/// the host touches what queued work uses.
template <class T>
class ManagedBuffer : public BufferView<T> {
public:
    ManagedBuffer() noexcept = default;

    /// `count` elements, not initialised.
    ManagedBuffer(const Context& context, std::size_t count)
        : BufferView<T>{detail::allocate_managed(context, count, sizeof(T))} {}

    ManagedBuffer(ManagedBuffer&&) noexcept = default;
    ManagedBuffer& operator=(ManagedBuffer&&) noexcept = default;

    [[nodiscard]] T* data() const noexcept { return detail::Access::span(*this).template pointer<T>(); }
    [[nodiscard]] T* begin() const noexcept { return data(); }
    [[nodiscard]] T* end() const noexcept { return data() + this->size(); }
    /// Throws `Error` past the end.
    T& operator[](std::size_t index) const { return data()[detail::checked_index(index, this->size())]; }

    /// Queues a move of the pages, so that they need not fault over one by one.
    void prefetch_async(const Device& to, const Stream& stream) const {
        detail::prefetch(detail::Access::span(*this), &to, stream);
    }
    void prefetch_to_host_async(const Stream& stream) const {
        detail::prefetch(detail::Access::span(*this), nullptr, stream);
    }

    /// Advice about a device, or without one about the host.
    void advise(CUmem_advise advice, const Device& device) const {
        detail::advise(detail::Access::span(*this), advice, &device);
    }
    void advise(CUmem_advise advice) const { detail::advise(detail::Access::span(*this), advice, nullptr); }
};

} // namespace cushim
