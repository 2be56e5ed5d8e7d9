#include "fake/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace cushim::fake {
namespace {

constexpr std::size_t most_scribbled = 1 << 20;

std::size_t aligned(std::size_t bytes) {
    return sum(bytes, allocation_alignment - 1) / allocation_alignment * allocation_alignment;
}

std::shared_ptr<std::byte> scribbled(std::shared_ptr<std::byte> storage, std::size_t bytes) {
    require(storage != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
    std::memset(storage.get(), 0xcd, std::min(bytes, most_scribbled));
    return storage;
}

std::size_t free_bytes(const Context& context) {
    const Device& device = device_at(context.device);
    return device.memory - std::min(device.memory, device.used);
}

std::shared_ptr<Allocation> allocate(MemoryKind type, std::size_t bytes, const std::shared_ptr<Context>& context) {
    require(bytes != 0);
    require(bytes <= (type == MemoryKind::pinned ? device_at(context->device).memory : free_bytes(*context)),
            CUDA_ERROR_OUT_OF_MEMORY);
    return add_allocation(type, nullptr, bytes, context);
}

std::shared_ptr<Allocation> allocate_now(MemoryKind type, std::size_t bytes) {
    const auto context = current();
    check_capture_mode();
    return allocate(type, bytes, context);
}

std::shared_ptr<Allocation> to_free(CUdeviceptr address, std::initializer_list<MemoryKind> types,
                                    CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
    auto allocation = allocation_at(address);
    if (!allocation) {
        misuse(otherwise, was_device_address(address) ? "double free of " + hex(address)
                                                      : hex(address) + " was freed already, or never allocated");
    }
    if (allocation->address != address || std::find(types.begin(), types.end(), allocation->type) == types.end()) {
        misuse(CUDA_ERROR_INVALID_VALUE, "cannot free " + hex(address) + ", in " + allocation->label());
    }
    return allocation;
}

void free_now(CUdeviceptr address, std::initializer_list<MemoryKind> types,
              CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
    current();
    if (address == 0) {
        return;
    }
    const auto allocation = to_free(address, types, otherwise);
    if (allocation->type != MemoryKind::stream_ordered) {
        return destroy_when_idle(allocation);
    }
    check_capture_mode();
    destroy(allocation->id);
}

void allocate_pitched(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                      unsigned element) {
    require(address != nullptr && pitch != nullptr && (element == 4 || element == 8 || element == 16));
    *address = allocate_now(MemoryKind::device, product(aligned(width), height))->address;
    *pitch = aligned(width);
}

void allocate_pinned(void** pointer, std::size_t bytes, unsigned flags) {
    constexpr unsigned known = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    require((flags & ~known) == 0);
    deref(pointer) = nullptr;
    if (bytes == 0) {
        return;
    }
    const auto allocation = allocate_now(MemoryKind::pinned, bytes);
    allocation->flags = flags | CU_MEMHOSTALLOC_DEVICEMAP;
    *pointer = allocation->storage.get();
}

void register_host(void* pointer, std::size_t bytes, unsigned flags) {
    const auto context = current();
    require(pointer != nullptr && bytes != 0 && flags <= 0xf && !was_device_address(id_of(pointer)));
    check_capture_mode();
    const auto next = world().allocations.lower_bound(id_of(pointer));
    require(!allocation_at(id_of(pointer)) &&
                (next == world().allocations.end() || next->first - id_of(pointer) >= bytes),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    const std::shared_ptr<std::byte> borrowed{static_cast<std::byte*>(pointer), [](std::byte*) {}};
    add_allocation(MemoryKind::registered, borrowed, bytes, context)->flags = flags;
}

void free_in_order(CUdeviceptr address, CUstream handle) {
    const auto stream = find_stream(handle);
    if (address == 0) {
        return;
    }
    const auto known = allocation_at(address);
    require(attribute(*stream->context, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0 &&
                (!known || known->type != MemoryKind::managed),
            CUDA_ERROR_NOT_SUPPORTED);
    const auto allocation = to_free(address, {MemoryKind::stream_ordered, MemoryKind::device});
    if (stream->capture) {
        require(allocation->in_graph);
        submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEM_FREE});
        allocation->owned = false;
        return;
    }
    check_legacy_use(*stream);
    if (allocation->pool) {
        allocation->freed_at = end_of(stream);
    }
    // On an idle stream the driver frees at once, and gives the device nothing to do.
    if (backlog(stream).empty()) {
        return destroy(allocation->id);
    }
    destroy_in_order(stream, allocation->id);
}

std::shared_ptr<Allocation> host_allocation(void* pointer) {
    current();
    auto allocation = allocation_at(id_of(pointer));
    require(allocation && allocation->on_host());
    return allocation;
}

/// With no allocation, gives the values for memory that the driver does not know.
void pointer_attribute(void* data, CUpointer_attribute which, CUdeviceptr address, const Allocation* found) {
    require(data != nullptr);
    const auto store = [&](auto value, decltype(value) unknown = {}) {
        std::memcpy(data, found != nullptr ? &value : &unknown, sizeof(value)); // NOLINT(bugprone-sizeof-expression)
    };
    const Allocation none;
    const Allocation& allocation = found != nullptr ? *found : none;
    const bool managed = allocation.type == MemoryKind::managed;
    switch (which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return store(found == nullptr || allocation.type == MemoryKind::stream_ordered ? 0 : allocation.context->id);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return store(unsigned{allocation.on_host() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE});
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return store(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return store(allocation.on_host() || managed ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return store(allocation.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return store(managed ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return store(found != nullptr ? allocation.context->device : 0, CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return store(allocation.address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return store(allocation.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return store(1U);
    default:
        throw Failure{CUDA_ERROR_NOT_SUPPORTED};
    }
}

void check_managed(CUdeviceptr address, std::size_t bytes) {
    require(bytes != 0 && locate(address, bytes).owner->type == MemoryKind::managed);
}

void prefetch(CUdeviceptr address, std::size_t bytes, CUdevice device, CUstream stream) {
    check_managed(address, bytes);
    require(attribute(*find_stream(stream)->context, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
            CUDA_ERROR_INVALID_DEVICE);
    if (device != CU_DEVICE_CPU) {
        device_at(device);
    }
    submit(find_stream(stream), {.uses = {allocation_at(address)}});
}

void define_memory_queries() {
    define("cuMemGetInfo_v2", [](std::size_t* free, std::size_t* total) {
        set_if(free, free_bytes(*current()));
        set_if(total, device_at(current()->device).memory);
    });
    define("cuMemGetAddressRange_v2", [](CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
        current();
        const auto allocation = allocation_at(address);
        require(allocation != nullptr, CUDA_ERROR_NOT_FOUND);
        set_if(base, allocation->address);
        set_if(size, allocation->size);
    });
    define("cuMemHostGetDevicePointer_v2", [](CUdeviceptr* address, void* pointer, unsigned flags) {
        host_allocation(pointer);
        require(flags == 0);
        deref(address) = id_of(pointer);
    });
    define("cuMemHostGetFlags", [](unsigned* flags, void* pointer) { deref(flags) = host_allocation(pointer)->flags; });
    define("cuPointerGetAttribute", [](void* data, CUpointer_attribute which, CUdeviceptr address) {
        const auto allocation = allocation_at(address);
        require(allocation && (which != CU_POINTER_ATTRIBUTE_HOST_POINTER || !was_device_address(address)));
        pointer_attribute(data, which, address, allocation.get());
    });
    define("cuPointerGetAttributes", [](unsigned count, CUpointer_attribute* which, void** data, CUdeviceptr address) {
        require(which != nullptr && data != nullptr);
        for (unsigned index = 0; index < count; ++index) {
            pointer_attribute(data[index], which[index], address, allocation_at(address).get());
        }
    });
}

void define_managed_memory() {
    define("cuMemAllocManaged", [](CUdeviceptr* address, std::size_t bytes, unsigned flags) {
        require(address != nullptr && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
        require(attribute(*current(), CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0, CUDA_ERROR_NOT_SUPPORTED);
        *address = allocate_now(MemoryKind::managed, bytes)->address;
    });
    define("cuMemPrefetchAsync", prefetch);
    define("cuMemAdvise",
           [](CUdeviceptr address, std::size_t bytes, CUmem_advise, CUdevice) { check_managed(address, bytes); });
    define("cuMemPrefetchAsync_v2?",
           [](CUdeviceptr address, std::size_t bytes, CUmemLocation to, unsigned, CUstream on) {
               prefetch(address, bytes, to.type == CU_MEM_LOCATION_TYPE_DEVICE ? to.id : CU_DEVICE_CPU, on);
           });
    define("cuMemAdvise_v2?",
           [](CUdeviceptr address, std::size_t bytes, CUmem_advise, CUmemLocation) { check_managed(address, bytes); });
    define("cuStreamAttachMemAsync", [](CUstream stream, CUdeviceptr address, std::size_t bytes, unsigned) {
        check_managed(address, std::max<std::size_t>(bytes, 1));
        submit(find_stream(stream), {.uses = {allocation_at(address)}});
    });
}

} // namespace

void Allocation::on_destroy() {
    world().allocations.erase(address);
    if (pool) {
        return_to_pool(*pool, size, std::exchange(freed_at, {}));
    } else if (!on_host() && static_cast<std::size_t>(context->device) < world().visible.size()) {
        device_at(context->device).used -= size;
    }
}

std::string Allocation::details() const {
    return " (" + std::to_string(size) + " bytes at " + hex(address) + ')';
}

std::shared_ptr<std::byte> new_storage(std::size_t bytes) {
    // calloc leaves the pages of a large block untouched, so gigabytes cost nothing until they are used.
    const std::size_t whole = sum(bytes, allocation_alignment);
    auto* const first = static_cast<std::byte*>(std::calloc(whole, 1));
    require(first != nullptr, CUDA_ERROR_OUT_OF_MEMORY);
    const std::shared_ptr<void> block{first, std::free};
    const std::size_t lead = -id_of(first) % allocation_alignment;
    poison(first, lead);
    poison(first + lead + bytes, whole - lead - bytes);
    return scribbled({block, first + lead}, bytes);
}

std::shared_ptr<Allocation> add_allocation(MemoryKind type, std::shared_ptr<std::byte> shared, std::size_t bytes,
                                           std::shared_ptr<Context> context) {
    const bool for_host = type == MemoryKind::pinned || type == MemoryKind::registered || type == MemoryKind::managed;
    const bool is_shared = shared != nullptr;
    // Storage comes first, so that a request which is too large takes no addresses.
    auto storage = is_shared || (world().runs_kernels && !for_host) ? std::move(shared) : new_storage(bytes);
    const CUdeviceptr address = for_host ? id_of(storage.get()) : new_device_address(bytes);
    if (!storage) {
        storage = scribbled(open_range(address, bytes), bytes);
    }
    auto allocation = create<Allocation>(std::move(context));
    allocation->type = type;
    allocation->address = address;
    allocation->size = bytes;
    allocation->storage = std::move(storage);
    allocation->is_shared = is_shared;
    allocation->touched = std::min(bytes, most_scribbled);
    if (!allocation->is_at_its_address()) {
        process().elsewhere[address] = allocation.get();
    }
    world().allocations[allocation->address] = allocation;
    if (!allocation->on_host()) {
        device_at(allocation->context->device).used += bytes;
    }
    return allocation;
}

std::shared_ptr<Allocation> allocation_at(CUdeviceptr address) {
    auto next = world().allocations.upper_bound(address);
    if (next == world().allocations.begin()) {
        return nullptr;
    }
    const auto& allocation = (--next)->second;
    return address - allocation->address < allocation->size ? allocation : nullptr;
}

bool is_beside_allocation(CUdeviceptr address) {
    auto next = world().allocations.upper_bound(address + allocation_alignment / 2);
    if (next == world().allocations.begin()) {
        return false;
    }
    const Allocation& allocation = *(--next)->second;
    return address < allocation.address + range_bytes(allocation.size);
}

Place locate(CUdeviceptr address, std::size_t bytes, CUmemorytype type) {
    require(address != 0);
    if (type == CU_MEMORYTYPE_HOST && was_device_address(address)) {
        misuse(CUDA_ERROR_INVALID_VALUE, "the device address " + hex(address) + " was given as host memory");
    }
    auto allocation = allocation_at(address);
    if (!allocation) {
        if (was_device_address(address)) {
            misuse(CUDA_ERROR_INVALID_VALUE, "stale or out-of-bounds device address " + hex(address));
        }
        if (type == CU_MEMORYTYPE_DEVICE) {
            misuse(CUDA_ERROR_INVALID_VALUE, hex(address) + " is not memory that a device can reach");
        }
        return {address};
    }
    const std::size_t offset = address - allocation->address;
    if (bytes > allocation->size - offset) {
        // The caller's memory may well go on after a registration, so that refusal is no misuse.
        require(type != CU_MEMORYTYPE_HOST || allocation->type != MemoryKind::registered);
        misuse(CUDA_ERROR_INVALID_VALUE, "out of bounds: " + std::to_string(bytes) + " bytes at offset " +
                                             std::to_string(offset) + " of " + allocation->label());
    }
    allocation->touched = std::max(allocation->touched, offset + bytes);
    return {offset, allocation};
}

void define_memory() {
    define("cuMemAlloc_v2", [](CUdeviceptr* address, std::size_t bytes) {
        require(address != nullptr);
        *address = allocate_now(MemoryKind::device, bytes)->address;
    });
    define("cuMemAllocPitch_v2", allocate_pitched);
    define("cuMemHostAlloc", allocate_pinned);
    define("cuMemAllocHost_v2", [](void** pointer, std::size_t bytes) { allocate_pinned(pointer, bytes, 0); });
    define("cuMemHostRegister cuMemHostRegister_v2", register_host);

    const auto free_device = [](CUdeviceptr address) {
        free_now(address, {MemoryKind::device, MemoryKind::stream_ordered, MemoryKind::managed, MemoryKind::external});
    };
    const auto free_pinned = [](void* pointer) { free_now(id_of(pointer), {MemoryKind::pinned}); };
    const auto unregister = [](void* pointer) {
        free_now(id_of(&deref(static_cast<char*>(pointer))), {MemoryKind::registered},
                 CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    };
    define("cuMemFree_v2", free_device, Role::frees);
    define("cuMemFreeAsync", free_in_order, Role::frees);
    define("cuMemFreeHost", free_pinned, Role::frees);
    define("cuMemHostUnregister", unregister, Role::frees);
    define_memory_queries();
    define_managed_memory();
    define_pools();
}

} // namespace cushim::fake
