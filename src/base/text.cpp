#include "base/text.hpp"

namespace cushim::detail {

std::string_view trim(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    text = text.substr(0, text.find_last_not_of(spaces) + 1);
    return text.empty() ? text : text.substr(text.find_first_not_of(spaces));
}

std::string lower(std::string_view text) {
    std::string lowered{text};
    for (char& letter : lowered) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
        pieces.push_back(text.substr(0, end));
    }
    pieces.push_back(text);
    return pieces;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
    return text;
}

Utf8Character first_character(std::string_view text) {
    constexpr Utf8Character invalid{0xFFFD, 1, false};
    const auto first = static_cast<unsigned char>(text.front());
    if (first < 0x80) {
        return {first, 1, true};
    }
    const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    if (first < 0xC0 || first > 0xF4 || text.size() < length) {
        return invalid;
    }
    char32_t code = first & (0x7FU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((static_cast<unsigned char>(next) & 0xC0U) != 0x80) {
            return invalid;
        }
        code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
    }
    const char32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    const bool valid = code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid ? Utf8Character{code, length, true} : invalid;
}

std::string printable(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string safe;
    while (!text.empty()) {
        const auto [code, length, valid] = first_character(text);
        const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
        // Unicode's line breaks, and its marks and overrides of the writing direction.
        const bool moves_text = code == 0x061C || code == 0x200E || code == 0x200F ||
                                (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
        for (const char letter : text.substr(0, length)) {
            const auto byte = static_cast<unsigned char>(letter);
            if (!valid || is_control || moves_text) {
                safe += {'\\', 'x', digits[byte >> 4U], digits[byte & 0xFU]};
            } else {
                safe += letter;
            }
        }
        text.remove_prefix(length);
    }
    return safe;
}

std::string_view unquote(std::string_view value) {
    value = trim(value);
    if (value.size() >= 2 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'')) {
        value = value.substr(1, value.size() - 2);
    }
    return value;
}

std::optional<bool> parse_switch(std::string_view value) {
    const std::string word = lower(unquote(value));
    if (word == "1" || word == "true" || word == "yes" || word == "on") {
        return true;
    }
    if (word.empty() || word == "0" || word == "false" || word == "no" || word == "off") {
        return false;
    }
    return std::nullopt;
}

} // namespace cushim::detail
