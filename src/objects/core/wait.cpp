#include "objects/core/wait.hpp"

#include "objects/core/context_state.hpp"
#include "objects/core/fake_driver.hpp"
#include "objects/core/pacer.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <cmath>

namespace cushim::detail {
namespace {

using namespace std::chrono_literals;

bool flags_say_how_to_wait() noexcept {
    unsigned flags = 0;
    return driver<&api::cuCtxGetFlags>(&flags) == CUDA_SUCCESS && (flags & CU_CTX_SCHED_MASK) != CU_CTX_SCHED_AUTO;
}

Pacer pacer_for(Timeout timeout) noexcept {
    return Pacer{timeout, work_is_on_host() ? 20us : Pacer::usual_spin};
}

/// Goes on until the work is done, the time is up or `stop` holds.
template <class Query, class Stop>
CUresult poll_until(Pacer& pacer, const Query& query, const Stop& stop) noexcept {
    CUresult result = query();
    while (result == CUDA_ERROR_NOT_READY && pacer.pause() && !stop()) {
        result = query();
    }
    return result;
}

CUresult poll_event(CUevent event, Pacer& pacer) noexcept {
    return poll_until(pacer, [&] { return driver<&api::cuEventQuery>(event); }, [] { return false; });
}

/// Only the driver's waits bring out what kernels printed. Even one for no work adds a sixth to a short wait.
CUresult flush_output(ContextState& context, Timeout timeout) noexcept {
    const bool flushes = context.may_print && timeout > 0s && !work_is_on_host();
    if (CUevent event = flushes ? context.events->unrecorded() : nullptr) {
        driver<&api::cuEventSynchronize>(event);
    }
    return CUDA_SUCCESS;
}

} // namespace

bool work_is_on_host() noexcept try {
    return BackendScope::current() != nullptr || on_fake_driver();
} catch (const std::exception&) {
    return true;
}

CUresult wait_for_stream(Timeline& stream, Timeout timeout) noexcept {
    const bool timed = timeout != no_timeout;
    const auto synchronize = [&] { return driver<&api::cuStreamSynchronize>(stream.handle); };
    if (!timed && (work_is_on_host() || flags_say_how_to_wait())) {
        return synchronize();
    }
    if (!timed && stream.idle() && !stream.is_exposed() && !stream.is_blocking()) {
        return synchronize();
    }
    // A stream that another thread keeps busy is never done, so an event takes its place once one adds work. Raw work
    // is not counted, so a long wait does that in any case. One with a time-out does not: recording blocks while the
    // stream's queue is full, and a loop of time-outs would fill it.
    const std::uint64_t submitted = stream.submitted();
    // Raw work may have freed memory, which its pool gives back only in a wait of the driver's for that work.
    const bool ends_in_driver = !timed && (stream.idle() || stream.is_blocking());
    Pacer pacer = pacer_for(timeout);
    const auto needs_event = [&] { return stream.submitted() != submitted || (!timed && pacer.elapsed() > 100us); };
    const auto stop = [&] { return needs_event() || stream.has_entered_capture(); };
    CUresult result = poll_until(pacer, [&] { return stream.query(); }, stop);
    if (result == CUDA_SUCCESS && !ends_in_driver) {
        return flush_output(*stream.context, timeout);
    }
    if (result == CUDA_ERROR_NOT_READY && pacer.elapsed() < timeout) {
        std::shared_ptr<CUevent_st> event;
        if (result = stream.mark_end(event); result == CUDA_SUCCESS) {
            result = event ? poll_event(event.get(), pacer) : result;
            return event && result == CUDA_SUCCESS ? driver<&api::cuEventSynchronize>(event.get()) : result;
        }
    }
    return timed ? result : synchronize();
}

CUresult wait_for_event(CUevent event, Timeout timeout, ContextState* context,
                        const std::atomic<unsigned>* records) noexcept {
    const bool timed = timeout != no_timeout;
    if (!timed && (work_is_on_host() || flags_say_how_to_wait())) {
        return driver<&api::cuEventSynchronize>(event);
    }
    // An event that is recorded again and again may never be done. The driver's wait is for one record.
    const unsigned recorded = records != nullptr ? records->load() : 0;
    const auto stop = [&] { return !timed && records != nullptr && *records != recorded; };
    Pacer pacer = pacer_for(timeout);
    const CUresult result = poll_until(pacer, [&] { return driver<&api::cuEventQuery>(event); }, stop);
    if (result == CUDA_SUCCESS && context != nullptr && (timed || pacer.elapsed() < 100us)) {
        return flush_output(*context, timeout);
    }
    return timed ? result : driver<&api::cuEventSynchronize>(event);
}

CUresult wait_for_context([[maybe_unused]] ContextState& context) noexcept {
#if CUDA_VERSION >= 12050
    if (std::shared_ptr<CUevent_st> event;
        !work_is_on_host() && !flags_say_how_to_wait() && driver_has<&api::cuCtxRecordEvent>() &&
        context.events->take(event) == CUDA_SUCCESS &&
        driver<&api::cuCtxRecordEvent>(context.handle, event.get()) == CUDA_SUCCESS) {
        Pacer pacer;
        poll_event(event.get(), pacer);
    }
#endif
    return driver<&api::cuCtxSynchronize>();
}

void sleep_while_busy(ContextState& context) noexcept try {
    if (!work_is_on_host()) {
        context.wait_for_own_work();
    }
} catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the driver waits instead
}

Timeout checked_timeout(Timeout timeout, const char* call) {
    if (std::isnan(timeout.count())) {
        reject(call, "the time-out is not a number");
    }
    return std::min(timeout, no_timeout);
}

} // namespace cushim::detail
