// <windows.h>, and conversion between cushim's UTF-8 and Windows' UTF-16.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>
#include <string_view>

namespace cushim::platform {

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the lengths are passed
inline std::wstring widen(std::string_view text) {
    const int length = static_cast<int>(text.size());
    std::wstring wide(text.size(), L'\0');
    wide.resize(static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), length, wide.data(), length)));
    return wide;
}

inline std::string narrow(std::wstring_view wide, DWORD flags = 0) {
    const int length = static_cast<int>(wide.size());
    std::string text(3 * wide.size(), '\0');
    text.resize(static_cast<std::size_t>(
        WideCharToMultiByte(CP_UTF8, flags, wide.data(), length, text.data(), 3 * length, nullptr, nullptr)));
    return text;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

/// The text from a call `get(buffer, capacity)` that returns its length, or at least the capacity if it does not fit.
template <class Get>
std::string text_from(Get get) {
    for (std::wstring buffer(MAX_PATH, L'\0');; buffer.resize(2 * buffer.size())) {
        const std::size_t length = get(buffer.data(), static_cast<DWORD>(buffer.size()));
        if (length < buffer.size()) {
            return narrow({buffer.data(), length});
        }
    }
}

/// While it lives, a failure to open a file or library on this thread shows no dialog.
class NoErrorDialogs {
public:
    NoErrorDialogs() noexcept { SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &before_); }
    NoErrorDialogs(const NoErrorDialogs&) = delete;
    NoErrorDialogs& operator=(const NoErrorDialogs&) = delete;
    ~NoErrorDialogs() { SetThreadErrorMode(before_, nullptr); }

private:
    DWORD before_ = 0;
};

} // namespace cushim::platform
