// The waits to use in place of the driver's, which spin for as long as the work takes.
//
// They poll with a `Pacer`. An event with CU_EVENT_BLOCKING_SYNC would wake its thread up to 0.3 ms late, and slow down
// every record. Without a time-out, the driver does the waiting after all on the CPU device and the fake, whose waits
// sleep and make the work run, and in a context whose flags say how to wait.
//
// The context must be current. The result is that of the driver's own wait, or CUDA_ERROR_NOT_READY after a time-out.
#pragma once

#include "objects/core/timeline.hpp"

#include <cushim/detail/timeout.hpp>

namespace cushim::detail {

/// Whether the work runs on the host, where a thread that spins would take a core from it.
[[nodiscard]] bool work_is_on_host() noexcept;

/// The caller is using the stream, which is not capturing.
[[nodiscard]] CUresult wait_for_stream(Timeline& stream, Timeout timeout = no_timeout) noexcept;

/// With the event's `context`, a short wait is a microsecond quicker, and lets no pool give memory back. `records`
/// counts the event's records, if another thread may make one meanwhile.
[[nodiscard]] CUresult wait_for_event(CUevent event, Timeout timeout = no_timeout, ContextState* context = nullptr,
                                      const std::atomic<unsigned>* records = nullptr) noexcept;

/// For all work of the context, raw work included. The caller has a context-wide turn.
[[nodiscard]] CUresult wait_for_context(ContextState& context) noexcept;

/// For before a call in which the driver would spin until the context is idle, such as a plain free. It covers only the
/// work that cushim queued, so nothing may rest on it.
void sleep_while_busy(ContextState& context) noexcept;

/// The frees that can block are left to a wait that has no time-out.
[[nodiscard]] inline Waiting waiting_for(Timeout timeout) noexcept {
    return timeout == no_timeout ? Waiting::yes : Waiting::no;
}

/// The driver function that a failure of `wait_for_event` comes from.
[[nodiscard]] inline const char* event_wait_name(Timeout timeout) noexcept {
    return timeout == no_timeout ? "cuEventSynchronize" : "cuEventQuery";
}

/// Throws `Error` in the name of `call` if it is not a number.
[[nodiscard]] Timeout checked_timeout(Timeout timeout, const char* call);

} // namespace cushim::detail
