#include "objects/transfer/staging.hpp"

#include <cushim/staging.hpp>

namespace cushim {

detail::Staging::~Staging() {
    for (Ring& ring : rings) {
        ring.release(false);
    }
}

void detail::Staging::free_all() noexcept {
    for (Ring& ring : rings) {
        ring.release(true);
    }
    buffers.free_all();
}

StagingInfo staging_info(const Context& context) {
    detail::ContextState& state = detail::state_of(context);
    detail::require_callable(state);
    const auto& staging = state.attachment<detail::Staging>();
    StagingInfo info{.pinned_bytes = staging.buffers.bytes(), .copies = staging.copies};
    for (const detail::Ring& ring : staging.rings) {
        info.pinned_bytes += ring.size();
    }
    return info;
}

} // namespace cushim
