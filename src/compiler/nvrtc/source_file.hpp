#pragma once

#include "platform/encoding.hpp"
#include "platform/scratch_file.hpp"

#include <string>
#include <string_view>

namespace cushim::detail {

/// The bytes of a source or header as they are. It opens no pipe or device, and no file past `largest_text`.
[[nodiscard]] CleanText read_source_file(const std::string& path);

/// In each folder NVRTC tries a header name that has no suffix as it is, and then with this one.
inline constexpr std::string_view implicit_suffix = ".stdh";
[[nodiscard]] bool lacks_suffix(std::string_view path);

/// What NVRTC has written to the file. Empty if that is nothing, or more than is worth reading.
[[nodiscard]] std::string contents_of(const platform::ScratchFile& file);

} // namespace cushim::detail
