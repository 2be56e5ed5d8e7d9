// Text as people save it.
#include "platform/encoding.hpp"

#include "support/test.hpp"

#include <cstdlib>

using namespace std::string_view_literals;
using cushim::detail::clean_text;

TEST_CASE("text is the same however it was saved") {
    for (const auto bytes : {"a\nb\n"sv, "a\nb"sv, "a\r\nb\r\n"sv, "a\rb\r"sv, "a\r\r\nb"sv, "\xEF\xBB\xBF\x61\nb"sv,
                             "a\nb\n\0\0"sv, "a\nb\n\x1A"sv}) {
        CHECK(clean_text(bytes).text == "a\nb\n");
    }
    CHECK(clean_text("caf\xE9\r\rx").text == "caf\xE9\n\nx\n");
    CHECK(clean_text("").text.empty());
}

TEST_CASE("text that would be cut short is refused") {
    CHECK(clean_text("a\nb\0c"sv).problem == "has a NUL byte on line 2: save it as UTF-8");
    CHECK(clean_text("i\0n\0t\0 \0x\0"sv).problem == "has a NUL byte on line 1: save it as UTF-8");
}

TEST_CASE("UTF-16 and UTF-32 are converted by their byte-order mark, unless they are broken") {
    SKIP_UNLESS(std::getenv("CUSHIM_TEST_EMULATOR") == nullptr ||
                    !cushim::test::contains(clean_text("\xFF\xFE").problem, "iconv has no converter"),
                "the cross compiler's C library comes without iconv's converters");
    for (const auto bytes : {"\xFF\xFE\x61\0\r\0\n\0b\0"sv, "\xFE\xFF\0a\0\n\0b"sv, "\xFE\xFF\0a\0\n\0b\0"sv,
                             "\xFF\xFE\0\0a\0\0\0\n\0\0\0b\0\0\0"sv, "\0\0\xFE\xFF\0\0\0a\0\0\0\n\0\0\0b"sv}) {
        CHECK(clean_text(bytes).text == "a\nb\n");
    }
    CHECK(clean_text("\xFF\xFE\xE9\0\xAC\x20\x3D\xD8\x00\xDE"sv).text == "é€😀\n");
    CHECK(clean_text("\xFF\xFE\n\0\x3D\xD8x\0"sv).problem == "is UTF-16 with a broken character");
    CHECK(clean_text("\xFF\xFEx\0y"sv).problem == "is UTF-16 with a broken character");
    CHECK(clean_text("\xFF\xFE\0\0\0\0\x11\0"sv).problem == "is UTF-32 with a broken character");
}
