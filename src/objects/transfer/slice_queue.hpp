#pragma once

#include "objects/transfer/rows.hpp"
#include "objects/transfer/thread_pool.hpp"

namespace cushim::detail {

/// What a thread moves at a time.
struct alignas(64) Slice {
    const HostSide* rows{};
    std::byte* staged{};
    std::size_t offset{};
    std::size_t bytes{};
    /// What counts it until it is moved. Null while the entry is free.
    std::atomic<std::atomic<std::uint32_t>*> unmoved{};
};
using Slices = std::array<Slice, 512>;

/// The slices that can be moved now, of all transfers. One thread adds them.
class SliceQueue final : public Task {
public:
    explicit SliceQueue(Slices& slices) noexcept : Task{SIZE_MAX}, slices_{slices} {}

    /// False if the queue is full.
    [[nodiscard]] bool add(const HostSide& rows, std::byte* staged, std::size_t offset, std::size_t bytes,
                           std::atomic<std::uint32_t>& unmoved) noexcept {
        Slice& slice = slices_[added_ % slices_.size()];
        if (slice.unmoved.load(std::memory_order_acquire) != nullptr) {
            return false;
        }
        slice.rows = &rows;
        slice.staged = staged;
        slice.offset = offset;
        slice.bytes = bytes;
        slice.unmoved.store(&unmoved, std::memory_order_relaxed);
        unmoved.fetch_add(1, std::memory_order_relaxed);
        allow(++added_);
        return true;
    }

private:
    void run(std::size_t piece) noexcept override {
        Slice& slice = slices_[piece % slices_.size()];
        slice.rows->move(slice.staged, slice.offset, slice.bytes);
        slice.unmoved.exchange(nullptr, std::memory_order_release)->fetch_sub(1, std::memory_order_release);
    }

    Slices& slices_;
    std::size_t added_{};
};

} // namespace cushim::detail
