// Reads the declarations of kernels in PTX.
#pragma once

#include "image/signature.hpp"

#include <functional>
#include <string_view>

namespace cushim::detail {

/// Some thousands of levels down, the driver's compiler gives up with "memory exhausted".
inline constexpr std::size_t most_ptx_nesting = 1000;

/// The text from its first token on.
[[nodiscard]] std::string_view skip_comments(std::string_view text);

/// Calls `found` for each kernel. False if brackets nest deeper than the limit.
[[nodiscard]] bool read_ptx(std::string_view text,
                            const std::function<void(std::string_view symbol, const Signature&)>& found);

} // namespace cushim::detail
