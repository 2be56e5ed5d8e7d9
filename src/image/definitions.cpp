#include "image/definitions.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cstdint>

namespace cushim::detail {
namespace {

/// The name in ".func (.param .b32 result) name(" or ".global .align 4 .b8 name[8]".
std::string_view declared_name(std::string_view declaration) {
    int depth = 0;
    for (std::size_t at = 1; at < declaration.size(); ++at) {
        const char c = declaration[at];
        depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
        if (depth == 0 && is_word(c) && !is_digit(c) && !is_word(declaration[at - 1]) && declaration[at - 1] != '.') {
            const std::string_view rest = declaration.substr(at);
            return {rest.begin(), std::find_if_not(rest.begin(), rest.end(), is_word)};
        }
    }
    return {};
}

std::set<std::string_view> ptx_definitions(std::string_view ptx) {
    std::set<std::string_view> names;
    bool may_repeat = false;
    for (std::size_t at = 0; at < ptx.size();) {
        const std::string_view rest = ptx.substr(at);
        std::size_t length = 1;
        if (rest.starts_with("//") || rest.starts_with("/*")) {
            length = std::min(rest.find(rest[1] == '/' ? "\n" : "*/"), rest.size());
        } else if (rest.starts_with(".weak") || rest.starts_with(".extern")) {
            may_repeat = true;
        } else if (rest.starts_with(".visible") || (rest.starts_with(".entry") && !may_repeat)) {
            // A kernel is found by its name even if it is not visible.
            names.insert(declared_name(rest));
        } else if (rest[0] == ';' || rest[0] == '{') {
            may_repeat = false;
        }
        at += length;
    }
    return names;
}

/// Nothing for a range that the file does not hold.
std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size = std::string_view::npos) {
    return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view{};
}

std::uint64_t field(std::string_view bytes, std::uint64_t offset, std::size_t size) {
    std::uint64_t value = 0;
    slice(bytes, offset, size).copy(reinterpret_cast<char*>(&value), size);
    return value;
}

/// The offsets are those of ELF64's file header, section headers and symbols.
std::set<std::string_view> cubin_definitions(std::string_view elf) {
    constexpr std::uint64_t symbol_table = 2;
    constexpr std::uint64_t global = 1;
    constexpr std::uint64_t first_special_section = 0xFF00;
    const auto header = [&](std::uint64_t index) { return slice(slice(elf, field(elf, 40, 8)), 64 * index, 64); };
    const auto contents = [&](std::uint64_t index) {
        return slice(elf, field(header(index), 24, 8), field(header(index), 32, 8));
    };
    std::set<std::string_view> names;
    for (std::uint64_t index = 0; index < field(elf, 60, 2); ++index) {
        if (field(header(index), 4, 4) != symbol_table) {
            continue;
        }
        const std::string_view strings = contents(field(header(index), 40, 4));
        for (std::string_view symbol = contents(index); !symbol.empty(); symbol = slice(symbol, 24)) {
            const std::uint64_t section = field(symbol, 6, 2);
            const std::string_view name = slice(strings, field(symbol, 0, 4));
            if (field(symbol, 4, 1) >> 4U == global && section != 0 && section < first_special_section) {
                names.insert(name.substr(0, name.find('\0')));
            }
        }
    }
    return names;
}

} // namespace

std::set<std::string_view> strong_definitions(const Binary& binary) {
    std::set<std::string_view> names;
    if (binary.kind() == BinaryKind::ptx) {
        names = ptx_definitions(binary.text());
    } else if (binary.kind() == BinaryKind::cubin && binary.text().starts_with("\177ELF")) {
        names = cubin_definitions(binary.text());
    }
    names.erase("");
    return names;
}

} // namespace cushim::detail
