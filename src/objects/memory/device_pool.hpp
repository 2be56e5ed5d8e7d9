// What a MemoryPool and its buffers share.
#pragma once

#include "objects/core/context_state.hpp"

#include <cushim/pool.hpp>

namespace cushim::detail {

/// It holds no share of its context, which holds the pool of `Buffer::stream_ordered`. Whoever else holds it holds
/// the context too. For all but the destructor, the context must be current.
class DevicePool final : public Pool {
public:
    /// Whether memory is the driver's pool's, or ordinary memory that stands in for it.
    enum class Source { pool, ordinary };

    DevicePool(ContextState& context, const PoolOptions& options) noexcept
        : context_{context}, keep_bytes_{options.keep_bytes} {}
    ~DevicePool() override;

    [[nodiscard]] static std::shared_ptr<DevicePool> make(ContextState& context, const PoolOptions& options);
    [[nodiscard]] static std::shared_ptr<DevicePool> of(ContextState& context);

    /// Null on a device without pools.
    [[nodiscard]] CUmemoryPool handle() const noexcept { return handle_; }
    [[nodiscard]] PoolInfo info();

    void note_allocated(std::size_t bytes, Source source) noexcept;
    void note_dropped(std::size_t bytes, Source source) noexcept;
    /// No buffer can be made from it any more, so it keeps nothing.
    void close() noexcept;

    void trim() noexcept override;
    bool shrink() noexcept override;
    void set_access(CUdevice peer, bool allowed) override;

private:
    /// The caller holds the lock.
    CUresult set_threshold() noexcept;

    ContextState& context_;
    CUmemoryPool handle_{};

    /// Guards what follows.
    std::mutex mutex_;
    std::size_t keep_bytes_;
    std::size_t pooled_bytes_{0};
    std::size_t ordinary_bytes_{0};
    std::size_t peak_bytes_{0};
    /// What the driver last said was reserved, and all that allocations can have added since.
    cuuint64_t most_reserved_{0};
    /// As the driver has it.
    cuuint64_t threshold_{0};
    std::set<CUdevice> peers_;
};

/// A pool of the driver's on the device, which keeps nothing.
[[nodiscard]] CUresult create_pool(CUmemoryPool& pool, const Device& device) noexcept;

} // namespace cushim::detail
