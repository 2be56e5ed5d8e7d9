#include "objects/core/context_state.hpp"

#include "objects/core/callback.hpp"
#include "objects/core/capture.hpp"
#include "objects/core/resource.hpp"
#include "platform/process.hpp"
#include "platform/static_mutex.hpp"
#include "status/reject.hpp"

#include <cushim/init.hpp>

namespace cushim::detail {
namespace {

// An intrusive list needs no destructor, and leaves nothing behind in an unloaded plugin.
constinit platform::StaticMutex registry_mutex;
constinit ContextState* registry = nullptr;

constinit thread_local bool running_callback = false;

DeviceLimits read_limits(const Device& device) {
    const auto get = [&](CUdevice_attribute attribute) { return static_cast<unsigned>(device.attribute(attribute)); };
    int driver = 0;
    call<&api::cuDriverGetVersion>(&driver);
    return {.block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                      get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
            .grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
            .pitch = get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
            .launches_in_any_context = driver >= 13000};
}

/// What all the users of a context share.
struct Users {
    Users() = default;
    Users(const Users&) = delete;
    Users& operator=(const Users&) = delete;
    ~Users() {
        if (context) {
            collect(*context, Collect::everything);
        }
    }

    std::shared_ptr<ContextState> context;
};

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

void pop_context() noexcept {
    CUcontext popped = nullptr;
    api::cuCtxPopCurrent(&popped);
}

} // namespace

ContextState::ContextState(CUcontext context, unsigned long long context_id, const Device& on)
    : handle{context}, id{context_id}, device{on}, limits{read_limits(on)},
      legacy_callbacks{std::make_shared<CallbackOrder>()}, generation_{platform::fork_generation()} {
    launches.open();
}

ContextState::~ContextState() {
    if (forked()) {
        return;
    }
    {
        const std::scoped_lock lock{registry_mutex};
        ContextState** link = &registry;
        while (*link != nullptr && *link != this) {
            link = &(*link)->next_;
        }
        if (*link != nullptr) {
            *link = next_;
        }
    }
    launches.close();
    log_callback_exceptions(*this);
    for (const SpareHandle& spare : spares) {
        if (const ReleaseScope scope{*this}) {
            spare.destroy(spare.handle);
        }
    }
    if (staging.release != nullptr) {
        staging.release(*this);
    }
    if (ownership_ == Ownership::borrowed || in_callback()) {
        return;
    }
    RelaxedCapture relaxed;
    relaxed.enter();
    if (ownership_ == Ownership::primary) {
        api::cuDevicePrimaryCtxRelease(device.get());
    } else {
        api::cuCtxDestroy(handle);
    }
}

bool ContextState::forked() const noexcept {
    return generation_ != platform::fork_generation();
}

std::shared_ptr<ContextState> ContextState::find(CUcontext context, unsigned long long context_id) {
    for (ContextState* state = registry; state != nullptr; state = state->next_) {
        if (state->handle == context && state->id == context_id && !state->keep_alive_) {
            if (auto found = state->weak_from_this().lock()) {
                return found;
            }
        }
    }
    return nullptr;
}

std::vector<std::weak_ptr<ContextState>> ContextState::all(const Filter& filter) {
    std::vector<std::weak_ptr<ContextState>> states;
    const std::scoped_lock lock{registry_mutex};
    for (ContextState* state = registry; state != nullptr; state = state->next_) {
        if (filter(*state)) {
            states.push_back(state->weak_from_this());
        }
    }
    return states;
}

Context ContextState::adopt(CUcontext context, const Device& device, Ownership ownership, KeepAlive keep_alive) {
    // Nobody is left to end a lease whose unfinished `Launch` outlived all else, or whose callback owns the last
    // objects.
    collect_everywhere();
    unsigned long long context_id = 0;
    call<&api::cuCtxGetId>(context, &context_id);

    // Whatever may be destroyed here is declared before the lock, which its destructor takes.
    const auto users = std::make_shared<Users>();
    std::shared_ptr<ContextState> state;
    std::unique_lock lock{registry_mutex};
    if (!keep_alive) {
        state = find(context, context_id);
    }
    if (!state) {
        state = std::make_shared<ContextState>(context, context_id, device);
        state->keep_alive_ = std::move(keep_alive);
        state->next_ = std::exchange(registry, state.get());
    }
    const bool retained_twice = ownership == Ownership::primary && state->ownership_ == Ownership::primary;
    if (ownership != Ownership::borrowed) {
        state->ownership_ = ownership;
    }
    auto shared = state->users_.lock();
    if (!shared) {
        users->context = state;
        shared = std::shared_ptr<ContextState>{users, state.get()};
        state->users_ = shared;
    }
    lock.unlock();
    if (retained_twice) {
        api::cuDevicePrimaryCtxRelease(device.get());
    }
    return Access::make<Context>(std::move(shared));
}

bool ContextState::primary_in_use(const Device& device) {
    collect_everywhere();
    // It may have been borrowed, too.
    CUcontext primary = nullptr;
    if (device.primary_context_state().active) {
        call<&api::cuDevicePrimaryCtxRetain>(&primary, device.get());
        call<&api::cuDevicePrimaryCtxRelease>(device.get());
    }
    const std::scoped_lock lock{registry_mutex};
    for (const ContextState* state = registry; state != nullptr; state = state->next_) {
        if (state->handle == primary || (state->ownership_ == Ownership::primary && state->device == device)) {
            return true;
        }
    }
    return false;
}

bool& in_callback() noexcept {
    return running_callback;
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

QueueScope::QueueScope(const ContextState& context) {
    require_callable(context);
    CUcontext current = nullptr;
    call<&api::cuCtxGetCurrent>(&current);
    if (current != context.handle) {
        call<&api::cuCtxPushCurrent>(context.handle);
        pushed_ = true;
    }
}

QueueScope::~QueueScope() {
    if (pushed_) {
        pop_context();
    }
}

void RelaxedCapture::enter() noexcept {
    if (api::cuThreadExchangeStreamCaptureMode(&former_) != CUDA_SUCCESS) {
        former_ = CU_STREAM_CAPTURE_MODE_RELAXED;
    }
}

RelaxedCapture::~RelaxedCapture() {
    if (former_ != CU_STREAM_CAPTURE_MODE_RELAXED) {
        api::cuThreadExchangeStreamCaptureMode(&former_);
    }
}

ReleaseScope::ReleaseScope(const ContextState& context) noexcept
    : usable_{!context.forked() && !running_callback && still_exists(context)} {
    if (!usable_) {
        return;
    }
    // Without its context nothing can be released, so this is worth a second try.
    for (int tries = 0; tries < 2 && !pushed_; ++tries) {
        pushed_ = api::cuCtxPushCurrent(context.handle) == CUDA_SUCCESS;
    }
    relaxed_.enter();
}

ReleaseScope::~ReleaseScope() {
    if (pushed_) {
        pop_context();
    }
}

// cuCtxSynchronize invalidates every open capture of the context, in any capture mode, and another library's capture
// cannot be detected. Freeing memory waits for the same work and leaves captures alone.
void wait_for_work(const ContextState& context) noexcept {
    CUdeviceptr scrap = 0;
    if (api::cuMemAlloc(&scrap, 1) == CUDA_SUCCESS) {
        api::cuMemFree(scrap);
    } else if (!capture_open_in(context)) {
        api::cuCtxSynchronize();
    }
}

void reject_contexts(const ContextState& a, const ContextState& b, const char* call, const char* what) {
    fail(CUDA_ERROR_INVALID_CONTEXT, call, what, " belong to different contexts (on devices ", a.device.ordinal(),
         " and ", b.device.ordinal(), ")");
}

} // namespace cushim::detail
