// Memory pools. They count what a real one would keep, but every allocation is new, so that a stale address shows.
#include "fake/memory.hpp"

#include <algorithm>

namespace cushim::fake {

struct Pool : Resource {
    static constexpr std::string_view kind = "memory pool";

    void on_destroy() override { release_down_to(threshold = 0); }
    /// What is in use stays, and what the host has not seen freed.
    void release_down_to(std::size_t bytes) {
        std::size_t held = used;
        for (const auto& [stream, frees] : unseen) {
            held += frees.bytes;
        }
        const std::size_t left = std::clamp(bytes, held, reserved);
        if (static_cast<std::size_t>(device) < world().visible.size()) {
            device_at(device).used -= reserved - left;
        }
        reserved = left;
    }

    struct Free {
        std::uint64_t count = 0; ///< Of the stream's operations, up to the free.
        std::size_t bytes = 0;
    };

    int device = 0;
    /// Frees in stream order, until a synchronising call has passed them. A query does not count.
    std::vector<std::pair<std::shared_ptr<Stream>, Free>> unseen{};
    std::size_t used = 0;
    std::size_t reserved = 0;
    std::size_t most_used = 0;
    std::size_t most_reserved = 0;
    cuuint64_t threshold = 0;
    std::map<CUmemPool_attribute, int> reuse{{CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, 1},
                                             {CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, 1},
                                             {CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 1}};
    std::map<int, CUmemAccess_flags> access{};
};

namespace {

std::shared_ptr<Pool> find_pool(CUmemoryPool handle) {
    return find<Pool>(handle, CUDA_ERROR_INVALID_VALUE);
}

/// A pool belongs to no context.
std::shared_ptr<Pool> create_pool(CUdevice device) {
    require(device_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0, CUDA_ERROR_NOT_SUPPORTED);
    auto pool = create<Pool>(nullptr);
    pool->device = device;
    pool->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    world().pools.push_back(pool);
    return pool;
}

std::shared_ptr<Pool> default_pool(CUdevice device) {
    for (const auto& pool : world().pools) {
        if (!pool->owned && pool->device == device) {
            return pool;
        }
    }
    auto pool = create_pool(device);
    pool->owned = false;
    return pool;
}

void allocate_from(const std::shared_ptr<Pool>& pool, CUdeviceptr* address, std::size_t bytes,
                   const std::shared_ptr<Stream>& stream) {
    deref(address) = 0;
    if (bytes == 0) {
        return;
    }
    Device& device = device_at(pool->device);
    const std::size_t reused = stream->capture ? 0 : std::min(bytes, pool->reserved - pool->used);
    require(bytes - reused <= device.memory - std::min(device.memory, device.used), CUDA_ERROR_OUT_OF_MEMORY);
    submit(stream, {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC});
    const auto allocation = add_allocation(MemoryKind::stream_ordered, nullptr, bytes, stream->context);
    allocation->in_graph = stream->capture != nullptr;
    *address = allocation->address;
    if (!allocation->in_graph) {
        allocation->pool = pool;
        for (std::size_t left = reused; auto& [on, frees] : pool->unseen) {
            const std::size_t taken = std::min(left, frees.bytes);
            frees.bytes -= taken;
            left -= taken;
        }
        std::erase_if(pool->unseen, [](const auto& one) { return one.second.bytes == 0; });
        device_at(stream->context->device).used -= bytes;
        device.used += bytes - reused;
        pool->most_used = std::max(pool->most_used, pool->used += bytes);
        pool->most_reserved = std::max(pool->most_reserved, pool->reserved += bytes - reused);
    }
}

void get_pool_attribute(CUmemoryPool handle, CUmemPool_attribute which, void* value) {
    const auto pool = find_pool(handle);
    require(value != nullptr);
    const std::map<CUmemPool_attribute, cuuint64_t> sizes{{CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, pool->threshold},
                                                          {CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, pool->reserved},
                                                          {CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, pool->most_reserved},
                                                          {CU_MEMPOOL_ATTR_USED_MEM_CURRENT, pool->used},
                                                          {CU_MEMPOOL_ATTR_USED_MEM_HIGH, pool->most_used}};
    if (sizes.contains(which)) {
        std::memcpy(value, &sizes.at(which), sizeof(cuuint64_t));
    } else {
        require(pool->reuse.contains(which));
        std::memcpy(value, &pool->reuse.at(which), sizeof(int));
    }
}

void set_pool_attribute(CUmemoryPool handle, CUmemPool_attribute which, void* value) {
    const auto pool = find_pool(handle);
    require(value != nullptr);
    if (pool->reuse.contains(which)) {
        std::memcpy(&pool->reuse.at(which), value, sizeof(int));
        return;
    }
    cuuint64_t size = 0;
    std::memcpy(&size, value, sizeof size);
    if (which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
        pool->threshold = size;
    } else if (which == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && size == 0) {
        pool->most_reserved = pool->reserved;
    } else {
        require(which == CU_MEMPOOL_ATTR_USED_MEM_HIGH && size == 0);
        pool->most_used = pool->used;
    }
}

int device_in(const CUmemLocation& location) {
    require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED);
    device_at(location.id);
    return location.id;
}

void set_pool_access(CUmemoryPool handle, const CUmemAccessDesc* all, std::size_t count) {
    const auto pool = find_pool(handle);
    auto changed = pool->access;
    for (const CUmemAccessDesc& access : items(all, count)) {
        const int device = device_in(access.location);
        require(device == pool->device ? access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                       : world().peer_access || access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE,
                CUDA_ERROR_INVALID_DEVICE);
        changed[device] = access.flags;
    }
    pool->access = changed;
}

} // namespace

void return_to_pool(Pool& pool, std::size_t bytes, const Mark& freed_at) {
    pool.used -= bytes;
    if (freed_at.stream) {
        pool.unseen.push_back({freed_at.stream, {freed_at.count, bytes}});
    } else {
        pool.release_down_to(pool.threshold);
    }
}

void release_pool_memory(const std::function<bool(const Mark&)>& is_passed) {
    for (const auto& pool : world().pools) {
        std::erase_if(pool->unseen, [&](const auto& one) { return is_passed({one.first, one.second.count}); });
        pool->release_down_to(pool->threshold);
    }
    std::erase_if(world().pools, [](const auto& pool) { return pool->gone && pool->reserved == 0; });
}

void release_pool_memory(const Mark& passed) {
    release_pool_memory([&](const Mark& free) { return free.stream == passed.stream && free.count <= passed.count; });
}

void define_pools() {
    define("cuMemPoolCreate", [](CUmemoryPool* pool, const CUmemPoolProps* properties) {
        require(pool != nullptr && deref(properties).allocType == CU_MEM_ALLOCATION_TYPE_PINNED);
        *pool = handle_of<CUmemoryPool>(create_pool(device_in(properties->location))->id);
    });
    define("cuMemPoolDestroy", [](CUmemoryPool pool) { destroy_owned(find_pool(pool)); }, Role::frees);
    define("cuDeviceGetMemPool cuDeviceGetDefaultMemPool", [](CUmemoryPool* pool, CUdevice device) {
        deref(pool) = handle_of<CUmemoryPool>(default_pool(device)->id);
    });
    define("cuMemAllocAsync", [](CUdeviceptr* address, std::size_t bytes, CUstream handle) {
        const auto stream = find_stream(handle);
        allocate_from(default_pool(stream->context->device), address, bytes, stream);
    });
    define("cuMemAllocFromPoolAsync", [](CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool, CUstream stream) {
        allocate_from(find_pool(pool), address, bytes, find_stream(stream));
    });
    define("cuMemPoolTrimTo", [](CUmemoryPool pool, std::size_t keep) { find_pool(pool)->release_down_to(keep); });
    define("cuMemPoolGetAttribute", get_pool_attribute);
    define("cuMemPoolSetAttribute", set_pool_attribute);
    define("cuMemPoolSetAccess", set_pool_access);
    define("cuMemPoolGetAccess", [](CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
        deref(flags) = find_pool(pool)->access[device_in(deref(location))];
    });
}

} // namespace cushim::fake
