#include "fake/memory.hpp"

#include <algorithm>
#include <atomic>

namespace cushim::fake {
namespace {

constexpr int least_priority = 0;
constexpr int greatest_priority = -5;

void new_stream(CUstream* handle, unsigned flags, int priority) {
    require(handle != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    const auto stream = create_stream(current());
    stream->flags = flags;
    stream->priority = std::clamp(priority, greatest_priority, least_priority);
    *handle = stream->handle;
}

std::shared_ptr<Stream> stream_to_watch(CUstream handle) {
    auto stream = find_stream(handle);
    check_not_capturing(*stream);
    check_capture_mode();
    return stream;
}

void new_event(CUevent* handle, unsigned flags) {
    require(handle != nullptr && flags <= 7);
    require((flags & CU_EVENT_INTERPROCESS) == 0 || (flags & CU_EVENT_DISABLE_TIMING) != 0);
    const auto event = create<Event>(current());
    event->flags = flags;
    *handle = handle_of<CUevent>(event->id);
}

void record_event(CUevent handle, CUstream on) {
    const auto event = find<Event>(handle);
    const auto stream = find_stream(on);
    if (event->context != stream->context) {
        misuse(CUDA_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
    }
    if (stream->capture) {
        require(!stream->capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    } else {
        const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
        submit(stream, {.run = [time] { *time = std::chrono::steady_clock::now(); }});
        event->time = time;
        event->mark = end_of(stream);
    }
    event->capture = stream->capture;
    event->frontier = stream->frontier;
}

std::shared_ptr<Event> event_to_watch(CUevent handle) {
    auto event = find<Event>(handle);
    if (event->capture && !event->capture->ended) {
        break_capture(*event->capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
    }
    require(!event->capture);
    check_capture_mode();
    return event;
}

void elapsed_time(float* milliseconds, CUevent from, CUevent to) {
    const auto start = event_to_watch(from);
    const auto end = event_to_watch(to);
    require(start->time && end->time && ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) == 0 &&
                start->context == end->context,
            CUDA_ERROR_INVALID_HANDLE);
    require(start->mark.reached() && end->mark.reached(), CUDA_ERROR_NOT_READY);
    deref(milliseconds) = std::chrono::duration<float, std::milli>{*end->time - *start->time}.count();
}

void wait_for_event(CUstream handle, CUevent awaited, unsigned flags) {
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    const auto stream = find_stream(handle);
    const auto event = find<Event>(awaited);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        require(stream->capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
        return submit(stream,
                      {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .ready = [event] { return event->mark.reached(); }});
    }
    if (stream->capture || event->capture) {
        return capture_wait(*stream, *event);
    }
    submit(stream, {}, {event->mark});
}

template <class T>
Work value_work(bool wait, CUdeviceptr address, T value, unsigned flags) {
    require(address % sizeof(T) == 0);
    const Place place = locate(address, sizeof(T));
    const auto cell = [place] { return std::atomic_ref<T>{*reinterpret_cast<T*>(place.data())}; };
    Work work{.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, .uses = {place.owner}};
    if (!wait) {
        require(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
        work.run = [cell, value] { cell().store(value); };
        return work;
    }
    require((flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0, CUDA_ERROR_NOT_SUPPORTED);
    require(flags <= CU_STREAM_WAIT_VALUE_NOR);
    work.ready = [cell, value, flags] {
        const T seen = cell().load();
        switch (flags) {
        case CU_STREAM_WAIT_VALUE_GEQ:
            return static_cast<std::make_signed_t<T>>(seen - value) >= 0;
        case CU_STREAM_WAIT_VALUE_EQ:
            return seen == value;
        case CU_STREAM_WAIT_VALUE_AND:
            return (seen & value) != 0;
        default:
            return static_cast<T>(~(seen | value)) != 0;
        }
    };
    return work;
}

template <class T, bool wait>
void queue_value(CUstream stream, CUdeviceptr address, T value, unsigned flags) {
    submit(find_stream(stream), value_work(wait, address, value, flags));
}

Work batched_work(const CUstreamBatchMemOpParams& op) {
    switch (op.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        return value_work(true, op.waitValue.address, op.waitValue.value, op.waitValue.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        return value_work(true, op.waitValue.address, op.waitValue.value64, op.waitValue.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return value_work(false, op.writeValue.address, op.writeValue.value, op.writeValue.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return value_work(false, op.writeValue.address, op.writeValue.value64, op.writeValue.flags);
    case CU_STREAM_MEM_OP_BARRIER:
        return {.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP};
    default:
        throw Failure{CUDA_ERROR_NOT_SUPPORTED};
    }
}

void queue_batch(CUstream handle, unsigned count, CUstreamBatchMemOpParams* operations, unsigned flags) {
    const auto stream = find_stream(handle);
    require(count <= 256 && flags == 0);
    std::vector<Work> batch;
    for (const auto& operation : items(operations, count)) {
        batch.push_back(batched_work(operation));
    }
    for (Work& work : batch) {
        submit(stream, std::move(work));
    }
}

void define_events() {
    define("cuEventCreate", new_event);
    define("cuEventDestroy cuEventDestroy_v2", destroy_handle<Event, CUevent>, Role::frees);
    define("cuEventRecord", record_event);
    define("cuEventRecordWithFlags", [](CUevent event, CUstream stream, unsigned flags) {
        require(flags == CU_EVENT_RECORD_DEFAULT, CUDA_ERROR_NOT_SUPPORTED);
        record_event(event, stream);
    });
    define("cuEventQuery", [](CUevent event) {
        advance();
        require(event_to_watch(event)->mark.reached(), CUDA_ERROR_NOT_READY);
    });
    define("cuEventSynchronize", [](CUevent handle) {
        const auto event = event_to_watch(handle);
        wait_for({event->mark});
        release_pool_memory(event->mark);
        check_health(event->context.get());
    });
    define("cuEventElapsedTime cuEventElapsedTime_v2?", elapsed_time);
    define("cuStreamWaitEvent", wait_for_event);
}

void define_stream_operations() {
    define("cuLaunchHostFunc", [](CUstream stream, CUhostFn function, void* data) {
        submit(find_stream(stream), host_work(function, data));
    });
    define("cuStreamAddCallback", [](CUstream handle, CUstreamCallback function, void* data, unsigned flags) {
        require(function != nullptr && flags == 0);
        const auto stream = find_stream(handle);
        check_not_capturing(*stream);
        submit(stream, {.host = [=](CUresult status) { function(handle, status, data); }});
    });
    define("cuStreamWaitValue32 cuStreamWaitValue32_v2", queue_value<cuuint32_t, true>);
    define("cuStreamWaitValue64 cuStreamWaitValue64_v2", queue_value<cuuint64_t, true>);
    define("cuStreamWriteValue32 cuStreamWriteValue32_v2", queue_value<cuuint32_t, false>);
    define("cuStreamWriteValue64 cuStreamWriteValue64_v2", queue_value<cuuint64_t, false>);
    define("cuStreamBatchMemOp cuStreamBatchMemOp_v2", queue_batch);
}

} // namespace

void define_streams() {
    define("cuStreamCreate", [](CUstream* stream, unsigned flags) { new_stream(stream, flags, 0); });
    define("cuStreamCreateWithPriority", new_stream);
    define("cuStreamDestroy cuStreamDestroy_v2", destroy_handle<Stream, CUstream>, Role::frees);
    define("cuCtxGetStreamPriorityRange", [](int* least, int* greatest) {
        current();
        set_if(least, least_priority);
        set_if(greatest, greatest_priority);
    });
    define("cuStreamGetFlags", [](CUstream stream, unsigned* flags) { deref(flags) = find_stream(stream)->flags; });
    define("cuStreamGetPriority", [](CUstream stream, int* value) { deref(value) = find_stream(stream)->priority; });
    define("cuStreamGetId", [](CUstream stream, unsigned long long* id) {
        if (find_stream(stream)->capture) {
            check_not_capturing(*find_stream(stream));
        }
        deref(id) = find_stream(stream)->id;
    });
    define("cuStreamGetDevice?",
           [](CUstream stream, CUdevice* device) { deref(device) = find_stream(stream)->context->device; });
    define("cuStreamGetCtx", [](CUstream stream, CUcontext* context) {
        deref(context) = handle_of<CUcontext>(find_stream(stream)->context->id);
    });
    define("cuStreamQuery", [](CUstream handle) {
        advance();
        // As in the real driver, a blocking stream is done while its next work would still wait for the legacy one.
        const auto stream = stream_to_watch(handle);
        require(stream->handle == CU_STREAM_LEGACY ? backlog(stream).empty() : stream->queue.empty(),
                CUDA_ERROR_NOT_READY);
    });
    define("cuStreamSynchronize", [](CUstream handle) {
        const auto stream = stream_to_watch(handle);
        const Mark end = end_of(stream);
        wait_for(backlog(stream));
        release_pool_memory(end);
        check_health(stream->context.get());
    });
    define_events();
    define_stream_operations();
}

} // namespace cushim::fake
