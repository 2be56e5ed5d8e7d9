#include "platform/observer.hpp"

#include "platform/shared_library.hpp"
#include "platform/windows/win32.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>

namespace cushim::platform {

Unnoticed::Unnoticed() noexcept : errno_{errno}, system_state_{static_cast<int>(GetLastError())} {}

Unnoticed::~Unnoticed() {
    errno = errno_;
    SetLastError(static_cast<DWORD>(system_state_));
}

std::size_t copy_if_readable(const void* from, std::span<char> into, bool is_string) noexcept {
    // A read that runs into a bad page may fail as a whole, so each stays within one.
    constexpr std::size_t page = 4096;
    std::size_t copied = 0;
    while (copied < into.size() && !(is_string && copied != 0 && into[copied - 1] == '\0')) {
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + copied;
        const std::size_t count = is_string ? 1 : std::min(into.size() - copied, page - address % page);
        const auto* start = reinterpret_cast<const void*>(address);
        // Wine would read even a page that is closed or only reserved.
        MEMORY_BASIC_INFORMATION region{};
        if (VirtualQuery(start, &region, sizeof region) == 0 || region.State != MEM_COMMIT ||
            (region.Protect & (PAGE_NOACCESS | PAGE_GUARD)) != 0 ||
            ReadProcessMemory(GetCurrentProcess(), start, &into[copied], count, nullptr) == 0) {
            break;
        }
        copied += count;
    }
    return copied;
}

unsigned long process_id() noexcept {
    return GetCurrentProcessId();
}

unsigned long thread_id() noexcept {
    return GetCurrentThreadId();
}

std::string thread_name() {
    // Older headers lack it, and Windows Server 2016 has it only in this DLL.
    const auto describe = reinterpret_cast<HRESULT(WINAPI*)(HANDLE, wchar_t**)>(
        find_function(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription"));
    wchar_t* name = nullptr;
    if (describe == nullptr || FAILED(describe(GetCurrentThread(), &name))) {
        return {};
    }
    const std::unique_ptr<wchar_t, decltype(&LocalFree)> owner{name, LocalFree};
    return narrow(name);
}

std::string own_binary() {
    HMODULE own = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                           reinterpret_cast<LPCWSTR>(&own_binary), &own) == 0) {
        return {};
    }
    return text_from([&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(own, buffer, size); });
}

} // namespace cushim::platform
