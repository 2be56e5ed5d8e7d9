// What a context knows of the pools that keep memory in it.
//
// The driver gives back memory that was freed in a stream's order only after a blocking wait of its own has passed that
// free. A query does not count, and most of cushim's waits are queries. So where memory has to go back, cushim *shows*
// the driver those frees: it waits for an event that follows them and has already completed.
#pragma once

#include "objects/core/timeline.hpp"

#include <algorithm>
#include <map>

namespace cushim::detail {

/// The driver reserves memory for a pool in steps of this size.
inline constexpr std::size_t reserving_step = std::size_t{32} << 20U;

/// Whatever keeps memory for reuse. For these calls, its context is current.
class Pool {
public:
    Pool() noexcept = default;
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    virtual ~Pool() = default;

    /// Gives back what is not in use. It does not wait.
    virtual void trim() noexcept = 0;
    /// Gives back what it can of what is beyond its bound. False if some is left.
    virtual bool shrink() noexcept { return true; }
    /// Whether that device's kernels may use the memory.
    virtual void set_access(CUdevice /*peer*/, bool /*allowed*/) {}
};

/// The context must be current.
class Pools {
public:
    /// Lists it for as long as it lives, and opens it to the context's peers.
    void add(const std::shared_ptr<Pool>& pool);
    /// The driver's pools ignore the peer access of contexts, and have their own for each device.
    void set_peer(const ContextState& peer, bool allowed);

    /// The timeline's latest work has allocated pool memory, or freed some. The caller is using the stream.
    static void note_allocation(Timeline& timeline, std::size_t bytes) noexcept {
        if (const std::size_t unmarked = timeline.unmarked_pool_bytes; unmarked != 0) {
            timeline.unmarked_pool_bytes.store(unmarked - std::min(unmarked, bytes), std::memory_order_relaxed);
        }
    }
    void note_free(Timeline& timeline, std::size_t bytes) {
        timeline.last_pool_free = timeline.submitted();
        if (!timeline.has_unshown_frees) [[unlikely]] {
            list_for_showing(timeline);
        }
        if (timeline.is_exposed() && timeline.unmarked_pool_bytes.fetch_add(bytes) + bytes >= reserving_step)
            [[unlikely]] {
            mark_frees(timeline);
        }
    }
    /// Whether no free is left to show.
    bool show_frees(Waiting waiting);
    /// Waits for the frees, and has every pool give back all that it can.
    void trim_all();

    /// For a pool that may be beyond its bound, and for one that has ended. The next waits see to it.
    void note_excess() noexcept { has_excess_ = true; }
    void note_end() noexcept { has_excess_ = has_ended_pool_ = true; }
    void after_wait() noexcept {
        if (has_excess_ || has_due_frees_) [[unlikely]] {
            shrink_all();
        }
    }

    /// The pool of `Buffer::stream_ordered`, which `make` gives on first use.
    template <class Make>
    [[nodiscard]] const std::shared_ptr<Pool>& shared(const Make& make) {
        if (!has_shared_.load(std::memory_order_acquire)) [[unlikely]] {
            offer_shared(make());
        }
        return shared_;
    }
    /// As the context ends, even if it is gone.
    void close(const ContextState& context) noexcept;

private:
    struct Unshown {
        /// With the event that is to show the frees next, if there is one yet.
        Fence fence;
        /// If not 0, waits try to show the frees up to this number. Later ones cost them nothing.
        std::uint64_t due{};
    };

    void list_for_showing(Timeline& timeline);
    /// Records the event now: another thread that runs short of memory may not record one on an exposed stream.
    void mark_frees(Timeline& timeline);
    /// Of the timelines that `chosen` gives true for.
    bool show_frees(Waiting waiting, bool (*chosen)(const Unshown&));
    void shrink_all() noexcept;
    void offer_shared(const std::shared_ptr<Pool>& pool);
    [[nodiscard]] std::vector<std::shared_ptr<Pool>> living() const;

    std::atomic<bool> has_excess_{false};
    std::atomic<bool> has_ended_pool_{false};
    std::atomic<bool> has_due_frees_{false};
    std::atomic<bool> has_shared_{false};

    /// Guards what follows. Nothing waits under it.
    std::mutex mutex_;
    std::vector<std::weak_ptr<Pool>> all_;
    /// The devices of the contexts that have access, by those contexts' numbers.
    std::map<unsigned long long, CUdevice> peers_;
    std::shared_ptr<Pool> shared_;
    std::map<const Timeline*, Unshown> unshown_;
    std::size_t prune_unshown_at_{16};
};

} // namespace cushim::detail
