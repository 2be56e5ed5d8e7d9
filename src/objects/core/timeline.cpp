#include "objects/core/timeline.hpp"

#include "objects/core/context_state.hpp"
#include "objects/core/pacer.hpp"
#include "objects/core/wait.hpp"
#include "platform/process.hpp"
#include "status/fault.hpp"

#include <cushim/error.hpp>

namespace cushim::detail {
namespace {

bool is_outside_capture(const Timeline& timeline) noexcept {
    const BackendScope route = timeline.context->route();
    CUstreamCaptureStatus status{};
    return driver<&api::cuStreamIsCapturing>(timeline.handle, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

} // namespace

CUresult EventPool::take(std::shared_ptr<CUevent_st>& event) noexcept try {
    std::unique_lock lock{mutex_};
    CUevent handle = nullptr;
    if (!spare_.empty()) {
        handle = spare_.back();
        spare_.pop_back();
    } else {
        lock.unlock();
        if (const CUresult result = driver<&api::cuEventCreate>(&handle, CU_EVENT_DISABLE_TIMING)) {
            return result;
        }
        lock.lock();
        all_.push_back(handle);
        spare_.reserve(all_.capacity());
    }
    lock.unlock();
    event = {handle, [pool = weak_from_this().lock(), generation = platform::fork_generation()](CUevent used) {
                 if (generation == platform::fork_generation()) {
                     const std::scoped_lock held{pool->mutex_};
                     pool->spare_.push_back(used);
                 }
             }};
    return CUDA_SUCCESS;
} catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUevent EventPool::unrecorded() noexcept {
    if (CUevent made = nullptr;
        unrecorded_ == nullptr && driver<&api::cuEventCreate>(&made, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        if (CUevent none = nullptr; !unrecorded_.compare_exchange_strong(none, made)) {
            driver<&api::cuEventDestroy>(made);
        }
    }
    return unrecorded_;
}

void EventPool::destroy_all() noexcept {
    if (unrecorded_ != nullptr) {
        driver<&api::cuEventDestroy>(unrecorded_);
    }
    for (CUevent event : all_) {
        driver<&api::cuEventDestroy>(event);
    }
}

Timeline::Timeline(ContextState& of, CUstream stream, bool is_own, bool is_blocking)
    : context{&of}, handle{stream}, owned{is_own}, weak_context_{of.weak_from_this()}, known_to_block_{is_blocking},
      exposed_{!is_own} {}

bool Timeline::is_blocking() const noexcept {
    if (owned || known_to_block_) {
        return known_to_block_;
    }
    unsigned flags = 0;
    return driver<&api::cuStreamGetFlags>(handle, &flags) != CUDA_SUCCESS || (flags & CU_STREAM_NON_BLOCKING) == 0;
}

bool Timeline::ask_capturing() {
    const BackendScope route = context->route();
    CUstreamCaptureStatus status{};
    call_driver<&api::cuStreamIsCapturing>(handle, &status);
    if (status == CU_STREAM_CAPTURE_STATUS_NONE && in_capture_) {
        const std::scoped_lock lock{mutex_};
        in_capture_ = !is_outside_capture(*this);
    }
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::uint64_t Timeline::count_work() noexcept {
    last_thread_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    const std::uint64_t number = ++submitted_;
    ensure_listed();
    return number;
}

void Timeline::ensure_listed() noexcept {
    if (!listed) [[unlikely]] {
        context->list_as_busy(*this);
    }
}

bool Timeline::records_each_work() const noexcept {
    return exposed_ && (!owned || context->is_shared_by_threads());
}

void Timeline::note_finished(std::uint64_t number) noexcept {
    for (std::uint64_t known = finished_; known < number && !finished_.compare_exchange_weak(known, number);) {
    }
}

CUresult Timeline::record_event() noexcept {
    const std::uint64_t number = submitted_;
    if (recorded_ >= number || (has_finished(number) && recorded_ >= last_pool_free)) {
        return CUDA_SUCCESS;
    }
    const BackendScope route = context->route();
    // An event that no fence holds is recorded again, so a loop of launches needs just one.
    std::shared_ptr<CUevent_st> fresh;
    CUresult result = CUDA_SUCCESS;
    if (event_.use_count() != 1) {
        const CurrentContext scope{*context, std::nothrow};
        result = context->events->take(fresh);
    }
    result = result != CUDA_SUCCESS ? result : driver<&api::cuEventRecord>(fresh ? fresh.get() : event_.get(), handle);
    if (result == CUDA_SUCCESS) {
        if (fresh) {
            event_ = std::move(fresh);
        }
        recorded_ = number;
    }
    return result;
}

void Timeline::record_after_work() noexcept {
    if (records_each_work()) {
        const std::scoped_lock lock{mutex_};
        record_event();
    }
}

Fence Timeline::record() {
    std::unique_lock lock{mutex_};
    const CUresult result = record_event();
    Fence made{shared_from_this(), recorded_, event_};
    lock.unlock();
    check(result, "cuEventRecord");
    return made;
}

CUresult Timeline::query() noexcept {
    const std::scoped_lock lock{mutex_};
    return in_capture_ ? CUDA_ERROR_NOT_READY : driver<&api::cuStreamQuery>(handle);
}

CUresult Timeline::mark_end(std::shared_ptr<CUevent_st>& event) noexcept {
    const std::scoped_lock lock{mutex_};
    if (in_capture_) {
        event = event_;
        return CUDA_SUCCESS;
    }
    if (!may_queue(true)) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    const CUresult result = context->events->take(event);
    return result != CUDA_SUCCESS ? result : driver<&api::cuEventRecord>(event.get(), handle);
}

bool Timeline::may_queue(bool caller_is_user) const noexcept {
    return open_ && !in_capture_ &&
           (!exposed_ || ((caller_is_user || last_thread_ == std::this_thread::get_id()) && is_outside_capture(*this)));
}

void Timeline::attach_event(Fence& fence) noexcept {
    const std::scoped_lock lock{mutex_};
    if (recorded_ < fence.number && owned && may_queue(false)) {
        record_event();
    }
    if (recorded_ >= fence.number) {
        fence.event = event_;
    } else {
        // If this is another thread, the stream's next work brings the event.
        static_cast<void>(context->is_shared_by_threads());
    }
}

bool Timeline::has_passed(Fence& fence, const ContextState& caller, Waiting waiting) noexcept {
    Timeline& timeline = *fence.timeline;
    const auto finished = [&] { return timeline.has_finished(fence.number); };
    if (finished()) {
        return true;
    }
    const auto other = timeline.context != &caller ? timeline.weak_context_.lock() : nullptr;
    if (timeline.context != &caller && !other) {
        // That context is ending, and waits for this work itself.
        for (Pacer pacer; waiting == Waiting::yes && !finished();) {
            pacer.pause();
        }
        return finished();
    }
    if (const CurrentContext scope{*timeline.context, std::nothrow}) {
        if (!fence.event) {
            timeline.attach_event(fence);
        }
        const auto ask = [&] {
            CUevent event = fence.event.get();
            return waiting == Waiting::yes ? wait_for_event(event) : driver<&api::cuEventQuery>(event);
        };
        const CUresult result = fence.event ? ask() : CUDA_ERROR_NOT_READY;
        // A fault has stopped all work, and fails every query. Any other error says nothing about the work.
        if (result != CUDA_SUCCESS && !(is_sticky(result) && is_sticky(ask())) && !finished()) {
            if (waiting == Waiting::no) {
                return false;
            }
            wait_as_plain_free();
        }
    }
    timeline.note_finished(fence.number);
    return true;
}

Fence Timeline::after_pool_frees() noexcept {
    Fence made{share(), last_pool_free};
    if (const std::scoped_lock lock{mutex_}; recorded_ < made.number && owned && may_queue(false)) {
        if (const std::uint64_t number = submitted_; !idle() && driver<&api::cuStreamQuery>(handle) == CUDA_SUCCESS) {
            note_finished(number);
        }
    }
    attach_event(made);
    return made;
}

bool Timeline::queue_unasked(const std::function<void()>& queue) noexcept {
    std::unique_lock lock{mutex_};
    if (!may_queue(false)) {
        return false;
    }
    queue();
    // Once the lock is gone, the stream may end or begin a capture. This thread has not become its last user, either.
    ++submitted_;
    if (records_each_work()) {
        record_event();
    }
    lock.unlock();
    ensure_listed();
    return true;
}

void Timeline::enter_capture(const std::function<void()>& enter) {
    std::unique_lock lock{mutex_};
    if (const CUresult result = may_queue(true) ? record_event() : CUDA_SUCCESS) {
        lock.unlock();
        check(result, "cuEventRecord");
    }
    in_capture_ = true;
    enter();
}

void Timeline::expose() noexcept {
    if (exposed_) {
        return;
    }
    const CurrentContext scope{*context, std::nothrow};
    const auto lock = scope ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
    // This is the last moment at which any thread may record.
    if (scope && may_queue(false)) {
        record_event();
    }
    exposed_ = true;
}

void Timeline::close() noexcept {
    const std::scoped_lock lock{mutex_};
    if (owned && may_queue(true)) {
        record_event();
    }
    open_ = false;
}

void wait_as_plain_free() noexcept {
    CUdeviceptr scrap = 0;
    if (void* host = nullptr; driver<&api::cuMemAlloc>(&scrap, 1) == CUDA_SUCCESS) {
        driver<&api::cuMemFree>(scrap);
    } else if (driver<&api::cuMemHostAlloc>(&host, 1, 0) == CUDA_SUCCESS) {
        driver<&api::cuMemFreeHost>(host);
    }
}

} // namespace cushim::detail
