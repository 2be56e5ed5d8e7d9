#include "platform/log_file.hpp"

#include "platform/windows/win32.hpp"

#include <array>
#include <new>
#include <utility>

namespace cushim::platform {
namespace {

HANDLE log_handle(std::uint64_t stored) noexcept {
    return reinterpret_cast<HANDLE>(stored);
}

/// Returns the system's error number, or 0.
int keep_log_handle(HANDLE file, std::atomic<std::uint64_t>& stored) noexcept {
    if (file == INVALID_HANDLE_VALUE) {
        return static_cast<int>(GetLastError());
    }
    stored = reinterpret_cast<std::uint64_t>(file);
    return 0;
}

/// One for all that append to the file, or null: under Wine, two appends can land in one
/// place. A thread that crashes may take it again, and one that is killed gives it up.
HANDLE append_mutex_for(HANDLE file) {
    BY_HANDLE_FILE_INFORMATION identity{};
    if (GetFileInformationByHandle(file, &identity) == 0) {
        return nullptr;
    }
    std::string name = "cushim-log";
    for (const DWORD part : {identity.dwVolumeSerialNumber, identity.nFileIndexHigh, identity.nFileIndexLow}) {
        name += '-' + std::to_string(part);
    }
    return CreateMutexA(nullptr, FALSE, name.c_str());
}

int write_to_log(HANDLE file, std::string_view bytes) noexcept {
    while (!bytes.empty()) {
        DWORD written = 0;
        if (WriteFile(file, bytes.data(), static_cast<DWORD>(bytes.size()), &written, nullptr) == 0) {
            return static_cast<int>(GetLastError());
        }
        if (written == 0) {
            Sleep(1); // A full pipe that was told not to wait.
        }
        bytes.remove_prefix(written);
    }
    return 0;
}

bool seek_in_log(HANDLE file, LONGLONG offset) noexcept {
    LARGE_INTEGER distance{};
    distance.QuadPart = offset;
    return SetFilePointerEx(file, distance, nullptr, FILE_BEGIN) != 0;
}

int insert_locked(HANDLE file, std::string_view opening, std::string_view lines, std::string_view ending) noexcept {
    LARGE_INTEGER size{};
    if (GetFileSizeEx(file, &size) == 0) {
        return static_cast<int>(GetLastError());
    }
    const bool empty = size.QuadPart == 0;
    const LONGLONG place = empty ? 0 : size.QuadPart - static_cast<LONGLONG>(ending.size());
    if (place < 0) {
        return LogFile::other_contents;
    }
    std::array<char, 16> last{};
    DWORD count = 0;
    if (!seek_in_log(file, place) ||
        ReadFile(file, last.data(), static_cast<DWORD>(last.size()), &count, nullptr) == 0 ||
        !seek_in_log(file, place)) {
        return static_cast<int>(GetLastError());
    }
    if (!empty && std::string_view{last.data(), count} != ending) {
        return LogFile::other_contents;
    }
    for (const std::string_view part : {empty ? opening : "", lines, ending}) {
        if (const int error = write_to_log(file, part)) {
            if (seek_in_log(file, place) && write_to_log(file, empty ? "" : ending) == 0) {
                SetEndOfFile(file);
            }
            return error;
        }
    }
    return 0;
}

} // namespace

LogFile::LogFile(std::string path) noexcept : path_{std::move(path)} {
    if (path_.empty()) {
        return;
    }
    try {
        const NoErrorDialogs quiet;
        // For a pipe or a device, the right to append means something else.
        const bool device = path_.starts_with(R"(\\.\)");
        open_error_ = keep_log_handle(CreateFileW(widen(path_).c_str(), device ? GENERIC_WRITE : FILE_APPEND_DATA,
                                                  share_all, nullptr, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr),
                                      for_append_);
        regular_ = open_error_ == 0 && GetFileType(log_handle(for_append_)) == FILE_TYPE_DISK;
        append_mutex_ = regular_ ? append_mutex_for(log_handle(for_append_)) : nullptr;
    } catch (const std::bad_alloc&) {
        open_error_ = ERROR_NOT_ENOUGH_MEMORY;
    }
}

void LogFile::close() noexcept {
    for (HANDLE handle : {log_handle(for_append_), log_handle(for_insert_), append_mutex_}) {
        if (handle != nullptr) {
            CloseHandle(handle);
        }
    }
    for_append_ = for_insert_ = 0;
    append_mutex_ = nullptr;
}

int LogFile::append(std::string_view lines) noexcept {
    HANDLE file = path_.empty() ? GetStdHandle(STD_ERROR_HANDLE) : log_handle(for_append_);
    const bool locked = append_mutex_ != nullptr && WaitForSingleObject(append_mutex_, INFINITE) != WAIT_FAILED;
    int error = open_error_;
    while (error == 0 && !lines.empty()) {
        const std::string_view piece = first_piece(lines);
        error = write_to_log(file, piece);
        lines.remove_prefix(piece.size());
    }
    if (locked) {
        ReleaseMutex(append_mutex_);
    }
    return error;
}

int LogFile::insert(std::string_view opening, std::string_view lines, std::string_view ending) noexcept {
    if (!regular_) {
        return open_error_ != 0 ? open_error_ : ERROR_SEEK_ON_DEVICE;
    }
    if (for_insert_ == 0) {
        HANDLE opened = ReOpenFile(log_handle(for_append_), GENERIC_READ | GENERIC_WRITE, share_all, 0);
        if (const int error = keep_log_handle(opened, for_insert_)) {
            return error;
        }
    }
    HANDLE file = log_handle(for_insert_);
    // A lock keeps readers out, so it is on a byte that no file reaches. Without locks everyone goes ahead.
    OVERLAPPED far_byte{};
    far_byte.OffsetHigh = 0x7FFF'FFFF;
    LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &far_byte);
    const int error = insert_locked(file, opening, lines, ending);
    UnlockFileEx(file, 0, 1, 0, &far_byte);
    return error;
}

std::string_view LogFile::error_text(int error, std::span<char> buffer) noexcept {
    std::array<wchar_t, 256> wide{};
    const DWORD length =
        FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                       nullptr, static_cast<DWORD>(error), 0, wide.data(), static_cast<DWORD>(wide.size()), nullptr);
    const int size = buffer.empty()
                         ? 0
                         : WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(length), buffer.data(),
                                               static_cast<int>(buffer.size()), nullptr, nullptr);
    const std::string_view words{buffer.data(), static_cast<std::size_t>(size)};
    return words.empty() ? "Unknown error" : words.substr(0, words.find_last_not_of(". \r\n") + 1);
}

} // namespace cushim::platform
