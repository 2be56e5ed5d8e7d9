// What the trace asks the driver. It goes round the tables, so these calls are not traced, and it never loads a driver.
#pragma once

#include "status/driver_log.hpp"
#include "trace/call.hpp"

#include <string>

namespace cushim::trace {

/// The symbol of a kernel that has just been launched; null if the driver does not tell.
const char* ask_kernel_symbol(std::uint64_t kernel) noexcept;

/// Why the call has failed, where cushim or the driver's log can tell; otherwise nothing.
std::string cause_of_failure(const Call& call, detail::DriverLogReader& reader);

} // namespace cushim::trace
