#include "loader/shared_object.hpp"

#include "base/text.hpp"

#include <array>

namespace cushim::detail {

bool Bytes::read_text(std::uint64_t offset, std::string& into) const {
    constexpr std::size_t longest = 65536;
    std::array<char, 128> piece{};
    into.clear();
    while (into.size() < longest && holds(offset, into.size() + 1)) {
        const std::string_view text{piece.data(), read(offset + into.size(), piece)};
        const std::size_t end = text.find('\0');
        into += text.substr(0, end);
        if (end != std::string_view::npos || text.empty()) {
            return !text.empty();
        }
    }
    return false;
}

Image rejected(Fate fate, std::string detail) {
    return {.fate = fate, .detail = std::move(detail)};
}

Image truncated(const Bytes& bytes, const char* what) {
    if (bytes.size() == 0) {
        return rejected(Fate::damaged, "the file is empty");
    }
    return rejected(Fate::damaged, concat("the file is truncated: its ", bytes.size(), " bytes end before ", what));
}

} // namespace cushim::detail
