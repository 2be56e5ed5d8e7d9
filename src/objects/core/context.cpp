#include "objects/core/callback.hpp"
#include "status/fault.hpp"
#include "status/reject.hpp"

#include <cushim/context.hpp>
#include <cushim/init.hpp>

namespace cushim {
namespace {

using detail::call;
using detail::ContextState;
using detail::CurrentContext;
using detail::state_of;

/// The faulted context may be gone, or someone else's, and then this refusal is all that shows the fault. Broken
/// hardware refuses with no work having run, and leaves the other devices usable.
void check_new_context(CUresult result, const char* function) {
    const bool is_hardware = result == CUDA_ERROR_ECC_UNCORRECTABLE || result == CUDA_ERROR_NVLINK_UNCORRECTABLE;
    if (detail::is_sticky(result) && !is_hardware && is_ok(detail::find_fault())) {
        detail::record_fault(result);
    }
    check(result, function);
}

Context primary_context(const Device& device) {
    detail::require_available();
    const CurrentContext relaxed;
    CUcontext handle = nullptr;
    check_new_context(api::cuDevicePrimaryCtxRetain(&handle, device.get()), "cuDevicePrimaryCtxRetain");
    try {
        return ContextState::adopt(handle, device, ContextState::Ownership::primary, {});
    } catch (...) {
        api::cuDevicePrimaryCtxRelease(device.get());
        throw;
    }
}

Device device_of(CUcontext context) {
    call<&api::cuCtxPushCurrent>(context);
    CUdevice handle{};
    const CUresult result = api::cuCtxGetDevice(&handle);
    api::cuCtxPopCurrent(&context);
    check(result, "cuCtxGetDevice");
    for (const Device& device : Device::all()) {
        if (device.get() == handle) {
            return device;
        }
    }
    detail::fail(CUDA_ERROR_INVALID_DEVICE, "Context::borrow", "the context is on none of the listed devices");
}

} // namespace

Context::Context(const Device& device) : Context{primary_context(device)} {}

Context Context::create(const Device& device, unsigned flags) {
    detail::require_available();
    const CurrentContext relaxed;
    CUcontext handle = nullptr;
    check_new_context(api::cuCtxCreate_v2(&handle, flags, device.get()), "cuCtxCreate_v2");
    try {
        CUcontext popped = nullptr;
        call<&api::cuCtxPopCurrent>(&popped);
        return ContextState::adopt(handle, device, ContextState::Ownership::own, {});
    } catch (...) {
        api::cuCtxDestroy(handle);
        throw;
    }
}

Context Context::borrow(CUcontext handle, KeepAlive keep_alive) {
    detail::require_available();
    if (handle == nullptr) {
        detail::fail(CUDA_ERROR_INVALID_CONTEXT, "Context::borrow", "the handle is null");
    }
    return ContextState::adopt(handle, device_of(handle), ContextState::Ownership::borrowed, std::move(keep_alive));
}

Context Context::current() {
    detail::require_available();
    CUcontext handle = nullptr;
    call<&api::cuCtxGetCurrent>(&handle);
    if (handle == nullptr) {
        detail::fail(CUDA_ERROR_INVALID_CONTEXT, "Context::current", "this thread has no current context; ",
                     "Context{Device{0}} gives the one that the CUDA runtime uses");
    }
    return borrow(handle);
}

CUcontext Context::get() const noexcept {
    return state_ ? state_->handle : nullptr;
}

Device Context::device() const {
    return state_of(*this).device;
}

unsigned Context::flags() const {
    const CurrentContext scope{*this};
    unsigned flags = 0;
    call<&api::cuCtxGetFlags>(&flags);
    return flags;
}

ContextScope Context::make_current() const {
    return ContextScope{*this};
}

void Context::synchronize() const {
    const CurrentContext scope{*this};
    state_->synchronize();
    detail::rethrow_from_callbacks(*state_);
}

bool Context::faulted() const noexcept {
    return state_ && state_->launches.faulted();
}

MemoryInfo Context::memory_info() const {
    const CurrentContext scope{*this};
    state_->releases.collect_all();
    MemoryInfo info;
    call<&api::cuMemGetInfo>(&info.free, &info.total);
    return info;
}

std::size_t Context::limit(CUlimit limit) const {
    const CurrentContext scope{*this};
    std::size_t value = 0;
    call<&api::cuCtxGetLimit>(&value, limit);
    return value;
}

void Context::set_limit(CUlimit limit, std::size_t value) const {
    const CurrentContext scope{*this};
    call<&api::cuCtxSetLimit>(limit, value);
}

CUfunc_cache Context::cache_config() const {
    const CurrentContext scope{*this};
    CUfunc_cache config{};
    call<&api::cuCtxGetCacheConfig>(&config);
    return config;
}

void Context::set_cache_config(CUfunc_cache config) const {
    const CurrentContext scope{*this};
    call<&api::cuCtxSetCacheConfig>(config);
}

PriorityRange Context::stream_priority_range() const {
    const CurrentContext scope{*this};
    PriorityRange range;
    call<&api::cuCtxGetStreamPriorityRange>(&range.least, &range.greatest);
    return range;
}

void Context::enable_peer_access(const Context& peer) const {
    const CurrentContext scope{*this};
    if (!device().can_access_peer(peer.device())) {
        detail::fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "Context::enable_peer_access", "device ", device().ordinal(),
                     " cannot be a peer of device ", peer.device().ordinal(), "; copies between them still work");
    }
    const CUresult result = api::cuCtxEnablePeerAccess(peer.get(), 0);
    if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
        check(result, "cuCtxEnablePeerAccess");
    }
}

void Context::disable_peer_access(const Context& peer) const {
    const CurrentContext scope{*this};
    if (!device().can_access_peer(peer.device())) {
        return;
    }
    const CUresult result = api::cuCtxDisablePeerAccess(peer.get());
    if (result != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED) {
        check(result, "cuCtxDisablePeerAccess");
    }
}

ContextScope::ContextScope(Context context) : context_{std::move(context)} {
    call<&api::cuCtxPushCurrent>(state_of(context_).handle);
}

ContextScope::~ContextScope() {
    CUcontext popped = nullptr;
    if (!detail::Access::state(context_)->forked()) {
        api::cuCtxPopCurrent(&popped);
    }
}

ProfilerScope::ProfilerScope(Context context) : context_{std::move(context)} {
    const CurrentContext scope{context_};
    call<&api::cuProfilerStart>();
}

ProfilerScope::~ProfilerScope() {
    if (const detail::CurrentContext scope{*detail::Access::state(context_), std::nothrow}) {
        api::cuProfilerStop();
    }
}

} // namespace cushim
