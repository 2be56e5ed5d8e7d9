#include "objects/core/event_state.hpp"
#include "objects/core/submission.hpp"
#include "objects/core/wait.hpp"
#include "status/reject.hpp"

#include <cushim/event.hpp>

namespace cushim {
namespace {

using detail::call_driver;
using detail::driver;
using detail::EventState;
using detail::state_of;

bool finish_event(const Event& event, detail::Timeout timeout, const char* caller) {
    EventState& state = state_of(event);
    // Asking the driver about a captured event would break the capture.
    if (state.captured) {
        detail::fail(CUDA_ERROR_CAPTURED_EVENT, caller, "the event was last recorded on a capturing stream, ",
                     "so it stands for no work that runs");
    }
    const detail::CurrentContext scope{state.context()};
    if (state.blocking_sync && timeout == detail::no_timeout) {
        call_driver<&api::cuEventSynchronize>(state.handle);
    } else if (!detail::is_done(detail::wait_for_event(state.handle, timeout, &state.context(), &state.records),
                                detail::event_wait_name(timeout))) {
        return false;
    }
    state.context().after_wait(nullptr, detail::waiting_for(timeout));
    detail::rethrow_from_callbacks(state.context(), state.callbacks);
    return true;
}

} // namespace

Event::Event(const Context& context, const EventOptions& options) {
    const detail::CurrentContext scope{context};
    const auto state = detail::make_resource<EventState>(context);
    call_driver<&api::cuEventCreate>(&state->handle,
                                     (options.timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) |
                                         (options.blocking_sync ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT));
    state->own<&api::cuEventDestroy>(detail::Freeing::at_drop);
    state->timing = options.timing;
    state->blocking_sync = options.blocking_sync;
    owner_ = state;
}

Event Event::borrow(const Context& context, CUevent handle, KeepAlive keep_alive) {
    const auto state = detail::borrow_resource<EventState>(context, handle, std::move(keep_alive), "Event::borrow");
    state->records = 1;
    state->expose();
    return Event{state};
}

void Event::record(const Stream& stream) const {
    EventState& state = state_of(*this);
    detail::StreamState& on = detail::state_of(stream);
    detail::require_same_context(state.context(), on.context(), "Event::record", "the event and the stream");
    const detail::CurrentContext scope{on.context()};
    const bool captured = on.capturing();
    call_driver<&api::cuEventRecord>(state.handle, on.handle);
    state.callbacks.assign(on.callbacks().get());
    state.captured = captured;
    ++state.records;
}

bool Event::done() const {
    return finish_event(*this, {}, "Event::done");
}

void Event::synchronize() const {
    finish_event(*this, detail::no_timeout, "Event::synchronize");
}

bool Event::wait_for(detail::Timeout timeout) const {
    constexpr const char* caller = "Event::wait_for";
    return finish_event(*this, detail::checked_timeout(timeout, caller), caller);
}

float Event::elapsed_ms(const Event& start, const Event& stop) {
    for (const Event* event : {&start, &stop}) {
        const char* which = event == &start ? "the start event" : "the stop event";
        if (!state_of(*event).timing) {
            detail::reject("Event::elapsed_ms", which, " was made without timing");
        }
        // Someone may have recorded it through its raw handle, so only the driver can refuse it.
        event->synchronize();
    }
    detail::require_same_backend(state_of(start).context(), state_of(stop).context(), "Event::elapsed_ms",
                                 "the events");
    const detail::CurrentContext scope{start.context()};
    float milliseconds = 0;
    const CUresult result =
        driver<&api::cuEventElapsedTime_v1>(&milliseconds, state_of(start).handle, state_of(stop).handle);
    if (result == CUDA_ERROR_INVALID_HANDLE && (state_of(start).records == 0 || state_of(stop).records == 0)) {
        detail::fail(result, "Event::elapsed_ms", state_of(start).records != 0 ? "the stop" : "the start",
                     " event was never recorded");
    }
    check(result, "cuEventElapsedTime");
    return milliseconds;
}

} // namespace cushim
