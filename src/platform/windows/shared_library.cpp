#include "platform/shared_library.hpp"

#include "platform/files.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

void CloseLibrary::operator()(void* library) const noexcept {
    FreeLibrary(static_cast<HMODULE>(library));
}

SharedLibrary open_library(const std::string& path, std::string& error) {
    const NoErrorDialogs quiet;
    // Its dependencies come from its own folder, the app's and System32: never the current folder or PATH.
    SharedLibrary library{LoadLibraryExW(widen(absolute(path)).c_str(), nullptr,
                                         LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)};
    if (!library) {
        const DWORD code = GetLastError();
        error = "Windows error " + std::to_string(code);
    }
    return library;
}

AnyFunction find_function(void* library, const char* symbol) noexcept {
    return reinterpret_cast<AnyFunction>(GetProcAddress(static_cast<HMODULE>(library), symbol));
}

void keep_loaded(AnyFunction function) noexcept {
    HMODULE owner = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(function), &owner);
}

std::optional<std::string> loaded_library(const std::string& name) {
    HMODULE module = nullptr;
    if (GetModuleHandleExW(0, widen(name).c_str(), &module) == 0) {
        return std::nullopt;
    }
    const SharedLibrary reference{module};
    return text_from([&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); });
}

} // namespace cushim::platform
