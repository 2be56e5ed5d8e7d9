#include "objects/core/event_state.hpp"
#include "objects/core/stream_state.hpp"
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
    return api::cuStreamIsCapturing(handle, &status) == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE &&
           api::cuStreamGetFlags(handle, &flags) == CUDA_SUCCESS && (flags & CU_STREAM_NON_BLOCKING) == 0;
}

std::shared_ptr<CallbackOrder> new_order(const ContextState& context, bool blocking) {
    return std::make_shared<CallbackOrder>(blocking ? context.legacy_callbacks : nullptr);
}

/// The order of another wrapper of the same queue, if there is one.
std::shared_ptr<CallbackOrder> callbacks_of(ContextState& context, CUstream handle) {
    if (handle == CU_STREAM_LEGACY) {
        return context.legacy_callbacks;
    }
    std::vector<std::weak_ptr<StreamState>> others;
    if (handle != CU_STREAM_PER_THREAD) {
        const std::scoped_lock lock{context.mutex};
        others = context.streams;
    }
    for (const auto& weak : others) {
        if (const auto other = weak.lock(); other && other->handle == handle) {
            return other->callbacks;
        }
    }
    return new_order(context, is_blocking(handle));
}

Owner publish_stream(const std::shared_ptr<StreamState>& stream, const Context& context) {
    stream->disposal = Disposal::prompt;
    ContextState& state = stream->context();
    stream->launches_anywhere =
        state.limits.launches_in_any_context && stream->handle != CU_STREAM_LEGACY && stream->is_one_queue();
    {
        const std::scoped_lock lock{state.mutex};
        std::erase_if(state.streams, [](const auto& other) { return other.expired(); });
        state.streams.push_back(stream);
    }
    return publish(stream, context);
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

bool StreamState::capturing() const {
    if (!may_capture.load(std::memory_order_relaxed)) {
        return false;
    }
    CUstreamCaptureStatus status{};
    call<&api::cuStreamIsCapturing>(handle, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool StreamState::seems_busy() const noexcept {
    if (!owned && dropped()) {
        return false; // its owner may have destroyed it
    }
    CUstreamCaptureStatus status{};
    const CUresult result = api::cuStreamIsCapturing(handle, &status);
    if (result != CUDA_SUCCESS) {
        return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    return status != CU_STREAM_CAPTURE_STATUS_NONE || api::cuStreamQuery(handle) == CUDA_ERROR_NOT_READY;
}

void StreamState::discard_capture() noexcept {
    if (in_callback()) {
        return;
    }
    std::unique_lock lock{mutex};
    const auto discarded = std::move(capture);
    lock.unlock();
    if (!discarded) {
        return;
    }
    if (const ReleaseScope scope{context()}) {
        abort_capture(handle);
    }
}

void StreamState::on_dropped() noexcept {
    discard_capture();
    if (!owned && !in_callback()) {
        // Its owner may destroy it next, so a thread that is asking about it must finish first.
        const std::scoped_lock barrier{context().mutex};
    }
}

void StreamState::release() noexcept {
    discard_capture();
    leases.destroy_events();
    if (owned) {
        api::cuStreamDestroy(handle);
    }
}

StreamScope::StreamScope(StreamState& stream, Until until, const char* call)
    : scope_{stream.context()}, stream_{stream}, until_{until} {
    if (until == Until::done && stream.capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call, "the stream is capturing, so its work cannot be waited for; ",
             "end the capture first, or use an _async form");
    }
}

StreamScope::~StreamScope() {
    try {
        if (lease_) { // the operation failed, perhaps after queueing a part of its work
            static_cast<void>(lease_->commit());
        }
    } catch (...) { // NOLINT(bugprone-empty-catch): a commit that fails has waited for the work
    }
}

void StreamScope::use(std::span<Resource* const> resources) const {
    const auto foreign = [&](const Resource* resource) {
        return resource != nullptr && resource->context().handle != stream_.context().handle;
    };
    if (until_ == Until::queued && std::any_of(resources.begin(), resources.end(), foreign)) {
        std::vector<Resource*> present{resources.begin(), resources.end()};
        std::erase(present, nullptr);
        lease_.emplace(stream_, present);
    } else {
        note_use(stream_, resources);
    }
}

void StreamScope::finish() const {
    if (auto lease = std::exchange(lease_, std::nullopt)) {
        static_cast<void>(lease->commit());
    }
    if (until_ == Until::done) {
        call<&api::cuStreamSynchronize>(stream_.handle);
        run_deferred_load(stream_.context());
        after_wait(stream_);
    }
}

void after_wait(StreamState& stream) {
    collect(stream.context(), Collect::without_waiting);
    rethrow_from_callbacks(stream.context(), *stream.callbacks);
}

bool is_done(CUresult result, const char* call) {
    if (result == CUDA_ERROR_NOT_READY) {
        return false;
    }
    check(result, call);
    return true;
}

} // namespace detail

using detail::call;
using detail::state_of;
using detail::StreamState;

Stream::Stream(const Context& context, const StreamOptions& options) {
    const detail::DriverScope scope{context};
    const auto state = detail::make_resource<StreamState>(context);
    state->callbacks = detail::new_order(state->context(), options.blocking);
    call<&api::cuStreamCreateWithPriority>(
        &state->handle, options.blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, options.priority);
    state->owned = true;
    state->may_capture = false;
    owner_ = detail::publish_stream(state, context);
}

Stream Stream::borrow(const Context& context, CUstream handle, KeepAlive keep_alive) {
    const detail::QueueScope scope{state_of(context)};
    const auto state = detail::make_resource<StreamState>(context);
    state->handle = handle != nullptr ? handle : CU_STREAM_LEGACY;
    state->callbacks = detail::callbacks_of(state->context(), state->handle);
    state->keep_alive = std::move(keep_alive);
    return Stream{detail::publish_stream(state, context)};
}

CUstream Stream::get() const noexcept {
    if (!owner_) {
        return nullptr;
    }
    const auto& state = static_cast<const StreamState&>(*owner_);
    state.may_capture.store(true, std::memory_order_relaxed);
    return state.handle;
}

const Context& Stream::context() const {
    return state_of(*this).user_context();
}

unsigned Stream::flags() const {
    const detail::DriverScope scope{context()};
    unsigned flags = 0;
    call<&api::cuStreamGetFlags>(state_of(*this).handle, &flags);
    return flags;
}

int Stream::priority() const {
    const detail::DriverScope scope{context()};
    int priority = 0;
    call<&api::cuStreamGetPriority>(state_of(*this).handle, &priority);
    return priority;
}

bool Stream::done() const {
    StreamState& state = state_of(*this);
    const detail::StreamScope scope{state, detail::Until::done, "Stream::done"};
    if (!detail::is_done(api::cuStreamQuery(state.handle), "cuStreamQuery")) {
        return false;
    }
    detail::after_wait(state);
    return true;
}

void Stream::synchronize() const {
    detail::StreamScope{state_of(*this), detail::Until::done, "Stream::synchronize"}.finish();
}

void Stream::wait(const Event& event) const {
    const detail::QueueScope scope{state_of(*this).context()};
    if (!event) {
        detail::reject_empty("Event");
    }
    // This is how a stream joins a capture, which `get` allows for.
    call<&api::cuStreamWaitEvent>(get(), event.get(), CU_EVENT_WAIT_DEFAULT);
    state_of(*this).callbacks->add(state_of(event).callbacks.get());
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
    const detail::QueueScope scope{state.context()};
    detail::queue_callback(state, std::move(callback));
}

void Stream::batch(std::span<const StreamOperation> operations) const {
    StreamState& state = state_of(*this);
    const detail::StreamScope scope{state, detail::Until::queued, "Stream::batch"};
    std::vector<detail::Resource*> used;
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
        used.push_back(word.owner.get());
    }
    scope.use(used);
    constexpr std::size_t most_per_call = 255;
    for (std::size_t first = 0; first < all.size(); first += most_per_call) {
        const auto count = static_cast<unsigned>(std::min(most_per_call, all.size() - first));
        call<&api::cuStreamBatchMemOp>(state.handle, count, &all[first], 0);
    }
    scope.finish();
}

bool Stream::capturing() const {
    const StreamState& state = state_of(*this);
    const detail::QueueScope scope{state.context()};
    return state.capturing();
}

} // namespace cushim
