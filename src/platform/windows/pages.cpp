#include "platform/pages.hpp"

#include "platform/windows/win32.hpp"

namespace cushim::platform {

std::byte* map_pages(std::size_t bytes) noexcept {
    return static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void unmap_pages(std::byte* pages, std::size_t /*bytes*/) noexcept {
    VirtualFree(pages, 0, MEM_RELEASE);
}

bool is_readable(const void* address) noexcept {
    MEMORY_BASIC_INFORMATION region{};
    return VirtualQuery(address, &region, sizeof region) != 0 && region.State == MEM_COMMIT &&
           region.Protect != PAGE_NOACCESS;
}

} // namespace cushim::platform
