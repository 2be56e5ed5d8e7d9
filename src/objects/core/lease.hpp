// Keeping resources alive until the work that uses them has finished, without anyone waiting for it.
#pragma once

#include "objects/core/callback.hpp"
#include "objects/core/resource.hpp"

#include <cushim/launch.hpp>

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

namespace cushim::detail {

/// Ended leases are reused with their events and their vectors' capacity, so a launch in a loop allocates nothing.
struct Lease {
    CUevent event{};
    /// Its place in the stream's order. Zero if the work was captured, or never queued.
    std::uint64_t serial{};
    StreamState* stream{};
    /// The stream comes first.
    std::vector<Hold> held{};
    EarlierCallbacks callbacks{};
    Lease* next{};
};

/// The leases of one stream.
class LeaseBook {
public:
    explicit LeaseBook(StreamState& stream) noexcept : stream_{stream} {}
    LeaseBook(const LeaseBook&) = delete;
    LeaseBook& operator=(const LeaseBook&) = delete;
    ~LeaseBook();

    /// A lease that holds the stream and nothing else.
    [[nodiscard]] Lease* open();

    /// Takes back a recently abandoned lease on just these resources, if there is one. The stream's next work ends
    /// after that lease's did, so one lease can cover both: a loop then touches no reference count and no second event.
    [[nodiscard]] Lease* renew(std::span<Resource* const> resources) noexcept;

    /// Marks the end of the leased work, which has just been queued.
    void record(Lease& lease);

    /// Takes a lease back from its `Launch`, and ends it when its work has finished. Never blocks.
    void abandon(Lease* lease) noexcept;

    /// Notes that the lease's work, and so all before it, has finished.
    void note_finished(const Lease& lease) noexcept;

    /// Ends the abandoned leases that have finished; with `wait`, all of them. The caller holds the stream.
    void end_finished(bool wait) noexcept;

    /// For the stream's `release`.
    void destroy_events() noexcept;

private:
    /// The caller holds the stream, unless the chain is a single lease.
    void end(Lease* chain) noexcept;
    [[nodiscard]] bool finished(const Lease& lease) const noexcept;
    [[nodiscard]] Lease* take_finished(bool driver_usable) noexcept;

    StreamState& stream_;
    /// Keeps serials in the order of the events. Recording may block on a full queue, so this is a lock of its own.
    std::mutex order_mutex_;
    std::uint64_t last_serial_{0};
    std::atomic<std::uint64_t> finished_serial_{0};

    std::mutex mutex_;
    Lease* spare_{};
    std::size_t made_{0};
    /// Oldest first, with room for every lease made.
    std::vector<Lease*> abandoned_;
    /// How many of them were unfinished at the last look.
    std::size_t left_at_last_look_{0};
    /// Whether the context's backlog counts this book.
    bool in_backlog_{false};
};

/// Leases work that is about to be queued: construct, queue the work, `commit`. For a default stream, the context must
/// be current throughout.
class NewLease {
public:
    /// On a capturing stream, this hands the resources to the capture as well.
    NewLease(StreamState& stream, std::span<Resource* const> resources);

    [[nodiscard]] bool captured() const noexcept { return captured_; }

    /// Whether the stream is capturing, in a capture that was not begun through cushim and so keeps nothing.
    [[nodiscard]] bool in_foreign_capture() const noexcept { return foreign_; }

    [[nodiscard]] Launch commit();

private:
    bool captured_;
    bool foreign_{false};
    Lease* lease_{};
    Launch launch_;
};

} // namespace cushim::detail
