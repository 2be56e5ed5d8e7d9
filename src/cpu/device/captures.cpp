#include "cpu/device/context.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>

namespace cushim::detail::cpu {
namespace {

constinit std::atomic<cuuint64_t> captures_begun{0};

/// How many nodes these are and come after.
std::size_t count_reached(std::vector<const Node*> nodes) {
    std::unordered_set<const Node*> reached;
    while (!nodes.empty()) {
        const Node* node = nodes.back();
        nodes.pop_back();
        if (reached.insert(node).second) {
            nodes.insert(nodes.end(), node->after.begin(), node->after.end());
        }
    }
    return reached.size();
}

NodeList* end_capture(CUstream handle) {
    std::shared_ptr<OpenCapture> capture; // outlives the lock, since its graph may hold the app's objects
    const LockedStream stream{handle};
    if (!stream->capture || stream->capture->streams.front() != &*stream) {
        throw Refusal{CUDA_ERROR_ILLEGAL_STATE, "no capture was begun on this stream"};
    }
    capture = stream->capture;
    const bool is_joined = count_reached(stream->last_nodes) == capture->graph->nodes.size();
    for (CpuStream* member : std::exchange(capture->streams, {})) {
        member->capture.reset();
        member->last_nodes.clear();
    }
    if (capture->is_broken || !is_joined) {
        throw Refusal{capture->is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_ERROR_STREAM_CAPTURE_UNJOINED};
    }
    return capture->graph.release();
}

CUstreamCaptureStatus capture_status(const CpuStream& stream) noexcept {
    if (!stream.capture) {
        return CU_STREAM_CAPTURE_STATUS_NONE;
    }
    return stream.capture->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

} // namespace

void provide_captures() {
    provide<&api::cuStreamBeginCapture>([](CUstream handle, CUstreamCaptureMode /*mode*/) {
        const LockedStream stream{handle};
        stream->capture = std::make_shared<OpenCapture>(OpenCapture{.id = ++captures_begun, .streams = {&*stream}});
    });
    provide<&api::cuStreamEndCapture>([](CUstream stream, CUgraph* graph) { give(graph, end_capture(stream)); });
    provide<&api::cuStreamIsCapturing>(
        [](CUstream stream, CUstreamCaptureStatus* status) { *status = capture_status(*LockedStream{stream}); });
    provide<&api::cuStreamGetCaptureInfo_v2>([](CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                                CUgraph* graph, const CUgraphNode** nodes, std::size_t* count) {
        const LockedStream stream{handle};
        *status = capture_status(*stream);
        if (!stream->capture) {
            return;
        }
        *id = stream->capture->id;
        give(graph, stream->capture->graph.get());
        if (nodes != nullptr) {
            stream->listed_nodes.resize(stream->last_nodes.size());
            for (std::size_t index = 0; index < stream->last_nodes.size(); ++index) {
                give(&stream->listed_nodes[index], stream->last_nodes[index]);
            }
            *nodes = stream->listed_nodes.data();
            *count = stream->listed_nodes.size();
        }
    });
    // The objects only add to them.
    provide<&api::cuStreamUpdateCaptureDependencies_v1>(
        [](CUstream handle, CUgraphNode* nodes, std::size_t count, unsigned /*flags*/) {
            const LockedStream stream{handle};
            for (CUgraphNode added : std::span{nodes, count}) {
                auto& last = stream->last_nodes;
                if (std::find(last.begin(), last.end(), &behind<Node>(added)) == last.end()) {
                    last.push_back(&behind<Node>(added));
                }
            }
        });
    provide<&api::cuGraphNodeGetDependencies_v1>([](CUgraphNode node, CUgraphNode* handles, std::size_t* count) {
        const auto& earlier = behind<Node>(node).after;
        *count = handles == nullptr ? earlier.size() : std::min(*count, earlier.size());
        for (std::size_t index = 0; handles != nullptr && index < *count; ++index) {
            give(&handles[index], earlier[index]);
        }
    });
}

} // namespace cushim::detail::cpu
