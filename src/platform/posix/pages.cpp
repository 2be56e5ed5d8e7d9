#include "platform/pages.hpp"

#include <array>
#include <cstdint>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cushim::platform {

std::byte* map_pages(std::size_t bytes) noexcept {
    void* mapped = mmap(nullptr, bytes + huge_page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        return nullptr;
    }
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page_bytes;
    std::byte* pages = static_cast<std::byte*>(mapped) + lead;
    if (lead != 0) {
        munmap(mapped, lead);
    }
    munmap(pages + bytes, huge_page_bytes - lead);
    madvise(pages, bytes, MADV_HUGEPAGE);
    madvise(pages, bytes, MADV_DONTFORK);
    return pages;
}

void unmap_pages(std::byte* pages, std::size_t bytes) noexcept {
    munmap(pages, bytes);
}

bool is_readable(const void* address) noexcept {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return false;
    }
    // The kernel fails the call where the process would fault. Sanitizers would take `write` for a read of the byte.
    const bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

} // namespace cushim::platform
