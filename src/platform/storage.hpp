#pragma once

#include "platform/files.hpp"

#include <cstdint>
#include <optional>
#include <string>

/// What a cache needs from the file system beyond <filesystem>: change detection, privacy and locks.
namespace cushim::platform {

/// What can be learnt of a path without reading it. Writing to a file or replacing it changes its stamp, except
/// within one tick of the file system's clock. Times are nanoseconds since 1970.
struct FileStamp {
    enum class Kind : std::uint8_t { absent, file, folder, other };

    Kind kind{Kind::absent};
    std::uint64_t size{};
    std::uint64_t inode{};
    std::int64_t modified{};
    /// Unlike `modified`, programs cannot set this back.
    std::int64_t changed{};

    friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// Follows symbolic links. A path that cannot be reached is absent.
[[nodiscard]] FileStamp file_stamp(const std::string& path);

/// Where this user's programs keep their caches, if the user has such a place. It need not exist yet.
[[nodiscard]] std::optional<std::string> user_cache_folder();

/// Creates the folder, and missing ones above it, for this user alone.
void create_private_folder(const std::string& path);

/// Whether the folder belongs to this user and is not open for everyone to write in.
[[nodiscard]] bool is_private_folder(const std::string& path);

[[nodiscard]] bool is_writable_folder(const std::string& path);

} // namespace cushim::platform
