// The page-locked memory through which one copy at a time is staged.
#pragma once

#include <cushim/api/cuda.hpp>

#include <array>
#include <atomic>
#include <cstddef>

namespace cushim::detail {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// It starts empty and grows. Making pages is most of the price of page-locked memory, and the driver makes its own on
/// one thread, so the thread pool makes these and the driver only registers them.
class Ring {
public:
    /// The unit of growth. The driver refuses a transfer that spans two registrations, so none may leave its segment.
    static constexpr std::size_t segment_bytes = 4 * mebibyte;
    /// With less, the device writes to memory that is still in the threads' caches, and downloads lose a third.
    static constexpr std::size_t max_bytes = 32 * mebibyte;
    static constexpr std::size_t event_count = 16;

    /// Grows to `bytes`, which is whole segments. On failure it stays as it was. The context must be current.
    [[nodiscard]] CUresult grow(std::size_t bytes, unsigned workers);

    /// Gives all back. The context must be current unless it is gone, and then the driver is not called.
    void release(bool context_exists) noexcept;

    [[nodiscard]] std::byte* data() const noexcept { return pages_; }
    [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
    [[nodiscard]] CUevent event(std::size_t number) const noexcept { return events_[number % event_count]; }

    /// Where a download of this many bytes starts: after the last one, whose end is still in the threads' caches.
    [[nodiscard]] std::size_t next_download(std::size_t bytes) noexcept {
        const std::size_t first = download_end_ % size();
        download_end_ = first + (bytes + segment_bytes - 1) / segment_bytes * segment_bytes;
        return first;
    }

    /// Whoever sets it has the ring to itself. Others may only ask for the size.
    std::atomic<bool> taken{false};

private:
    std::byte* pages_{};
    std::size_t download_end_{};
    std::atomic<std::size_t> size_{0};
    std::array<bool, max_bytes / segment_bytes> starts_registration_{};
    std::array<CUevent, event_count> events_{};
};

} // namespace cushim::detail
