// The memory that the CPU device knows, as the driver knows its own.
#pragma once

#include "platform/threads.hpp"

#include <cushim/api/cuda.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace cushim::detail::cpu {

/// Of every allocation and pitch, as on a GPU.
inline constexpr std::size_t memory_alignment = 512;

[[nodiscard]] inline std::byte* bytes_at(CUdeviceptr address) noexcept {
    return reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address)); // NOLINT(performance-no-int-to-ptr)
}

class Heap {
public:
    struct Range {
        std::byte* start;
        std::size_t bytes;
    };

    /// It is known until its last share goes, which must be before the heap's end. It has no padding, so that
    /// AddressSanitizer sees the first byte past it.
    [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes, std::size_t alignment = memory_alignment);
    /// The same for memory that is the app's.
    [[nodiscard]] std::shared_ptr<std::byte> adopt(Range range);

    [[nodiscard]] std::optional<Range> find(const void* address);

    /// For memory whose share the caller of the driver function holds by its address alone.
    struct Lent {
        std::shared_ptr<std::byte> memory;
        /// For stream-ordered memory only.
        const void* pool{};
        std::size_t bytes{};
    };
    std::byte* lend(Lent lent);
    [[nodiscard]] Lent take_back(const void* address);

    [[nodiscard]] std::size_t total() const noexcept { return total_; }
    [[nodiscard]] std::size_t used();

private:
    [[nodiscard]] std::shared_ptr<std::byte> list(Range range, std::size_t alignment);

    const std::size_t total_{platform::memory_limit()};
    std::mutex mutex_;
    std::size_t used_{};
    /// By their ends.
    std::map<std::uintptr_t, Range> ranges_;
    std::map<const void*, Lent> lent_;
};

} // namespace cushim::detail::cpu
