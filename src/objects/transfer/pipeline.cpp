#include "objects/transfer/pipeline.hpp"

#include "objects/core/submission.hpp"
#include "objects/transfer/thread_pool.hpp"

#include <cushim/error.hpp>

#include <algorithm>

namespace cushim::detail {
namespace {

/// A slot of the ring holds one slice, which is what a thread moves at a time. All positions below count slices from
/// the start of the copy.
constexpr std::size_t usual_slot = std::size_t{128} << 10U;
/// With these the device starts sooner, and each thread is a tenth slower.
constexpr std::size_t small_slot = usual_slot / 2;
constexpr std::size_t shortest_download = 4 * usual_slot;
/// With this many, the caller does more good by answering the device at once than by moving slices.
constexpr unsigned workers_to_spare_caller = 7;

/// The threads' half of the work.
class MoveSlices final : public Task {
public:
    MoveSlices(Ring& ring, const BlockCopy& copy, std::size_t slot_bytes, bool has_many_threads) noexcept
        : Task{(copy.bytes() - 1) / copy.whole_rows(slot_bytes) + 1}, slice_bytes{copy.whole_rows(slot_bytes)},
          slots{ring.size() / slot_bytes}, slots_in_segment{Ring::segment_bytes / slot_bytes},
          rows_{copy.host, copy.upload, copy.upload && has_many_threads}, ring_{ring.data()},
          first_slot_{copy.upload ? 0 : ring.next_download(copy.bytes()) / slot_bytes} {}

    [[nodiscard]] std::byte* slot(std::size_t slice) const noexcept {
        const std::size_t segment = (first_slot_ + slice) % slots / slots_in_segment;
        return ring_ + segment * Ring::segment_bytes + slice % slots_in_segment * slice_bytes;
    }
    [[nodiscard]] bool is_moved(std::size_t slice) const noexcept {
        return moved_[slice % slots].load(std::memory_order_acquire) == slice + 1;
    }

    const std::size_t slice_bytes;
    const std::size_t slots;
    const std::size_t slots_in_segment;

private:
    void run(std::size_t slice) noexcept override {
        const std::size_t offset = slice * slice_bytes;
        rows_.move(slot(slice), offset, std::min(slice_bytes, rows_.bytes - offset));
        moved_[slice % slots].store(slice + 1, std::memory_order_release);
    }

    const HostSide rows_;
    std::byte* const ring_;
    /// It starts a segment.
    const std::size_t first_slot_;
    /// For each slot, one past the last slice that was moved through it.
    alignas(64) std::array<std::atomic<std::size_t>, Ring::max_bytes / small_slot> moved_{};
};

/// The device's half. An upload's transfers follow the threads, a download's lead them, and the leader stays within one
/// ring of the other.
class Pipeline {
public:
    Pipeline(const Ring& ring, const BlockCopy& copy, MoveSlices& task) noexcept
        : ring_{ring}, copy_{copy}, task_{task}, total_{task.pieces()} {
        task_.allow(threads_limit());
    }

    /// Queues the next transfer, if one is due.
    bool queue() {
        const std::size_t ready = (copy_.upload ? moved_ : std::min(total_, moved_ + task_.slots)) - queued_;
        const std::size_t full = full_transfer();
        const std::size_t count = std::min(ready, full);
        // Each transfer has a fixed price, so a short one is worth it only when the device is about to run dry.
        if (count == 0 || in_flight() == Ring::event_count || (count < full && in_flight() >= 2)) {
            return false;
        }
        const std::size_t offset = queued_ * task_.slice_bytes;
        copy_.queue(task_.slot(queued_), offset, std::min(count * task_.slice_bytes, copy_.bytes() - offset));
        call_driver<&api::cuEventRecord>(ring_.event(transfers_), copy_.stream.handle);
        queued_ += count;
        ends_[transfers_++ % Ring::event_count] = queued_;
        return true;
    }

    void finish(unsigned workers) {
        for (Backoff backoff; moved_ < total_ || transferred_ < total_;) {
            while (moved_ < total_ && task_.is_moved(moved_)) {
                ++moved_;
            }
            if (queue() || retire_oldest() ||
                ((workers < workers_to_spare_caller || in_flight() == 0) && task_.step())) {
                backoff.reset();
            } else {
                backoff.wait();
            }
        }
    }

private:
    [[nodiscard]] std::size_t in_flight() const noexcept { return transfers_ - retired_; }

    [[nodiscard]] std::size_t threads_limit() const noexcept {
        return copy_.upload ? std::min(total_, transferred_ + task_.slots) : transferred_;
    }

    [[nodiscard]] std::size_t full_transfer() const noexcept {
        const std::size_t most =
            std::min({task_.slots_in_segment - queued_ % task_.slots_in_segment, task_.slots / 4, total_ - queued_});
        // A download begins and ends with short transfers, so that the threads start early and finish soon after.
        const std::size_t tapered =
            std::max(shortest_download / task_.slice_bytes, std::min(queued_, total_ - queued_) / 2);
        return copy_.upload ? most : std::min(most, tapered);
    }

    /// Notes the end of the oldest transfer. Waits for it if the threads have nothing left to do.
    bool retire_oldest() {
        if (in_flight() == 0) {
            return false;
        }
        if (moved_ == threads_limit()) {
            call_driver<&api::cuEventSynchronize>(ring_.event(retired_));
        } else if (!is_done(driver<&api::cuEventQuery>(ring_.event(retired_)), "cuEventQuery")) {
            return false;
        }
        transferred_ = ends_[retired_++ % Ring::event_count];
        task_.allow(threads_limit());
        return true;
    }

    const Ring& ring_;
    const BlockCopy& copy_;
    MoveSlices& task_;
    const std::size_t total_;
    std::size_t moved_{};
    std::size_t queued_{};
    std::size_t transferred_{};
    /// Counts of transfers, and where those in flight end.
    std::size_t transfers_{};
    std::size_t retired_{};
    std::array<std::size_t, Ring::event_count> ends_{};
};

} // namespace

void copy_through(Ring& ring, const BlockCopy& copy, unsigned workers) {
    const bool many = workers + 1 >= HostSide::threads_for_shared_cache;
    auto task = std::make_unique<MoveSlices>(ring, copy,
                                             many && copy.bytes() <= Ring::max_bytes ? small_slot : usual_slot, many);
    Pipeline pipeline{ring, copy, *task};
    // A download's first transfers run while the workers wake.
    while (pipeline.queue()) {
    }
    const RunningTask running{copy_pool(), std::move(task), workers};
    pipeline.finish(workers);
}

} // namespace cushim::detail
