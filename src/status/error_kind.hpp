#pragma once

#include <cushim/error.hpp>

#include <string_view>

namespace cushim::detail {

/// The kind that a result of any library stands for, going by its name. Never `device_fault`.
[[nodiscard]] ErrorKind kind_by_name(std::string_view result);

} // namespace cushim::detail
