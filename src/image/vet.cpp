#include "image/vet.hpp"

#include "image/ptx.hpp"
#include "platform/encoding.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace cushim::detail {
namespace {

constexpr std::string_view elf_magic = "\177ELF";
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

class Image {
public:
    Image(std::string_view bytes, std::string_view subject, const char* call)
        : bytes_{bytes}, subject_{subject}, call_{call} {}

    template <class... Parts>
    [[noreturn]] void refuse(const Parts&... parts) const {
        fail(CUDA_ERROR_INVALID_IMAGE, call_, subject_, " ", parts...);
    }

    void require(std::uint64_t offset, std::uint64_t count, const char* part) const {
        if (!fits(offset, count, bytes_.size())) {
            refuse("is truncated: it has ", bytes_.size(), " bytes, but its ", part, " takes ", count, " from byte ",
                   offset);
        }
    }

    /// A little-endian number.
    [[nodiscard]] std::uint64_t read(std::uint64_t offset, std::size_t size) const {
        require(offset, size, "header");
        std::uint64_t value = 0;
        for (std::size_t i = size; i-- > 0;) {
            value = value << 8U | static_cast<unsigned char>(bytes_[offset + i]);
        }
        return value;
    }

    [[nodiscard]] Image part(std::uint64_t offset, std::uint64_t count, const char* what) const {
        require(offset, count, what);
        return {bytes_.substr(offset, count), subject_, call_};
    }

    [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

private:
    std::string_view bytes_;
    std::string_view subject_;
    const char* call_;
};

/// A kernel's .nv.info section is a list of records: a format, a kind, and 16 bits of value or of length.
std::optional<Signature> read_parameters(const Image& info) {
    constexpr std::uint64_t with_length = 4;
    constexpr std::uint64_t parameter = 0x17;
    constexpr std::uint64_t large_parameter = 0x45;
    constexpr std::uint64_t parameter_bytes = 0x19;
    std::vector<std::pair<std::uint64_t, std::size_t>> sizes_by_place;
    bool has_parameters = false;
    std::uint64_t at = 0;
    while (at + 4 <= info.bytes().size()) {
        const std::uint64_t kind = info.read(at + 1, 1);
        if (kind == parameter || kind == large_parameter) {
            const std::uint64_t size = kind == parameter ? info.read(at + 12, 4) >> 18U : info.read(at + 12, 2);
            sizes_by_place.emplace_back(info.read(at + 8, 2), static_cast<std::size_t>(size));
        }
        has_parameters = has_parameters || kind == parameter_bytes;
        at += 4 + (info.read(at, 1) == with_length ? info.read(at + 2, 2) : 0);
    }
    if (at != info.bytes().size() || has_parameters == sizes_by_place.empty()) {
        return std::nullopt;
    }
    std::sort(sizes_by_place.begin(), sizes_by_place.end());
    Signature signature;
    for (const auto& [place, size] : sizes_by_place) {
        signature.push_back({.type = {.size = size}});
    }
    return signature;
}

/// A fatbin holds a kernel once for each architecture.
void add_signature(Signatures& signatures, std::string_view symbol, const Signature& signature) {
    if (const auto [known, added] = signatures.emplace(symbol, signature); !added) {
        refine(known->second, signature);
    }
}

void vet_cubin(const Image& image, Signatures& signatures) {
    constexpr std::uint64_t header_size = 64;
    constexpr std::uint64_t cuda_machine = 190;
    image.require(0, header_size, "ELF header");
    if (image.read(18, 2) != cuda_machine || image.read(4, 1) != 2) {
        image.refuse("is not CUDA code: it is an ELF file for another processor, such as a host program or object");
    }

    image.require(image.read(32, 8), image.read(54, 2) * image.read(56, 2), "segment table");
    const std::uint64_t table = image.read(40, 8);
    const std::uint64_t entry_size = image.read(58, 2);
    const std::uint64_t count = image.read(60, 2);
    image.require(table, entry_size * count, "section table");
    const auto contents = [&](std::uint64_t index) {
        const std::uint64_t section = table + index * entry_size;
        return image.part(image.read(section + 24, 8), image.read(section + 32, 8), "section");
    };
    const std::uint64_t names_index = image.read(62, 2);
    const std::string_view names = names_index < count ? contents(names_index).bytes() : "";
    for (std::uint64_t i = 0; i < count; ++i) {
        // NVIDIA's own section types include some that take no room in the file.
        constexpr std::uint64_t last_stored_type = 3;
        const std::uint64_t type = image.read(table + i * entry_size + 4, 4);
        if (type != 0 && type <= last_stored_type) {
            static_cast<void>(contents(i));
        }

        constexpr std::string_view prefix = ".nv.info.";
        std::string_view name =
            names.substr(std::min<std::uint64_t>(image.read(table + i * entry_size, 4), names.size()));
        name = name.substr(0, name.find('\0'));
        if (!name.starts_with(prefix)) {
            continue;
        }
        if (const auto parameters = read_parameters(contents(i))) {
            add_signature(signatures, name.substr(prefix.size()), *parameters);
        }
    }
}

void read_ptx_text(const Image& image, std::string_view text, Signatures& signatures) {
    if (!read_ptx(text, [&](std::string_view symbol, const Signature& signature) {
            add_signature(signatures, symbol, signature);
        })) {
        image.refuse("nests brackets more than ", most_ptx_nesting, " deep, which is the limit");
    }
}

void vet_fatbin(const Image& image, Signatures& signatures) {
    const std::uint64_t header_size = image.read(6, 2);
    const std::uint64_t size = image.read(8, 8);
    image.require(header_size, size, "content");
    if (size == 0) {
        image.refuse("is an empty fatbin");
    }
    for (std::uint64_t entry = header_size; entry < header_size + size;) {
        const std::uint64_t entry_header = image.read(entry + 4, 4);
        const std::uint64_t payload = image.read(entry + 8, 8);
        if (entry_header == 0) {
            image.refuse("is a damaged fatbin: the entry at byte ", entry, " has no header");
        }
        const Image code = image.part(entry + entry_header, payload, "entry");
        if (code.bytes().starts_with(elf_magic)) {
            vet_cubin(code, signatures);
        }
        constexpr std::uint64_t ptx = 1;
        constexpr std::uint64_t unpacked_size = 56; // zero unless the entry is compressed
        if (image.read(entry, 2) == ptx && entry_header >= unpacked_size + 8 &&
            image.read(entry + unpacked_size, 8) == 0) {
            read_ptx_text(image, code.bytes(), signatures);
        }
        entry += entry_header + payload;
    }
}

VettedImage vet_ptx(const Image& image, std::string_view bytes) {
    CleanText clean = clean_text(bytes);
    if (!clean.problem.empty()) {
        if (bytes.find(".version") != std::string_view::npos) {
            image.refuse("is damaged PTX: it ", clean.problem);
        }
        image.refuse("is not CUDA code: it is neither PTX, a CUBIN nor a fatbin");
    }
    const std::string_view code = skip_comments(clean.text);
    if (code.empty()) {
        image.refuse("is empty, but for white space and comments");
    }
    if (code.find(".version") == std::string_view::npos) {
        image.refuse("is not CUDA code: it is neither PTX, a CUBIN nor a fatbin",
                     code.find("__global__") != std::string_view::npos
                         ? "; it looks like source code, which cushim::compile turns into a Binary"
                         : "");
    }
    Signatures signatures;
    read_ptx_text(image, code, signatures);
    return {std::move(clean.text), std::move(signatures)};
}

} // namespace

void check_image_size(std::uint64_t bytes, std::string_view subject, const char* call) {
    if (bytes > std::uint64_t{1} << 30U) {
        Image{{}, subject, call}.refuse("has ", bytes, " bytes, and the limit for a module is 1 GiB");
    }
}

VettedImage vet_image(std::string_view bytes, std::string_view subject, const char* call) {
    const Image image{bytes, subject, call};
    if (bytes.empty()) {
        image.refuse("is empty");
    }
    check_image_size(bytes.size(), subject, call);
    Signatures signatures;
    if (bytes.starts_with(elf_magic)) {
        vet_cubin(image, signatures);
    } else if (bytes.starts_with(fatbin_magic)) {
        vet_fatbin(image, signatures);
    } else {
        return vet_ptx(image, bytes);
    }
    return {std::string{bytes}, std::move(signatures)};
}

bool spells_its_signatures(const Binary& binary) {
    if (binary.kind() == BinaryKind::lto_ir || binary.kind() == BinaryKind::optix_ir) {
        // OptiX launches its own programs.
        return binary.kind() == BinaryKind::optix_ir;
    }
    const Signatures kernels = vet_image(binary.text(), "the code", "compile").signatures;
    return std::all_of(kernels.begin(), kernels.end(),
                       [](const auto& kernel) { return kernel.first.starts_with("_Z") || kernel.second.empty(); });
}

} // namespace cushim::detail
