#include "base/text.hpp"

#include "support/test.hpp"

namespace cushim::detail {
namespace {

TEST_CASE("printable keeps text and spells out controls and invalid UTF-8") {
    CHECK(printable("gr\xC3\xB6\xC3\x9F \xE9\xA9\xB1 \xF0\x9F\x99\x82") ==
          "gr\xC3\xB6\xC3\x9F \xE9\xA9\xB1 \xF0\x9F\x99\x82");
    CHECK(printable("\x1B[2J\n\x7F") == R"(\x1b[2J\x0a\x7f)");
    CHECK(printable("\xC2\x9B") == R"(\xc2\x9b)");                 // A control sequence's one-character start.
    CHECK(printable("\xE2\x80\x8F") == R"(\xe2\x80\x8f)");         // The right-to-left mark.
    CHECK(printable("\xC0\x80") == R"(\xc0\x80)");                 // Overlong.
    CHECK(printable("\xED\xA0\x80") == R"(\xed\xa0\x80)");         // A surrogate.
    CHECK(printable("\xF4\x90\x80\x80") == R"(\xf4\x90\x80\x80)"); // Past the last code point.
    CHECK(printable("a\xE9\xA9") == R"(a\xe9\xa9)");               // Cut short.
}

TEST_CASE("text is joined, trimmed, split and replaced") {
    CHECK(concat("a", 1, ' ', std::string{"b"}, -2L) == "a1 b-2");
    CHECK(trim(" \t a b\r\n") == "a b");
    CHECK(trim("  ") == "");
    CHECK(unquote(" 'a' ") == "a");
    CHECK(unquote("\"") == "\"");
    CHECK(split(":a::b", ':') == std::vector<std::string_view>{"", "a", "", "b"});
    CHECK(replace_all("{x}.{x}", "{x}", "{x}{x}") == "{x}{x}.{x}{x}");
}

} // namespace
} // namespace cushim::detail
