// Paths, folders and reading files. Paths are UTF-8; nothing here throws but for want of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cushim::platform {

#ifdef _WIN32
inline constexpr std::string_view path_separators = "\\/";
inline constexpr bool libraries_are_dlls = true;
#else
inline constexpr std::string_view path_separators = "/";
inline constexpr bool libraries_are_dlls = false;
#endif

std::string join(std::string_view folder, std::string_view name);
/// All before the last separator; empty if there is none.
std::string_view parent_of(std::string_view path);
std::string_view file_name_of(std::string_view path);

bool is_absolute(std::string_view path);
/// Starts a relative path at the current folder. Follows no links.
std::string absolute(const std::string& path);
/// With links followed; the path itself if that fails.
std::string real_path(const std::string& path);
bool is_folder(const std::string& path);
/// The names in a folder, in no order; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

/// An open regular file. Opening never blocks, whatever the path names, and other programs do not inherit it.
class File {
public:
    enum class Status { open, absent, dangling_link, closed_folder, unreadable, failed, not_a_file };

    /// Ways to open a file that only this user can write. A link or a pipe is refused.
    enum class Private {
        read,
        update, ///< creates the file if need be
        create, ///< fails if the file exists
    };

    /// For reading.
    explicit File(const std::string& path);
    File(const std::string& path, Private mode);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    explicit operator bool() const noexcept { return status_ == Status::open; }
    [[nodiscard]] Status status() const noexcept { return status_; }
    /// The system's words for why opening, reading or writing failed.
    [[nodiscard]] std::string error() const;
    /// As the system reports it: files of /proc and /sys do not know theirs.
    [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

    /// Returns the number of bytes read, which is less than asked only at the end or on an error.
    [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> into) const noexcept;
    /// None if the file is not open, cannot be read, or has more than `limit` bytes.
    [[nodiscard]] std::optional<std::string> read_all(std::uint64_t limit = UINT64_MAX) const;

    /// Writes over the start of the file.
    [[nodiscard]] bool write(std::string_view bytes);
    /// Sets the modification time to now, as precisely as the file system can hold it.
    void touch() const noexcept;
    /// Takes an exclusive lock, which ends with this object or the process. False only if someone else holds it: on
    /// a file system without locks everyone succeeds.
    [[nodiscard]] bool try_lock() noexcept;

private:
    std::intptr_t handle_ = -1;
    std::uint64_t size_ = 0;
    Status status_ = Status::failed;
    mutable int error_ = 0;
    bool locked_ = false;
};

} // namespace cushim::platform
