#include "fake/graph.hpp"

#include <algorithm>

namespace cushim::fake {
namespace {

/// A capturing stream that the legacy stream would have to wait for, or null.
Stream* capturing_behind_legacy(const Stream& stream) {
    if (stream.handle == CU_STREAM_LEGACY && !world().captures.empty()) {
        for (const auto& [id, other] : world().streams) {
            if (other->capture && other->context == stream.context && (other->flags & CU_STREAM_NON_BLOCKING) == 0) {
                return other.get();
            }
        }
    }
    return nullptr;
}

void begin_capture(CUstream handle, CUstreamCaptureMode mode) {
    const auto stream = find_stream(handle);
    require(stream->handle != CU_STREAM_LEGACY, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    const auto graph = create<Graph>(nullptr);
    graph->owned = false;
    stream->capture = std::make_shared<Capture>(Capture{new_id(), graph, mode, this_thread().id, stream->id});
    world().captures.push_back(stream->capture);
}

void close_capture(const std::shared_ptr<Capture>& capture) {
    capture->ended = true;
    std::erase(world().captures, capture);
    for (const auto& [id, stream] : world().streams) {
        if (stream->capture == capture) {
            stream->capture = nullptr;
            stream->frontier.clear();
        }
    }
}

CUresult capture_outcome(const Stream& origin) {
    const Capture& capture = *origin.capture;
    if (capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture.thread != this_thread().id) {
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    }
    if (capture.invalidated) {
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    for (CUgraphNode leaf : leaves(*capture.graph)) {
        if (std::find(origin.frontier.begin(), origin.frontier.end(), leaf) == origin.frontier.end()) {
            return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
        }
    }
    return CUDA_SUCCESS;
}

void end_capture(CUstream handle, CUgraph* graph) {
    set_if(graph, nullptr);
    const auto stream = find_stream(handle);
    const auto capture = stream->capture;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->origin != stream->id) {
        break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began the capture");
    }
    const CUresult result =
        this_thread().late_result != CUDA_SUCCESS ? this_thread().late_result : capture_outcome(*stream);
    close_capture(capture);
    if (result != CUDA_SUCCESS || graph == nullptr) {
        destroy(capture->graph->id);
    }
    require(result == CUDA_SUCCESS, result);
    capture->graph->owned = true;
    set_if(graph, handle_of<CUgraph>(capture->graph->id));
}

void capture_info(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                  const CUgraphNode** frontier, std::size_t* count) {
    const auto stream = find_stream(handle);
    require(capturing_behind_legacy(*stream) == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    deref(status) = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!stream->capture) {
        return;
    }
    *status = stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    set_if(id, stream->capture->id);
    set_if(graph, handle_of<CUgraph>(stream->capture->graph->id));
    set_if(frontier, stream->frontier.data());
    set_if(count, stream->frontier.size());
}

void update_dependencies(CUstream handle, CUgraphNode* nodes, std::size_t count, unsigned flags) {
    const auto stream = find_stream(handle);
    require(stream->capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    require(flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES || flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    auto frontier = flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES ? stream->frontier : std::vector<CUgraphNode>{};
    for (CUgraphNode node : items(nodes, count)) {
        require(find<Node>(node, CUDA_ERROR_INVALID_VALUE)->graph == stream->capture->graph->id);
        if (std::find(frontier.begin(), frontier.end(), node) == frontier.end()) {
            frontier.push_back(node);
        }
    }
    stream->frontier = std::move(frontier);
}

void exchange_capture_mode(CUstreamCaptureMode* mode) {
    Thread& thread = this_thread();
    // Entering relaxed mode restores nothing, so a scripted failure prevents it.
    require(deref(mode) != CU_STREAM_CAPTURE_MODE_RELAXED || thread.late_result == CUDA_SUCCESS, thread.late_result);
    std::swap(*mode, thread.capture_mode);
}

} // namespace

void Stream::on_destroy() {
    if (const auto open = capture; open && open->origin == id) {
        world().abandoned.push_back("capture " + hex(open->id) + " that was never ended");
        close_capture(open);
        destroy(open->graph->id);
    }
    world().streams.erase(id);
}

void break_capture(Capture& capture, CUresult result, const std::string& why) {
    capture.invalidated = true;
    misuse(result, "broke a capture: " + why);
}

void check_capture_mode() {
    const Thread& thread = this_thread();
    if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
        return;
    }
    for (const auto& capture : world().captures) {
        const bool forbids = capture->thread == thread.id ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                                          : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                                                thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids) {
            break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call needs relaxed capture mode");
        }
    }
}

void check_legacy_use(const Stream& stream) {
    if (Stream* other = capturing_behind_legacy(stream)) {
        break_capture(*other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                      "the legacy stream would wait for a capturing stream");
    }
}

void check_not_capturing(const Stream& stream) {
    check_legacy_use(stream);
    if (stream.capture) {
        break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    }
}

void check_not_capturing(const Context& context) {
    if (world().captures.empty()) {
        return;
    }
    for (const auto& [id, stream] : world().streams) {
        if (stream->capture && stream->context.get() == &context) {
            break_capture(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                          "a stream of the context is capturing");
        }
    }
}

void capture_work(Stream& stream, Work work) {
    require(!stream.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    stream.frontier = {add_node(*stream.capture->graph, stream.frontier, std::move(work))};
}

void capture_wait(Stream& stream, const Event& event) {
    if (!event.capture) {
        if (event.mark.stream) {
            break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the event was recorded outside it");
        }
        return;
    }
    require(!event.capture->ended);
    if (stream.handle == CU_STREAM_LEGACY) {
        break_capture(*event.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join it");
    }
    if (stream.capture && stream.capture != event.capture) {
        break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event is of another capture");
    }
    stream.capture = event.capture;
    for (CUgraphNode node : event.frontier) {
        if (std::find(stream.frontier.begin(), stream.frontier.end(), node) == stream.frontier.end()) {
            stream.frontier.push_back(node);
        }
    }
}

void define_capture() {
    define("cuStreamBeginCapture", [](CUstream stream) { begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL); });
    define("cuStreamBeginCapture_v2", begin_capture);
    define("cuStreamEndCapture", end_capture, Role::frees);
    define("cuThreadExchangeStreamCaptureMode", exchange_capture_mode, Role::restores);
    define("cuStreamIsCapturing", [](CUstream stream, CUstreamCaptureStatus* status) {
        capture_info(stream, status, nullptr, nullptr, nullptr, nullptr);
    });
    define("cuStreamGetCaptureInfo", [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
        capture_info(stream, status, id, nullptr, nullptr, nullptr);
    });
    define("cuStreamGetCaptureInfo_v2", capture_info);
    define("cuStreamUpdateCaptureDependencies", update_dependencies);
#if CUDA_VERSION >= 12030
    define("cuStreamUpdateCaptureDependencies_v2",
           [](CUstream stream, CUgraphNode* nodes, const CUgraphEdgeData* edges, std::size_t count, unsigned flags) {
               require(edges == nullptr, CUDA_ERROR_NOT_SUPPORTED);
               update_dependencies(stream, nodes, count, flags);
           });
    define("cuStreamGetCaptureInfo_v3",
           [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
              const CUgraphNode** frontier, const CUgraphEdgeData** edges, std::size_t* count) {
               require(edges == nullptr, CUDA_ERROR_NOT_SUPPORTED);
               capture_info(stream, status, id, graph, frontier, count);
           });
#endif
}

} // namespace cushim::fake
