// Arguments, results and times as text. What is appended to a string that has room allocates nothing, unless it reads
// strings of the app's.
#pragma once

#include "trace/call.hpp"

#include <string>

namespace cushim::trace {

/// In quotes, safe on a terminal and on one line.
std::string in_quotes(std::string_view text);

/// With zeros before it up to `width`.
void add_number(std::string& text, std::uint64_t number, std::size_t width = 0, int base = 10);

/// Such as "410 ns" or "2.41 us".
void add_duration(std::string& text, std::uint64_t nanoseconds);

/// The name of a status of the function's library; null if it has none.
const char* name_of_status(const Traced& traced, int code) noexcept;

/// "name=value, ...". Pointers are followed only once the call has ended.
void add_arguments(std::string& text, const Call& call, bool has_ended);

void add_result(std::string& text, const Call& call);

} // namespace cushim::trace
