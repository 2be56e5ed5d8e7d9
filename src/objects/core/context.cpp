#include "objects/core/callback.hpp"
#include "status/fault.hpp"
#include "status/reject.hpp"

#include <cushim/context.hpp>
#include <cushim/init.hpp>

namespace cushim {
namespace {

using detail::call_driver;
using detail::ContextState;
using detail::CurrentContext;
using detail::driver;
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
    detail::require_usable(device);
    const CurrentContext relaxed{device};
    CUcontext handle = nullptr;
    check_new_context(driver<&api::cuDevicePrimaryCtxRetain>(&handle, device.get()), "cuDevicePrimaryCtxRetain");
    try {
        return ContextState::adopt(handle, device, ContextState::Ownership::primary, {});
    } catch (...) {
        driver<&api::cuDevicePrimaryCtxRelease>(device.get());
        throw;
    }
}

Device device_of(CUcontext context) {
    if ((reinterpret_cast<std::uintptr_t>(context) & detail::backend_context_bits) == detail::backend_context_bits) {
        for (const auto& known : ContextState::all()) {
            if (known->handle == context) {
                return known->device;
            }
        }
        detail::fail(CUDA_ERROR_INVALID_CONTEXT, "Context::borrow", "this context of the CPU device has ended, or is ",
                     "another binary's: a program and each of its plugins have a CPU device of their own");
    }
    detail::require_available();
    const detail::BackendScope cuda{nullptr};
    call_driver<&api::cuCtxPushCurrent>(context);
    CUdevice handle{};
    const CUresult result = driver<&api::cuCtxGetDevice>(&handle);
    driver<&api::cuCtxPopCurrent>(&context);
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
    detail::require_usable(device);
    const CurrentContext relaxed{device};
    CUcontext handle = nullptr;
    check_new_context(driver<&api::cuCtxCreate_v2>(&handle, flags, device.get()), "cuCtxCreate_v2");
    try {
        CUcontext popped = nullptr;
        call_driver<&api::cuCtxPopCurrent>(&popped);
        return ContextState::adopt(handle, device, ContextState::Ownership::own, {});
    } catch (...) {
        driver<&api::cuCtxDestroy>(handle);
        throw;
    }
}

Context Context::borrow(CUcontext handle, KeepAlive keep_alive) {
    if (handle == nullptr) {
        detail::require_available();
        detail::fail(CUDA_ERROR_INVALID_CONTEXT, "Context::borrow", "the handle is null");
    }
    return ContextState::adopt(handle, device_of(handle), ContextState::Ownership::borrowed, std::move(keep_alive));
}

Context Context::current() {
    detail::require_available();
    const detail::BackendScope cuda{nullptr};
    CUcontext handle = nullptr;
    call_driver<&api::cuCtxGetCurrent>(&handle);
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
    call_driver<&api::cuCtxGetFlags>(&flags);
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
    call_driver<&api::cuMemGetInfo>(&info.free, &info.total);
    return info;
}

std::size_t Context::limit(CUlimit limit) const {
    const CurrentContext scope{*this};
    std::size_t value = 0;
    call_driver<&api::cuCtxGetLimit>(&value, limit);
    return value;
}

void Context::set_limit(CUlimit limit, std::size_t value) const {
    const CurrentContext scope{*this};
    call_driver<&api::cuCtxSetLimit>(limit, value);
}

CUfunc_cache Context::cache_config() const {
    const CurrentContext scope{*this};
    CUfunc_cache config{};
    call_driver<&api::cuCtxGetCacheConfig>(&config);
    return config;
}

void Context::set_cache_config(CUfunc_cache config) const {
    const CurrentContext scope{*this};
    call_driver<&api::cuCtxSetCacheConfig>(config);
}

PriorityRange Context::stream_priority_range() const {
    const CurrentContext scope{*this};
    PriorityRange range;
    call_driver<&api::cuCtxGetStreamPriorityRange>(&range.least, &range.greatest);
    return range;
}

void Context::enable_peer_access(const Context& peer) const {
    const CurrentContext scope{*this};
    if (!device().can_access_peer(peer.device())) {
        detail::fail(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "Context::enable_peer_access", detail::subject(device()),
                     " cannot be a peer of ", detail::subject(peer.device()),
                     device().is_cpu() == peer.device().is_cpu() ? "; copies between them still work" : "");
    }
    const CUresult result = driver<&api::cuCtxEnablePeerAccess>(peer.get(), 0);
    if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
        check(result, "cuCtxEnablePeerAccess");
    }
    state_of(peer).pools.set_peer(*state_, true);
}

void Context::disable_peer_access(const Context& peer) const {
    const CurrentContext scope{*this};
    if (!device().can_access_peer(peer.device())) {
        return;
    }
    const CUresult result = driver<&api::cuCtxDisablePeerAccess>(peer.get());
    if (result != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED) {
        check(result, "cuCtxDisablePeerAccess");
    }
    state_of(peer).pools.set_peer(*state_, false);
}

ContextScope::ContextScope(Context context) : context_{std::move(context)} {
    detail::require_gpu(context_.device(), "Context::make_current", "context for raw CUDA calls");
    const detail::BackendScope cuda{nullptr};
    call_driver<&api::cuCtxPushCurrent>(context_.get());
}

ContextScope::~ContextScope() {
    const detail::BackendScope cuda{nullptr};
    CUcontext popped = nullptr;
    if (!detail::Access::state(context_)->forked()) {
        driver<&api::cuCtxPopCurrent>(&popped);
    }
}

ProfilerScope::ProfilerScope(Context context) : context_{std::move(context)} {
    const CurrentContext scope{context_};
    call_driver<&api::cuProfilerStart>();
}

ProfilerScope::~ProfilerScope() {
    if (const detail::CurrentContext scope{*detail::Access::state(context_), std::nothrow}) {
        driver<&api::cuProfilerStop>();
    }
}

} // namespace cushim
