#include "objects/core/stream_state.hpp"
#include "objects/memory/block.hpp"
#include "status/reject.hpp"

#include <cushim/memory.hpp>

#include <limits>

namespace cushim::detail {
namespace {

struct Memory final : Resource {
    enum class Kind { device, ordered, pinned, registered };

    using Resource::Resource;

    void release() noexcept override {
        if (kind == Kind::pinned) {
            api::cuMemFreeHost(host());
        } else if (kind == Kind::registered) {
            api::cuMemHostUnregister(host());
        } else if (kind == Kind::device) {
            api::cuMemFree(address);
        } else {
            release_in_order();
        }
    }

    [[nodiscard]] bool release_waits() const noexcept override {
        if (kind == Kind::ordered) {
            return !has_queue() || capture_open_in(context());
        }
        // The caller may free its memory as soon as nothing uses it, so that release cannot be put off.
        return (kind != Kind::registered || keep_alive) && Resource::release_waits();
    }

    /// Not if the handle names another queue in each thread, or is someone else's and may be gone by now.
    [[nodiscard]] bool has_queue() const noexcept {
        return stream->is_one_queue() &&
               (stream->owned || stream->keep_alive || stream->handle == CU_STREAM_LEGACY || !stream->dropped());
    }

    /// A capturing stream would record the free and not run it. Freeing pool memory directly waits for nothing.
    void release_in_order() const noexcept {
        if (const std::scoped_lock no_new_capture{context().mutex}; has_queue()) {
            CUstreamCaptureStatus status{};
            const CUresult asked = api::cuStreamIsCapturing(stream->handle, &status);
            if (asked == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE) {
                api::cuMemFreeAsync(address, stream->handle);
                return;
            }
        }
        wait_for_work(context());
        api::cuMemFree(address);
    }

    [[nodiscard]] void* host() const noexcept { return Span{nullptr, address, 0}.pointer<void>(); }

    Kind kind{Kind::device};
    CUdeviceptr address{};
    std::shared_ptr<StreamState> stream;
};

/// `obtain(address)` calls `symbol`. Memory that only unfinished leases hold is waited for before giving up.
template <class Obtain>
void obtain_memory(Memory& memory, std::size_t bytes, const char* symbol, const Obtain& obtain) {
    ContextState& context = memory.context();
    CUresult result = obtain(memory.address);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && reclaim_memory(context)) {
        result = obtain(memory.address);
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        MemoryInfo info;
        const bool on_device = memory.kind == Memory::Kind::device || memory.kind == Memory::Kind::ordered;
        if (on_device && api::cuMemGetInfo(&info.free, &info.total) == CUDA_SUCCESS) {
            fail(result, symbol, "asked for ", bytes, " bytes, and device ", context.device.ordinal(), " has ",
                 info.free, " free of ", info.total);
        }
        fail(result, symbol, "asked for ", bytes, " bytes");
    }
    check(result, symbol);
    memory.disposal = memory.kind == Memory::Kind::ordered ? Disposal::prompt : Disposal::driver_waits;
}

template <class Obtain>
Span allocate(const Context& context, Memory::Kind kind, std::size_t bytes, const char* symbol, const Obtain& obtain) {
    const AllocationScope scope{context};
    const auto memory = make_resource<Memory>(context);
    memory->kind = kind;
    if (bytes != 0) {
        obtain_memory(*memory, bytes, symbol, obtain);
    }
    return {publish(memory, context), memory->address, bytes};
}

CUdevice location(const Device* device) noexcept {
    return device != nullptr ? device->get() : CU_DEVICE_CPU;
}

} // namespace

Span allocate_device(const Context& context, std::size_t count, std::size_t element_size) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::Buffer");
    return allocate(context, Memory::Kind::device, bytes, "cuMemAlloc_v2",
                    [&](CUdeviceptr& address) { return api::cuMemAlloc(&address, bytes); });
}

Span allocate_managed(const Context& context, std::size_t count, std::size_t element_size) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::ManagedBuffer");
    return allocate(context, Memory::Kind::device, bytes, "cuMemAllocManaged", [&](CUdeviceptr& address) {
        return api::cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
    });
}

Span allocate_pinned(const Context& context, std::size_t count, std::size_t element_size, unsigned flags) {
    const std::size_t bytes = byte_count(count, element_size, "cushim::PinnedBuffer");
    return allocate(context, Memory::Kind::pinned, bytes, "cuMemHostAlloc", [&](CUdeviceptr& address) {
        void* host = nullptr;
        const CUresult result = api::cuMemHostAlloc(&host, bytes, flags);
        address = reinterpret_cast<std::uintptr_t>(host);
        return result;
    });
}

Span register_host(const Context& context, const Span& memory, unsigned flags, KeepAlive keep_alive) {
    Span span =
        allocate(context, Memory::Kind::registered, memory.bytes, "cuMemHostRegister_v2", [&](CUdeviceptr& address) {
            address = memory.address;
            return api::cuMemHostRegister(memory.pointer<void>(), memory.bytes, flags);
        });
    span.owner->keep_alive = std::move(keep_alive);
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
    Span span = allocate(context, Memory::Kind::device, rows * row, "cuMemAllocPitch_v2", [&](CUdeviceptr& address) {
        constexpr unsigned widest_access = 16;
        return api::cuMemAllocPitch(&address, &pitch, row, rows, widest_access);
    });
    span.bytes = pitch * rows;
    return Block::over(std::move(span), Side::device, element_size, extent, {.pitch = pitch});
}

Span allocate_ordered(const Stream& stream, std::size_t count, std::size_t element_size) {
    StreamState& on = state_of(stream);
    const std::size_t bytes = byte_count(count, element_size, "Buffer::stream_ordered");
    const DriverScope scope{on.context()};
    if (on.capturing()) {
        // A captured allocation would exist only while the graph runs, and the buffer could outlive that.
        if (!keep_for_capture(on, {})) {
            fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "Buffer::stream_ordered",
                 "the stream's capture was not begun through cushim, so its graph could not keep the memory");
        }
        Span span = allocate_device(stream.context(), count, element_size);
        note_use(on, {span.owner.get()});
        return span;
    }
    const auto memory = make_resource<Memory>(on.context());
    memory->kind = Memory::Kind::ordered;
    memory->stream = std::static_pointer_cast<StreamState>(on.hold());
    if (bytes != 0) {
        obtain_memory(*memory, bytes, "cuMemAllocAsync",
                      [&](CUdeviceptr& address) { return api::cuMemAllocAsync(&address, bytes, on.handle); });
    }
    return {publish(memory, stream.context()), memory->address, bytes};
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
    const auto memory = make_resource<Memory>(context);
    memory->address = address;
    memory->keep_alive = std::move(keep_alive);
    return {publish(memory, context), address, bytes};
}

Span mapped_span(const Span& pinned) {
    const auto& memory = state_as<Memory>(pinned.owner, "PinnedBuffer");
    if (pinned.bytes == 0) {
        return {pinned.owner, 0, 0};
    }
    const DriverScope scope{memory.context()};
    CUdeviceptr first = 0;
    const CUresult result = api::cuMemHostGetDevicePointer(&first, memory.host(), 0);
    if (result == CUDA_ERROR_INVALID_VALUE) {
        reject("PinnedBuffer::device_view", "the memory is not mapped for the device; make it with {.mapped = true}");
    }
    check(result, "cuMemHostGetDevicePointer_v2");
    return {pinned.owner, first + (pinned.address - memory.address), pinned.bytes};
}

void prefetch(const Span& managed, const Device* device, const Stream& stream) {
    StreamState& on = state_of(stream);
    const StreamScope scope{on, Until::queued, "ManagedBuffer::prefetch_async"};
    if (live(managed, "ManagedBuffer").bytes != 0) {
        scope.use({managed.owner.get()});
        call<&api::cuMemPrefetchAsync_v1>(managed.address, managed.bytes, location(device), on.handle);
    }
    scope.finish();
}

void advise(const Span& managed, CUmem_advise advice, const Device* device) {
    const DriverScope scope{state_as(managed.owner, "ManagedBuffer").context()};
    if (managed.bytes != 0) {
        call<&api::cuMemAdvise_v1>(managed.address, managed.bytes, advice, location(device));
    }
}

} // namespace cushim::detail
