#include "objects/transfer/staging.hpp"

#include "platform/static_mutex.hpp"

#include <cushim/staging.hpp>

#include <utility>

namespace cushim {
namespace detail {
namespace {

constinit platform::StaticMutex list_mutex;
constinit Staging* list = nullptr;

/// The link that holds the context's entry, or else the one at the end.
Staging*& link_of(const ContextState& context) noexcept {
    Staging** link = &list;
    while (*link != nullptr && (*link)->context_id != context.id) {
        link = &(*link)->next;
    }
    return *link;
}

void release_staging(ContextState& context) noexcept {
    std::unique_lock lock{list_mutex};
    Staging& shared = *static_cast<Staging*>(context.staging.data);
    // A callback may not call the driver, so it leaves the entry for the context's next user.
    if (--shared.users != 0 || in_callback()) {
        return;
    }
    const std::unique_ptr<Staging> staging{std::exchange(link_of(context), shared.next)};
    lock.unlock();
    const ReleaseScope scope{context};
    for (Ring& ring : staging->rings) {
        ring.release(static_cast<bool>(scope));
    }
}

} // namespace

Staging& staging_of(ContextState& context) {
    const std::scoped_lock lock{list_mutex};
    if (context.staging.data == nullptr) {
        Staging*& link = link_of(context);
        if (link == nullptr) {
            link = new Staging;
            link->context_id = context.id;
        }
        ++link->users;
        context.staging = {link, release_staging};
    }
    return *static_cast<Staging*>(context.staging.data);
}

} // namespace detail

StagingInfo staging_info(const Context& context) {
    const detail::DriverScope scope{context};
    const detail::Staging& staging = detail::staging_of(detail::state_of(context));
    StagingInfo info{.copies = staging.copies};
    for (const detail::Ring& ring : staging.rings) {
        info.pinned_bytes += ring.size();
    }
    return info;
}

} // namespace cushim
