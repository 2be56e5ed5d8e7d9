#include "objects/core/context_state.hpp"

#include "objects/core/callback.hpp"
#include "objects/core/fake_driver.hpp"
#include "platform/process.hpp"
#include "platform/static_mutex.hpp"
#include "status/reject.hpp"

#include <cushim/init.hpp>

#include <algorithm>

namespace cushim::detail {
namespace {

// An intrusive list needs no destructor, and leaves nothing behind in an unloaded plugin.
constinit platform::StaticMutex registry_mutex;
constinit ContextState* registry = nullptr;

DeviceLimits read_limits(const Device& device) {
    const auto get = [&](CUdevice_attribute attribute) { return static_cast<unsigned>(device.attribute(attribute)); };
    int version = 0;
    call_driver<&api::cuDriverGetVersion>(&version);
    return {.block = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                      get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
            .grid = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
            .pitch = get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
            .launches_in_any_context = version >= 13000,
            .has_pools = get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0};
}

/// What the objects made through one borrow with a keep-alive share.
struct Borrow final : Droppable {
    KeepAlive keep_alive;
    /// It goes first.
    std::shared_ptr<ContextState> state;
};

/// A queued callback or keep-alive may own its context's last objects, and then no call is left to release it.
void collect_everywhere() {
    if (in_callback()) {
        return;
    }
    Droppable::end_left_by_callbacks();
    for (const auto& state : ContextState::all()) {
        state->releases.collect_all();
    }
}

} // namespace

ContextState::ContextState(CUcontext context, unsigned long long context_id, const Device& on)
    : handle{context}, id{context_id}, device{on}, limits{read_limits(on)},
      legacy_callbacks{std::make_shared<CallbackOrder>()}, generation_{platform::fork_generation()} {}

Context ContextState::adopt(CUcontext context, const Device& device, Ownership ownership, KeepAlive keep_alive) {
    collect_everywhere();
    // Waits ask this, and its first answer reads a file.
    static_cast<void>(device.is_cpu() || on_fake_driver());
    const BackendScope route{backend_of(device)};
    unsigned long long context_id = 0;
    call_driver<&api::cuCtxGetId>(context, &context_id);

    // Whatever may be dropped here is declared before the lock, which its end takes.
    const auto borrow = keep_alive ? std::shared_ptr<Borrow>{new Borrow, drop} : nullptr;
    std::shared_ptr<ContextState> state;
    std::unique_lock lock{registry_mutex};
    for (ContextState* known = registry; known != nullptr && !state; known = known->next_) {
        if (known->handle == context && known->id == context_id) {
            state = known->weak_from_this().lock();
        }
    }
    if (!state) {
        state = {new ContextState{context, context_id, device}, drop};
        state->launches.open();
        state->next_ = std::exchange(registry, state.get());
    }
    const bool retained_twice = ownership == Ownership::primary && state->ownership_ == Ownership::primary;
    if (ownership != Ownership::borrowed) {
        state->ownership_ = ownership;
    }
    lock.unlock();
    if (retained_twice) {
        driver<&api::cuDevicePrimaryCtxRelease>(device.get());
    }
    if (borrow) {
        borrow->keep_alive = std::move(keep_alive);
        borrow->state = state;
        state = {borrow, state.get()};
    }
    return Access::make<Context>(std::move(state));
}

void ContextState::end() noexcept {
    if (forked()) {
        return;
    }
    // First, since releasing may end another context, which cannot ask about this one's work any more.
    for (const auto& timeline : busy_) {
        if (Fence fence = timeline->fence(); timeline->used_by_others) {
            static_cast<void>(Timeline::has_passed(fence, *this, Waiting::yes));
        }
    }
    releases.drain();
    pools.close(*this);
    launches.close();
    if (const CurrentContext scope{*this, std::nothrow}) {
        for (const auto& attached : attachments_) {
            attached->free_all();
        }
        events->destroy_all();
    }
    log_callback_exceptions(*this);
    {
        const std::scoped_lock lock{registry_mutex};
        ContextState** link = &registry;
        while (*link != this) {
            link = &(*link)->next_;
        }
        *link = next_;
    }
    if (const CurrentContext relaxed{device}; ownership_ == Ownership::primary) {
        driver<&api::cuDevicePrimaryCtxRelease>(device.get());
    } else if (ownership_ == Ownership::own) {
        driver<&api::cuCtxDestroy>(handle);
    }
    delete this;
}

bool ContextState::forked() const noexcept {
    return generation_ != platform::fork_generation();
}

std::vector<std::shared_ptr<ContextState>> ContextState::all() {
    // A share that is dropped under the lock could be the last.
    std::vector<std::shared_ptr<ContextState>> states;
    const std::scoped_lock lock{registry_mutex};
    for (ContextState* state = registry; state != nullptr; state = state->next_) {
        std::shared_ptr<ContextState>& share = states.emplace_back();
        share = state->forked() ? nullptr : state->weak_from_this().lock();
        if (!share) {
            states.pop_back();
        }
    }
    return states;
}

bool ContextState::primary_in_use(const Device& device) {
    collect_everywhere();
    // It may have been borrowed, too.
    const BackendScope route{backend_of(device)};
    CUcontext primary = nullptr;
    if (device.primary_context_state().active) {
        call_driver<&api::cuDevicePrimaryCtxRetain>(&primary, device.get());
        call_driver<&api::cuDevicePrimaryCtxRelease>(device.get());
    }
    const std::scoped_lock lock{registry_mutex};
    for (const ContextState* state = registry; state != nullptr; state = state->next_) {
        if (state->handle == primary || (state->ownership_ == Ownership::primary && state->device == device)) {
            return true;
        }
    }
    return false;
}

std::string subject(const Device& device) {
    return device.is_cpu() ? "the CPU device" : concat("device ", device.ordinal());
}

void reject_contexts(const ContextState& a, const ContextState& b, const char* call, const char* what) {
    if (a.device.is_cpu() || b.device.is_cpu()) {
        fail(CUDA_ERROR_INVALID_CONTEXT, call, what, " belong to different contexts (on ", subject(a.device), " and ",
             subject(b.device), ")");
    }
    fail(CUDA_ERROR_INVALID_CONTEXT, call, what, " belong to different contexts (on devices ", a.device.ordinal(),
         " and ", b.device.ordinal(), ")");
}

} // namespace cushim::detail
