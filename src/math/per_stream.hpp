// What a math object keeps for each stream that it works on.
#pragma once

#include "objects/core/stream_state.hpp"

#include <optional>
#include <thread>

namespace cushim::detail {

/// Tells queues apart. A handle does not: a new stream may get that of one that was destroyed with work left, and the
/// per-thread stream's is the same in all threads.
struct QueueKey {
    /// The context must be current.
    QueueKey(const StreamState& stream, bool capturing);

    Timeline* timeline;
    /// For the per-thread stream.
    std::thread::id thread;
    /// The driver's number for a borrowed stream. Asking for it would break a capture.
    std::optional<unsigned long long> id;
};

/// A block of memory or a handle for each of the streams that were used last. It has no lock.
class PerStream {
public:
    /// From this many on, a new stream gets what another has finished with, or the place of one that was destroyed.
    static constexpr std::size_t usual_size = 16;
    /// Up to this many, a busy stream keeps its own. Dropping that frees nothing yet, and its next call needs another.
    static constexpr std::size_t capacity = 64;

    /// What is kept for this queue, for its direct calls or for those in a capture. Null for nothing.
    [[nodiscard]] Span* find(const QueueKey& queue, const std::shared_ptr<Capture>& capture = nullptr);

    /// Takes out something that no work uses and nobody else holds, if its stream has ended or enough are kept.
    [[nodiscard]] Span take_unused();

    /// Keeps `held` from now on, and gives back what had to make room. The caller drops that.
    Span put(const QueueKey& queue, Span held, const std::shared_ptr<Capture>& capture = nullptr);

private:
    struct Entry {
        QueueKey queue;
        /// Keeps the key's address from being reused.
        std::shared_ptr<Timeline> timeline;
        std::weak_ptr<Capture> capture;
        Span held;
    };

    /// The one used last comes first.
    std::vector<Entry> entries_;
};

} // namespace cushim::detail
