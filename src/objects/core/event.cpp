#include "objects/core/event_state.hpp"
#include "objects/core/stream_state.hpp"
#include "status/reject.hpp"

#include <cushim/event.hpp>

namespace cushim {
namespace {

using detail::call;
using detail::EventState;
using detail::state_of;

/// Asking the driver about a captured event would break the capture.
EventState& outside_capture(const Event& event, const char* caller) {
    EventState& state = state_of(event);
    if (state.captured) {
        detail::fail(CUDA_ERROR_CAPTURED_EVENT, caller, "the event was last recorded on a capturing stream, ",
                     "so it stands for no work that runs");
    }
    return state;
}

} // namespace

Event::Event(const Context& context, const EventOptions& options) {
    const detail::DriverScope scope{context};
    const auto state = detail::make_resource<EventState>(context);
    call<&api::cuEventCreate>(&state->handle, (options.timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING) |
                                                  (options.blocking_sync ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT));
    state->disposal = detail::Disposal::prompt;
    state->timing = options.timing;
    owner_ = detail::publish(state, context);
}

Event Event::borrow(const Context& context, CUevent handle, KeepAlive keep_alive) {
    if (handle == nullptr) {
        detail::reject("Event::borrow", "the handle is null");
    }
    const auto state = detail::make_resource<EventState>(context);
    state->handle = handle;
    state->recorded = true;
    state->keep_alive = std::move(keep_alive);
    return Event{detail::publish(state, context)};
}

CUevent Event::get() const noexcept {
    return owner_ ? static_cast<const EventState&>(*owner_).handle : nullptr;
}

const Context& Event::context() const {
    return state_of(*this).user_context();
}

void Event::record(const Stream& stream) const {
    EventState& state = state_of(*this);
    const detail::StreamState& on = detail::state_of(stream);
    detail::require_same_context(state.context(), on.context(), "Event::record", "the event and the stream");
    const detail::QueueScope scope{on.context()};
    const bool captured = on.capturing();
    call<&api::cuEventRecord>(state.handle, on.handle);
    state.callbacks.assign(on.callbacks->get());
    state.captured = captured;
    state.recorded = true;
}

bool Event::done() const {
    EventState& state = outside_capture(*this, "Event::done");
    const detail::DriverScope scope{state.context()};
    if (!detail::is_done(api::cuEventQuery(state.handle), "cuEventQuery")) {
        return false;
    }
    detail::rethrow_from_callbacks(state.context(), state.callbacks);
    return true;
}

void Event::synchronize() const {
    EventState& state = outside_capture(*this, "Event::synchronize");
    const detail::DriverScope scope{state.context()};
    call<&api::cuEventSynchronize>(state.handle);
    detail::run_deferred_load(state.context());
    detail::collect(state.context(), detail::Collect::without_waiting);
    detail::rethrow_from_callbacks(state.context(), state.callbacks);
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
    const detail::DriverScope scope{start.context()};
    float milliseconds = 0;
    const CUresult result = api::cuEventElapsedTime_v1(&milliseconds, start.get(), stop.get());
    if (result == CUDA_ERROR_INVALID_HANDLE && !(state_of(start).recorded && state_of(stop).recorded)) {
        detail::fail(result, "Event::elapsed_ms", state_of(start).recorded ? "the stop" : "the start",
                     " event was never recorded");
    }
    check(result, "cuEventElapsedTime");
    return milliseconds;
}

} // namespace cushim
