// The types of a kernel's numbers, and which conversions between them keep the value.
#pragma once

#include <bit>
#include <limits>
#include <type_traits>

// From cuda_fp16.h and cuda_bf16.h, which only their users need to include.
struct __half;        // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16; // NOLINT(bugprone-reserved-identifier)

namespace cushim {

/// `none` for all but scalars. An enum has its underlying type.
enum class ScalarType {
    none,
    boolean,
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    int64,
    uint64,
    float32,
    float64,
    float16,
    bfloat16,
};

namespace detail {

template <class Qualified>
constexpr ScalarType scalar_type_of() noexcept {
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_enum_v<T>) {
        return scalar_type_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
        return ScalarType::boolean;
    } else if constexpr (std::is_same_v<T, float>) {
        return ScalarType::float32;
    } else if constexpr (std::is_same_v<T, double>) {
        return ScalarType::float64;
    } else if constexpr (std::is_same_v<T, __half>) {
        return ScalarType::float16;
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        return ScalarType::bfloat16;
    } else if constexpr (std::is_integral_v<T>) {
        constexpr int index = 2 * std::countr_zero(sizeof(T)) + (std::is_unsigned_v<T> ? 1 : 0);
        return sizeof(T) > 8 ? ScalarType::none : static_cast<ScalarType>(static_cast<int>(ScalarType::int8) + index);
    } else {
        return ScalarType::none;
    }
}

template <class T>
concept Half = scalar_type_of<T>() >= ScalarType::float16;

template <class T>
constexpr bool is_below_zero([[maybe_unused]] T value) noexcept {
    if constexpr (std::is_signed_v<T>) {
        return value < 0;
    } else {
        return false;
    }
}

template <class T>
constexpr bool is_finite(T value) noexcept {
    return value >= std::numeric_limits<T>::lowest() && value <= (std::numeric_limits<T>::max)();
}

/// Whether a `To` can stand for `value`. One floating-point type may round another, and any integer is a truth value.
template <class To, class From>
constexpr bool keeps_value([[maybe_unused]] From value) noexcept {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_same_v<To, From> || std::is_same_v<From, bool>) {
        return true;
    } else if constexpr (Half<To>) {
        const auto rounded = static_cast<float>(static_cast<To>(static_cast<double>(value)));
        if constexpr (std::is_floating_point_v<From>) {
            return is_finite(rounded) || !is_finite(value);
        } else {
            return keeps_value<From>(rounded) && static_cast<From>(rounded) == value;
        }
    } else if constexpr (std::is_same_v<To, bool>) {
        return std::is_integral_v<From> || value == 0 || value == 1;
    } else if constexpr (std::is_floating_point_v<To> && std::is_floating_point_v<From>) {
        if constexpr (sizeof(To) >= sizeof(From)) {
            return true;
        } else {
            // Up to here, a value rounds to the largest `To` and not to infinity.
            constexpr From most = static_cast<From>((Limits::max)()) * (1 + static_cast<From>(Limits::epsilon()) / 4);
            return (value >= -most && value <= most) || !is_finite(value);
        }
    } else if constexpr (std::is_floating_point_v<From>) {
        constexpr auto half = (Limits::max)() / 2 + 1;
        return value >= static_cast<From>((Limits::min)()) && value / 2 < static_cast<From>(half) &&
               static_cast<From>(static_cast<To>(value)) == value;
    } else if constexpr (std::is_floating_point_v<To>) {
        const auto rounded = static_cast<To>(value);
        return keeps_value<From>(rounded) && static_cast<From>(rounded) == value;
    } else {
        const auto converted = static_cast<To>(value); // NOLINT(bugprone-signed-char-misuse): it is a number
        return static_cast<From>(converted) == value && is_below_zero(converted) == is_below_zero(value);
    }
}

} // namespace detail
} // namespace cushim
