#pragma once

#include <cushim/detail/handle.hpp>
#include <cushim/detail/timeout.hpp>

namespace cushim {

class Stream;

struct EventOptions {
    /// Needed for `Event::elapsed_ms`. Without it an event is cheaper to record and wait for.
    bool timing{true};
    /// `synchronize` sleeps at once, in the driver. Without it only a long wait sleeps, and wakes sooner.
    bool blocking_sync{false};
};

/// A shared handle to a point in a stream's work.
class Event : public detail::Handle<Event, CUevent> {
public:
    Event() noexcept = default;

    explicit Event(const Context& context, const EventOptions& options = {});

    /// Wraps someone else's event, and never destroys it.
    [[nodiscard]] static Event borrow(const Context& context, CUevent handle, KeepAlive keep_alive = {});

    /// From now on the event stands for the work that is on `stream` at present.
    void record(const Stream& stream) const;

    /// Whether that work has finished; true if never recorded. These three rethrow what a callback among that work
    /// threw, and throw `Error` if a kernel faulted or the event was last recorded in a capture.
    [[nodiscard]] bool done() const;
    void synchronize() const;
    /// Takes any std::chrono duration. False if the work has not finished by then.
    bool wait_for(detail::Timeout timeout) const; // NOLINT(modernize-use-nodiscard)

    /// Waits for both events, and gives the milliseconds from one to the other.
    [[nodiscard]] static float elapsed_ms(const Event& start, const Event& stop);

private:
    static constexpr const char* type_name = "Event";
    explicit Event(detail::Owner owner) noexcept : Handle{std::move(owner)} {}
    friend detail::Access;
};

} // namespace cushim
