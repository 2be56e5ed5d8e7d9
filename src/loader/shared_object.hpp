// Reading a shared library's headers without loading it. The bytes may be anything.
#pragma once

#include <cushim/loader.hpp>

#include <cstdint>
#include <span>

namespace cushim::detail {

/// A file's bytes, wherever they are.
class Bytes {
public:
    [[nodiscard]] virtual std::uint64_t size() const noexcept = 0;
    /// Returns the number of bytes read, which is less than asked only at the end.
    [[nodiscard]] virtual std::size_t read(std::uint64_t offset, std::span<char> into) const noexcept = 0;

    [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t length) const noexcept {
        return offset <= size() && length <= size() - offset;
    }

    /// False if the file does not hold all of them.
    template <class T>
    [[nodiscard]] bool read_all(std::uint64_t offset, std::span<T> into) const noexcept {
        return holds(offset, into.size_bytes()) &&
               read(offset, {reinterpret_cast<char*>(into.data()), into.size_bytes()}) == into.size_bytes();
    }

    template <class T>
    [[nodiscard]] bool read_one(std::uint64_t offset, T& into) const noexcept {
        return read_all(offset, std::span<T>{&into, 1});
    }

    /// False if no NUL ends the text within the file and a sane length.
    [[nodiscard]] bool read_text(std::uint64_t offset, std::string& into) const;

protected:
    ~Bytes() = default;
};

/// What the headers say.
struct Image {
    /// `accepted` means that the headers give no cause to reject it.
    Fate fate = Fate::accepted;
    std::string detail{};
    std::string soname{};
    std::vector<std::string> needed{};
    /// DT_RUNPATH, or else DT_RPATH.
    std::string run_path{};
};

/// The machine numbers that this process can load.
#if defined(__x86_64__) || defined(_M_X64)
inline constexpr std::uint16_t elf_machine = 62;
inline constexpr std::uint16_t pe_machine = 0x8664;
#elif defined(__aarch64__) || defined(_M_ARM64)
inline constexpr std::uint16_t elf_machine = 183;
inline constexpr std::uint16_t pe_machine = 0xAA64;
#elif defined(__powerpc64__)
inline constexpr std::uint16_t elf_machine = 21;
inline constexpr std::uint16_t pe_machine = 0;
#else
// NVIDIA ships nothing for other processors, so every file is for the wrong machine.
inline constexpr std::uint16_t elf_machine = 0xFFFF;
inline constexpr std::uint16_t pe_machine = 0xFFFF;
#endif

Image read_elf(const Bytes& bytes);
Image read_pe(const Bytes& bytes);

Image rejected(Fate fate, std::string detail);
/// Rejects a file that ends before `what` does.
Image truncated(const Bytes& bytes, const char* what);

} // namespace cushim::detail
