#pragma once

#include <string>
#include <string_view>

namespace cushim::detail {

struct CleanText {
    std::string text{};
    /// Empty on success. Otherwise the end of a sentence whose subject is the file: "has a NUL byte on line 3".
    std::string problem{};
};

/// Text as editors and shells save it, in the form compilers want: no byte-order mark, UTF-16 and UTF-32 converted
/// to UTF-8, every line (the last too) ended by LF, and no trailing NUL or Ctrl-Z. Other bytes pass unchanged.
/// Text that would be cut short, by a NUL inside it or a broken UTF-16 sequence, is a problem instead.
[[nodiscard]] CleanText clean_text(std::string_view bytes);

} // namespace cushim::detail

namespace cushim::platform {

/// Converts UTF-16 or UTF-32, whose units have `width` bytes, and cleans nothing. The problem follows the encoding's
/// name.
[[nodiscard]] detail::CleanText to_utf8(std::string_view bytes, std::size_t width, bool big_endian);

} // namespace cushim::platform
