// What a Stream is made of.
#pragma once

#include "objects/core/callback.hpp"
#include "objects/core/capture.hpp"

#include <cushim/stream.hpp>

namespace cushim::detail {

/// What the wrappers of one handle share.
struct SharedStream {
    std::shared_ptr<Timeline> timeline;
    std::shared_ptr<CallbackOrder> callbacks;
    /// The context's lock guards it.
    std::size_t wrappers{0};
};

class StreamState final : public HandleState<CUstream> {
public:
    explicit StreamState(const Context& context) : HandleState{context} { cleanup.freeing = Freeing::at_drop; }

    /// Finds or makes what it shares with other wrappers of its handle. The context must be current.
    void attach(bool owned, bool blocking);

    [[nodiscard]] Timeline& timeline() const noexcept { return *timeline_; }
    [[nodiscard]] CallbackOrder& callbacks() const noexcept { return *shared_->callbacks; }

    /// For a default stream, the context must be current.
    [[nodiscard]] bool capturing() const { return timeline_->capturing(); }
    /// False for the per-thread stream, whose one handle names another queue in each thread.
    [[nodiscard]] bool is_one_queue() const noexcept { return handle != CU_STREAM_PER_THREAD; }
    void expose() noexcept override { timeline_->expose(); }

    /// Ends a capture that was begun on this wrapper, if there is one, and throws its graph away.
    void discard_capture() noexcept;

    /// Whether a launch works whichever context is current. Pushing one costs a thirtieth of a launch.
    bool launches_anywhere{false};

    /// A capture that was begun on this wrapper.
    struct OwnCapture {
        std::shared_ptr<Capture> capture;
        CaptureGuard::Turn turn;
    };
    /// Guards `own_capture`.
    std::mutex mutex;
    OwnCapture own_capture;

private:
    void on_drop(Timelines& busy, bool context_exists) override;

    std::shared_ptr<SharedStream> shared_;
    Timeline* timeline_{};
};

/// Throws `Error` if the stream was moved from.
[[nodiscard]] inline StreamState& state_of(const Stream& stream) {
    return state_as<StreamState>(Access::owner(stream), "Stream");
}

} // namespace cushim::detail
