#pragma once

#include <cushim/detail/standard.hpp>

#include <cstddef>
#include <cstdint>
#include <span> // for the concepts of std::ranges, without the cost of its views
#include <type_traits>
#include <utility>

namespace cushim::detail {

class Resource;

/// An object's share of its driver resource. Null in an object that is empty or was moved from.
using Owner = std::shared_ptr<Resource>;

/// The library's way to the private parts of its classes.
struct Access {
    template <class T, class... Args>
    static T make(Args&&... args) {
        return T(std::forward<Args>(args)...);
    }
    template <class T>
    static const char* type_name() noexcept {
        return T::type_name;
    }
    template <class T>
    static const Owner& owner(const T& object) noexcept {
        return object.owner_;
    }
    template <class T>
    static const auto& span(const T& object) noexcept {
        return object.span_;
    }
    template <class T>
    static const auto& block(const T& object) noexcept {
        return object.block_;
    }
    template <class T>
    static const auto& state(const T& object) noexcept {
        return object.state_;
    }
};

/// Notes that the resource's handle or address is being given out, after which cushim does not see every use of it.
void expose(const Owner& owner) noexcept;

/// Throws the `Error` for using an object of class `type` that is empty or was moved from.
[[noreturn]] void reject_empty(const char* type);

/// `count * element_size`. Throws `Error` in the name of `call` if that overflows.
[[nodiscard]] std::size_t byte_count(std::size_t count, std::size_t element_size, const char* call);

[[noreturn]] void reject_index(std::size_t index, std::size_t size);

[[nodiscard]] inline std::size_t checked_index(std::size_t index, std::size_t size) {
    if (index >= size) [[unlikely]] {
        reject_index(index, size);
    }
    return index;
}

/// Bytes of device or page-locked memory, and a share of the allocation that they lie in.
struct Span {
    Owner owner{};
    std::uint64_t address{};
    std::size_t bytes{};

    Span() noexcept = default;
    Span(Owner allocation, std::uint64_t first, std::size_t size) noexcept
        : owner{std::move(allocation)}, address{first}, bytes{size} {}
    Span(const Span&) noexcept = default;
    Span& operator=(const Span&) noexcept = default;
    Span(Span&& other) noexcept
        : Span{std::move(other.owner), std::exchange(other.address, 0), std::exchange(other.bytes, 0)} {}
    Span& operator=(Span&& other) noexcept {
        address = std::exchange(other.address, 0);
        bytes = std::exchange(other.bytes, 0);
        owner = std::move(other.owner);
        return *this;
    }
    ~Span() = default;

    template <class T>
    [[nodiscard]] T* pointer() const noexcept {
        return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address)); // NOLINT(performance-no-int-to-ptr)
    }

    /// The same, for the user.
    template <class T>
    [[nodiscard]] T* exposed_pointer() const noexcept {
        expose(owner);
        return pointer<T>();
    }
    [[nodiscard]] std::uint64_t exposed_address() const noexcept {
        expose(owner);
        return address;
    }

    /// `count` elements from element `offset`, or all the rest. Throws `Error` if they are not all inside.
    [[nodiscard]] Span slice(std::size_t offset, std::size_t count, std::size_t element_size) const;
    [[nodiscard]] Span slice(std::size_t offset, std::size_t element_size) const;

    /// The same bytes. Throws `Error` unless they are whole, aligned elements of this size.
    [[nodiscard]] Span as(std::size_t element_size, std::size_t alignment) const;
};

/// What may be copied to a GPU byte by byte.
template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

template <class T>
concept Mutable = !std::is_const_v<T>;

/// `From` is `To`, or `To` without its const.
template <class From, class To>
concept SameOrLessConst = std::is_same_v<From, To> || std::is_same_v<const From, To>;

/// The base of every view of device memory. Managed memory is a range too, and is copied as device memory.
struct DeviceMemory {};

/// Contiguous elements of type `T` in host memory.
template <class R, class T>
concept HostRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                    std::is_same_v<std::ranges::range_value_t<R>, std::remove_const_t<T>> &&
                    !std::is_base_of_v<DeviceMemory, std::remove_cvref_t<R>>;

template <class R, class T>
concept WritableHostRange = HostRange<R, T> && Mutable<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

/// The same or their bytes, as a decoder or a camera gives rows whose pitch need not be whole elements.
template <class R, class T>
concept HostRows = HostRange<R, T> || HostRange<R, std::byte> || HostRange<R, unsigned char> || HostRange<R, char>;

template <class R, class T>
concept WritableHostRows = HostRows<R, T> && WritableHostRange<R, std::ranges::range_value_t<R>>;

// Through copies: unoptimised, GCC makes std::ranges::size itself a unique symbol, which keeps a plugin from unloading.
template <class R>
[[nodiscard]] std::size_t range_size(R& range) {
    return static_cast<std::size_t>(decltype(std::ranges::size){}(range));
}
template <class R>
[[nodiscard]] auto* range_data(R& range) {
    return decltype(std::ranges::data){}(range);
}

template <class R>
[[nodiscard]] std::size_t range_bytes(R& range) {
    return range_size(range) * sizeof(std::ranges::range_value_t<R>);
}

} // namespace cushim::detail
