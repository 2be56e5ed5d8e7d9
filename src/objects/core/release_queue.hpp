// Where what was dropped waits until it can be freed.
#pragma once

#include "objects/core/timeline.hpp"

#include <functional>
#include <list>
#include <map>
#include <set>

namespace cushim::detail {

/// When a handle goes back to the driver.
enum class Freeing {
    at_drop,     ///< the driver itself keeps it for the work that uses it: streams, events and graphs
    after_fence, ///< the free cannot block
    when_idle,   ///< the free can block, and stall other threads
    drop_waits,  ///< its owner may end it as soon as the drop returns: host memory and OpenGL's objects
};

/// All that is left to do for a resource once it is dropped. Its functions hold raw handles, and no share of anything.
struct Cleanup {
    Freeing freeing{Freeing::after_fence};
    /// The memory that it takes, about.
    std::size_t bytes{};
    /// Empty for what is borrowed. It runs with the context current, and not at all if that is gone.
    std::function<void()> free{};
    /// For `when_idle`: a way that cannot block. False if it did nothing.
    std::function<bool()> try_free{};
    /// Whether it may be in use on streams that cushim has never seen. If so, it is freed as for `when_idle`.
    bool exposed{false};
    KeepAlive keep_alive{};
};

/// Its methods run users' destructors, so the caller holds no lock of the core's.
class ReleaseQueue {
public:
    /// An allocation that finds more than this queued waits.
    static constexpr std::size_t most_bytes = std::size_t{512} << 20U;
    /// What any handle counts for at least, which bounds their number.
    static constexpr std::size_t least_bytes = std::size_t{64} << 10U;

    explicit ReleaseQueue(ContextState& context) noexcept : context_{context} {}

    /// Releases it after the work so far of these timelines.
    void add(Cleanup cleanup, const Timelines& timelines);

    /// Frees what cannot block and whose fence has passed. So that the cost does not grow with the number of busy
    /// streams, it asks about `first` and a few others, in turn.
    void collect(const Timeline* first = nullptr) noexcept;
    void collect_all() noexcept;

    [[nodiscard]] bool has_deferred() const noexcept { return deferred_bytes_ != 0; }
    /// Frees what can block and whose fence has passed.
    void free_deferred() noexcept;

    /// Collects, and waits while more than `most_bytes` is queued.
    void make_room() noexcept;
    /// Waits for all that is queued, and frees it.
    void drain() noexcept;

private:
    struct Entry {
        Cleanup cleanup;
        /// It waits for the last of them.
        std::vector<Fence> fences;
        std::uint64_t serial;
    };
    using Entries = std::list<Entry>;
    using Key = std::pair<std::uintptr_t, std::uint64_t>;

    [[nodiscard]] static Key key_of(const Fence& fence) noexcept;
    void collect_on(std::uintptr_t timeline) noexcept;
    void collect_in_turn(std::size_t most) noexcept;
    /// False if no such entry is waiting for its fence.
    bool wait_for_oldest(std::size_t least_bytes_held, std::uint64_t last_serial) noexcept;
    /// These take entries that are in no list of the queue's.
    void advance(Entries entry) noexcept;
    void finish(Entries entries) noexcept;

    ContextState& context_;
    /// Of all entries, also those that a thread has in hand.
    std::atomic<std::size_t> bytes_{0};
    std::atomic<std::size_t> deferred_bytes_{0};
    std::atomic<bool> any_waiting_{false};

    /// Guards what follows. Nothing is called under it.
    std::mutex mutex_;
    std::uint64_t last_serial_{0};
    /// The serials of all entries, also those that a thread has in hand.
    std::set<std::uint64_t> unfinished_;
    /// Those whose fence has not passed, oldest first, and the same by timeline and number.
    Entries waiting_;
    std::multimap<Key, Entries::iterator> by_fence_;
    std::uintptr_t last_asked_{};
    Entries deferred_;
};

} // namespace cushim::detail
