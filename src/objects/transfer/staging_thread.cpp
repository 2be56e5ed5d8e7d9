#include "objects/transfer/staging_thread.hpp"

#include "objects/core/pacer.hpp"
#include "objects/transfer/slice_queue.hpp"
#include "platform/processor.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace cushim::detail {
namespace {

using namespace std::chrono_literals;

/// What a thread moves at a time, at most.
constexpr std::size_t bytes_in_slice = std::size_t{128} << 10U;
constexpr std::size_t bytes_per_worker = 2 * bytes_in_slice;
/// The threads stay awake this long after their last work, since waking them takes a good part of that.
constexpr auto awake_for = 200us;
/// Smaller transfers may go on for ever, and must not keep a large one's workers awake.
constexpr auto spare_workers_for = 2ms;
constexpr auto patience_at_exit = 1s;

} // namespace

class StagingThread {
public:
    [[nodiscard]] bool add(StagedTransfer& transfer) {
        auto held = lock();
        if (closed_) {
            return false;
        }
        const auto run = [](void* self) { static_cast<StagingThread*>(self)->serve(); };
        started_ = started_ || thread_.start(run, this, "cushim-transfer");
        if (!started_) {
            return false;
        }
        // It must not keep the one CPU of a caller that happened to come first.
        const platform::CpuSet before = cpus_;
        const platform::CpuSet allowed = platform::allowed_cpus();
        std::transform(cpus_.begin(), cpus_.end(), allowed.begin(), cpus_.begin(), std::bit_or{});
        if (cpus_ != before) {
            thread_.confine_to(cpus_);
        }
        StagedTransfer*& newest = transfer.plan.counters->newest;
        if (newest != nullptr) {
            newest->next_ = &transfer;
        } else {
            oldest_.push_back(&transfer);
        }
        transfer.previous_ = std::exchange(newest, &transfer);
        transfer.state_ = StagedTransfer::State::running;
        has_transfers_ = true;
        held.unlock();
        has_work_.notify_one();
        return true;
    }

    void stop(StagedTransfer& transfer) noexcept {
        auto held = lock();
        transfer.stopping_ = true;
        for (Backoff backoff; transfer.state_ == StagedTransfer::State::running && has_unmoved(transfer);) {
            held.unlock();
            backoff.wait();
            held = lock();
        }
        if (transfer.state_ == StagedTransfer::State::running) {
            remove(transfer, StagedTransfer::State::stopped);
        }
    }

    bool sleep_until_reached(StagedTransfer& transfer, Timeout timeout) noexcept {
        auto held = lock();
        return transfer.on_reached_.wait_for(held, timeout, [&] { return transfer.is_reached(); });
    }

    void close() noexcept {
        for (Pacer pacer{patience_at_exit}; has_transfers_ && pacer.pause();) {
        }
        auto held = lock();
        closed_ = true;
        const bool started = started_;
        held.unlock();
        has_work_.notify_one();
        if (started) {
            thread_.join();
        }
        // A stream that was left waiting would hang whatever waits for the device at exit.
        held = lock();
        while (!oldest_.empty()) {
            oldest_.back()->on_abandon_();
            remove(*oldest_.back(), StagedTransfer::State::stopped);
        }
        oldest_.shrink_to_fit();
    }

private:
    std::unique_lock<std::mutex> lock() noexcept { return lock_spinning(mutex_, 1000); }

    [[nodiscard]] static bool has_unmoved(const StagedTransfer& transfer) noexcept {
        return std::any_of(transfer.unmoved_.begin(), transfer.unmoved_.end(), [](const auto& n) { return n != 0; });
    }

    static void note_reached(StagedTransfer& transfer) noexcept {
        if (!transfer.is_reached()) {
            transfer.reached_ = true;
            transfer.on_reached_.notify_all();
        }
    }

    void remove(StagedTransfer& transfer, StagedTransfer::State state) noexcept {
        ChunkCounters& counters = *transfer.plan.counters;
        StagedTransfer* const previous = transfer.previous_;
        StagedTransfer* const next = transfer.next_;
        (next != nullptr ? next->previous_ : counters.newest) = previous;
        if (previous != nullptr) {
            previous->next_ = next;
            previous->last_ = transfer.last_;
        } else {
            counters.host.store(transfer.last_, std::memory_order_release);
            if (const auto place = std::find(oldest_.begin(), oldest_.end(), &transfer); next != nullptr) {
                *place = next;
            } else {
                oldest_.erase(place);
                has_transfers_ = !oldest_.empty();
            }
        }
        note_reached(transfer);
        transfer.state_ = state;
    }

    /// Issues the slices that the device allows. Returns how many.
    static std::size_t issue(StagedTransfer& transfer, SliceQueue& queue) noexcept {
        const ChunkPlan& plan = transfer.plan;
        const auto reached =
            static_cast<std::int32_t>(plan.counters->device.load(std::memory_order_acquire) - plan.before);
        if (reached <= 0 || transfer.stopping_) {
            return 0;
        }
        note_reached(transfer);
        const std::uint32_t chunks = static_cast<std::uint32_t>(reached) + (transfer.rows_.upload ? plan.slots - 1 : 0);
        const std::size_t end = std::min(plan.offset(chunks), transfer.rows_.bytes);
        std::size_t count = 0;
        for (std::size_t& at = transfer.issued_bytes_; at < end; ++count) {
            const auto chunk = static_cast<std::uint32_t>(at / plan.chunk_bytes);
            const std::size_t inside = at - plan.offset(chunk);
            const std::size_t bytes = std::min({bytes_in_slice, plan.chunk_bytes - inside, end - at});
            if (!queue.add(transfer.rows_, plan.slot(chunk) + inside, at, bytes,
                           transfer.unmoved_[chunk % plan.slots])) {
                break;
            }
            at += bytes;
        }
        return count;
    }

    /// Tells the device of the chunks that have been moved. True if there were any.
    bool report(StagedTransfer& transfer) noexcept {
        const ChunkPlan& plan = transfer.plan;
        std::uint32_t& moved = transfer.moved_chunks_;
        const std::uint32_t before = moved;
        while (moved < plan.chunks &&
               transfer.issued_bytes_ >= std::min(plan.offset(moved + 1), transfer.rows_.bytes) &&
               transfer.unmoved_[moved % plan.slots].load(std::memory_order_acquire) == 0) {
            ++moved;
        }
        if (moved == before) {
            return false;
        }
        if (moved == plan.chunks) {
            remove(transfer, StagedTransfer::State::complete);
        } else {
            plan.counters->host.store(plan.before + moved, std::memory_order_release);
        }
        return true;
    }

    /// One look at each staging buffer. True if anything happened. Raises `workers` to what the new slices can use.
    bool poll(SliceQueue& queue, unsigned& workers) noexcept {
        if (!has_transfers_) {
            return false;
        }
        const auto held = lock();
        bool progress = false;
        for (std::size_t i = 0; i < oldest_.size() && !closed_; ++i) {
            StagedTransfer& transfer = *oldest_[i];
            if (issue(transfer, queue) != 0) {
                progress = true;
                // The caller and this thread are two of its threads.
                const std::size_t most = std::max(transfer.threads_, 2U) - 2;
                const std::size_t useful = transfer.rows_.bytes / bytes_per_worker;
                workers = std::max(workers, static_cast<unsigned>(std::min(most, useful)));
            }
            progress |= report(transfer);
        }
        return progress;
    }

    /// Works until nothing has happened for a while, which at first is `patience`. False if nothing has at all.
    bool work(std::chrono::microseconds patience) noexcept {
        std::unique_ptr<SliceQueue> owned{new (std::nothrow) SliceQueue{slices_}};
        if (!owned) {
            return false;
        }
        SliceQueue& queue = *owned;
        RunningTask running{copy_pool(), std::move(owned), 0};
        bool worked = false;
        auto all_workers_used = std::chrono::steady_clock::now();
        auto end = all_workers_used + patience;
        for (unsigned workers = 0;; platform::spin_once()) {
            unsigned wanted = 0;
            const bool progress = poll(queue, wanted);
            if (wanted > workers && copy_pool().start_workers(wanted, platform::other_cpus(platform::allowed_cpus()))) {
                running.add_workers(wanted - workers);
            }
            const bool stepped = queue.step();
            const auto now = std::chrono::steady_clock::now();
            if (wanted >= workers) {
                workers = wanted;
                all_workers_used = now;
            }
            if (progress || stepped) {
                worked = true;
                end = now + awake_for;
            }
            // The task's end would cancel a slice that has not started.
            if (!stepped && (now >= end || now >= all_workers_used + spare_workers_for)) {
                return worked;
            }
        }
    }

    void serve() noexcept {
        Pacer pacer{no_timeout, {}};
        for (auto held = lock(); !closed_; held = lock()) {
            const bool sleeps = oldest_.empty();
            if (sleeps) {
                has_work_.wait(held);
            }
            held.unlock();
            if (work(sleeps ? awake_for : 0us) || sleeps) {
                pacer.reset();
            } else {
                pacer.pause();
            }
        }
    }

    Slices slices_;
    platform::Thread thread_;
    /// Whether `oldest_` has any. Windows ends a DLL's threads wherever they are, so an idle one must not hold the
    /// lock.
    std::atomic<bool> has_transfers_{false};

    /// Guards what follows, and the transfers. No user's code and no driver call runs under it.
    std::mutex mutex_;
    std::condition_variable has_work_;
    bool started_{false};
    bool closed_{false};
    platform::CpuSet cpus_{};
    /// The first running transfer of each staging buffer that has any.
    std::vector<StagedTransfer*> oldest_;
};

bool StagedTransfer::start(std::function<void()> on_abandon) {
    on_abandon_ = std::move(on_abandon);
    // The thread pool is made first, so that it is closed after the thread that uses it.
    static_cast<void>(copy_pool());
    generation_ = platform::fork_generation();
    return lasting<StagingThread>().add(*this);
}

bool StagedTransfer::sleep_until_reached(Timeout timeout) noexcept {
    return is_reached() || lasting<StagingThread>().sleep_until_reached(*this, timeout);
}

bool StagedTransfer::stop() noexcept {
    if (state_ == State::running && generation_ == platform::fork_generation()) {
        lasting<StagingThread>().stop(*this);
    }
    return state_ == State::complete;
}

} // namespace cushim::detail
