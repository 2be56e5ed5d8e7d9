#include "fake/queue.hpp"

#include <algorithm>

namespace cushim::fake {
namespace {

void check_context_flags(unsigned flags) {
    const unsigned scheduling = flags & CU_CTX_SCHED_MASK;
    require((flags & ~unsigned{CU_CTX_FLAGS_MASK}) == 0 && (scheduling & (scheduling - 1)) == 0);
}

bool is_primary(CUcontext handle) {
    const auto& devices = world().devices;
    return std::any_of(devices.begin(), devices.end(),
                       [&](const Device& each) { return each.primary == id_of(handle); });
}

std::shared_ptr<Context> find_context(CUcontext handle) {
    require(!is_primary(handle) || peek(id_of(handle)), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return find<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
}

std::shared_ptr<Context> given_or_current(CUcontext handle) {
    return handle == nullptr ? current_even_if_faulted() : find_context(handle);
}

/// A primary context's handle can be made current while the context is inactive.
void check_bindable(CUcontext handle) {
    if (!is_primary(handle)) {
        find_context(handle);
    }
}

void push_context(CUcontext handle) {
    require(handle != nullptr);
    check_bindable(handle);
    Thread& thread = this_thread();
    require(thread.depth < thread.stack.size(), CUDA_ERROR_OUT_OF_MEMORY);
    thread.stack[thread.depth++] = handle;
}

void pop_context(CUcontext* popped) {
    Thread& thread = this_thread();
    require(thread.depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    set_if(popped, thread.top());
    --thread.depth;
}

void set_current(CUcontext handle) {
    if (handle != nullptr) {
        check_bindable(handle);
    }
    if (this_thread().depth > 0) {
        pop_context(nullptr);
    }
    if (handle != nullptr) {
        push_context(handle);
    }
}

std::shared_ptr<Context> start_context(CUdevice ordinal, unsigned flags, Id id) {
    const int mode = device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    require(mode != CU_COMPUTEMODE_PROHIBITED, CUDA_ERROR_DEVICE_UNAVAILABLE);
    require(world().fault == CUDA_SUCCESS, world().fault);
    auto context = std::make_shared<Context>();
    context->id = id;
    context->serial = new_id();
    context->device = ordinal;
    context->flags = flags;
    context->limits = {{CU_LIMIT_STACK_SIZE, 1024},
                       {CU_LIMIT_PRINTF_FIFO_SIZE, 8'650'752},
                       {CU_LIMIT_MALLOC_HEAP_SIZE, 8'388'608},
                       {CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT, 2048},
                       {CU_LIMIT_MAX_L2_FETCH_GRANULARITY, 64},
                       {CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0}};
    enroll(context, Context::kind, nullptr);
    return context;
}

void end_context(Id id) {
    const auto context = std::static_pointer_cast<Context>(peek(id));
    if (!context) {
        return;
    }
    // The context ends at once for other threads, which run while this one waits.
    destroy(id);
    wait_for_context(*context);
    release_pool_memory([&](const Mark& free) { return free.stream->context == context; });
    std::vector<std::shared_ptr<Resource>> left;
    for (const auto& [key, resource] : world().resources) {
        if (resource->context == context) {
            left.push_back(resource);
        }
    }
    for (const auto& resource : left) {
        if (resource->owned) {
            world().abandoned.push_back(resource->label() + ", left to the end of its context");
        }
        destroy(resource->id);
    }
}

void create_context(CUcontext* handle, unsigned flags, CUdevice ordinal) {
    require(handle != nullptr);
    check_context_flags(flags);
    *handle = handle_of<CUcontext>(start_context(ordinal, flags, new_id())->id);
    push_context(*handle);
}

void destroy_context(CUcontext handle) {
    const auto context = find_context(handle);
    if (context->primary) {
        misuse(CUDA_ERROR_INVALID_CONTEXT, "a primary context is released, not destroyed");
    }
    if (this_thread().top() == handle) {
        pop_context(nullptr);
    }
    end_context(context->id);
}

void retain_primary(CUcontext* handle, CUdevice ordinal) {
    require(handle != nullptr);
    Device& device = device_at(ordinal);
    if (!peek(device.primary)) {
        const auto context = start_context(ordinal, device.primary_flags, device.primary);
        context->primary = true;
        context->owned = false;
    }
    ++device.retains;
    *handle = handle_of<CUcontext>(device.primary);
}

void release_primary(CUdevice ordinal) {
    Device& device = device_at(ordinal);
    if (device.retains == 0) {
        misuse(CUDA_ERROR_INVALID_CONTEXT, "double free: the primary context is not retained");
    }
    if (--device.retains == 0) {
        end_context(device.primary);
    }
}

void set_primary_flags(CUdevice ordinal, unsigned flags) {
    check_context_flags(flags);
    Device& device = device_at(ordinal);
    device.primary_flags = flags;
    if (const auto context = std::static_pointer_cast<Context>(peek(device.primary))) {
        context->flags = flags;
    }
}

void synchronize_context(CUcontext handle) {
    const auto context = given_or_current(handle);
    check_not_capturing(*context);
    wait_for_context(*context);
    release_pool_memory([&](const Mark& free) { return free.stream->context == context; });
    check_health(context.get());
}

std::size_t& limit_of(CUlimit limit) {
    auto& limits = current()->limits;
    require(limit < CU_LIMIT_MAX);
    require(limits.contains(limit), CUDA_ERROR_UNSUPPORTED_LIMIT);
    return limits[limit];
}

void enable_peer(CUcontext handle, unsigned flags) {
    require(flags == 0);
    const auto context = current();
    const auto peer = find_context(handle);
    require(peer->device != context->device && world().peer_access, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context->peers.insert(peer->serial).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

void define_context_settings() {
    define("cuCtxGetDevice", [](CUdevice* device) { deref(device) = current_even_if_faulted()->device; });
    define("cuCtxGetDevice_v2?",
           [](CUdevice* device, CUcontext handle) { deref(device) = given_or_current(handle)->device; });
    define("cuCtxGetId",
           [](CUcontext handle, unsigned long long* id) { deref(id) = given_or_current(handle)->serial; });
    define("cuCtxGetApiVersion", [](CUcontext handle, unsigned* version) {
        given_or_current(handle);
        deref(version) = 3020;
    });
    define("cuCtxGetFlags", [](unsigned* flags) { deref(flags) = current_even_if_faulted()->flags; });
    define("cuCtxSetFlags?", [](unsigned flags) {
        check_context_flags(flags);
        current()->flags = flags;
    });
    define("cuCtxGetLimit", [](std::size_t* value, CUlimit limit) { deref(value) = limit_of(limit); });
    define("cuCtxSetLimit", [](CUlimit limit, std::size_t value) { limit_of(limit) = value; });
    define("cuCtxGetCacheConfig", [](CUfunc_cache* cache) { deref(cache) = current()->cache; });
    define("cuCtxSetCacheConfig", [](CUfunc_cache cache) { current()->cache = cache; });
    define("cuCtxGetSharedMemConfig", [](CUsharedconfig* banks) { deref(banks) = current()->shared_banks; });
    // The bank size has been fixed since Maxwell.
    define("cuCtxSetSharedMemConfig", [](CUsharedconfig) { current(); });
    define("cuCtxEnablePeerAccess", enable_peer);
    define(
        "cuCtxDisablePeerAccess",
        [](CUcontext peer) {
            require(current()->peers.erase(find_context(peer)->serial) != 0, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
        },
        Role::restores);
    define("cuProfilerStart? cuProfilerStop? cuCtxResetPersistingL2Cache", [] { current(); });
}

} // namespace

void define_contexts() {
    define("cuDevicePrimaryCtxRetain", retain_primary);
    define("cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2", release_primary, Role::frees);
    define("cuDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2", set_primary_flags);
    define("cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2",
           [](CUdevice device) { end_context(device_at(device).primary); });
    define("cuDevicePrimaryCtxGetState", [](CUdevice ordinal, unsigned* flags, int* active) {
        deref(flags) = device_at(ordinal).primary_flags;
        deref(active) = peek(device_at(ordinal).primary) ? 1 : 0;
    });

    define("cuCtxCreate_v2", create_context);
    define("cuCtxCreate_v3", [](CUcontext* handle, CUexecAffinityParam*, int count, unsigned flags, CUdevice device) {
        require(count == 0, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
        create_context(handle, flags, device);
    });
#if CUDA_VERSION >= 12050
    define("cuCtxCreate_v4", [](CUcontext* handle, CUctxCreateParams* extra, unsigned flags, CUdevice device) {
        require(extra == nullptr || (extra->numExecAffinityParams == 0 && extra->cigParams == nullptr),
                CUDA_ERROR_NOT_SUPPORTED);
        create_context(handle, flags, device);
    });
#endif
    define("cuCtxDestroy cuCtxDestroy_v2", destroy_context, Role::frees);

    define("cuCtxPushCurrent cuCtxPushCurrent_v2", push_context);
    define("cuCtxPopCurrent cuCtxPopCurrent_v2", pop_context, Role::restores);
    define("cuCtxSetCurrent", set_current);
    define("cuCtxGetCurrent", [](CUcontext* handle) { deref(handle) = this_thread().top(); });
    define("cuCtxSynchronize", [] { synchronize_context(nullptr); });
    define("cuCtxSynchronize_v2?", synchronize_context);
    define_context_settings();
}

} // namespace cushim::fake
