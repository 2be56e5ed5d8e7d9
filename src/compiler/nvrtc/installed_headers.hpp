#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cushim::detail {

/// The folders of the CUDA headers that belong with the NVRTC library at this path, in a Toolkit, a distribution's
/// packages, a conda environment or NVIDIA's wheels. It does not open the library.
[[nodiscard]] std::vector<std::string> installed_include_dirs(const std::string& library);

[[nodiscard]] bool is_installed_header(std::string_view path, std::span<const std::string> installed_dirs);

/// What to install, if the log says that a CUDA header was not found and its package is indeed absent. Otherwise "".
[[nodiscard]] std::string missing_header_advice(std::string_view log, const std::string& library,
                                                std::span<const std::string> installed_dirs, int major_version);

} // namespace cushim::detail
