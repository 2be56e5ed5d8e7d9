#include "platform/encoding.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
    std::string_view mark;
    bool big_endian;

    [[nodiscard]] std::size_t width() const { return mark.size(); }
    [[nodiscard]] std::string name() const { return width() == 2 ? "UTF-16" : "UTF-32"; }

    [[nodiscard]] char32_t unit(std::string_view bytes, std::size_t at) const {
        char32_t value = 0;
        for (std::size_t i = 0; i < width(); ++i) {
            value = value << 8U | static_cast<unsigned char>(bytes[at + (big_endian ? i : width() - 1 - i)]);
        }
        return value;
    }
};

// UTF-32 comes first because its little-endian mark begins with UTF-16's.
constexpr std::array<WideEncoding, 4> wide_encodings{{
    {"\xFF\xFE\0\0"sv, false},
    {"\0\0\xFE\xFF"sv, true},
    {"\xFF\xFE"sv, false},
    {"\xFE\xFF"sv, true},
}};

void append_utf8(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    text += static_cast<char>(0xFF80U >> following | code >> (6 * following));
    while (following-- > 0) {
        text += static_cast<char>(0x80U | (code >> (6 * following) & 0x3FU));
    }
}

std::string last_line(std::string_view text) {
    return std::to_string(1 + std::count(text.begin(), text.end(), '\n'));
}

CleanText to_utf8(std::string_view bytes, const WideEncoding& encoding) {
    const std::size_t width = encoding.width();
    std::string text;
    std::size_t at = 0;
    for (; at + width <= bytes.size(); at += width) {
        char32_t code = encoding.unit(bytes, at);
        if (width == 2 && code >= 0xD800 && code < 0xDC00 && at + 4 <= bytes.size()) {
            if (const char32_t low = encoding.unit(bytes, at + 2); low >= 0xDC00 && low < 0xE000) {
                code = 0x10000 + ((code - 0xD800) << 10U) + (low - 0xDC00);
                at += 2;
            }
        }
        if ((code >= 0xD800 && code < 0xE000) || code > 0x10FFFF) {
            break;
        }
        append_utf8(text, code);
    }
    if (bytes.find_first_not_of('\0', at) != std::string_view::npos) {
        return {.problem = "is " + encoding.name() + " with a broken character on line " + last_line(text)};
    }
    return {.text = std::move(text)};
}

/// Whether the text opens with a run of characters that each have one zero byte, always on the same side.
bool looks_like_unmarked_utf16(std::string_view bytes) {
    const std::string_view start = bytes.substr(0, 8);
    for (std::size_t i = 1; i < start.size(); ++i) {
        if ((start[i] == '\0') == (start[i - 1] == '\0')) {
            return false;
        }
    }
    return start.size() >= 4;
}

CleanText clean_narrow(std::string_view bytes) {
    while (bytes.starts_with("\xEF\xBB\xBF")) {
        bytes.remove_prefix(3);
    }
    bytes = bytes.substr(0, bytes.find_last_not_of("\0\x1A"sv) + 1);

    if (const std::size_t nul = bytes.find('\0'); nul != std::string_view::npos) {
        if (looks_like_unmarked_utf16(bytes)) {
            return {.problem = "looks like UTF-16 without a byte-order mark: save it as UTF-8"};
        }
        return {.problem = "has a NUL byte on line " + last_line(bytes.substr(0, nul))};
    }

    std::string text;
    text.reserve(bytes.size() + 1);
    for (std::size_t cr = 0; (cr = bytes.find('\r')) != std::string_view::npos;) {
        text.append(bytes.substr(0, cr)).push_back('\n');
        // CR CR LF is what a second conversion to CRLF leaves, and is one line end too.
        const std::size_t after = bytes.substr(0, cr + 3).find_first_not_of('\r', cr);
        const bool before_lf = after != std::string_view::npos && bytes[after] == '\n';
        bytes.remove_prefix(before_lf ? after + 1 : cr + 1);
    }
    text.append(bytes);
    if (!text.empty() && text.back() != '\n') {
        text += '\n';
    }
    return {.text = std::move(text)};
}

} // namespace

CleanText clean_text(std::string_view bytes) {
    for (const WideEncoding& encoding : wide_encodings) {
        if (bytes.starts_with(encoding.mark)) {
            const CleanText narrow = to_utf8(bytes, encoding);
            return narrow.problem.empty() ? clean_narrow(narrow.text) : narrow;
        }
    }
    return clean_narrow(bytes);
}

} // namespace cushim::detail
