// Arithmetic on numbers of elements, which the math libraries take as signed.
#pragma once

#include "status/reject.hpp"

#include <cstdint>

namespace cushim::detail {

inline constexpr std::size_t largest_size = PTRDIFF_MAX;

/// `a * b + c`. Throws `Error` in the name of `call` if that, or any of the three, is more than `largest_size`.
[[nodiscard]] inline std::size_t multiply_add(std::size_t a, std::size_t b, std::size_t c, const char* call) {
    if ((a | b | c) > largest_size || (b > 1 ? a > (largest_size - c) / b : a * b > largest_size - c)) [[unlikely]] {
        reject(call, "the size overflows: ", a, " times ", b, c == 0 ? "" : concat(" plus ", c), " elements");
    }
    return a * b + c;
}

[[nodiscard]] constexpr std::int64_t as_signed(std::size_t size) noexcept {
    return static_cast<std::int64_t>(size);
}

} // namespace cushim::detail
