// Memory pools. A block serves only its own size, so that AddressSanitizer still sees the first byte past a buffer.
#include "cpu/device/context.hpp"

#include <algorithm>
#include <list>

namespace cushim::detail::cpu {
namespace {

/// Its allocations hold it too, so it may end after its handle.
class CpuPool : public std::enable_shared_from_this<CpuPool> {
public:
    [[nodiscard]] std::shared_ptr<std::byte> allocate(Heap& heap, std::size_t bytes) {
        Blocks taken;
        std::unique_lock lock{mutex_};
        const auto fits = [&](const Block& block) { return block.bytes == bytes; };
        if (const auto spare = std::find_if(spare_.begin(), spare_.end(), fits); spare != spare_.end()) {
            taken.splice(taken.end(), spare_, spare);
        } else {
            lock.unlock();
            taken.push_back({heap.allocate(bytes), bytes});
            lock.lock();
            reserved_ += bytes;
        }
        const auto block = taken.begin();
        used_.splice(used_.end(), taken);
        lock.unlock();
        return {block->memory.get(), [pool = shared_from_this(), block](std::byte*) { pool->give_back(block); }};
    }

    void set_threshold(std::size_t bytes) {
        threshold_ = bytes;
        trim(bytes);
    }

    void trim(std::size_t bytes) {
        Blocks freed; // outlives the lock
        const std::scoped_lock lock{mutex_};
        while (!spare_.empty() && (reserved_ > bytes || spare_.size() > most_spare)) {
            reserved_ -= spare_.back().bytes;
            freed.splice(freed.end(), spare_, std::prev(spare_.end()));
        }
    }

    [[nodiscard]] std::size_t reserved() const noexcept { return reserved_; }

private:
    struct Block {
        std::shared_ptr<std::byte> memory;
        std::size_t bytes;
    };
    using Blocks = std::list<Block>;

    /// Bounds the search.
    static constexpr std::size_t most_spare = 256;

    void give_back(Blocks::iterator block) {
        {
            const std::scoped_lock lock{mutex_};
            spare_.splice(spare_.begin(), used_, block);
        }
        trim(threshold_);
    }

    std::atomic<std::size_t> threshold_{0};
    std::atomic<std::size_t> reserved_{0};
    std::mutex mutex_;
    Blocks used_;
    /// The latest first.
    Blocks spare_;
};

using PoolShare = std::shared_ptr<CpuPool>;

/// Null if there is none.
std::shared_ptr<std::byte> take_queued_free(CUstream stream, const CpuPool& pool, std::size_t bytes) {
    const LockedStream locked{stream};
    auto& frees = locked->queued_frees;
    const auto latest = std::find_if(frees.rbegin(), frees.rend(),
                                     [&](const auto& freed) { return freed.pool == &pool && freed.bytes == bytes; });
    if (latest == frees.rend()) {
        return nullptr;
    }
    auto memory = latest->memory.lock();
    frees.erase(std::prev(latest.base()));
    return memory;
}

} // namespace

void provide_pools() {
    provide<&api::cuMemPoolCreate>([](CUmemoryPool* pool, const CUmemPoolProps* /*properties*/) {
        give(pool, new PoolShare{std::make_shared<CpuPool>()});
    });
    provide<&api::cuMemPoolDestroy>([](CUmemoryPool pool) {
        behind<PoolShare>(pool)->set_threshold(0);
        destroy<PoolShare>(pool);
    });
    provide<&api::cuMemAllocFromPoolAsync>(
        [](CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
            Heap& heap = current_context().machine->heap;
            CpuPool& from = *behind<PoolShare>(pool);
            const auto reused = take_queued_free(stream, from, bytes);
            give(address, heap.lend({reused ? reused : from.allocate(heap, bytes), &from, bytes}));
        });
    provide<&api::cuMemPoolTrimTo>([](CUmemoryPool pool, std::size_t keep) { behind<PoolShare>(pool)->trim(keep); });
    // The objects set only the release threshold, and ask only for what is reserved.
    provide<&api::cuMemPoolSetAttribute>([](CUmemoryPool pool, CUmemPool_attribute /*which*/, void* value) {
        behind<PoolShare>(pool)->set_threshold(*static_cast<const cuuint64_t*>(value));
    });
    provide<&api::cuMemPoolGetAttribute>([](CUmemoryPool pool, CUmemPool_attribute /*which*/, void* value) {
        *static_cast<cuuint64_t*>(value) = behind<PoolShare>(pool)->reserved();
    });
}

} // namespace cushim::detail::cpu
