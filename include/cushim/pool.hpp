#pragma once

#include <cushim/detail/handle.hpp>
#include <cushim/detail/memory.hpp>

namespace cushim {

struct PoolOptions {
    /// How much memory that is not in use may be kept for the next allocations.
    std::size_t keep_bytes{std::size_t{512} << 20U};
};

struct PoolInfo {
    /// What was asked for and has not been dropped.
    std::size_t used_bytes{};
    /// What the pool has from the driver, in use or not.
    std::size_t reserved_bytes{};
    /// The most that `used_bytes` has been.
    std::size_t peak_used_bytes{};
};

/// A shared handle to a pool of device memory, for `Buffer<T>{pool, stream, count}`. It may be dropped before its
/// buffers. On a device without pools, those are ordinary memory, nothing is kept, and `get` is null.
class MemoryPool : public detail::Handle<MemoryPool, CUmemoryPool> {
public:
    MemoryPool() noexcept = default;
    explicit MemoryPool(const Context& context, const PoolOptions& options = {});

    /// The pool of `Buffer::stream_ordered` in this context. It is not the device's default pool.
    [[nodiscard]] static MemoryPool of(const Context& context);

    [[nodiscard]] PoolInfo info() const;
    /// Gives back to the driver what no buffer and no unfinished work uses. It does not wait.
    void trim() const;

private:
    friend detail::Access;
    static constexpr const char* type_name = "MemoryPool";
    explicit MemoryPool(detail::Owner owner) noexcept : Handle{std::move(owner)} {}
};

} // namespace cushim
