#include "cpu/device/context.hpp"

#include <algorithm>
#include <span>

namespace cushim::detail::cpu {
namespace {

/// A thread that has queued this much waits for half of it, so that a loop of launches takes bounded memory.
constexpr std::uint64_t most_queued = 16384;

/// One wait for a word, or one write of it.
template <class Word>
class WordWork final : public Work {
public:
    template <class Parameters>
    WordWork(const Parameters& parameters, bool writes)
        : Work{CU_GRAPH_NODE_TYPE_BATCH_MEM_OP}, word_{&behind<std::atomic<Word>>(parameters.address)},
          value_{static_cast<Word>(sizeof(Word) == 8 ? parameters.value64 : parameters.value)},
          condition_{parameters.flags}, writes_{writes} {}

    [[nodiscard]] bool can_start() const noexcept override {
        const Word word = *word_;
        switch (condition_) {
        case CU_STREAM_WAIT_VALUE_EQ:
            return word == value_;
        case CU_STREAM_WAIT_VALUE_AND:
            return (word & value_) != 0;
        case CU_STREAM_WAIT_VALUE_NOR:
            return static_cast<Word>(~(word | value_)) != 0;
        default:
            return writes_ || static_cast<std::make_signed_t<Word>>(word - value_) >= 0;
        }
    }

    [[nodiscard]] std::optional<Fault> run() const noexcept override {
        if (writes_) {
            *word_ = value_;
        }
        return std::nullopt;
    }

private:
    std::atomic<Word>* word_;
    Word value_;
    unsigned condition_;
    bool writes_;
};

/// A call that is given the context's fault, if there is one.
class CallbackWork final : public Work {
public:
    CallbackWork(std::shared_ptr<Health> health, CUstream stream, CUstreamCallback function, void* data)
        : Work{CU_GRAPH_NODE_TYPE_HOST}, health_{std::move(health)}, stream_{stream}, function_{function}, data_{data} {
    }

    [[nodiscard]] bool runs_after_fault() const noexcept override { return true; }

    [[nodiscard]] std::optional<Fault> run() const noexcept override {
        CUresult status = CUDA_SUCCESS;
        try {
            check_health(*health_);
        } catch (...) {
            status = result_of_exception();
        }
        function_(stream_, status, data_);
        return std::nullopt;
    }

private:
    std::shared_ptr<Health> health_;
    CUstream stream_;
    CUstreamCallback function_;
    void* data_;
};

SharedWork word_work(const CUstreamBatchMemOpParams& parameters) {
    switch (parameters.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        return std::make_shared<WordWork<std::uint32_t>>(parameters.waitValue, false);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        return std::make_shared<WordWork<std::uint64_t>>(parameters.waitValue, false);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return std::make_shared<WordWork<std::uint32_t>>(parameters.writeValue, true);
    default:
        return std::make_shared<WordWork<std::uint64_t>>(parameters.writeValue, true);
    }
}

} // namespace

CpuStream::CpuStream(CpuContext& of, unsigned stream_flags)
    : context{of}, queue{std::make_shared<Queue>(of.health, (stream_flags & CU_STREAM_NON_BLOCKING) == 0)} {}

LockedStream::LockedStream(CUstream handle)
    : scheduler_{current_context().machine->scheduler}, lock_{scheduler_.lock()} {
    CpuContext& context = current_context();
    if (handle == nullptr || handle == CU_STREAM_LEGACY) {
        stream_ = &context.legacy;
    } else if (handle == CU_STREAM_PER_THREAD) {
        stream_ = &context.per_thread.try_emplace(std::this_thread::get_id(), context, CU_STREAM_DEFAULT).first->second;
    } else {
        stream_ = &behind<CpuStream>(handle);
    }
}

std::vector<Point> LockedStream::implicit_points() const {
    const Queue& own = *stream_->queue;
    Queue& legacy = *stream_->context.legacy.queue;
    std::vector<Point> points;
    if (&own == &legacy) {
        points = scheduler_.ends_of(*own.health);
        std::erase_if(points, [&](const Point& end) { return !end.queue->is_blocking || end.queue.get() == &own; });
    } else if (own.is_blocking && legacy.backlog() != 0) {
        points.push_back(legacy.end());
    }
    return points;
}

void LockedStream::follow_implicitly() {
    for (Point& point : implicit_points()) {
        scheduler_.add(*stream_->queue, nullptr, std::move(point));
    }
}

void LockedStream::add(SharedWork work, Point after) {
    if (stream_->capture) [[unlikely]] {
        if (stream_->capture->is_broken) {
            throw Refusal{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
        }
        stream_->last_nodes = {&stream_->capture->graph->add(std::move(work), stream_->last_nodes)};
        return;
    }
    follow_implicitly();
    scheduler_.add(*stream_->queue, std::move(work), std::move(after));
}

void LockedStream::submit(SharedWork work) {
    if (!work || !work->runs_after_fault()) {
        stream_->context.check_health();
    }
    if (stream_->queue->backlog() >= most_queued) [[unlikely]] {
        Point half = stream_->queue->end();
        half.number -= most_queued / 2;
        scheduler_.wait(lock_, half);
    }
    add(std::move(work));
}

Point LockedStream::end() {
    follow_implicitly();
    return stream_->queue->end();
}

void LockedStream::refuse_capture() const {
    if (stream_->capture) {
        stream_->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    }
}

// Waiting and asking queue nothing, or they would make one blocking stream wait for another.
void LockedStream::synchronize() {
    refuse_capture();
    const Point own = stream_->queue->end();
    for (const Point& point : implicit_points()) {
        scheduler_.wait(lock_, point);
    }
    scheduler_.wait(lock_, own);
    stream_->context.check_health();
}

CUresult LockedStream::query() const {
    refuse_capture();
    const std::vector<Point> others = implicit_points();
    if (!std::all_of(others.begin(), others.end(), [](const Point& point) { return point.has_passed(); })) {
        return CUDA_ERROR_NOT_READY;
    }
    return stream_->context.query(stream_->queue->end());
}

void provide_streams() {
    provide<&api::cuStreamCreate, &api::cuStreamCreateWithPriority>(
        [](CUstream* handle, unsigned flags, auto... /*priority*/) {
            give(handle, new CpuStream{current_context(), flags});
        });
    provide<&api::cuStreamDestroy>([](CUstream handle) {
        if (const LockedStream stream{handle}; stream->capture) {
            std::erase(stream->capture->streams, &*stream);
        }
        destroy<CpuStream>(handle);
    });
    provide<&api::cuStreamGetFlags>([](CUstream stream, unsigned* flags) {
        *flags = LockedStream{stream}->queue->is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    });
    provide<&api::cuStreamGetPriority>([](CUstream /*stream*/, int* priority) { *priority = 0; });
    provide<&api::cuStreamSynchronize>([](CUstream stream) { LockedStream{stream}.synchronize(); });
    provide<&api::cuStreamQuery>([](CUstream stream) { return LockedStream{stream}.query(); });
    provide<&api::cuLaunchHostFunc>([](CUstream stream, CUhostFn function, void* data) {
        LockedStream{stream}.submit(make_work(CU_GRAPH_NODE_TYPE_HOST, [function, data] { function(data); }));
    });
    provide<&api::cuStreamAddCallback>([](CUstream handle, CUstreamCallback function, void* data, unsigned /*flags*/) {
        LockedStream stream{handle};
        stream.submit(std::make_shared<CallbackWork>(stream->context.health, handle, function, data));
    });
    provide<&api::cuStreamBatchMemOp>(
        [](CUstream handle, unsigned count, const CUstreamBatchMemOpParams* operations, unsigned /*flags*/) {
            LockedStream stream{handle};
            for (const CUstreamBatchMemOpParams& operation : std::span{operations, count}) {
                stream.submit(word_work(operation));
            }
        });
}

} // namespace cushim::detail::cpu
