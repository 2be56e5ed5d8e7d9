#pragma once

#include <cushim/context.hpp>

namespace cushim {

class Stream;

struct EventOptions {
    /// Needed for `Event::elapsed_ms`. Without it an event is cheaper to record and wait for.
    bool timing{true};
    /// `synchronize` sleeps where it would spin.
    bool blocking_sync{false};
};

/// A shared handle to a point in a stream's work.
class Event {
public:
    Event() noexcept = default;

    explicit Event(const Context& context, const EventOptions& options = {});

    /// Wraps someone else's event, and never destroys it.
    [[nodiscard]] static Event borrow(const Context& context, CUevent handle, KeepAlive keep_alive = {});

    /// Null if default-constructed or moved from.
    [[nodiscard]] CUevent get() const noexcept;
    explicit operator bool() const noexcept { return owner_ != nullptr; }
    [[nodiscard]] const Context& context() const;

    /// From now on the event stands for the work that is on `stream` at present.
    void record(const Stream& stream) const;

    /// Whether that work has finished; true if never recorded. These two rethrow what a callback among that work
    /// threw, and throw `Error` if a kernel faulted or the event was last recorded in a capture.
    [[nodiscard]] bool done() const;
    void synchronize() const;

    /// Waits for both events, and gives the milliseconds from one to the other.
    [[nodiscard]] static float elapsed_ms(const Event& start, const Event& stop);

private:
    explicit Event(detail::Owner owner) noexcept : owner_{std::move(owner)} {}
    friend detail::Access;

    detail::Owner owner_;
};

} // namespace cushim
