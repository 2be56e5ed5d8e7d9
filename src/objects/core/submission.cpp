#include "objects/core/submission.hpp"

#include "objects/core/wait.hpp"

namespace cushim {
namespace detail {

Submission::Submission(StreamState& stream, Until until, const char* call)
    : route_{stream.context().route()}, scope_{std::in_place, stream.context()}, stream_{stream},
      timeline_{&stream.timeline()}, until_{until} {
    begin(call);
}

Submission::Submission(StreamState& stream)
    : route_{stream.context().route()}, stream_{stream}, timeline_{&stream.timeline()} {
    if (stream.launches_anywhere) [[likely]] {
        require_callable(stream.context());
    } else {
        scope_.emplace(stream.context());
    }
    begin("");
}

void Submission::begin(const char* call) {
    if (stream_.capturing()) [[unlikely]] {
        if (until_ == Until::done) {
            fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call,
                 "the stream is capturing, so its work cannot be waited for; ",
                 "end the capture first, or use an _async form");
        }
        capture_ = Capture::find(stream_.public_context(), stream_.handle);
        return;
    }
    if (!stream_.is_one_queue()) [[unlikely]] {
        own_timeline_ = std::make_shared<Timeline>(stream_.context(), stream_.handle, false, true);
        timeline_ = own_timeline_.get();
    }
    uncounted_ = until_ == Until::queued;
}

void Submission::use(std::initializer_list<Resource*> resources) {
    for (Resource* resource : resources) {
        if (resource != nullptr) {
            use(*resource);
        }
    }
}

void Submission::finish() {
    if (until_ == Until::queued) {
        count();
        return;
    }
    // If the wait fails, the work is counted again, and gets its event.
    const std::uint64_t number = uncounted_ ? timeline_->count_work() : timeline_->submitted();
    check(wait_for_stream(*timeline_), "cuStreamSynchronize");
    uncounted_ = false;
    finished(number, Waiting::yes);
}

bool Submission::finish_within(Timeout timeout) {
    const std::uint64_t number = timeline_->submitted();
    if (!is_done(wait_for_stream(*timeline_, timeout), "cuStreamQuery")) {
        return false;
    }
    finished(number, waiting_for(timeout));
    return true;
}

void Submission::finished(std::uint64_t number, Waiting waiting) {
    timeline_->note_finished(number);
    stream_.context().after_wait(timeline_, waiting);
    rethrow_from_callbacks(stream_.context(), stream_.callbacks());
}

Launch Submission::launch() {
    Fence fence;
    if (std::exchange(uncounted_, false)) {
        timeline_->count_work();
        fence = timeline_->record();
    }
    return Access::make<Launch>(stream_.public_context(), std::move(fence), stream_.callbacks().get());
}

bool is_done(CUresult result, const char* call) {
    if (result == CUDA_ERROR_NOT_READY) {
        return false;
    }
    check(result, call);
    return true;
}

} // namespace detail

bool Launch::finish(detail::Timeout timeout, const char* call) const {
    if (!context_) {
        detail::reject_empty("Launch");
    }
    if (!fence_.timeline) {
        detail::fail(CUDA_ERROR_CAPTURED_EVENT, call, "this launch was captured into a graph and has not run; ",
                     "wait for the graph's launch instead");
    }
    detail::ContextState& context = detail::state_of(context_);
    const detail::CurrentContext scope{context};
    timeout = detail::checked_timeout(timeout, call);
    // It has no event if another thread's wait saw the work finish first.
    if (CUevent event = fence_.event.get();
        event != nullptr &&
        !detail::is_done(detail::wait_for_event(event, timeout, &context), detail::event_wait_name(timeout))) {
        return false;
    }
    fence_.timeline->note_finished(fence_.number);
    context.after_wait(fence_.timeline.get(), detail::waiting_for(timeout));
    detail::rethrow_from_callbacks(context, callbacks_);
    return true;
}

} // namespace cushim
