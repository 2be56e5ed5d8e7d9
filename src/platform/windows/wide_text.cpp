#include "platform/encoding.hpp"
#include "platform/std_path.hpp"
#include "platform/windows/win32.hpp"

#include <algorithm>

namespace cushim::platform {
namespace {

constexpr const char* broken = "with a broken character";

template <class Unit>
std::basic_string<Unit> units_of(std::string_view bytes, bool big_endian) {
    std::basic_string<Unit> units(bytes.size() / sizeof(Unit), Unit{});
    char* first = reinterpret_cast<char*>(units.data());
    bytes.copy(first, bytes.size());
    for (std::size_t at = 0; big_endian && at < bytes.size(); at += sizeof(Unit)) {
        std::reverse(first + at, first + at + sizeof(Unit));
    }
    return units;
}

} // namespace

detail::CleanText to_utf8(std::string_view bytes, std::size_t width, bool big_endian) try {
    if (bytes.size() % width != 0) {
        return {.problem = broken};
    }
    // Windows has no call for UTF-32, and <filesystem> has.
    const std::wstring wide = width == 2 ? units_of<wchar_t>(bytes, big_endian)
                                         : std::filesystem::path{units_of<char32_t>(bytes, big_endian)}.native();
    std::string text = narrow(wide, WC_ERR_INVALID_CHARS);
    const bool whole = text.empty() == wide.empty();
    return {std::move(text), whole ? "" : broken};
} catch (const std::system_error&) {
    return {.problem = broken};
}

} // namespace cushim::platform
