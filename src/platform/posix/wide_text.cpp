#include "platform/encoding.hpp"

#include <cstdint>

#include <iconv.h>

namespace cushim::platform {

std::optional<std::string> to_utf8(std::string_view bytes, std::size_t width, bool big_endian) {
    const std::string name = std::string{width == 2 ? "UTF-16" : "UTF-32"} + (big_endian ? "BE" : "LE");
    std::string text(2 * bytes.size(), '\0');
    iconv_t converter = iconv_open("UTF-8", name.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        return std::nullopt;
    }
    char* from = const_cast<char*>(bytes.data());
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    text.resize(text.size() - room);
    return unread == 0 ? std::optional{std::move(text)} : std::nullopt;
}

} // namespace cushim::platform
