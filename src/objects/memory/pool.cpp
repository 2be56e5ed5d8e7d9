// MemoryPool, and allocating in a stream's order.
#include "objects/core/submission.hpp"
#include "objects/memory/allocate.hpp"
#include "objects/memory/device_pool.hpp"

namespace cushim {
namespace detail {
namespace {

using Source = DevicePool::Source;

struct PoolState final : HandleState<CUmemoryPool> {
    using HandleState::HandleState;

    /// On a device without pools, every handle is null.
    [[nodiscard]] std::uint64_t identity() const noexcept override {
        return reinterpret_cast<std::uintptr_t>(pool.get());
    }

    void on_drop(Timelines& /*busy*/, bool context_exists) override {
        if (is_own && context_exists) {
            context().pools.show_frees(Waiting::no);
            pool->close();
        }
    }

    std::shared_ptr<DevicePool> pool;
    bool is_own{false};
};

struct PoolMemory final : Memory {
    using Memory::Memory;

    void count_in(std::shared_ptr<DevicePool> of) {
        pool = std::move(of);
        pool->note_allocated(cleanup.bytes, source());
        add_addresses(handle, cleanup.bytes);
    }

    /// Where only its own stream uses it, it is freed in that one's order, and so serves the next allocation at once.
    void on_drop(Timelines& busy, bool context_exists) override {
        if (!pool || !context_exists) {
            return;
        }
        pool->note_dropped(cleanup.bytes, source());
        if (!home) {
            return;
        }
        const bool alone = busy.size() == busy.count(home);
        const auto free_in_order = [&] {
            if (alone) {
                driver<&api::cuMemFreeAsync>(handle, home->handle);
            }
        };
        // Queueing nothing still counts as work, which puts the fence after any raw work on that stream.
        if (!home->queue_unasked(free_in_order)) {
            return;
        }
        cleanup.exposed = false;
        if (alone) {
            cleanup.free = {};
            context().pools.note_free(*home, cleanup.bytes);
        } else {
            busy.insert(home);
        }
    }

    [[nodiscard]] Source source() const noexcept { return home ? Source::pool : Source::ordinary; }

    std::shared_ptr<DevicePool> pool;
    /// The stream in whose order it was allocated. Null for ordinary memory.
    std::shared_ptr<Timeline> home;
};

Owner ordinary_memory(const Context& context, std::shared_ptr<DevicePool> pool, std::size_t bytes) {
    auto memory = make_resource<PoolMemory>(context);
    if (bytes != 0) {
        obtain_device_memory(*memory, bytes);
        memory->count_in(std::move(pool));
    }
    return memory;
}

Owner captured_memory(Submission& submission, const Context& context, std::shared_ptr<DevicePool> pool,
                      std::size_t bytes) {
    Capture& capture = *submission.capture();
    auto [memory, outgrown] = capture.reuse_temporary(submission.stream(), bytes);
    if (!memory) {
        memory = ordinary_memory(context, std::move(pool), outgrown ? with_headroom(bytes) : bytes);
        capture.add_temporary(memory);
    }
    return memory;
}

Owner pool_memory(Submission& submission, const Context& context, std::shared_ptr<DevicePool> pool, std::size_t bytes) {
    auto memory = make_resource<PoolMemory>(context);
    memory->home = submission.timeline().share();
    submission.use(*memory);
    obtain_memory(*memory, bytes, Side::device, "cuMemAllocFromPoolAsync", [&](CUdeviceptr& address) {
        return driver<&api::cuMemAllocFromPoolAsync>(&address, bytes, pool->handle(), submission.stream());
    });
    submission.count();
    Pools::note_allocation(*memory->home, bytes);
    // Of pool memory, this free waits for nothing.
    memory->own<&api::cuMemFree>(Freeing::after_fence, bytes);
    memory->count_in(std::move(pool));
    return memory;
}

/// With no pool, from the context's.
Span allocate_in_order(const PoolState* from, const Stream& stream, std::size_t bytes, const char* call) {
    StreamState& on = state_of(stream);
    if (from != nullptr) {
        require_same_context(from->context(), on.context(), call, "the pool and the stream");
    }
    Owner memory; // outlives the submission
    Submission submission{on, Until::queued, call};
    auto pool = from != nullptr ? from->pool : DevicePool::of(on.context());
    const Context& context = on.public_context();
    if (bytes != 0 && !submission.capture() && pool->handle() != nullptr) [[likely]] {
        memory = pool_memory(submission, context, std::move(pool), bytes);
    } else {
        memory = bytes != 0 && submission.capture() ? captured_memory(submission, context, std::move(pool), bytes)
                                                    : ordinary_memory(context, std::move(pool), bytes);
        submission.use(*memory);
    }
    const std::uint64_t address = memory->raw();
    return {std::move(memory), address, bytes};
}

Owner wrap_pool(const Context& context, std::shared_ptr<DevicePool> pool, bool is_own) {
    auto state = make_resource<PoolState>(context);
    state->handle = pool->handle();
    state->pool = std::move(pool);
    state->is_own = is_own;
    return state;
}

PoolState& pool_state(const MemoryPool& pool) {
    return state_as<PoolState>(Access::owner(pool), "MemoryPool");
}

} // namespace

Span allocate_ordered(const Stream& stream, std::size_t count, std::size_t element_size) {
    constexpr const char* caller = "Buffer::stream_ordered";
    return allocate_in_order(nullptr, stream, byte_count(count, element_size, caller), caller);
}

Span allocate_pooled(const MemoryPool& pool, const Stream& stream, std::size_t count, std::size_t element_size) {
    constexpr const char* caller = "cushim::Buffer";
    return allocate_in_order(&pool_state(pool), stream, byte_count(count, element_size, caller), caller);
}

} // namespace detail

MemoryPool::MemoryPool(const Context& context, const PoolOptions& options) {
    const detail::CurrentContext scope{context};
    owner_ = detail::wrap_pool(context, detail::DevicePool::make(detail::state_of(context), options), true);
}

MemoryPool MemoryPool::of(const Context& context) {
    const detail::CurrentContext scope{context};
    return MemoryPool{detail::wrap_pool(context, detail::DevicePool::of(detail::state_of(context)), false)};
}

PoolInfo MemoryPool::info() const {
    const detail::PoolState& state = detail::pool_state(*this);
    const detail::CurrentContext scope{state.context()};
    state.context().releases.collect_all();
    return state.pool->info();
}

void MemoryPool::trim() const {
    const detail::PoolState& state = detail::pool_state(*this);
    const detail::CurrentContext scope{state.context()};
    state.context().releases.collect_all();
    state.context().pools.show_frees(detail::Waiting::no);
    if (state.handle != nullptr) {
        detail::call_driver<&api::cuMemPoolTrimTo>(state.handle, 0);
    }
}

} // namespace cushim
