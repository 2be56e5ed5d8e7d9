#include "platform/environment.hpp"

#include "platform/windows/win32.hpp"

namespace cushim::platform {

std::optional<std::string> environment(const char* name) {
    const std::wstring wide = widen(name);
    if (GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) {
        return std::nullopt;
    }
    return text_from([&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(wide.c_str(), buffer, size); });
}

} // namespace cushim::platform
