#include "objects/memory/allocate.hpp"

#include "objects/core/submission.hpp"
#include "objects/memory/block.hpp"
#include "objects/memory/device_pool.hpp"
#include "status/reject.hpp"

#include <cushim/memory.hpp>

#include <bit>
#include <limits>

namespace cushim::detail {
namespace {

void* host_address(CUdeviceptr address) noexcept {
    return Span{nullptr, address, 0}.pointer<void>();
}

/// A stream that never has work. A free in its order waits for nothing, where cuMemFree waits for the whole context.
class FreeingStream final : public Attachment {
public:
    /// The driver sets up its stream-ordered allocator on first use, which takes milliseconds that a drop should not.
    /// So the first call uses it once, with a pool of its own: the device's is the host app's.
    [[nodiscard]] bool open(const Device& device) noexcept {
        std::unique_lock lock{mutex_};
        CUstream made = nullptr;
        if (stream_ != nullptr || driver<&api::cuStreamCreate>(&made, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) {
            return stream_ != nullptr;
        }
        stream_ = made;
        lock.unlock();
        if (CUmemoryPool pool = nullptr; create_pool(pool, device) == CUDA_SUCCESS) {
            if (CUdeviceptr scrap = 0; driver<&api::cuMemAllocFromPoolAsync>(&scrap, 1, pool, made) == CUDA_SUCCESS) {
                static_cast<void>(free(scrap));
            }
            driver<&api::cuMemPoolDestroy>(pool);
        }
        // The driver makes the device's pool when it is first asked for, which the first drop would do.
        if (CUmemoryPool unused = nullptr; driver_has<&api::cuDeviceGetMemPool>()) {
            driver<&api::cuDeviceGetMemPool>(&unused, device.get());
        }
        return true;
    }

    /// Once it is open.
    [[nodiscard]] bool free(CUdeviceptr address) const noexcept {
        if (driver<&api::cuMemFreeAsync>(address, stream_) == CUDA_ERROR_NOT_SUPPORTED) {
            return false;
        }
        // Only this gives the memory back.
        driver<&api::cuStreamSynchronize>(stream_);
        return true;
    }

private:
    void free_all() noexcept override {
        if (stream_ != nullptr) {
            driver<&api::cuStreamDestroy>(stream_);
        }
    }

    std::mutex mutex_;
    CUstream stream_{};
};

struct BorrowedMemory final : Memory {
    using Memory::Memory;

    /// Without a keep-alive it is no more than an address, which may be in memory that cushim owns.
    Owner share_for_graph() override {
        std::vector<Owner> found;
        if (!cleanup.keep_alive) {
            context().addresses.find(handle, found);
        }
        return found.empty() ? share() : found.front();
    }
};

/// `obtain(memory)` makes and owns it.
template <class Obtain>
Span allocate(const Context& context, std::size_t bytes, const Obtain& obtain) {
    const CurrentContext scope{context};
    const auto memory = make_resource<Memory>(context);
    if (bytes != 0) {
        obtain(*memory);
        memory->add_addresses(memory->handle, memory->cleanup.bytes);
    }
    return {memory, memory->handle, memory->cleanup.bytes};
}

/// For memory from cuMemAlloc or cuMemAllocPitch.
void own_device_memory(Memory& memory, std::size_t bytes) {
    memory.own<&api::cuMemFree>(Freeing::when_idle, bytes);
    ContextState& context = memory.context();
    if (!context.limits.has_pools) {
        return;
    }
    if (auto& stream = context.attachment<FreeingStream>(); stream.open(context.device)) {
        memory.cleanup.try_free = [&stream, address = memory.handle] { return stream.free(address); };
    }
}

void own_host_memory(Memory& memory, std::size_t bytes, Freeing freeing, CUresult (*free)(void*) noexcept) {
    memory.cleanup = {freeing, bytes, [free, host = host_address(memory.handle)] { free(host); }};
}

/// Without it, as on Windows, pages move only between launches, and the driver refuses hints about them.
bool takes_hints(const ContextState& context, const Device* device) {
    constexpr auto concurrent = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
    return context.device.attribute(concurrent) != 0 && (device == nullptr || device->attribute(concurrent) != 0);
}

CUdevice location(const Device* device) noexcept {
    return device != nullptr ? device->get() : CU_DEVICE_CPU;
}

} // namespace

void reject_allocation(const ContextState& context, CUresult result, const char* symbol, std::size_t bytes, Side side) {
    if (result != CUDA_ERROR_OUT_OF_MEMORY) {
        check(result, symbol);
    }
    if (MemoryInfo info; side == Side::device && driver<&api::cuMemGetInfo>(&info.free, &info.total) == CUDA_SUCCESS) {
        fail(result, symbol, "asked for ", bytes, " bytes, and ", subject(context.device), " has ", info.free,
             " free of ", info.total);
    }
    fail(result, symbol, "asked for ", bytes, " bytes");
}

void obtain_device_memory(Memory& memory, std::size_t bytes) {
    obtain_memory(memory, bytes, Side::device, "cuMemAlloc_v2",
                  [&](CUdeviceptr& address) { return driver<&api::cuMemAlloc>(&address, bytes); });
    own_device_memory(memory, bytes);
}

void obtain_pinned_memory(Memory& memory, std::size_t bytes, unsigned flags) {
    obtain_memory(memory, bytes, Side::host, "cuMemHostAlloc", [&](CUdeviceptr& address) {
        void* host = nullptr;
        const CUresult result = driver<&api::cuMemHostAlloc>(&host, bytes, flags);
        address = reinterpret_cast<std::uintptr_t>(host);
        return result;
    });
    own_host_memory(memory, bytes, Freeing::when_idle, driver<&api::cuMemFreeHost>);
}

std::size_t with_headroom(std::size_t bytes) noexcept {
    const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 4, 1);
    return std::max(bytes, (bytes + step - 1) / step * step);
}

Span allocate_device(const Context& context, std::size_t count, std::size_t element_size) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::Buffer");
    return allocate(context, bytes, [&](Memory& memory) { obtain_device_memory(memory, bytes); });
}

Span allocate_managed(const Context& context, std::size_t count, std::size_t element_size) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::ManagedBuffer");
    return allocate(context, bytes, [&](Memory& memory) {
        obtain_memory(memory, bytes, Side::device, "cuMemAllocManaged", [&](CUdeviceptr& address) {
            return driver<&api::cuMemAllocManaged>(&address, bytes, CU_MEM_ATTACH_GLOBAL);
        });
        memory.own<&api::cuMemFree>(Freeing::when_idle, bytes);
        memory.expose();
    });
}

// The host reads and writes page-locked memory through its address, so that counts as given out from the start.
Span allocate_pinned(const Context& context, std::size_t count, std::size_t element_size, unsigned flags) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::PinnedBuffer");
    return allocate(context, bytes, [&](Memory& memory) {
        obtain_pinned_memory(memory, bytes, flags);
        memory.expose();
    });
}

Span register_host(const Context& context, const Span& host, unsigned flags, KeepAlive keep_alive) {
    const auto lock_pages = [&](CUdeviceptr& address) {
        address = host.address;
        const auto attempt = [&](unsigned with) {
            return driver<&api::cuMemHostRegister>(host.pointer<void>(), host.bytes, with);
        };
        // Memory that the app can write must stay a target for copies, so it is read-only only if it has to be.
        const unsigned writable = flags & ~unsigned{CU_MEMHOSTREGISTER_READ_ONLY};
        CUresult result = attempt(writable);
        if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
            // A registration that was dropped may still be queued.
            state_of(context).releases.drain();
            result = attempt(writable);
        }
        const bool refused = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_OPERATING_SYSTEM;
        return refused && flags != writable ? attempt(flags) : result;
    };
    Span span = allocate(context, host.bytes, [&](Memory& memory) {
        obtain_memory(memory, host.bytes, Side::host, "cuMemHostRegister_v2", lock_pages);
        own_host_memory(memory, host.bytes, keep_alive ? Freeing::when_idle : Freeing::drop_waits,
                        driver<&api::cuMemHostUnregister>);
        memory.expose();
    });
    span.owner->cleanup.keep_alive = std::move(keep_alive);
    return span;
}

Block allocate_pitched(const Context& context, const Extent& extent, std::size_t element_size) {
    constexpr const char* caller = "cushim::PitchedBuffer";
    const std::size_t row = byte_count(extent.width, element_size, caller);
    const std::size_t rows = byte_count(extent.height, extent.depth, caller);
    constexpr std::size_t most_padding = 4096;
    if (row > std::numeric_limits<std::size_t>::max() - most_padding) {
        reject(caller, "the size overflows: a row of ", row, " bytes");
    }
    static_cast<void>(byte_count(rows, row + most_padding, caller));

    std::size_t pitch = 0;
    Span span = allocate(context, rows * row, [&](Memory& memory) {
        obtain_memory(memory, rows * row, Side::device, "cuMemAllocPitch_v2", [&](CUdeviceptr& address) {
            constexpr unsigned widest_access = 16;
            return driver<&api::cuMemAllocPitch>(&address, &pitch, row, rows, widest_access);
        });
        own_device_memory(memory, pitch * rows);
    });
    return Block::over(std::move(span), Side::device, element_size, extent, {.pitch = pitch});
}

Span borrow_memory(const Context& context, std::uint64_t address, std::size_t count, std::size_t element_size,
                   KeepAlive keep_alive) {
    const std::size_t bytes = byte_count(count, element_size, "Buffer::borrow");
    if (address == 0 && bytes != 0) {
        reject("Buffer::borrow", "the address is null");
    }
    if (bytes > std::numeric_limits<std::uint64_t>::max() - address) {
        reject("Buffer::borrow", "the size overflows: ", bytes, " bytes go past the end of the address space");
    }
    const auto memory = make_resource<BorrowedMemory>(context);
    memory->handle = address;
    if (keep_alive) {
        memory->hold(std::move(keep_alive), bytes);
        memory->add_addresses(address, bytes);
    }
    return {memory, address, bytes};
}

Span mapped_span(const Span& pinned) {
    auto& memory = state_as<Memory>(pinned.owner, "PinnedBuffer");
    if (pinned.bytes == 0) {
        return {pinned.owner, 0, 0};
    }
    const CurrentContext scope{memory.context()};
    CUdeviceptr first = 0;
    const CUresult result = driver<&api::cuMemHostGetDevicePointer>(&first, host_address(memory.handle), 0);
    if (result == CUDA_ERROR_INVALID_VALUE) {
        reject("PinnedBuffer::device_view", "the memory is not mapped for the device; make it with {.mapped = true}");
    }
    check(result, "cuMemHostGetDevicePointer_v2");
    const CUdeviceptr address = first + (pinned.address - memory.handle);
    if (first != memory.handle) {
        memory.add_addresses(address, pinned.bytes);
    }
    return {pinned.owner, address, pinned.bytes};
}

void prefetch(const Span& managed, const Device* device, const Stream& stream) {
    Submission submission{state_of(stream), Until::queued, "ManagedBuffer::prefetch_async"};
    if (live(managed, "ManagedBuffer").bytes != 0 && takes_hints(state_of(stream).context(), device)) {
        submission.use(*managed.owner);
        call_driver<&api::cuMemPrefetchAsync_v1>(managed.address, managed.bytes, location(device), submission.stream());
    }
}

void advise(const Span& managed, CUmem_advise advice, const Device* device) {
    const ContextState& context = state_as(managed.owner, "ManagedBuffer").context();
    const CurrentContext scope{context};
    if (managed.bytes != 0 && takes_hints(context, device)) {
        call_driver<&api::cuMemAdvise_v1>(managed.address, managed.bytes, advice, location(device));
    }
}

} // namespace cushim::detail
