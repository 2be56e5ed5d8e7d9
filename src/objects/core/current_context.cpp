#include "objects/core/current_context.hpp"

#include "objects/core/context_state.hpp"
#include "status/reject.hpp"

namespace cushim::detail {
namespace {

constinit thread_local bool running_callback = false;

/// After a reset the handle stays the same, but old addresses may be someone else's.
bool still_exists(const ContextState& context) noexcept {
    unsigned long long id = 0;
    const CUresult result = api::cuCtxGetId(context.handle, &id);
    if (result == CUDA_SUCCESS) {
        return id == context.id;
    }
    return result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT &&
           result != CUDA_ERROR_DEINITIALIZED;
}

} // namespace

bool in_callback() noexcept {
    return running_callback;
}

void run_as_callback(void (*function)(void*) noexcept, void* data) noexcept {
    const bool before = std::exchange(running_callback, true);
    function(data);
    running_callback = before;
}

void require_callable(const ContextState& context) {
    if (context.forked()) [[unlikely]] {
        fail(CUDA_ERROR_NOT_INITIALIZED, "cushim::Context", "this process was forked after CUDA was initialised, ",
             "so it cannot use its parent's objects");
    }
    if (running_callback) [[unlikely]] {
        fail(CUDA_ERROR_NOT_PERMITTED, "cushim::Context", "a stream callback must not call CUDA");
    }
}

CurrentContext::CurrentContext() noexcept {
    relax();
}

CurrentContext::CurrentContext(const ContextState& context) {
    require_callable(context);
    CUcontext current = nullptr;
    call<&api::cuCtxGetCurrent>(&current);
    if (current != context.handle) {
        call<&api::cuCtxPushCurrent>(context.handle);
        pushed_ = true;
    }
    relax();
}

CurrentContext::CurrentContext(const Context& context) : CurrentContext{state_of(context)} {}

CurrentContext::CurrentContext(const ContextState& context, std::nothrow_t /*tag*/) noexcept
    : usable_{!context.forked() && !running_callback && still_exists(context)} {
    if (!usable_) {
        return;
    }
    // Without its context nothing can be released, so this is worth a second try.
    for (int tries = 0; tries < 2 && !pushed_; ++tries) {
        pushed_ = api::cuCtxPushCurrent(context.handle) == CUDA_SUCCESS;
    }
    relax();
}

CurrentContext::~CurrentContext() {
    if (former_mode_ != CU_STREAM_CAPTURE_MODE_RELAXED) {
        api::cuThreadExchangeStreamCaptureMode(&former_mode_);
    }
    if (CUcontext popped = nullptr; pushed_) {
        api::cuCtxPopCurrent(&popped);
    }
}

void CurrentContext::relax() noexcept {
    if (api::cuThreadExchangeStreamCaptureMode(&former_mode_) != CUDA_SUCCESS) {
        former_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
    }
}

} // namespace cushim::detail
