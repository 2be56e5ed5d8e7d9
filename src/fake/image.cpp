// Reads the declarations of a CUBIN, and picks a fatbin's member.
#include "fake/image.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

namespace cushim::fake {
namespace {

constexpr std::string_view elf_magic = "\177ELF";
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::size_t elf_header_bytes = 64;
constexpr std::size_t section_header_bytes = 64;
constexpr std::size_t fatbin_header_bytes = 16;

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        throw BadImage{CUDA_ERROR_INVALID_IMAGE};
    }
    return bytes.substr(offset, size);
}

/// A little-endian number.
std::uint64_t field(std::string_view bytes, std::uint64_t offset, std::size_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, slice(bytes, offset, size).data(), size);
    return value;
}

std::string name_at(std::string_view names, std::uint64_t offset) {
    names.remove_prefix(slice(names, 0, offset).size());
    return std::string{names.substr(0, names.find('\0'))};
}

struct Section {
    std::string name{};
    std::uint64_t type = 0;
    std::uint64_t size = 0;
    std::uint64_t link = 0;
    std::string_view bytes{}; ///< Empty if it takes no room in the file.
};

std::vector<Section> read_sections(std::string_view elf) {
    constexpr std::uint64_t first_vendor_type = 0x70000000;
    const std::uint64_t count = field(elf, 60, 2);
    const std::string_view table = slice(elf, field(elf, 40, 8), count * section_header_bytes);
    const std::string_view names_header = slice(table, field(elf, 62, 2) * section_header_bytes, section_header_bytes);
    const std::string_view names = slice(elf, field(names_header, 24, 8), field(names_header, 32, 8));
    std::vector<Section> sections;
    for (std::uint64_t index = 0; index < count; ++index) {
        const std::string_view header = table.substr(index * section_header_bytes);
        Section section{name_at(names, field(header, 0, 4)), field(header, 4, 4), field(header, 32, 8),
                        field(header, 40, 4)};
        // Program data, symbols, strings, and the kernels' attributes.
        if ((section.type >= 1 && section.type <= 3) || section.type == first_vendor_type) {
            section.bytes = slice(elf, field(header, 24, 8), section.size);
        }
        sections.push_back(std::move(section));
    }
    return sections;
}

void read_kernel_attributes(std::string_view records, KernelInfo& kernel) {
    constexpr std::uint64_t sized_record = 4;
    constexpr std::uint64_t most_threads = 0x05;
    constexpr std::uint64_t parameter = 0x17;
    constexpr std::uint64_t large_parameter = 0x45;
    while (!records.empty()) {
        const std::uint64_t attribute = field(records, 1, 1);
        const auto value = slice(records, 4, field(records, 0, 1) == sized_record ? field(records, 2, 2) : 0);
        if (attribute == parameter || attribute == large_parameter) {
            const std::size_t index = field(value, 4, 2);
            kernel.parameters.resize(std::max(kernel.parameters.size(), index + 1));
            kernel.parameters[index] = {field(value, 6, 2),
                                        attribute == parameter ? field(value, 8, 4) >> 18 : field(value, 8, 2)};
        } else if (attribute == most_threads) {
            kernel.most_threads = field(value, 0, 4) * field(value, 4, 4) * field(value, 8, 4);
        }
        records.remove_prefix(4 + value.size());
    }
}

void read_symbol(std::string_view symbol, const std::string& name, const std::vector<Section>& sections, Image& image) {
    constexpr std::uint64_t function = 2;
    constexpr std::uint64_t section_symbol = 3;
    constexpr std::uint64_t entry_point = 0x10;
    const std::uint64_t type = field(symbol, 4, 1) & 0xf;
    const std::uint64_t home = field(symbol, 6, 2);
    if (type == function && (field(symbol, 5, 1) & entry_point) != 0) {
        KernelInfo kernel{.name = name};
        for (const Section& section : sections) {
            if (section.name == ".nv.info." + name) {
                read_kernel_attributes(section.bytes, kernel);
            }
            // From sm_90 on, the section starts with the kilobyte that the driver reserves.
            if (section.name == ".nv.shared." + name) {
                kernel.shared_bytes = section.size - (image.arch >= 90 && section.size >= 1024 ? 1024 : 0);
            }
        }
        image.kernels.push_back(std::move(kernel));
    } else if (type != section_symbol && home < sections.size() && field(symbol, 16, 8) != 0 &&
               (sections[home].name.starts_with(".nv.global") || sections[home].name == ".nv.constant3")) {
        GlobalInfo global{.name = name, .size = field(symbol, 16, 8)};
        if (!sections[home].bytes.empty()) {
            for (const char byte : slice(sections[home].bytes, field(symbol, 8, 8), global.size)) {
                global.initial.push_back(static_cast<std::byte>(byte));
            }
        }
        image.globals.push_back(std::move(global));
    }
}

Image read_cubin(std::string_view elf) {
    constexpr std::uint64_t cuda_machine = 190;
    constexpr std::uint64_t symbol_table = 2;
    constexpr std::size_t symbol_bytes = 24;
    if (field(elf, 4, 1) != 2 || field(elf, 18, 2) != cuda_machine) {
        throw BadImage{CUDA_ERROR_INVALID_IMAGE};
    }
    // The architecture moved to the second byte of the flags with version 8 of the ABI.
    Image image{.arch = static_cast<int>(field(elf, field(elf, 8, 1) >= 8 ? 49 : 48, 1))};
    const std::vector<Section> sections = read_sections(elf);
    for (const Section& table : sections) {
        if (table.type != symbol_table || table.link >= sections.size()) {
            continue;
        }
        for (std::string_view rest = table.bytes; rest.size() >= symbol_bytes; rest.remove_prefix(symbol_bytes)) {
            read_symbol(rest, name_at(sections[table.link].bytes, field(rest, 0, 4)), sections, image);
        }
    }
    return image;
}

bool runs_on(bool is_ptx, int built_for, int arch) {
    return built_for <= arch && (is_ptx || built_for / 10 == arch / 10);
}

Image read_fatbin(std::string_view fatbin, int arch) {
    constexpr std::uint64_t ptx_member = 1;
    constexpr std::uint64_t cubin_member = 2;
    constexpr std::uint64_t compressed = 0xa000;
    std::optional<Image> chosen;
    CUresult otherwise = CUDA_ERROR_NO_BINARY_FOR_GPU;
    for (auto rest = slice(fatbin, field(fatbin, 6, 2), field(fatbin, 8, 8)); !rest.empty();) {
        const std::uint64_t kind = field(rest, 0, 2);
        const std::string_view header = slice(rest, 0, field(rest, 4, 4));
        const std::string_view member = slice(rest, header.size(), field(header, 8, 8));
        rest.remove_prefix(header.size() + member.size());
        if ((kind != ptx_member && kind != cubin_member) ||
            !runs_on(kind == ptx_member, static_cast<int>(field(header, 28, 4)), arch)) {
            continue;
        }
        if ((field(header, 40, 8) & compressed) != 0) {
            otherwise = CUDA_ERROR_NOT_SUPPORTED;
        } else if (!chosen || chosen->is_ptx) {
            chosen = kind == ptx_member ? read_ptx(member) : read_cubin(member);
        }
    }
    if (!chosen) {
        throw BadImage{otherwise};
    }
    return *chosen;
}

} // namespace

Image read_image(std::string_view bytes, int arch) {
    if (bytes.starts_with(fatbin_magic)) {
        return read_fatbin(bytes, arch);
    }
    Image image = bytes.starts_with(elf_magic) ? read_cubin(bytes) : read_ptx(bytes);
    if (runs_on(image.is_ptx, image.arch, arch)) {
        return image;
    }
    if (!image.is_ptx) {
        throw BadImage{CUDA_ERROR_NO_BINARY_FOR_GPU};
    }
    throw BadImage{CUDA_ERROR_INVALID_PTX,
                   "ptxas fatal   : SM version specified by .target is higher than default SM version assumed"};
}

std::string_view measure_image(const void* start) {
    const auto* bytes = static_cast<const char*>(start);
    if (std::strncmp(bytes, fatbin_magic.data(), fatbin_magic.size()) == 0) {
        const std::string_view header{bytes, fatbin_header_bytes};
        return {bytes, field(header, 6, 2) + field(header, 8, 8)};
    }
    if (std::strncmp(bytes, elf_magic.data(), elf_magic.size()) == 0) {
        const std::string_view header{bytes, elf_header_bytes};
        return {bytes, std::max(field(header, 40, 8) + field(header, 60, 2) * section_header_bytes,
                                field(header, 32, 8) + field(header, 56, 2) * field(header, 54, 2))};
    }
    return bytes;
}

} // namespace cushim::fake
