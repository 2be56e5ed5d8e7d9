// The way to queue work on a stream.
//
//     Submission submission{state_of(stream), until, "Array::copy_from"};
//     submission.use({&array, memory.owner.get()});
//     call_driver<&api::cuMemcpy3DAsync>(&copy, submission.stream());
//     submission.finish();
#pragma once

#include "objects/core/stream_state.hpp"

#include <cushim/detail/memory.hpp>

#include <optional>

namespace cushim::detail {

/// While it lives, the stream's context is current. Its end counts the work, also of an operation that failed halfway.
class Submission {
public:
    /// With `Until::done`, throws `Error` in the name of `call` if the stream is capturing.
    Submission(StreamState& stream, Until until, const char* call);
    /// For a launch: the context is made current only where the driver needs that.
    explicit Submission(StreamState& stream);
    Submission(const Submission&) = delete;
    Submission& operator=(const Submission&) = delete;
    ~Submission() {
        count();
        if (capture_) [[unlikely]] {
            capture_->after(*this);
        }
        // Not sooner: a resource forgets a timeline that is closed and idle.
        if (own_timeline_) [[unlikely]] {
            own_timeline_->close();
        }
    }

    /// Names what the work is about to use: it notes the stream, or the capture keeps it. The caller holds it until the
    /// work is counted. Null ones are skipped.
    void use(Resource& resource) {
        if (capture_) [[unlikely]] {
            capture_->keep(resource, *this);
        } else {
            resource.note_use(*timeline_);
            uncounted_ = true;
        }
    }
    void use(std::initializer_list<Resource*> resources);
    /// For what the work is about to write, or null. Throws `Error` in the name of `call` if a graph would undo that.
    void check_target(const Resource* target, const char* call) const {
        if (target != nullptr && target->reuse != Resource::Reuse::none && !capture_) [[unlikely]] {
            reject_reused(call, "outside a graph, this writes");
        }
    }

    /// Counts the work so far, before the caller drops something that it used.
    void count() noexcept {
        if (std::exchange(uncounted_, false)) {
            timeline_->count_work();
            timeline_->record_if_wanted();
        }
    }

    /// With `Until::done`, waits for the stream and rethrows what a callback threw.
    void finish();
    /// Whether the stream finishes its work in this time. If so, goes on as `finish` does.
    [[nodiscard]] bool finish_within(Timeout timeout);
    /// For a launch that has just been queued.
    [[nodiscard]] Launch launch();

    [[nodiscard]] CUstream stream() const noexcept { return stream_.handle; }
    [[nodiscard]] Timeline& timeline() const noexcept { return *timeline_; }
    /// Null unless the work goes into a graph.
    [[nodiscard]] const std::shared_ptr<Capture>& capture() const noexcept { return capture_; }

private:
    void begin(const char* call);
    void finished(std::uint64_t number, Waiting waiting);

    BackendScope route_;
    std::optional<CurrentContext> scope_;
    StreamState& stream_;
    Timeline* timeline_;
    /// Each use of the per-thread stream may be on another queue, and so has a timeline of its own.
    std::shared_ptr<Timeline> own_timeline_;
    std::shared_ptr<Capture> capture_;
    Until until_{Until::queued};
    bool uncounted_{false};
};

/// The answer of cuStreamQuery or cuEventQuery. Throws `Error` for any but the two usual ones.
[[nodiscard]] bool is_done(CUresult result, const char* call);

} // namespace cushim::detail
