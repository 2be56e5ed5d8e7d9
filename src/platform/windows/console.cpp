#include "platform/console.hpp"

#include "platform/windows/win32.hpp"

#include <io.h>
#include <shellapi.h>

#include <cstdlib>

namespace cushim::platform {
namespace {

UINT first_code_page = 0;

} // namespace

std::vector<std::string> arguments(int count, char** /*values*/) {
    std::vector<std::string> result;
    wchar_t** wide = ::CommandLineToArgvW(::GetCommandLineW(), &count);
    for (int i = 1; wide != nullptr && i < count; ++i) {
        result.push_back(narrow(wide[i]));
    }
    ::LocalFree(wide);
    return result;
}

std::optional<Terminal> terminal(std::FILE* stream) {
    auto* console = reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream)));
    DWORD mode = 0;
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    if (::GetConsoleMode(console, &mode) == 0 || ::GetConsoleScreenBufferInfo(console, &screen) == 0) {
        return std::nullopt;
    }
    // The code page belongs to the console and would outlast this program.
    if (first_code_page == 0) {
        first_code_page = ::GetConsoleOutputCP();
        ::SetConsoleOutputCP(CP_UTF8);
        std::atexit([] { ::SetConsoleOutputCP(first_code_page); });
    }
    return Terminal{.columns = static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left + 1),
                    .colour = ::SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0};
}

} // namespace cushim::platform
