#include "objects/memory/device_pool.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

CUresult set_pool_access(CUmemoryPool pool, CUdevice peer, bool allowed) noexcept {
    CUmemAccessDesc access{};
    access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    access.location.id = peer;
    access.flags = allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return driver<&api::cuMemPoolSetAccess>(pool, &access, 1);
}

} // namespace

CUresult create_pool(CUmemoryPool& pool, const Device& device) noexcept {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = device.get();
    CUmemoryPool made = nullptr;
    const CUresult result = driver<&api::cuMemPoolCreate>(&made, &properties);
    pool = result == CUDA_SUCCESS ? made : nullptr;
    return result;
}

std::shared_ptr<DevicePool> DevicePool::make(ContextState& context, const PoolOptions& options) {
    auto pool = std::make_shared<DevicePool>(context, options);
    if (context.limits.has_pools) {
        context.allocating([&] { check(create_pool(pool->handle_, context.device), "cuMemPoolCreate"); });
        check(pool->set_threshold(), "cuMemPoolSetAttribute");
        context.pools.add(pool);
    }
    return pool;
}

std::shared_ptr<DevicePool> DevicePool::of(ContextState& context) {
    return std::static_pointer_cast<DevicePool>(context.pools.shared([&] { return make(context, {}); }));
}

// A pool outlasts a reset of the context, with its memory. The driver ends it once it has seen its last free.
DevicePool::~DevicePool() {
    if (handle_ == nullptr || context_.forked()) {
        return;
    }
    const CurrentContext relaxed{context_.device};
    // Some drivers pass a pool's peers on to the next pool that gets its handle.
    for (const CUdevice peer : peers_) {
        set_pool_access(handle_, peer, false);
    }
    driver<&api::cuMemPoolDestroy>(handle_);
    context_.pools.note_end();
}

// The driver's threshold counts memory in use too, so long-lived buffers would leave no room to keep anything.
CUresult DevicePool::set_threshold() noexcept {
    cuuint64_t wanted = pooled_bytes_ + std::min(keep_bytes_, SIZE_MAX - pooled_bytes_);
    if (wanted == threshold_) {
        return CUDA_SUCCESS;
    }
    const CUresult result = driver<&api::cuMemPoolSetAttribute>(handle_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &wanted);
    threshold_ = result == CUDA_SUCCESS ? wanted : threshold_;
    return result;
}

PoolInfo DevicePool::info() {
    cuuint64_t reserved = 0;
    if (handle_ != nullptr) {
        call_driver<&api::cuMemPoolGetAttribute>(handle_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    }
    const std::scoped_lock lock{mutex_};
    // Another thread may have allocated since the driver answered.
    return {.used_bytes = pooled_bytes_ + ordinary_bytes_,
            .reserved_bytes = std::max<std::size_t>(reserved, pooled_bytes_) + ordinary_bytes_,
            .peak_used_bytes = peak_bytes_};
}

void DevicePool::note_allocated(std::size_t bytes, Source source) noexcept {
    const std::scoped_lock lock{mutex_};
    (source == Source::pool ? pooled_bytes_ : ordinary_bytes_) += bytes;
    most_reserved_ += source == Source::pool ? bytes + reserving_step : 0;
    peak_bytes_ = std::max(peak_bytes_, pooled_bytes_ + ordinary_bytes_);
}

void DevicePool::note_dropped(std::size_t bytes, Source source) noexcept {
    const std::scoped_lock lock{mutex_};
    (source == Source::pool ? pooled_bytes_ : ordinary_bytes_) -= bytes;
    if (source == Source::pool) {
        set_threshold();
        if (most_reserved_ > threshold_) {
            context_.pools.note_excess();
        }
    }
}

bool DevicePool::shrink() noexcept {
    const std::scoped_lock lock{mutex_};
    const auto is_within_bound = [&] {
        driver<&api::cuMemPoolGetAttribute>(handle_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &most_reserved_);
        return most_reserved_ <= threshold_;
    };
    if (most_reserved_ <= threshold_) {
        return true;
    }
    set_threshold();
    if (is_within_bound()) {
        return true;
    }
    driver<&api::cuMemPoolTrimTo>(handle_, threshold_);
    return is_within_bound();
}

void DevicePool::close() noexcept {
    if (handle_ != nullptr) {
        const std::scoped_lock lock{mutex_};
        keep_bytes_ = 0;
        context_.pools.note_excess();
        set_threshold();
    }
    trim();
}

void DevicePool::trim() noexcept {
    if (handle_ != nullptr) {
        driver<&api::cuMemPoolTrimTo>(handle_, 0);
    }
}

void DevicePool::set_access(CUdevice peer, bool allowed) {
    const std::scoped_lock lock{mutex_};
    if (allowed == peers_.contains(peer)) {
        return;
    }
    check(set_pool_access(handle_, peer, allowed), "cuMemPoolSetAccess");
    if (allowed) {
        peers_.insert(peer);
    } else {
        peers_.erase(peer);
    }
}

} // namespace cushim::detail
