#include "objects/core/resource.hpp"

#include <cushim/detail/handle.hpp>

namespace cushim::detail {
namespace {

constinit std::atomic<std::uint64_t> resources_made{0};

} // namespace

Resource::Resource(const Context& context) : context_{context}, state_{&state_of(context)}, id_{++resources_made} {}

void Resource::expose() noexcept {
    if (!exposed_) {
        exposed_ = true;
    }
}

void Resource::hold(KeepAlive keep_alive, std::size_t bytes) {
    if (keep_alive && !in_callback() && !state_->forked()) {
        state_->releases.make_room(); // or a loop that only borrows could queue keep-alives without end
    }
    cleanup.keep_alive = std::move(keep_alive);
    cleanup.bytes = bytes;
}

void Resource::add_use(Timeline& timeline) {
    require_same_backend(*timeline.context, *state_, "cushim::Stream", "the stream and what its work uses");
    const std::scoped_lock lock{uses_mutex_};
    if (uses_.size() >= prune_uses_at_) {
        uses_.erase_if([](const auto& used) { return !used->is_open() && used->idle(); });
        prune_uses_at_ = 2 * uses_.size() + 16;
    }
    uses_.insert(timeline.share());
    if (timeline.context != state_) {
        timeline.used_by_others = true;
    }
    timeline.set_noted_by(id_);
}

bool Resource::has_uses() {
    const std::scoped_lock lock{uses_mutex_};
    return !uses_.empty();
}

Timelines Resource::busy_uses() {
    Timelines busy;
    const std::scoped_lock lock{uses_mutex_};
    for (const auto& timeline : uses_) {
        if (!timeline->idle()) {
            busy.insert(timeline);
        }
    }
    return busy;
}

void Resource::pass_uses_to(std::span<const Owner> others) {
    const Timelines busy = others.empty() ? Timelines{} : busy_uses();
    for (const Owner& other : others) {
        // These uses may be launches of a graph that an update replaced.
        if (!busy.empty() && other->reuse == Reuse::before_launch) {
            other->reuse = Reuse::launched;
        }
        for (const auto& timeline : busy) {
            other->note_use(*timeline);
        }
        if (exposed_) {
            other->expose();
        }
    }
}

void Resource::end() noexcept {
    if (state_->forked()) {
        delete this;
        return;
    }
    // If this is the context's last share, that ends after all else here.
    const Context context = context_;
    ContextState& state = *state_;
    state.addresses.remove(places_);
    try {
        Timelines busy = busy_uses();
        cleanup.exposed = exposed_ && cleanup.freeing != Freeing::at_drop;
        if (cleanup.exposed && (cleanup.free || cleanup.keep_alive)) {
            // Any of cushim's launches may have been given its address.
            const auto all = state.busy_timelines();
            busy.insert(all.begin(), all.end());
        }
        {
            const CurrentContext scope{state, std::nothrow};
            on_drop(busy, static_cast<bool>(scope));
            if (const auto free = cleanup.freeing == Freeing::at_drop ? std::exchange(cleanup.free, {}) : nullptr;
                free && scope) {
                free();
            }
        }
        pass_uses_to(parts);
        if (cleanup.free || cleanup.keep_alive) {
            state.releases.add(std::move(cleanup), busy);
        }
    } catch (const std::exception&) {
        return; // a leak is the one safe way left
    }
    delete this;
    state.releases.collect();
}

void expose(const Owner& owner) noexcept {
    if (owner) {
        owner->expose();
    }
}

std::uint64_t raw_handle(const Owner& owner) noexcept {
    return owner ? owner->raw() : 0;
}

bool same_handle(const Owner& a, const Owner& b) noexcept {
    return a && b ? a->identity() == b->identity() && &a->context() == &b->context() : a == b;
}

const Context& context_of(const Owner& owner, const char* type) {
    return state_as(owner, type).public_context();
}

void reject_empty(const char* type) {
    fail(CUDA_ERROR_INVALID_HANDLE, concat("cushim::", type).c_str(), "this ", type, " is empty or was moved from");
}

} // namespace cushim::detail
