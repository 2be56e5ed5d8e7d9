// Between <filesystem> and the UTF-8 paths of files.hpp. It stands apart so that the loader need not compile that
// header.
#pragma once

#include "platform/files.hpp"

#include <filesystem>

namespace cushim::platform {

[[nodiscard]] std::filesystem::path as_path(std::string_view text);
[[nodiscard]] std::string as_text(const std::filesystem::path& path);

/// With forward slashes, as the compiler and its cache keep paths.
[[nodiscard]] std::string with_slashes(std::string path);

/// From the current folder, with forward slashes and none at the end. Links and ".." stay as written.
[[nodiscard]] std::string absolute_path(const std::filesystem::path& path);

} // namespace cushim::platform
