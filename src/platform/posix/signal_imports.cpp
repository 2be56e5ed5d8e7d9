// Points the compilers' imports of signal and sigaction at a harmless function. That one is the C library's, since the
// compilers stay loaded after a plugin that holds cushim has gone.
#include "platform/posix/signal_imports.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <span>
#include <string_view>

#include <link.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

/// A library as the system loader has mapped it.
class LoadedLibrary {
public:
    explicit LoadedLibrary(const dl_phdr_info& info)
        : base_{info.dlpi_addr}, segments_{info.dlpi_phdr, info.dlpi_phnum} {}

    [[nodiscard]] bool holds(std::uintptr_t address, unsigned segment_type) const {
        return std::any_of(segments_.begin(), segments_.end(), [&](const Elf64_Phdr& segment) {
            return segment.p_type == segment_type && address - base_ - segment.p_vaddr < segment.p_memsz;
        });
    }

    /// An entry of the dynamic section, or 0.
    [[nodiscard]] std::uintptr_t value(Elf64_Sxword tag) const {
        for (const Elf64_Phdr& segment : segments_) {
            if (segment.p_type != PT_DYNAMIC) {
                continue;
            }
            for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
                 entry->d_tag != DT_NULL; ++entry) {
                if (entry->d_tag == tag) {
                    return entry->d_un.d_val;
                }
            }
        }
        return 0;
    }

    /// glibc adds the base to these entries where the section is writable.
    template <class T>
    [[nodiscard]] const T* table(Elf64_Sxword tag) const {
        const std::uintptr_t address = value(tag);
        return reinterpret_cast<const T*>(holds(address, PT_LOAD) ? address : base_ + address);
    }

    [[nodiscard]] std::string_view soname() const {
        return value(DT_SONAME) == 0 ? "" : table<char>(DT_STRTAB) + value(DT_SONAME);
    }

    void redirect(std::string_view import, std::uintptr_t target) const {
        const char* names = table<char>(DT_STRTAB);
        const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
        for (const Elf64_Rela& slot :
             std::span{table<Elf64_Rela>(DT_JMPREL), value(DT_PLTRELSZ) / sizeof(Elf64_Rela)}) {
            if (names + symbols[ELF64_R_SYM(slot.r_info)].st_name == import) {
                write(base_ + slot.r_offset, target);
            }
        }
    }

private:
    void write(std::uintptr_t address, std::uintptr_t target) const {
        const std::atomic_ref slot{*reinterpret_cast<std::uintptr_t*>(address)};
        if (slot == target) {
            return;
        }
        const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
        const std::uintptr_t start = address - address % page_size;
        auto* page = reinterpret_cast<void*>(start);
        // The loader protects only the pages that this segment fills to their end.
        if (!holds(start + page_size - 1, PT_GNU_RELRO)) {
            slot = target;
        } else if (mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
            slot = target;
            mprotect(page, page_size, PROT_READ);
        }
    }

    std::uintptr_t base_;
    std::span<const Elf64_Phdr> segments_;
};

// The loader's lock is held around this, so the copies of cushim in several plugins take turns.
int disable_signal_calls(dl_phdr_info* info, std::size_t /*size*/, void* /*data*/) {
    const LoadedLibrary library{*info};
    if (!library.soname().starts_with("libnvrtc.") && !library.soname().starts_with("libnvJitLink.")) {
        return 0;
    }
    // Someone else's compile has replaced the handlers, and needs the real functions to put them back.
    struct sigaction now{};
    sigaction(SIGTERM, nullptr, &now);
    if (library.holds(reinterpret_cast<std::uintptr_t>(now.sa_handler), PT_LOAD)) {
        return 0;
    }
    // It ignores its arguments and returns 0, which reads as SIG_DFL and as success.
    const auto harmless = reinterpret_cast<std::uintptr_t>(&sched_yield);
    library.redirect("signal", harmless);
    library.redirect("sigaction", harmless);
    return 0;
}

} // namespace

void disable_compilers_signal_calls() noexcept {
    dl_iterate_phdr(disable_signal_calls, nullptr);
}

} // namespace cushim::platform
