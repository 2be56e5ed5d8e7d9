// Stream callbacks, and bringing what they throw to a wait that follows them.
//
// The driver does not say which work a wait followed, so each stream, event and launch carries the callbacks that come
// before it. A wait on an unrelated stream then cannot take an exception away from the thread that needs it.
#pragma once

#include "objects/core/resource.hpp"

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace cushim::detail {

struct Callback;
class StreamState;

/// The callbacks of one stream, numbered in order. Those of one launch of a graph share a number.
struct CallbackSeries;

/// The callbacks of a series up to and including number `last`.
struct CallbackRange {
    std::shared_ptr<CallbackSeries> series;
    std::uint64_t last;

    friend bool operator==(const CallbackRange&, const CallbackRange&) = default;
};

/// The callbacks that come before the end of a stream, or before an event. Where there are none, it takes no lock.
class CallbackOrder {
public:
    CallbackOrder() = default;
    /// For a blocking stream. It and the legacy stream wait for each other unasked.
    explicit CallbackOrder(std::shared_ptr<CallbackOrder> legacy) noexcept : legacy_{std::move(legacy)} {}

    [[nodiscard]] EarlierCallbacks get() { return any_ || (legacy_ && legacy_->any_) ? get_pruned() : nullptr; }
    void add(const EarlierCallbacks& more);
    void assign(EarlierCallbacks all);

    /// The range that ends with this many new callbacks of the stream's own, which are added.
    [[nodiscard]] CallbackRange add_next(std::size_t count);

private:
    [[nodiscard]] EarlierCallbacks get_pruned();
    // The caller of these holds the lock.
    void prune() noexcept;
    void merge(std::span<const CallbackRange> more);

    std::atomic<bool> any_{false};
    EarlierCallbacks earlier_;
    std::shared_ptr<CallbackSeries> own_;
    std::shared_ptr<CallbackOrder> legacy_;
};

/// Queues the function on the stream.
void queue_callback(StreamState& stream, std::function<void()> function);

/// Puts the exception into the stream's order now, as if a callback at its end had thrown it.
void fail_next_wait(StreamState& stream, std::exception_ptr exception);

/// Ends the one callback that `add_next` gave this place. `exception` is what it threw, or null.
void end_callback(const ContextState* context, CallbackRange place, std::exception_ptr exception) noexcept;

/// The oldest exception of these callbacks that no wait has thrown yet, or null. No wait will throw it now.
[[nodiscard]] std::exception_ptr take_exception(const EarlierCallbacks& earlier) noexcept;

/// The callbacks among what a graph holds.
[[nodiscard]] std::vector<Callback*> callbacks_among(std::span<const Owner> held);

/// Launches a graph, whose callbacks become the stream's for that run. The caller holds the executable graph's lock,
/// so that its runs happen in the order in which they are noted.
[[nodiscard]] CUresult launch_graph(CUgraphExec graph, std::span<Callback* const> callbacks, StreamState& stream);

/// For a wait that has succeeded. Rethrows the oldest exception of these callbacks that no wait has thrown yet, or else
/// one of the context's that no stream, event or launch follows.
void rethrow_from_callbacks(const ContextState& context, const EarlierCallbacks& earlier);
void rethrow_from_callbacks(const ContextState& context, CallbackOrder& order);

/// The same for a wait on the whole context, which follows all of its callbacks.
void rethrow_from_callbacks(const ContextState& context);

/// For the context's end: logs the exceptions that no wait came for.
void log_callback_exceptions(const ContextState& context) noexcept;

} // namespace cushim::detail
