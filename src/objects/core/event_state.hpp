// What an Event is made of.
#pragma once

#include "objects/core/callback.hpp"
#include "objects/core/resource.hpp"

#include <cushim/event.hpp>

namespace cushim::detail {

struct EventState final : HandleState<CUevent> {
    explicit EventState(const Context& context) : HandleState{context} { cleanup.freeing = Freeing::at_drop; }

    bool timing{true};
    bool blocking_sync{false};
    /// A borrowed one counts as recorded.
    std::atomic<unsigned> records{0};
    std::atomic<bool> captured{false};
    CallbackOrder callbacks;
};

/// Throws `Error` if the event was moved from.
[[nodiscard]] inline EventState& state_of(const Event& event) {
    return state_as<EventState>(Access::owner(event), "Event");
}

} // namespace cushim::detail
