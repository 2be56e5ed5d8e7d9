#include "fake/queue.hpp"

#include "fake/host_code.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace cushim::fake {
namespace {

bool is_blocking(const Stream& stream) {
    return (stream.flags & CU_STREAM_NON_BLOCKING) == 0;
}

/// Whether the mark was not needed before.
bool need(const Mark& mark) {
    if (!mark.stream || mark.stream->needed >= mark.count) {
        return false;
    }
    mark.stream->needed = mark.count;
    world().stirred = true;
    return true;
}

bool uses_are_alive(const Work& work) {
    const auto gone = std::find_if(work.uses.begin(), work.uses.end(), [](const auto& used) { return used->gone; });
    if (gone == work.uses.end()) {
        return true;
    }
    const std::string what = work.launch ? "kernel " + work.launch->kernel : "its work";
    world().problems.push_back(std::string{work.origin} + ": " + what + " ran after the release of " +
                               (*gone)->label());
    return false;
}

void complete_first(Stream& stream) {
    stream.queue.pop_front();
    ++stream.finished;
    world().stirred = true;
}

/// A fault stops every context of its device.
void raise_fault(Context& context, CUresult fault) {
    world().fault = context.fault = fault;
    for (const auto& [id, resource] : world().resources) {
        if (auto* other = dynamic_cast<Context*>(resource.get()); other != nullptr && other->device == context.device) {
            other->fault = fault;
        }
    }
}

/// Whether anything changed.
bool step(const std::shared_ptr<Stream>& stream) {
    if (stream->queue.empty() || stream->queue.front().started) {
        return false;
    }
    Queued& next = stream->queue.front();
    const bool needed = stream->needed > stream->finished;
    const Pace pace = stream->pace.value_or(world().pace);
    if (pace == Pace::until_released || (pace == Pace::until_waited && !needed)) {
        return false;
    }

    for (const Mark& mark : next.after) {
        if (!mark.reached()) {
            return needed && need(mark);
        }
    }
    Context& context = *stream->context;
    const bool runs = context.fault == CUDA_SUCCESS && uses_are_alive(next.work);
    if (runs && next.work.ready && !next.work.ready()) {
        // A plain store can end the stall, so it is looked at again and again.
        world().stirred = true;
        // Any stream might be the one that ends the stall.
        bool changed = false;
        for (const auto& [id, other] : world().busy) {
            changed = (needed && need(end_of(other))) || changed;
        }
        return changed;
    }
    if (next.work.host) {
        next.started = true;
        run_on_host_thread([host = next.work.host, status = context.fault] { host(status); },
                           [stream] { complete_first(*stream); });
        return false;
    }
    if (runs && next.work.run) {
        next.work.run();
    }
    if (runs && next.fault != CUDA_SUCCESS) {
        raise_fault(context, next.fault);
    } else if (const auto fault = runs ? run_on_host(next.work) : std::nullopt) {
        world().problems.push_back(std::string{next.work.origin} + ": " + fault->text);
        write_log(world().fault_text = fault->text);
        raise_fault(context, fault->result);
    }
    complete_first(*stream);
    return true;
}

/// A stream that waits for a plain store goes on after it, with no call to the driver.
void watch_stalled_streams() {
    std::unique_lock lock{process().mutex};
    while (world().stirred) {
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::microseconds{200});
        lock.lock();
        advance();
    }
    process().watching = false;
}

} // namespace

bool Mark::reached() const {
    return !stream || stream->finished >= count;
}

std::shared_ptr<Stream> create_stream(std::shared_ptr<Context> context) {
    auto stream = create<Stream>(std::move(context));
    stream->handle = handle_of<CUstream>(stream->id);
    world().streams[stream->id] = stream;
    return stream;
}

std::shared_ptr<Stream> find_stream(CUstream handle) {
    if (handle == nullptr) {
        handle = this_thread().symbol->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    }
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        return find<Stream>(handle);
    }

    const auto context = current();
    const Id thread = handle == CU_STREAM_PER_THREAD ? this_thread().id : 0;
    for (const auto& [id, stream] : world().streams) {
        if (stream->context == context && stream->handle == handle && stream->thread == thread) {
            return stream;
        }
    }
    auto stream = create_stream(context);
    stream->handle = handle;
    stream->thread = thread;
    stream->owned = false;
    return stream;
}

Mark end_of(const std::shared_ptr<Stream>& stream) {
    return {stream, stream->finished + stream->queue.size()};
}

std::vector<Mark> backlog(const std::shared_ptr<Stream>& stream) {
    std::vector<Mark> marks;
    for (const auto& [id, other] : world().busy) {
        const bool ordered = other->context == stream->context && is_blocking(*stream) && is_blocking(*other) &&
                             (stream->handle == CU_STREAM_LEGACY || other->handle == CU_STREAM_LEGACY);
        if (!other->queue.empty() && (ordered || other == stream)) {
            marks.push_back(end_of(other));
        }
    }
    return marks;
}

void submit(const std::shared_ptr<Stream>& stream, Work work, std::vector<Mark> after) {
    if (work.origin.empty()) {
        work.origin = this_thread().symbol->name;
    }
    check_legacy_use(*stream);
    if (stream->capture) {
        return capture_work(*stream, std::move(work));
    }

    CUresult fault = CUDA_SUCCESS;
    if (work.launch && !work.hidden) {
        work.launch->stream = stream->handle;
        world().launches.push_back(*work.launch);
        fault = std::exchange(world().next_fault, CUDA_SUCCESS);
    }
    for (Mark& mark : backlog(stream)) {
        if (mark.stream != stream) {
            after.push_back(std::move(mark));
        }
    }
    stream->queue.push_back({.work = std::move(work), .after = std::move(after), .fault = fault});
    world().busy[stream->id] = stream;
    world().stirred = true;
}

void destroy_in_order(const std::shared_ptr<Stream>& stream, Id id) {
    std::vector<std::shared_ptr<Resource>> ending{peek(id)};
    for (const Id part : peek(id)->parts) {
        ending.push_back(peek(part));
    }
    const auto set_gone = [ending](bool gone) {
        for (const auto& resource : ending) {
            resource->gone = gone;
        }
    };
    submit(stream, {.run = [set_gone] { set_gone(true); }});
    destroy(id);
    set_gone(false);
}

Work host_work(CUhostFn function, void* data) {
    require(function != nullptr);
    const auto host = [function, data](CUresult status) {
        if (status == CUDA_SUCCESS) {
            function(data);
        }
    };
    return {.type = CU_GRAPH_NODE_TYPE_HOST, .host = host};
}

void discard_work(const World& of) {
    for (const auto& [id, stream] : of.busy) {
        for (Queued& queued : stream->queue) {
            queued = {.started = queued.started};
        }
    }
}

void advance() {
    if (process().forked || !world().stirred) {
        return;
    }
    for (bool changed = true; changed;) {
        changed = world().stirred = false;
        for (const auto& [id, stream] : world().busy) {
            while (step(stream)) {
                changed = true;
            }
        }
    }
    std::erase_if(world().busy, [](const auto& entry) { return entry.second->queue.empty(); });
    if (world().stirred && !process().watching) {
        try {
            std::thread{watch_stalled_streams}.detach();
            process().watching = true;
        } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the next call looks again
        }
    }
}

void wait_for(const std::vector<Mark>& marks) {
    // A slow kernel is no deadlock.
    const auto now = [] { return std::chrono::steady_clock::now() - process().time_in_kernels; };
    const auto deadline = now() + world().patience;
    const auto reached = [&] {
        advance();
        return std::all_of(marks.begin(), marks.end(), std::mem_fn(&Mark::reached));
    };
    if (reached()) {
        return;
    }
    this_thread().blocked = true;
    for (const Mark& mark : marks) {
        need(mark);
    }
    while (!reached()) {
        if (now() > deadline) {
            misuse(CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock: the work that it waits for did not finish in " +
                                                  std::to_string(world().patience.count()) + " ms");
        }
        // Polls, because a stream can be waiting for a plain store to mapped memory.
        ++process().waiting;
        process().mutex.unlock();
        std::this_thread::sleep_for(std::chrono::microseconds{200});
        process().mutex.lock();
        --process().waiting;
    }
}

void wait_for_context(const Context& context) {
    std::vector<Mark> marks;
    for (const auto& [id, stream] : world().busy) {
        if (stream->context.get() == &context) {
            marks.push_back(end_of(stream));
        }
    }
    wait_for(marks);
}

void destroy_when_idle(const std::shared_ptr<Resource>& resource) {
    check_capture_mode();
    wait_for_context(*resource->context);
    check_health(resource->context.get());
    destroy_owned(resource);
}

void run_on_host_thread(std::function<void()> function, std::function<void()> done) {
    std::thread{[function = std::move(function), done = std::move(done)]() mutable {
        std::unique_lock lock{process().mutex};
        this_thread().in_callback = true;
        lock.unlock();
        function();
        lock.lock();
        if (done) {
            done();
        }
        // What they captured belongs to the driver, so it goes under the lock.
        function = done = nullptr;
        --process().callbacks;
        advance();
    }}.detach();
    ++process().callbacks;
}

} // namespace cushim::fake
