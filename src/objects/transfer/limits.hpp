#pragma once

#include "platform/threads.hpp"

namespace cushim::detail {

/// `cushim::copy_threads`, for a caller that may run on `cpus`.
[[nodiscard]] unsigned copy_threads_on(const platform::CpuSet& cpus);

} // namespace cushim::detail
