#pragma once

#include <string>

namespace cushim::platform {

/// A device function's symbol as C++ spells it: "scale(float*, float)". Empty for a symbol that is not mangled, or
/// that the C++ runtime does not read: GCC's stops at 1,024 characters, and MSVC's has another mangling.
[[nodiscard]] std::string demangle(const std::string& symbol);

} // namespace cushim::platform
