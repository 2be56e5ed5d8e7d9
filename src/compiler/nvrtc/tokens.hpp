#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Splits C++ into tokens, so that what is in a comment or a literal is never taken for code. It expands nothing.
namespace cushim::detail {

/// The most that one source, header, option or name expression may hold.
inline constexpr std::uint64_t largest_text = std::uint64_t{128} << 20U;
inline constexpr std::size_t deepest_nesting = 32'768;

/// Views into the text: words, numbers, literals, header names, and any other character by itself.
struct Line {
    std::vector<std::string_view> tokens{};

    /// Empty past the end.
    [[nodiscard]] std::string_view operator[](std::size_t index) const {
        return index < tokens.size() ? tokens[index] : std::string_view{};
    }
    /// "define" for a `#define`, and "" for a line of code.
    [[nodiscard]] std::string_view directive() const {
        return (*this)[0] == "#" || (*this)[0] == "%:" ? (*this)[1] : std::string_view{};
    }
    [[nodiscard]] bool is_include() const { return directive() == "include" || directive() == "include_next"; }
};

/// Continuation lines count as one. A very long line of code comes in pieces.
void for_each_line(std::string_view text, const std::function<void(const Line&)>& visit);

/// Whether the token is `"name"` or `<name>`.
[[nodiscard]] bool is_header_name(std::string_view token);

/// The end of a sentence that says which limit the text passes, or "".
[[nodiscard]] std::string limit_passed(std::string_view text);

/// That for a text larger than `largest_text`.
[[nodiscard]] std::string too_large();

} // namespace cushim::detail
