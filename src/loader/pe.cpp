// The headers of a 64-bit Windows DLL.
#include "loader/shared_object.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

struct PeHeader {
    std::uint32_t signature;
    std::uint16_t machine;
    std::uint16_t section_count;
    std::array<std::uint32_t, 3> unused;
    std::uint16_t optional_size;
    std::uint16_t characteristics;
};

struct Section {
    std::array<char, 8> name;
    std::uint32_t memory_size;
    std::uint32_t address;
    std::uint32_t file_size;
    std::uint32_t offset;
    std::array<std::uint32_t, 4> unused;
};

struct Import {
    std::array<std::uint32_t, 3> unused;
    std::uint32_t name;
    std::uint32_t addresses;
};

constexpr std::uint64_t header_pointer = 0x3C;
constexpr std::uint32_t signature = 0x4550;
constexpr std::uint16_t is_dll = 0x2000;
/// Where the import table's address stands in the optional header.
constexpr std::uint16_t imports_field = 120;
constexpr std::size_t most_imports = 1024;

std::optional<std::uint64_t> offset_of(std::span<const Section> sections, std::uint32_t address) {
    const auto home = std::find_if(sections.begin(), sections.end(), [&](const Section& section) {
        return address >= section.address && address - section.address < section.file_size;
    });
    return home != sections.end() ? std::optional{std::uint64_t{home->offset} + address - home->address} : std::nullopt;
}

Image read_imports(const Bytes& bytes, std::span<const Section> sections, std::uint32_t address) {
    Image image;
    const std::optional<std::uint64_t> table = offset_of(sections, address);
    for (Import entry{}; table && image.needed.size() < most_imports &&
                         bytes.read_one(*table + (image.needed.size() * sizeof entry), entry);) {
        if (entry.name == 0) {
            return image;
        }
        const std::optional<std::uint64_t> name = offset_of(sections, entry.name);
        if (!name || !bytes.read_text(*name, image.needed.emplace_back())) {
            break;
        }
    }
    return rejected(Fate::damaged, "its import table is corrupt");
}

} // namespace

Image read_pe(const Bytes& bytes) {
    std::array<char, 2> magic{};
    if (!std::string_view{"MZ"}.starts_with({magic.data(), bytes.read(0, magic)})) {
        return rejected(Fate::damaged, "it is not a DLL");
    }
    std::uint32_t start = 0;
    PeHeader header{};
    if (!bytes.read_one(header_pointer, start) || !bytes.read_one(start, header)) {
        return truncated(bytes, "its header");
    }
    if (header.signature != signature || (header.characteristics & is_dll) == 0) {
        return rejected(Fate::damaged, "it is not a DLL");
    }
    if (header.machine != pe_machine) {
        return rejected(Fate::wrong_machine, concat("it is for another processor (PE machine ", header.machine, ")"));
    }
    const std::uint64_t optional_header = start + std::uint64_t{sizeof header};
    std::vector<Section> sections(header.section_count);
    std::uint32_t imports = 0;
    if (!bytes.read_all(optional_header + header.optional_size, std::span{sections}) ||
        (header.optional_size > imports_field && !bytes.read_one(optional_header + imports_field, imports))) {
        return truncated(bytes, "its section table");
    }
    for (const Section& section : sections) {
        if (!bytes.holds(section.offset, section.file_size)) {
            return truncated(bytes, "its code and data");
        }
    }
    return imports != 0 ? read_imports(bytes, sections, imports) : Image{};
}

} // namespace cushim::detail
