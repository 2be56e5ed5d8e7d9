#pragma once

#include <cushim/binary.hpp>

#include <set>
#include <string_view>

namespace cushim::detail {

/// The symbols that PTX or a CUBIN defines for other code to use, and that no other code may define too. They are views
/// into the binary. LTO IR is opaque, and gives none.
[[nodiscard]] std::set<std::string_view> strong_definitions(const Binary& binary);

} // namespace cushim::detail
