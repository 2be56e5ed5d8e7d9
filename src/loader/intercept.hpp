// Where the trace layer comes in, in a program that links it.
#pragma once

#include <cushim/libraries.hpp>

namespace cushim::detail {

using AnyFunction = void (*)();

/// The type of `cushim_trace_intercept`, which is told of each slot before it is bound. It may put a wrapper in the
/// slot and return that. Otherwise it returns null, and for a wrapper's own call it sets `*slot` to where that wrapper
/// keeps its function.
using Intercept = AnyFunction(void** slot, LibraryId library, const char* symbol) noexcept;

} // namespace cushim::detail
