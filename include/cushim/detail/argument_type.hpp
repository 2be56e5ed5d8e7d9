#pragma once

#include <cushim/detail/number.hpp>

#include <cstddef>
#include <cstdint>

namespace cushim {

/// What a `KernelArgument` holds.
enum class ArgumentKind { scalar, structure, buffer, null_pointer, texture, surface };

namespace detail {

/// The type of an argument or a parameter. A pointer is a `buffer`.
struct ArgumentType {
    ArgumentKind kind{ArgumentKind::structure};
    ScalarType scalar{}; ///< of a number, or of a buffer's elements
    std::size_t size{};

    friend bool operator==(const ArgumentType&, const ArgumentType&) = default;
};

/// Of a number or a plain struct.
template <class T>
[[nodiscard]] constexpr ArgumentType type_of_value() noexcept {
    constexpr ScalarType scalar = scalar_type_of<T>();
    return {scalar == ScalarType::none ? ArgumentKind::structure : ArgumentKind::scalar, scalar, sizeof(T)};
}

[[nodiscard]] constexpr ArgumentType pointer_to(ScalarType element) noexcept {
    return {ArgumentKind::buffer, element, sizeof(std::uint64_t)};
}

} // namespace detail
} // namespace cushim
