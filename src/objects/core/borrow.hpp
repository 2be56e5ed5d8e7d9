// The state for someone else's handle.
#pragma once

#include "objects/core/resource.hpp"
#include "status/reject.hpp"

namespace cushim::detail {

/// `State` has a member `handle`. Throws `Error` in the name of `call` for a null one.
template <class State, class Handle>
[[nodiscard]] std::shared_ptr<State> borrow_resource(const Context& context, Handle handle, KeepAlive keep_alive,
                                                     const char* call) {
    if (handle == Handle{}) {
        reject(call, "the handle is null");
    }
    auto state = make_resource<State>(context);
    state->handle = handle;
    state->keep_alive = std::move(keep_alive);
    return state;
}

} // namespace cushim::detail
