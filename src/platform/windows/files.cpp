#include "platform/files.hpp"

#include "platform/windows/win32.hpp"

#include <algorithm>
#include <memory>

namespace cushim::platform {
namespace {

bool is_separator(char letter) {
    return path_separators.find(letter) != std::string_view::npos;
}

DWORD attributes_of(const std::string& path) {
    const NoErrorDialogs quiet;
    return GetFileAttributesW(widen(path).c_str());
}

} // namespace

bool is_absolute(std::string_view path) {
    return path.size() >= 3 &&
           ((path[1] == ':' && is_separator(path[2])) || (is_separator(path[0]) && is_separator(path[1])));
}

std::string absolute(const std::string& path) {
    const std::wstring wide = widen(path);
    const std::string full =
        text_from([&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(wide.c_str(), size, buffer, nullptr); });
    return full.empty() ? path : full;
}

std::string real_path(const std::string& path) {
    HANDLE file =
        CreateFileW(widen(path).c_str(), 0, share_all, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
    if (file == INVALID_HANDLE_VALUE) {
        return path;
    }
    const std::unique_ptr<void, decltype(&CloseHandle)> owner{file, CloseHandle};
    const std::string real =
        text_from([&](wchar_t* buffer, DWORD size) { return GetFinalPathNameByHandleW(file, buffer, size, 0); });
    if (real.starts_with(R"(\\?\UNC\)")) {
        return '\\' + real.substr(7);
    }
    return real.starts_with(R"(\\?\)") ? real.substr(4) : path;
}

bool is_folder(const std::string& path) {
    const DWORD attributes = attributes_of(path);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> names;
    WIN32_FIND_DATAW entry{};
    HANDLE search = FindFirstFileW(widen(join(path, "*")).c_str(), &entry);
    if (search == INVALID_HANDLE_VALUE) {
        return names;
    }
    const std::unique_ptr<void, decltype(&FindClose)> owner{search, FindClose};
    do {
        const std::wstring_view name{entry.cFileName};
        if (name != L"." && name != L"..") {
            names.push_back(narrow(name));
        }
    } while (FindNextFileW(search, &entry) != 0);
    return names;
}

File::File(const std::string& path) {
    const DWORD attributes = attributes_of(path);
    if (attributes == INVALID_FILE_ATTRIBUTES) {
        error_ = static_cast<int>(GetLastError());
        status_ = error_ == ERROR_ACCESS_DENIED ? Status::unreadable : Status::absent;
        return;
    }
    if ((attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE)) != 0) {
        status_ = Status::not_a_file;
        return;
    }
    HANDLE file = CreateFileW(widen(path).c_str(), GENERIC_READ, share_all, nullptr, OPEN_EXISTING, 0, nullptr);
    if (file == INVALID_HANDLE_VALUE) {
        error_ = static_cast<int>(GetLastError());
        const bool gone = error_ == ERROR_FILE_NOT_FOUND || error_ == ERROR_PATH_NOT_FOUND;
        status_ = gone ? Status::dangling_link : Status::unreadable;
        return;
    }
    handle_ = reinterpret_cast<std::intptr_t>(file);
    LARGE_INTEGER size{};
    status_ =
        GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size) != 0 ? Status::open : Status::not_a_file;
    size_ = static_cast<std::uint64_t>(size.QuadPart);
}

File::~File() {
    if (locked_) {
        UnlockFile(reinterpret_cast<HANDLE>(handle_), 0, 1, 1, 0);
    }
    if (handle_ != -1) {
        CloseHandle(reinterpret_cast<HANDLE>(handle_));
    }
}

std::size_t File::read(std::uint64_t offset, std::span<char> into) const noexcept {
    std::size_t done = 0;
    while (done < into.size()) {
        OVERLAPPED place{};
        place.Offset = static_cast<DWORD>(offset + done);
        place.OffsetHigh = static_cast<DWORD>((offset + done) >> 32U);
        const auto wanted = static_cast<DWORD>(std::min<std::size_t>(into.size() - done, 1U << 30U));
        DWORD count = 0;
        if (ReadFile(reinterpret_cast<HANDLE>(handle_), into.data() + done, wanted, &count, &place) == 0) {
            error_ = GetLastError() == ERROR_HANDLE_EOF ? 0 : static_cast<int>(GetLastError());
        }
        if (count == 0) {
            break;
        }
        done += count;
    }
    return done;
}

} // namespace cushim::platform
