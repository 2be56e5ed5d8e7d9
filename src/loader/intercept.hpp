// Where the trace layer comes in, in a program that links it.
#pragma once

#include <cushim/detail/compiler.hpp>
#include <cushim/libraries.hpp>

namespace cushim::detail {

using AnyFunction = void (*)();

} // namespace cushim::detail

/// Is told of each slot before it is bound. It may put a wrapper in the slot and return that. Otherwise it returns
/// null, and for a wrapper's own call it sets `*slot` to where that wrapper keeps its function.
extern "C" CUSHIM_HIDDEN cushim::detail::AnyFunction cushim_trace_intercept(void** slot, cushim::LibraryId library,
                                                                            const char* symbol) noexcept;
