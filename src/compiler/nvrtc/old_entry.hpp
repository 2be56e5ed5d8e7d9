#pragma once

#include "compiler/cache/entry.hpp"
#include "compiler/nvrtc/request.hpp"

#include <span>
#include <string>

namespace cushim::detail {

/// Completes an entry of format 1, whose dependencies still hold. False if it has to be compiled again: such entries
/// lack kernel signatures, and their lists of headers were guessed from the text.
[[nodiscard]] bool upgrade_entry(Entry& entry, const Request& request, std::span<const std::string> installed_dirs);

} // namespace cushim::detail
