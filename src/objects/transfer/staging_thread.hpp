// The host's half of `upload` and `download`.
//
// The caller queues all of a transfer's work on its stream at once: a copy for each chunk, and between them writes and
// waits on two counters in mapped memory. One background thread answers those, with the thread pool's help. It never
// calls the driver, whose locks are held by calls that wait for the device, and so for this thread.
#pragma once

#include "objects/transfer/rows.hpp"

#include <array>
#include <atomic>
#include <condition_variable>
#include <functional>

namespace cushim::detail {

class StagedTransfer;

/// How far each side has got through a staging buffer's chunks. They only grow, and may wrap.
struct ChunkCounters {
    /// In an upload the chunk that the device is waiting for, and in a download the last that it has written.
    alignas(128) std::atomic<std::uint32_t> device{0};
    /// The last chunk that the host has written or read.
    alignas(128) std::atomic<std::uint32_t> host{0};
    /// The last of the buffer's running transfers. The thread's lock guards it.
    alignas(128) StagedTransfer* newest{};
};

/// How one transfer passes through a staging buffer. Its chunks have the numbers from `before + 1`.
struct ChunkPlan {
    static constexpr std::size_t max_slots = 8;

    ChunkCounters* counters;
    /// The counters lie in it too.
    std::shared_ptr<std::byte> memory;
    std::size_t chunk_bytes;
    /// How many chunks fit in the memory.
    std::uint32_t slots;
    std::uint32_t before;
    std::uint32_t chunks;

    /// These two count from 0.
    [[nodiscard]] std::byte* slot(std::uint32_t chunk) const noexcept {
        return memory.get() + chunk % slots * chunk_bytes;
    }
    [[nodiscard]] std::size_t offset(std::uint32_t chunk) const noexcept { return chunk * chunk_bytes; }
};

class StagedTransfer {
public:
    /// `threads` is the most that it may use, its caller included.
    StagedTransfer(const BlockCopy& copy, ChunkPlan chunks, unsigned threads) noexcept
        : plan{std::move(chunks)}, rows_{copy.host, copy.upload, threads >= HostSide::threads_for_shared_cache},
          threads_{threads}, last_{plan.before + plan.chunks} {}
    StagedTransfer(const StagedTransfer&) = delete;
    StagedTransfer& operator=(const StagedTransfer&) = delete;
    ~StagedTransfer() { static_cast<void>(stop()); }

    /// Hands it to the thread. Those of one staging buffer start in the order of their chunks. False if there is no
    /// thread to be had. `on_abandon` is called if the process exits first, just before the stream is let go.
    [[nodiscard]] bool start(std::function<void()> on_abandon);

    /// Whether its stream has got to it, or it has ended.
    [[nodiscard]] bool is_reached() const noexcept { return reached_; }
    /// The same, after sleeping for that at most this long.
    [[nodiscard]] bool sleep_until_reached(Timeout timeout) noexcept;

    /// Once this returns, no thread touches the caller's memory, and the stream does not wait for the rest. False if
    /// that cut it short.
    [[nodiscard]] bool stop() noexcept;

    const ChunkPlan plan;

private:
    friend class StagingThread;

    enum class State { running, complete, stopped };

    const HostSide rows_;
    const unsigned threads_;
    unsigned generation_{};
    std::function<void()> on_abandon_;
    /// Once it is not `running`, the thread is done with this object and its counters.
    std::atomic<State> state_{State::stopped};
    /// The thread's lock guards its change.
    std::atomic<bool> reached_{false};
    std::condition_variable on_reached_;

    // The thread's lock guards these.
    bool stopping_{false};
    /// What the host's counter gets at the end. It covers any stopped transfers that come next.
    std::uint32_t last_;
    std::size_t issued_bytes_{};
    std::uint32_t moved_chunks_{};
    StagedTransfer* previous_{};
    StagedTransfer* next_{};

    /// For each slot, the slices that have been issued and not yet moved.
    alignas(64) std::array<std::atomic<std::uint32_t>, ChunkPlan::max_slots> unmoved_{};
};

} // namespace cushim::detail
