#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace cushim::detail {

using Digest = std::array<char, 32>;

/// BLAKE2b-256 (RFC 7693).
[[nodiscard]] Digest digest(std::string_view bytes) noexcept;

[[nodiscard]] inline std::string_view view(const Digest& digest) noexcept {
    return {digest.data(), digest.size()};
}

[[nodiscard]] std::string to_hex(const Digest& digest);

} // namespace cushim::detail
