#include "platform/storage.hpp"

#include "platform/environment.hpp"
#include "platform/std_path.hpp"
#include "platform/windows/win32.hpp"

#include <algorithm>
#include <vector>

#include <aclapi.h>
#include <sddl.h>

namespace cushim::platform {
namespace {

constexpr std::size_t largest_transfer = std::size_t{1} << 30U;

HANDLE as_handle(std::intptr_t value) {
    return reinterpret_cast<HANDLE>(value);
}

/// Opens a file or a folder, and closes it again after `inspect`. False if it cannot be opened.
template <class Inspect>
bool with_handle(const std::string& path, DWORD access, Inspect inspect) {
    HANDLE handle = CreateFileW(widen(path).c_str(), access, share_all, nullptr, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS, nullptr);
    if (handle == INVALID_HANDLE_VALUE) {
        return false;
    }
    const bool result = inspect(handle);
    CloseHandle(handle);
    return result;
}

std::int64_t nanoseconds(LARGE_INTEGER time) {
    constexpr std::uint64_t ticks_before_1970 = 116'444'736'000'000'000;
    return static_cast<std::int64_t>((static_cast<std::uint64_t>(time.QuadPart) - ticks_before_1970) * 100);
}

/// The process token's user, or its default owner. Both records begin with a SID's address, which is null on failure.
std::vector<PSID> token_record(TOKEN_INFORMATION_CLASS part) {
    std::vector<PSID> record(64);
    HANDLE token = nullptr;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) != 0) {
        auto size = static_cast<DWORD>(record.size() * sizeof(PSID));
        GetTokenInformation(token, part, record.data(), size, &size);
        CloseHandle(token);
    }
    return record;
}

bool token_has(TOKEN_INFORMATION_CLASS part, PSID sid) {
    const std::vector<PSID> record = token_record(part);
    return record[0] != nullptr && EqualSid(record[0], sid) != 0;
}

/// Full access for this user and the system, and nothing inherited from above. The user is named as the owner, since
/// what an elevated process makes would belong to the administrators.
class PrivateAccess {
public:
    PrivateAccess() {
        const std::vector<PSID> user = token_record(TokenUser);
        wchar_t* sid = nullptr;
        if (user[0] != nullptr && ConvertSidToStringSidW(user[0], &sid) != 0) {
            const std::wstring text = std::wstring{L"O:"} + sid + L"D:P(A;OICI;FA;;;" + sid + L")(A;OICI;FA;;;SY)";
            LocalFree(sid);
            ConvertStringSecurityDescriptorToSecurityDescriptorW(text.c_str(), SDDL_REVISION_1,
                                                                 &attributes_.lpSecurityDescriptor, nullptr);
        }
    }
    PrivateAccess(const PrivateAccess&) = delete;
    PrivateAccess& operator=(const PrivateAccess&) = delete;
    ~PrivateAccess() { LocalFree(attributes_.lpSecurityDescriptor); }

    explicit operator bool() const noexcept { return attributes_.lpSecurityDescriptor != nullptr; }
    SECURITY_ATTRIBUTES* get() noexcept { return &attributes_; }

private:
    SECURITY_ATTRIBUTES attributes_{sizeof attributes_, nullptr, FALSE};
};

bool is_owned_by_user(HANDLE handle) {
    PSID owner = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (GetSecurityInfo(handle, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr, nullptr, nullptr,
                        &descriptor) != ERROR_SUCCESS) {
        return false;
    }
    const bool owned = owner != nullptr && (token_has(TokenUser, owner) || token_has(TokenOwner, owner));
    LocalFree(descriptor);
    return owned;
}

} // namespace

FileStamp file_stamp(const std::string& path) {
    FileStamp stamp;
    with_handle(path, FILE_READ_ATTRIBUTES, [&](HANDLE handle) {
        BY_HANDLE_FILE_INFORMATION file{};
        FILE_BASIC_INFO times{};
        stamp.kind = FileStamp::Kind::other;
        if (GetFileInformationByHandle(handle, &file) == 0 ||
            GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times) == 0) {
            return false;
        }
        const bool is_folder = (file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
        // FAT keeps no change time.
        stamp = {is_folder ? FileStamp::Kind::folder : FileStamp::Kind::file,
                 std::uint64_t{file.nFileSizeHigh} << 32U | file.nFileSizeLow,
                 std::uint64_t{file.nFileIndexHigh} << 32U | file.nFileIndexLow, nanoseconds(times.LastWriteTime),
                 nanoseconds(times.ChangeTime.QuadPart != 0 ? times.ChangeTime : times.LastWriteTime)};
        return true;
    });
    return stamp;
}

std::optional<std::string> user_cache_folder() {
    auto folder = environment("LOCALAPPDATA");
    return folder && is_absolute(*folder) ? folder : std::nullopt;
}

void create_private_folder(const std::string& path) {
    PrivateAccess access;
    if (!access) {
        return;
    }
    std::filesystem::path folder;
    for (const auto& part : as_path(path)) {
        folder = (folder / part).make_preferred();
        CreateDirectoryW(folder.c_str(), access.get());
    }
}

bool is_private_folder(const std::string& path) {
    return is_folder(path) && with_handle(path, READ_CONTROL, is_owned_by_user);
}

bool is_writable_folder(const std::string& path) {
    return is_folder(path) && with_handle(path, FILE_ADD_FILE, [](HANDLE) { return true; });
}

File::File(const std::string& path, Private mode) {
    DWORD access = GENERIC_READ | FILE_WRITE_ATTRIBUTES;
    DWORD disposition = OPEN_EXISTING;
    if (mode != Private::read) {
        access = GENERIC_READ | GENERIC_WRITE;
        disposition = mode == Private::create ? CREATE_NEW : OPEN_ALWAYS;
    }
    std::optional<PrivateAccess> if_new;
    SECURITY_ATTRIBUTES* security = disposition != OPEN_EXISTING ? if_new.emplace().get() : nullptr;
    HANDLE handle = CreateFileW(widen(path).c_str(), access, share_all, security, disposition,
                                FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
    if (handle == INVALID_HANDLE_VALUE) {
        error_ = static_cast<int>(GetLastError());
        return;
    }
    BY_HANDLE_FILE_INFORMATION file{};
    const bool is_plain =
        GetFileInformationByHandle(handle, &file) != 0 && (file.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0;
    if (!is_plain || !is_owned_by_user(handle)) {
        CloseHandle(handle);
        error_ = ERROR_ACCESS_DENIED;
        return;
    }
    handle_ = reinterpret_cast<std::intptr_t>(handle);
    size_ = std::uint64_t{file.nFileSizeHigh} << 32U | file.nFileSizeLow;
    status_ = Status::open;
}

bool File::write(std::string_view bytes) {
    if (!*this || SetFilePointerEx(as_handle(handle_), {}, nullptr, FILE_BEGIN) == 0) {
        return false;
    }
    for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
        const auto size = static_cast<DWORD>((std::min)(bytes.size(), largest_transfer));
        if (WriteFile(as_handle(handle_), bytes.data(), size, &count, nullptr) == 0 || count == 0) {
            error_ = static_cast<int>(GetLastError());
            return false;
        }
    }
    return true;
}

void File::touch() const noexcept {
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    SetFileTime(as_handle(handle_), nullptr, nullptr, &now);
}

bool File::try_lock() noexcept {
    // One byte 4 GiB in, since a lock here also bars reading what it covers.
    locked_ = LockFile(as_handle(handle_), 0, 1, 1, 0) != 0;
    return locked_ || GetLastError() != ERROR_LOCK_VIOLATION;
}

} // namespace cushim::platform
