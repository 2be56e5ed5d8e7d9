// The page-locked memory through which `upload` and `download` pass.
//
// A transfer's addresses are fixed when it is queued. If two streams shared a buffer, one would have to wait for the
// other's earlier work. So a buffer serves one stream, whose transfers are in order anyway, until they have finished.
#pragma once

#include "objects/core/timeline.hpp"
#include "objects/transfer/staging_thread.hpp"

#include <list>

namespace cushim::detail {

/// Its pages are cushim's own and only registered, so they stay readable if someone resets the context.
class StagingBuffer {
public:
    /// The context must be current. Throws `Error` if the memory cannot be had.
    explicit StagingBuffer(std::size_t size);

    /// The size that suits a transfer of this many bytes.
    [[nodiscard]] static std::size_t size_for(std::size_t transfer_bytes) noexcept;

    /// Divides a copy into chunks, which take the buffer's next numbers.
    [[nodiscard]] ChunkPlan plan(const BlockCopy& copy) noexcept;
    /// Queues the device's half of it.
    void queue(const BlockCopy& copy, const ChunkPlan& plan) const;

    [[nodiscard]] std::byte* data() const noexcept { return pages_.get(); }

    /// The context must be current.
    void unregister() noexcept;

    const std::size_t bytes;
    /// The end of its last transfer.
    Fence last_use;
    /// The driver's number for that one's stream, which may have had another timeline for each use.
    unsigned long long stream{};

private:
    std::shared_ptr<std::byte> pages_;
    ChunkCounters* counters_{};
    CUdeviceptr counters_on_device_{};
    std::uint32_t chunks_{};
};

/// A context's buffers.
class StagingBuffers {
public:
    /// What `free_spares` leaves.
    static constexpr std::size_t kept_bytes = std::size_t{64} << 20U;

    /// A buffer that no other thread can take, until this ends.
    class Taken {
    public:
        /// For a transfer on that stream, whose context must be current. Throws `Error` if there is none to be had.
        Taken(StagingBuffers& owner, Timeline& timeline, std::size_t transfer_bytes)
            : owner_{owner}, one_{owner.take(timeline, StagingBuffer::size_for(transfer_bytes))} {}
        Taken(const Taken&) = delete;
        Taken& operator=(const Taken&) = delete;
        ~Taken() { owner_.give_back(std::move(one_)); }

        [[nodiscard]] StagingBuffer& buffer() noexcept { return one_.front(); }

    private:
        StagingBuffers& owner_;
        std::list<StagingBuffer> one_;
    };

    [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
    // For these the context must be current.
    void free_spares() noexcept;
    void free_all() noexcept;

private:
    [[nodiscard]] std::list<StagingBuffer> take(Timeline& timeline, std::size_t size);
    void give_back(std::list<StagingBuffer> one) noexcept;
    template <class Suits>
    [[nodiscard]] std::list<StagingBuffer> take_first(const Suits& suits) noexcept;

    std::atomic<std::size_t> bytes_{0};
    std::mutex mutex_;
    /// The one that was used longest ago comes first.
    std::list<StagingBuffer> buffers_;
};

} // namespace cushim::detail
