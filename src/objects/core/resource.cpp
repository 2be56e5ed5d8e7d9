#include "objects/core/resource.hpp"

#include "objects/core/capture.hpp"
#include "objects/core/stream_state.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

constinit thread_local bool waiting_forbidden = false;
constinit thread_local Resource* put_off = nullptr;

using Streams = std::vector<std::shared_ptr<StreamState>>;

/// The caller holds the context's lock, and drops the result after unlocking.
void list_streams(const ContextState& context, Streams& streams) noexcept {
    try {
        streams.reserve(context.streams.size());
    } catch (const std::bad_alloc&) {
        return; // the next collection will see them
    }
    for (const auto& weak : context.streams) {
        if (auto stream = weak.lock()) {
            streams.push_back(std::move(stream));
        }
    }
}

bool has_work(ContextState& context) noexcept {
    Streams streams;
    const std::scoped_lock lock{context.mutex};
    list_streams(context, streams);
    return capture_open_in(context) ||
           std::any_of(streams.begin(), streams.end(), [](const auto& stream) { return stream->seems_busy(); });
}

bool collect_where(Collect what, const ContextState::Filter& filter) {
    const auto states = ContextState::all(filter);
    for (const auto& weak : states) {
        if (const auto context = weak.lock()) {
            collect(*context, what);
        }
    }
    return !states.empty();
}

} // namespace

/// The steps that need a resource's private parts.
struct Lifetime {
    /// What all the users of a resource share.
    struct Users {
        Users(Hold held, const Context& context) : resource{std::move(held)} { resource->user_context_ = context; }
        Users(const Users&) = delete;
        Users& operator=(const Users&) = delete;
        ~Users() {
            const std::optional<Context> context = std::exchange(resource->user_context_, std::nullopt);
            ContextState& state = resource->context();
            resource->dropped_ = true;
            if (!state.forked()) {
                resource->on_dropped();
            }
            const bool leased = resource.use_count() > 1;
            resource.reset();
            if (leased) {
                collect(state, Collect::without_waiting);
            }
        }

        Hold resource;
    };

    static void destroy(Resource* resource) noexcept {
        if (resource->disposal != Disposal::none) {
            if (const ReleaseScope scope{resource->context()}) {
                if (resource->disposal == Disposal::wait_first) {
                    wait_for_work(resource->context());
                }
                resource->release();
            }
        }
        delete resource;
    }

    static void retire(Resource* resource) noexcept {
        // Once it is on the list, another thread may delete the resource, and the context with it.
        const auto context = resource->context_;
        ++context->backlog;
        push(context->retired, resource, resource->next_);
    }

    static void dispose(Resource* resource) noexcept {
        const bool ours = !resource->context().forked();
        if (ours && in_callback()) {
            retire(resource);
        } else if (ours && waiting_forbidden && resource->release_waits()) {
            resource->next_ = std::exchange(put_off, resource);
        } else {
            destroy(resource);
        }
    }

    static void settle_put_off() noexcept {
        const ContextState* busy = nullptr;
        for (Resource* next = std::exchange(put_off, nullptr); next != nullptr;) {
            Resource* resource = std::exchange(next, next->next_);
            if (&resource->context() != busy && is_idle(resource->context())) {
                destroy(resource);
            } else {
                busy = &resource->context();
                retire(resource);
            }
        }
    }

    static void release_retired(ContextState& context) noexcept {
        for (Resource* next = context.retired.exchange(nullptr); next != nullptr;) {
            --context.backlog;
            dispose(std::exchange(next, next->next_));
        }
    }
};

void dispose(Resource* resource) noexcept {
    Lifetime::dispose(resource);
}

Owner publish(Hold resource, const Context& context) {
    Resource* address = resource.get();
    return Owner{std::make_shared<Lifetime::Users>(std::move(resource), context), address};
}

NoWaiting::NoWaiting() noexcept : outermost_{!std::exchange(waiting_forbidden, true)} {}

NoWaiting::~NoWaiting() {
    if (!outermost_) {
        return;
    }
    // Releasing one resource may put off another that it held.
    while (put_off != nullptr) {
        Lifetime::settle_put_off();
    }
    waiting_forbidden = false;
}

void collect(ContextState& context, Collect what) noexcept {
    if (context.backlog == 0 || context.forked() || in_callback()) {
        return;
    }
    const auto keep = context.weak_from_this().lock();
    Streams streams; // outlives the releases, so that a stream which only leases held still counts as busy
    std::optional<NoWaiting> no_waiting;
    if (what == Collect::without_waiting) {
        no_waiting.emplace();
    }

    for (Lease* next = context.left_by_callbacks.exchange(nullptr); next != nullptr;) {
        Lease* lease = std::exchange(next, next->next);
        lease->next = nullptr;
        --context.backlog;
        lease->stream->leases.abandon(lease);
    }
    {
        const std::scoped_lock lock{context.mutex};
        list_streams(context, streams);
    }
    for (const auto& stream : streams) {
        stream->leases.end_finished(what == Collect::everything && !waiting_forbidden);
    }
    Lifetime::release_retired(context);
}

bool reclaim_memory(const ContextState& context) {
    return collect_where(Collect::everything, [&](const ContextState& other) {
        return other.backlog != 0 && (&other == &context || other.has_leased_foreign);
    });
}

bool is_idle(const ContextState& context) noexcept try {
    const ReleaseScope scope{context};
    if (!scope) {
        return true;
    }
    const auto states = ContextState::all([&](const ContextState& other) { return other.id == context.id; });
    return std::none_of(states.begin(), states.end(), [&](const auto& weak) {
        const auto state = weak.lock();
        return state && has_work(*state);
    });
} catch (const std::bad_alloc&) {
    return false;
}

void collect_everywhere() {
    collect_where(Collect::without_waiting, [](const ContextState& context) { return context.backlog != 0; });
}

void reject_empty(const char* type) {
    fail(CUDA_ERROR_INVALID_HANDLE, concat("cushim::", type).c_str(), "this ", type, " is empty or was moved from");
}

} // namespace cushim::detail
