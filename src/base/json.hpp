#pragma once

#include "base/text.hpp"

#include <array>
#include <cstdio>

namespace cushim::detail {

/// The text in quotes, in ASCII alone. A byte that is not UTF-8 becomes U+FFFD.
inline std::string json_string(std::string_view text) {
    const auto escape = [](char32_t unit) {
        std::array<char, 16> escaped{};
        (void)std::snprintf(escaped.data(), escaped.size(), "\\u%04x", static_cast<unsigned>(unit));
        return std::string{escaped.data()};
    };
    std::string json = "\"";
    while (!text.empty()) {
        const auto [code, length, valid] = first_character(text);
        text.remove_prefix(length);
        if (code == '"' || code == '\\') {
            json += {'\\', static_cast<char>(code)};
        } else if (code >= 0x20 && code < 0x7F) {
            json += static_cast<char>(code);
        } else if (code <= 0xFFFF) {
            json += escape(code);
        } else {
            json += escape(0xD800 + ((code - 0x10000) >> 10U)) + escape(0xDC00 + (code & 0x3FFU));
        }
    }
    return json + '"';
}

} // namespace cushim::detail
