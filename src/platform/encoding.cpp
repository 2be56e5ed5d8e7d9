#include "platform/encoding.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

using namespace std::string_view_literals;

// UTF-32 comes first because its little-endian mark begins with UTF-16's.
constexpr std::array marks{"\xFF\xFE\0\0"sv, "\0\0\xFE\xFF"sv, "\xFF\xFE"sv, "\xFE\xFF"sv};

CleanText clean_narrow(std::string_view bytes) {
    while (bytes.starts_with("\xEF\xBB\xBF")) {
        bytes.remove_prefix(3);
    }
    bytes = bytes.substr(0, bytes.find_last_not_of("\0\x1A"sv) + 1);

    if (const std::size_t nul = bytes.find('\0'); nul != std::string_view::npos) {
        const auto line = 1 + std::count(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(nul), '\n');
        return {.problem = "has a NUL byte on line " + std::to_string(line) + ": save it as UTF-8"};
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
    for (const std::string_view mark : marks) {
        if (bytes.starts_with(mark)) {
            // A caller may have counted the NUL that ends a C string.
            const std::size_t partial = bytes.size() % mark.size();
            if (bytes.ends_with("\0\0\0"sv.substr(0, partial))) {
                bytes.remove_suffix(partial);
            }
            const auto text = platform::to_utf8(bytes.substr(mark.size()), mark.size(), mark.back() == '\xFF');
            return text.problem.empty()
                       ? clean_narrow(text.text)
                       : CleanText{.problem = (mark.size() == 2 ? "is UTF-16 " : "is UTF-32 ") + text.problem};
        }
    }
    return clean_narrow(bytes);
}

} // namespace cushim::detail
