#include "cpu/device/context.hpp"
#include "platform/process.hpp"
#include "platform/static_mutex.hpp"

#include <algorithm>

namespace cushim::detail::cpu {
namespace {

/// What the process knows of the device. It needs no destructor.
struct Contexts {
    unsigned generation{};
    /// Linked by `next`. Each lives until it is destroyed, or for a primary one until all are released.
    struct Listed {
        CpuContext context;
        bool is_primary{};
        Listed* next{};
    }* first{};
    unsigned retained{};
    unsigned primary_flags{};
    /// The driver counts its own from 0, and the objects keep things under these numbers.
    unsigned long long last_id{1ULL << 63U};
};

constinit platform::StaticMutex contexts_mutex;
constinit Contexts all_contexts;

/// Calls `use` under the lock. A forked child has none of its parent's threads, and so starts anew.
template <class Use>
auto with_contexts(const Use& use) {
    const std::scoped_lock lock{contexts_mutex};
    if (const unsigned now = platform::fork_generation(); std::exchange(all_contexts.generation, now) != now) {
        all_contexts.first = nullptr;
        all_contexts.retained = 0;
    }
    return use(all_contexts);
}

CpuContext* add_context(Contexts& contexts, unsigned flags, bool is_primary) {
    auto machine = contexts.first != nullptr ? contexts.first->context.machine : std::make_shared<Machine>();
    contexts.first = new Contexts::Listed{{std::move(machine), ++contexts.last_id, flags}, is_primary, contexts.first};
    return &contexts.first->context;
}

/// A fault ends one context and not the device, so the next `Context` gets a new one.
CpuContext* retain_primary(Contexts& contexts) {
    Contexts::Listed* listed = contexts.first;
    while (listed != nullptr && (!listed->is_primary || listed->context.health->faulted)) {
        listed = listed->next;
    }
    CpuContext* primary = listed != nullptr ? &listed->context : add_context(contexts, contexts.primary_flags, true);
    ++contexts.retained;
    return primary;
}

CUcontext handle_of(CpuContext* context) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<CUcontext>(reinterpret_cast<std::uintptr_t>(context) | backend_context_bits);
}

template <class Filter>
void end_contexts(const Filter& ends) {
    const auto take = [&](Contexts& contexts) -> Contexts::Listed* {
        for (Contexts::Listed** link = &contexts.first; *link != nullptr; link = &(*link)->next) {
            if (ends(**link)) {
                return std::exchange(*link, (*link)->next);
            }
        }
        return nullptr;
    };
    while (const std::unique_ptr<Contexts::Listed> ended{with_contexts(take)}) {
        ended->context.wait_for_all();
    }
}

template <class Use>
void with_current_context(const Use& use) {
    CpuContext& context = current_context();
    const auto lock = context.machine->scheduler.lock();
    use(context);
}

} // namespace

void CpuContext::wait_for_all() {
    Scheduler& scheduler = machine->scheduler;
    auto lock = scheduler.lock();
    for (const Point& point : scheduler.ends_of(*health)) {
        scheduler.wait(lock, point);
    }
}

void check_health(const Health& health) {
    if (health.faulted) [[unlikely]] {
        throw Refusal{health.fault.result,
                      concat(health.fault.text, ". This context of the CPU device runs no more work; a new one will")};
    }
}

CUresult CpuContext::query(const Point& point) const {
    if (!point.has_passed()) {
        return CUDA_ERROR_NOT_READY;
    }
    check_health();
    return CUDA_SUCCESS;
}

void provide_contexts() {
    provide<&api::cuDevicePrimaryCtxRetain>(
        [](CUcontext* handle, CUdevice /*device*/) { *handle = handle_of(with_contexts(retain_primary)); });
    provide<&api::cuDevicePrimaryCtxRelease>([] {
        with_contexts([](Contexts& contexts) { --contexts.retained; });
        end_contexts([](const Contexts::Listed& listed) { return listed.is_primary && all_contexts.retained == 0; });
    });
    provide<&api::cuDevicePrimaryCtxGetState>([](CUdevice /*device*/, unsigned* flags, int* active) {
        with_contexts([&](const Contexts& contexts) {
            *flags = contexts.primary_flags;
            *active = contexts.retained != 0 ? 1 : 0;
        });
    });
    provide<&api::cuDevicePrimaryCtxSetFlags>([](CUdevice /*device*/, unsigned flags) {
        with_contexts([&](Contexts& contexts) { contexts.primary_flags = flags; });
    });
    provide<&api::cuCtxCreate_v2>([](CUcontext* handle, unsigned flags, CUdevice /*device*/) {
        *handle = handle_of(with_contexts([&](Contexts& contexts) { return add_context(contexts, flags, false); }));
    });
    provide<&api::cuCtxDestroy>([](CUcontext handle) {
        end_contexts([&](const Contexts::Listed& listed) { return &listed.context == &context_behind(handle); });
    });

    // The scope names the context, so there is no stack of them. Only the objects hold the primary one, and a capture
    // is broken by no call on another stream.
    provide<&api::cuCtxGetCurrent>([](CUcontext* handle) { *handle = BackendScope::current()->context; });
    provide<&api::cuCtxPushCurrent, &api::cuCtxPopCurrent, &api::cuDevicePrimaryCtxReset,
            &api::cuThreadExchangeStreamCaptureMode, &api::cuProfilerStart, &api::cuProfilerStop>([] {});

    provide<&api::cuCtxGetId>([](CUcontext handle, unsigned long long* id) { *id = context_behind(handle).id; });
    provide<&api::cuCtxGetFlags>([](unsigned* flags) { *flags = current_context().flags; });
    provide<&api::cuCtxSynchronize>([] {
        current_context().wait_for_all();
        current_context().check_health();
    });

    // These settings are kept, and change nothing.
    provide<&api::cuCtxGetLimit>([](std::size_t* value, CUlimit limit) {
        with_current_context([&](CpuContext& context) { *value = context.limits[limit]; });
    });
    provide<&api::cuCtxSetLimit>([](CUlimit limit, std::size_t value) {
        with_current_context([&](CpuContext& context) { context.limits[limit] = value; });
    });
    provide<&api::cuCtxGetCacheConfig>([](CUfunc_cache* config) {
        current_context().check_health();
        with_current_context([&](const CpuContext& context) { *config = context.cache_config; });
    });
    provide<&api::cuCtxSetCacheConfig>(
        [](CUfunc_cache config) { with_current_context([&](CpuContext& context) { context.cache_config = config; }); });
    provide<&api::cuCtxGetStreamPriorityRange>([](int* least, int* greatest) { *least = *greatest = 0; });
}

} // namespace cushim::detail::cpu
