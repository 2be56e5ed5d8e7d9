#include "objects/core/event_state.hpp"
#include "objects/core/on_done.hpp"
#include "objects/core/submission.hpp"
#include "objects/core/wait.hpp"
#include "status/reject.hpp"

#include <cushim/stream.hpp>

#include <algorithm>

namespace cushim {
namespace detail {
namespace {

/// Whether someone else's stream and the legacy one wait for each other. A capturing stream is asked nothing more.
bool is_blocking(CUstream handle) noexcept {
    CUstreamCaptureStatus status{};
    unsigned flags = 0;
    return driver<&api::cuStreamIsCapturing>(handle, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE && driver<&api::cuStreamGetFlags>(handle, &flags) == CUDA_SUCCESS &&
           (flags & CU_STREAM_NON_BLOCKING) == 0;
}

unsigned wait_flags(WaitUntil until) {
    switch (until) {
    case WaitUntil::at_least:
        return CU_STREAM_WAIT_VALUE_GEQ;
    case WaitUntil::equal:
        return CU_STREAM_WAIT_VALUE_EQ;
    case WaitUntil::any_bit_set:
        return CU_STREAM_WAIT_VALUE_AND;
    case WaitUntil::any_bit_clear:
        return CU_STREAM_WAIT_VALUE_NOR;
    }
    reject("Stream::batch", "there is no WaitUntil with the value ", static_cast<int>(until));
}

template <class Parameters>
void aim(Parameters& parameters, const Span& word, std::uint64_t value) {
    if (word.address % word.bytes != 0) {
        reject("Stream::batch", "the word's address is not a multiple of its size, ", word.bytes, " bytes");
    }
    parameters.address = word.address;
    if (word.bytes == 8) {
        parameters.value64 = value;
    } else {
        parameters.value = static_cast<cuuint32_t>(value);
    }
}

} // namespace

void StreamState::attach(bool owned, bool blocking) {
    ContextState& state = context();
    auto made = std::make_shared<SharedStream>();
    made->timeline = std::make_shared<Timeline>(state, handle, owned, blocking);
    made->callbacks = handle == CU_STREAM_LEGACY
                          ? state.legacy_callbacks
                          : std::make_shared<CallbackOrder>(blocking ? state.legacy_callbacks : nullptr);
    const std::scoped_lock lock{state.mutex};
    if (is_one_queue()) {
        auto& known = state.streams[handle];
        if (owned || known.expired()) {
            known = made;
        }
        made = known.lock();
    }
    shared_ = std::move(made);
    ++shared_->wrappers;
    timeline_ = shared_->timeline.get();
    launches_anywhere = state.limits.launches_in_any_context && handle != CU_STREAM_LEGACY && is_one_queue();
}

void StreamState::discard_capture() noexcept {
    std::unique_lock lock{mutex};
    const OwnCapture discarded = std::exchange(own_capture, {});
    lock.unlock();
    if (!discarded.capture) {
        return;
    }
    if (const CurrentContext scope{context(), std::nothrow}) {
        abort_capture(handle);
    }
}

void StreamState::on_drop(Timelines& busy, bool context_exists) {
    if (!shared_) {
        return;
    }
    discard_capture();
    busy.insert(shared_->timeline);
    std::unique_lock lock{context().mutex};
    if (--shared_->wrappers != 0 && !cleanup.free) {
        return;
    }
    if (const auto known = context().streams.find(handle);
        known != context().streams.end() && known->second.lock() == shared_) {
        context().streams.erase(known);
    }
    lock.unlock();
    if (context_exists) {
        timeline_->close();
    }
}

} // namespace detail

using detail::call_driver;
using detail::driver;
using detail::state_of;
using detail::StreamState;

Stream::Stream(const Context& context, const StreamOptions& options) {
    const detail::CurrentContext scope{context};
    const auto state = detail::make_resource<StreamState>(context);
    call_driver<&api::cuStreamCreateWithPriority>(
        &state->handle, options.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, options.priority);
    state->own<&api::cuStreamDestroy>(detail::Freeing::at_drop);
    state->attach(true, options.blocking);
    owner_ = state;
}

Stream Stream::borrow(const Context& context, CUstream handle, KeepAlive keep_alive) {
    const detail::CurrentContext scope{context};
    const auto state = detail::borrow_resource<StreamState>(context, handle != nullptr ? handle : CU_STREAM_LEGACY,
                                                            std::move(keep_alive), "Stream::borrow");
    state->attach(false, state->handle != CU_STREAM_LEGACY && detail::is_blocking(state->handle));
    return Stream{state};
}

unsigned Stream::flags() const {
    const detail::CurrentContext scope{context()};
    unsigned flags = 0;
    call_driver<&api::cuStreamGetFlags>(state_of(*this).handle, &flags);
    return flags;
}

int Stream::priority() const {
    const detail::CurrentContext scope{context()};
    int priority = 0;
    call_driver<&api::cuStreamGetPriority>(state_of(*this).handle, &priority);
    return priority;
}

bool Stream::done() const {
    return detail::Submission{state_of(*this), detail::Until::done, "Stream::done"}.finish_within({});
}

void Stream::synchronize() const {
    detail::Submission{state_of(*this), detail::Until::done, "Stream::synchronize"}.finish();
}

bool Stream::wait_for(detail::Timeout timeout) const {
    constexpr const char* caller = "Stream::wait_for";
    detail::Submission submission{state_of(*this), detail::Until::done, caller};
    return submission.finish_within(detail::checked_timeout(timeout, caller));
}

void Stream::wait(const Event& event) const {
    StreamState& state = state_of(*this);
    detail::EventState& awaited = state_of(event);
    detail::require_same_backend(state.context(), awaited.context(), "Stream::wait", "the stream and the event");
    const auto wait = [&] {
        call_driver<&api::cuStreamWaitEvent>(state.handle, awaited.handle, CU_EVENT_WAIT_DEFAULT);
    };
    if (awaited.captured || awaited.is_exposed()) {
        // This is how a stream joins a capture. Someone may have recorded an event whose handle they know in one.
        const detail::CurrentContext scope{state.context()};
        state.timeline().enter_capture(wait);
        detail::Submission submission{state, detail::Until::queued, "Stream::wait"};
        submission.use({awaited.cleanup.keep_alive ? &awaited : nullptr});
    } else {
        const detail::Submission submission{state, detail::Until::queued, "Stream::wait"};
        wait();
    }
    state.callbacks().add(awaited.callbacks.get());
}

void Stream::wait(const Stream& other) const {
    wait(other.record({.timing = false}));
}

Event Stream::record(const EventOptions& options) const {
    Event event{context(), options};
    event.record(*this);
    return event;
}

void Stream::add_callback(std::function<void()> callback) const {
    StreamState& state = state_of(*this);
    if (!callback) {
        detail::reject("Stream::add_callback", "the callback is empty");
    }
    detail::queue_callback(state, std::move(callback));
}

void Stream::on_done(std::function<void(const Error*)> function) const {
    StreamState& state = state_of(*this);
    if (!function) {
        detail::reject("Stream::on_done", "the function is empty");
    }
    detail::queue_on_done(state, std::move(function));
}

void Stream::batch(std::initializer_list<StreamOperation> operations) const {
    batch(std::span{operations.begin(), operations.size()});
}

void Stream::batch(std::span<const StreamOperation> operations) const {
    StreamState& state = state_of(*this);
    detail::Submission submission{state, detail::Until::queued, "Stream::batch"};
    std::vector<CUstreamBatchMemOpParams> all(operations.size());
    auto next = all.begin();
    for (const StreamOperation& operation : operations) {
        const detail::Span& word = detail::live(operation.word_, "StreamOperation");
        CUstreamBatchMemOpParams& parameters = *next++;
        const bool wide = word.bytes == 8;
        if (operation.writes_) {
            parameters.writeValue = {};
            parameters.writeValue.operation = wide ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32;
            detail::aim(parameters.writeValue, word, operation.value_);
        } else {
            parameters.waitValue = {};
            parameters.waitValue.operation = wide ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32;
            parameters.waitValue.flags = detail::wait_flags(operation.until_);
            detail::aim(parameters.waitValue, word, operation.value_);
        }
        submission.check_target(operation.writes_ ? word.owner.get() : nullptr, "Stream::batch");
        submission.use(*word.owner);
    }
    constexpr std::size_t most_per_call = 255;
    for (std::size_t first = 0; first < all.size(); first += most_per_call) {
        const auto count = static_cast<unsigned>(std::min(most_per_call, all.size() - first));
        call_driver<&api::cuStreamBatchMemOp>(state.handle, count, &all[first], 0);
    }
    submission.finish();
}

bool Stream::capturing() const {
    const StreamState& state = state_of(*this);
    const detail::CurrentContext scope{state.context()};
    return state.capturing();
}

} // namespace cushim
