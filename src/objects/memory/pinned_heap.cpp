// The allocator behind PinnedResource. The driver gives chunks; a chunk is one large allocation, or equal slots for
// small ones.
#include "objects/memory/allocate.hpp"

#include <cushim/pinned_resource.hpp>

#include <algorithm>
#include <bit>

namespace cushim::detail {
namespace {

class PinnedShortage final : public std::bad_alloc {
public:
    explicit PinnedShortage(const Error& cause) noexcept : cause_{cause} {}
    [[nodiscard]] const char* what() const noexcept override { return cause_.what(); }

private:
    Error cause_;
};

} // namespace

class PinnedHeap final : public Pool {
public:
    PinnedHeap(Context context, std::size_t keep_bytes)
        : context_{std::move(context)}, state_{state_of(context_)}, keep_bytes_{keep_bytes} {}

    void* allocate(std::size_t bytes, std::size_t alignment) {
        if (state_.forked()) {
            require_callable(state_);
        }
        if (!std::has_single_bit(alignment)) {
            reject(caller, "the alignment ", alignment, " is not a power of two");
        }
        if (bytes > most_bytes || alignment > most_bytes) {
            fail(CUDA_ERROR_OUT_OF_MEMORY, caller, "asked for ", bytes, " bytes, aligned to ", alignment);
        }
        const std::size_t needed = std::max(bytes, least_slot) + (alignment > least_slot ? alignment : 0);
        const std::size_t slot = needed <= largest_slot ? std::bit_ceil(needed) : 0;
        Chunks large;
        Chunks& list = slot != 0 ? with_room(slot) : large;

        std::unique_lock lock{mutex_};
        if (list.empty() && !take_spare(list, slot != 0 ? slots_bytes : needed)) {
            lock.unlock();
            Chunks made = make_chunk(slot != 0 ? slots_bytes : with_headroom(needed));
            lock.lock();
            by_address_.emplace(made.front().start, made.begin());
            info_.reserved_bytes += made.front().bytes;
            list.splice(list.begin(), made);
        }
        const auto chunk = list.begin();
        if (chunk->used == 0) {
            chunk->divide(slot != 0 ? slot : chunk->bytes);
        }
        const std::uintptr_t address = chunk->take();
        if (chunk->is_full()) {
            full_.splice(full_.end(), list, chunk);
        }
        info_.used_bytes += bytes;
        info_.peak_used_bytes = std::max(info_.peak_used_bytes, info_.used_bytes);
        return pointer_to((address + alignment - 1) & ~(alignment - 1));
    }

    void deallocate(void* pointer, std::size_t bytes) noexcept {
        if (state_.forked()) {
            return;
        }
        const auto address = reinterpret_cast<std::uintptr_t>(pointer);
        Chunks dropped; // outlives the lock
        const std::scoped_lock lock{mutex_};
        const auto next = by_address_.upper_bound(address);
        if (next == by_address_.begin()) {
            return;
        }
        const auto chunk = std::prev(next)->second;
        if (address - chunk->start >= chunk->bytes || chunk->used == 0) {
            return;
        }
        info_.used_bytes -= bytes;
        Chunks& from = chunk->is_full() ? full_ : with_room(chunk->slot);
        chunk->give_back(address);
        if (chunk->used != 0) {
            with_room(chunk->slot).splice(with_room(chunk->slot).begin(), from, chunk);
            return;
        }
        // One that cannot be kept goes first, and does not push out the others.
        spare_.splice(chunk->bytes > keep_bytes_ ? spare_.end() : spare_.begin(), from, chunk);
        spare_bytes_ += chunk->bytes;
        shrink_to(keep_bytes_, dropped);
    }

    PoolInfo info() {
        if (state_.forked()) {
            require_callable(state_);
        }
        const std::scoped_lock lock{mutex_};
        return info_;
    }

    void trim() noexcept override {
        if (!state_.forked()) {
            Chunks dropped; // outlives the lock
            const std::scoped_lock lock{mutex_};
            shrink_to(0, dropped);
        }
    }

private:
    static constexpr const char* caller = "cushim::PinnedResource";
    /// A cache line. The driver's allocations are aligned to more than this, and so every slot is aligned to it.
    static constexpr std::size_t least_slot = 64;
    static constexpr std::size_t largest_slot = std::size_t{512} << 10U;
    static constexpr std::size_t slots_bytes = std::size_t{2} << 20U;
    /// More than any machine has, and safe to add up.
    static constexpr std::size_t most_bytes = SIZE_MAX / 4;

    static void* pointer_to(std::uintptr_t address) noexcept { return Span{nullptr, address, 0}.pointer<void>(); }

    struct Chunk {
        void divide(std::size_t slot_bytes) noexcept {
            slot = slot_bytes;
            free_slots.clear();
        }
        [[nodiscard]] bool is_full() const noexcept { return used == bytes / slot; }
        /// With no free slot listed, those in use are the first ones.
        std::uintptr_t take() noexcept {
            std::size_t index = used++;
            if (!free_slots.empty()) {
                index = free_slots.back();
                free_slots.pop_back();
            }
            return start + index * slot;
        }
        void give_back(std::uintptr_t inside) noexcept {
            if (--used != 0) {
                free_slots.push_back(static_cast<std::uint16_t>((inside - start) / slot));
            }
        }

        Owner memory;
        std::uintptr_t start;
        std::size_t bytes;
        std::size_t slot{};
        std::size_t used{};
        /// It has room for all. The list cannot lie in the slots, which a reset of the context unmaps.
        std::vector<std::uint16_t> free_slots{};
    };
    using Chunks = std::list<Chunk>;

    /// The memory is not marked as given out: no work uses what was deallocated, so its drop needs no fence.
    [[nodiscard]] Chunks make_chunk(std::size_t bytes) const {
        const CurrentContext scope{context_};
        const auto memory = make_resource<Memory>(context_);
        obtain_pinned_memory(*memory, bytes, CU_MEMHOSTALLOC_PORTABLE);
        memory->add_addresses(memory->handle, bytes);
        Chunks made{{memory, static_cast<std::uintptr_t>(memory->handle), bytes}};
        // Only one of less than twice `slots_bytes` is ever divided.
        static_assert(2 * slots_bytes / least_slot - 1 <= UINT16_MAX);
        made.front().free_slots.reserve(bytes < 2 * slots_bytes ? bytes / least_slot : 0);
        return made;
    }

    Chunks& with_room(std::size_t slot) noexcept {
        return with_room_[static_cast<std::size_t>(std::countr_zero(slot))];
    }

    /// The smallest that has `bytes` and less than twice as much.
    bool take_spare(Chunks& to, std::size_t bytes) noexcept {
        auto best = spare_.end();
        for (auto chunk = spare_.begin(); chunk != spare_.end(); ++chunk) {
            if (chunk->bytes >= bytes && chunk->bytes < (best == spare_.end() ? 2 * bytes : best->bytes)) {
                best = chunk;
            }
        }
        if (best == spare_.end()) {
            return false;
        }
        spare_bytes_ -= best->bytes;
        to.splice(to.begin(), spare_, best);
        return true;
    }

    void shrink_to(std::size_t bytes, Chunks& dropped) noexcept {
        while (spare_bytes_ > bytes) {
            const Chunk& oldest = spare_.back();
            spare_bytes_ -= oldest.bytes;
            info_.reserved_bytes -= oldest.bytes;
            by_address_.erase(oldest.start);
            dropped.splice(dropped.end(), spare_, std::prev(spare_.end()));
        }
    }

    const Context context_;
    const ContextState& state_;
    const std::size_t keep_bytes_;

    /// Guards what follows. The driver is not called under it.
    std::mutex mutex_;
    // A chunk is in one of these lists. It moves between them with no allocation, so deallocating cannot fail.
    std::array<Chunks, std::bit_width(largest_slot)> with_room_;
    Chunks full_;
    /// Those with nothing in use, the latest first.
    Chunks spare_;
    std::size_t spare_bytes_{0};
    std::map<std::uintptr_t, Chunks::iterator> by_address_;
    PoolInfo info_;
};

std::shared_ptr<PinnedHeap> make_pinned_heap(const Context& context, const PoolOptions& options) {
    require_callable(state_of(context));
    auto heap = std::make_shared<PinnedHeap>(context, options.keep_bytes);
    state_of(context).pools.add(heap);
    return heap;
}

void* allocate_from(PinnedHeap& heap, std::size_t bytes, std::size_t alignment) try {
    return heap.allocate(bytes, alignment);
} catch (const Error& error) {
    if (error.kind() == ErrorKind::out_of_memory) {
        throw PinnedShortage{error};
    }
    throw;
}

void deallocate_to(PinnedHeap& heap, void* address, std::size_t bytes) noexcept {
    heap.deallocate(address, bytes);
}

PoolInfo info_of(PinnedHeap& heap) {
    return heap.info();
}

void trim(PinnedHeap& heap) noexcept {
    heap.trim();
}

} // namespace cushim::detail
