// The trace of this binary: whether it is on, its start and its end, and each thread's part.
#pragma once

#include "trace/recorder.hpp"

namespace cushim::trace {

/// The first call reads the variables, and starts the trace.
bool is_on() noexcept;

/// Null if the call is not to be recorded. The trace must be on.
ThreadRecorder* this_thread() noexcept;

} // namespace cushim::trace
