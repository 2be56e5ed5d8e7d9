#include "objects/core/capture.hpp"

#include "objects/core/stream_state.hpp"
#include "platform/static_mutex.hpp"

#include <cushim/error.hpp>

namespace cushim::detail {
namespace {

constinit platform::StaticMutex captures_mutex;
constinit Capture* captures = nullptr;

} // namespace

constinit std::atomic<int> open_captures{0};

Capture::Capture(const ContextState& context, cuuint64_t id) : context_{context}, id_{id} {
    const std::scoped_lock lock{captures_mutex};
    next_ = std::exchange(captures, this);
    ++open_captures;
}

Capture::~Capture() {
    if (context_.forked()) {
        return;
    }
    const std::scoped_lock lock{captures_mutex};
    Capture** link = &captures;
    while (*link != this) {
        link = &(*link)->next_;
    }
    *link = next_;
    --open_captures;
}

std::vector<Hold> Capture::held() const {
    const std::scoped_lock lock{captures_mutex};
    return {held_.begin(), held_.end()};
}

bool capture_open_in(const ContextState& context) noexcept {
    const std::scoped_lock lock{captures_mutex};
    for (const Capture* capture = captures; capture != nullptr; capture = capture->next_) {
        if (capture->context_.handle == context.handle) {
            return true;
        }
    }
    return false;
}

std::optional<cuuint64_t> capture_id(const StreamState& stream) {
    CUstreamCaptureStatus status{};
    cuuint64_t id = 0;
    call<&api::cuStreamGetCaptureInfo_v2>(stream.handle, &status, &id, nullptr, nullptr, nullptr);
    return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? std::optional{id} : std::nullopt;
}

void abort_capture(CUstream stream) noexcept {
    CUgraph graph = nullptr;
    api::cuStreamEndCapture(stream, &graph);
    if (graph != nullptr) {
        api::cuGraphDestroy(graph);
    }
}

// Asking the driver also finds the streams that joined a capture by waiting for one of its events.
bool keep_for_capture(const StreamState& stream, std::span<const Hold> resources) {
    const auto id = capture_id(stream);
    if (!id) {
        return false;
    }
    const std::scoped_lock lock{captures_mutex};
    for (Capture* capture = captures; capture != nullptr; capture = capture->next_) {
        if (capture->id_ == *id) {
            capture->held_.insert(resources.begin(), resources.end());
            return true;
        }
    }
    return false;
}

void note_use(const StreamState& stream, std::span<Resource* const> resources) {
    if (open_captures.load(std::memory_order_relaxed) == 0) {
        return;
    }
    std::vector<Hold> holds;
    for (Resource* resource : resources) {
        if (resource != nullptr) {
            holds.push_back(resource->hold());
        }
    }
    keep_for_capture(stream, holds);
}

} // namespace cushim::detail
