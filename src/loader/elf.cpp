// The 64-bit little-endian ELF headers of a shared library.
#include "loader/shared_object.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

struct ElfHeader {
    std::array<char, 16> identity;
    std::uint16_t type;
    std::uint16_t machine;
    std::uint32_t version;
    std::uint64_t entry;
    std::uint64_t segments_offset;
    std::uint64_t sections_offset;
    std::uint32_t flags;
    std::uint16_t header_size;
    std::uint16_t segment_size;
    std::uint16_t segment_count;
    std::uint16_t section_size;
    std::uint16_t section_count;
    std::uint16_t section_names;
};

struct Segment {
    std::uint32_t type;
    std::uint32_t flags;
    std::uint64_t offset;
    std::uint64_t address;
    std::uint64_t physical_address;
    std::uint64_t file_size;
    std::uint64_t memory_size;
    std::uint64_t alignment;
};

struct Dynamic {
    std::uint64_t tag;
    std::uint64_t value;
};

constexpr std::string_view magic = "\x7f"
                                   "ELF";
constexpr std::uint16_t shared_object = 3;
constexpr std::uint32_t load_segment = 1;
constexpr std::uint32_t dynamic_segment = 2;
constexpr std::uint64_t tag_needed = 1;
constexpr std::uint64_t tag_strings = 5;
constexpr std::uint64_t tag_soname = 14;
constexpr std::uint64_t tag_rpath = 15;
constexpr std::uint64_t tag_runpath = 29;
constexpr std::uint64_t tag_flags_1 = 0x6ffffffb;
constexpr std::uint64_t flag_program = 0x08000000;
constexpr std::uint64_t most_dynamic_entries = 1024;

Image read_names(const Bytes& bytes, std::span<const Segment> segments, std::span<const Dynamic> entries) {
    const auto value_of = [&](std::uint64_t tag) {
        const auto entry = std::find_if(entries.begin(), entries.end(), [&](auto& e) { return e.tag == tag; });
        return entry != entries.end() ? std::optional{entry->value} : std::nullopt;
    };
    if ((value_of(tag_flags_1).value_or(0) & flag_program) != 0) {
        return rejected(Fate::damaged, "it is a program, not a shared library");
    }
    const std::optional<std::uint64_t> strings = value_of(tag_strings);
    const auto home = std::find_if(segments.begin(), segments.end(), [&](const Segment& segment) {
        return strings && segment.type == load_segment && *strings - segment.address < segment.file_size;
    });
    if (home == segments.end()) {
        return rejected(Fate::damaged, "it has no table of names");
    }
    const std::uint64_t start = home->offset + (*strings - home->address);
    const std::uint64_t path_tag = value_of(tag_runpath) ? tag_runpath : tag_rpath;
    Image image;
    for (const Dynamic& entry : entries) {
        std::string* text = entry.tag == tag_needed   ? &image.needed.emplace_back()
                            : entry.tag == tag_soname ? &image.soname
                            : entry.tag == path_tag   ? &image.run_path
                                                      : nullptr;
        if (text != nullptr && !(bytes.holds(start, entry.value) && bytes.read_text(start + entry.value, *text))) {
            return rejected(Fate::damaged, "its table of names is corrupt");
        }
    }
    return image;
}

Image read_segments(const Bytes& bytes, std::span<const Segment> segments) {
    const Segment* dynamic = nullptr;
    for (const Segment& segment : segments) {
        // The system maps what the headers promise, and touching a page that the file lacks raises SIGBUS.
        if (segment.type == load_segment && !bytes.holds(segment.offset, segment.file_size)) {
            return truncated(bytes, "its code and data");
        }
        dynamic = segment.type == dynamic_segment ? &segment : dynamic;
    }
    if (dynamic == nullptr) {
        return rejected(Fate::damaged, "it has no dynamic section");
    }
    std::vector<Dynamic> entries(std::min(dynamic->file_size / sizeof(Dynamic), most_dynamic_entries));
    if (!bytes.read_all(dynamic->offset, std::span{entries})) {
        return truncated(bytes, "its dynamic section");
    }
    entries.erase(std::find_if(entries.begin(), entries.end(), [](auto& e) { return e.tag == 0; }), entries.end());
    return read_names(bytes, segments, entries);
}

} // namespace

Image read_elf(const Bytes& bytes) {
    ElfHeader header{};
    const std::size_t length = bytes.read(0, {reinterpret_cast<char*>(&header), sizeof header});
    if (!magic.starts_with({header.identity.data(), std::min(length, magic.size())})) {
        return rejected(Fate::damaged, "it is not a shared library");
    }
    if (length < sizeof header) {
        return truncated(bytes, "its header");
    }
    if (header.identity[4] != 2) {
        return rejected(Fate::wrong_machine, "it is a 32-bit library");
    }
    if (header.identity[5] != 1 || header.machine != elf_machine) {
        return rejected(Fate::wrong_machine, concat("it is for another processor (ELF machine ", header.machine, ")"));
    }
    if (header.type != shared_object || header.segment_size != sizeof(Segment)) {
        return rejected(Fate::damaged, "it is not a shared library");
    }
    std::vector<Segment> segments(header.segment_count);
    if (!bytes.read_all(header.segments_offset, std::span{segments})) {
        return truncated(bytes, "its program headers");
    }
    // The section table is never loaded, but it is usually the last thing in the file.
    if (!bytes.holds(header.sections_offset, std::uint64_t{header.section_count} * header.section_size)) {
        return truncated(bytes, "its section table");
    }
    return read_segments(bytes, segments);
}

} // namespace cushim::detail
