#include "platform/encoding.hpp"

#include <cstdint>

#include <iconv.h>

namespace cushim::platform {

detail::CleanText to_utf8(std::string_view bytes, std::size_t width, bool big_endian) {
    const std::string name = std::string{width == 2 ? "UTF-16" : "UTF-32"} + (big_endian ? "BE" : "LE");
    std::string text(2 * bytes.size(), '\0');
    iconv_t converter = iconv_open("UTF-8", name.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        return {.problem = "that this system's iconv has no converter for: save it as UTF-8"};
    }
    char* from = const_cast<char*>(bytes.data());
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    text.resize(text.size() - room);
    return {std::move(text), unread == 0 ? "" : "with a broken character"};
}

} // namespace cushim::platform
