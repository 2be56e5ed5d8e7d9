// The time that a `wait_for` is given. With libstdc++, the rest of <chrono> is slow to compile.
#pragma once

#include <version>

#if defined(__GLIBCXX__) && __has_include(<bits/chrono.h>)
#include <bits/chrono.h>
#else
#include <chrono>
#endif

namespace cushim::detail {

/// Every duration converts to it, and none overflows.
using Timeout = std::chrono::duration<double>;

/// It is finite, for programs that are compiled with -ffinite-math-only.
inline constexpr Timeout no_timeout = (Timeout::max)();

} // namespace cushim::detail
