// The lifetime of a driver resource: who keeps it alive, and how and when it is released.
//
//     struct ArrayState final : Resource {
//         using Resource::Resource;
//         void release() noexcept override { api::cuArrayDestroy(handle); }
//         CUarray handle{};
//     };
//     const AllocationScope scope{context};
//     auto state = make_resource<ArrayState>(context);
//     call<&api::cuArrayCreate>(&state->handle, &descriptor);
//     state->disposal = Disposal::driver_waits;
//     owner_ = publish(state, context);
#pragma once

#include "objects/core/context_state.hpp"

#include <atomic>
#include <memory>
#include <optional>

namespace cushim::detail {

/// A share of a resource held by another resource, a lease or a graph. Never store an `Owner` or a public object there:
/// those count as users.
using Hold = std::shared_ptr<Resource>;

/// What the end of a resource takes.
enum class Disposal {
    none,         ///< nothing: it is borrowed, or was never made
    prompt,       ///< `release`, which does not wait
    driver_waits, ///< `release`, in which the driver waits for the context's work: memory, arrays and modules
    wait_first,   ///< `wait_for_work`, and then `release`: texture and surface objects
};

class Resource : public std::enable_shared_from_this<Resource> {
public:
    explicit Resource(ContextState& context) : context_{context.shared_from_this()} {}
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    /// Runs after `release`, also where that is skipped. It must not call the driver.
    virtual ~Resource() = default;

    [[nodiscard]] ContextState& context() const noexcept { return *context_; }
    /// Valid only while reached through an `Owner`.
    [[nodiscard]] const Context& user_context() const noexcept { return *user_context_; }
    /// Whether it had users and they are gone.
    [[nodiscard]] bool dropped() const noexcept { return dropped_.load(std::memory_order_relaxed); }
    [[nodiscard]] Hold hold() { return shared_from_this(); }

    Disposal disposal{Disposal::none};
    KeepAlive keep_alive;

protected:
    /// Gives the handle back to the driver, inside a true `ReleaseScope`.
    virtual void release() noexcept {}
    [[nodiscard]] virtual bool release_waits() const noexcept {
        return disposal == Disposal::driver_waits || disposal == Disposal::wait_first;
    }
    /// The last user is gone, though leases and other resources may remain.
    virtual void on_dropped() noexcept {}

private:
    friend struct Lifetime;

    std::shared_ptr<ContextState> context_;
    std::optional<Context> user_context_;
    std::atomic<bool> dropped_{false};
    Resource* next_{};
};

/// Releases and deletes a resource, now or, where waiting is not allowed, later.
void dispose(Resource* resource) noexcept;

template <class T>
[[nodiscard]] std::shared_ptr<T> make_resource(ContextState& context) {
    return std::shared_ptr<T>{new T{context}, [](T* resource) { dispose(resource); }};
}
template <class T>
[[nodiscard]] std::shared_ptr<T> make_resource(const Context& context) {
    return make_resource<T>(state_of(context));
}

/// Hands a resource to its first user. Call it once for each resource.
[[nodiscard]] Owner publish(Hold resource, const Context& context);

/// The state behind an object of class `type`. Throws `Error` if that is empty or was moved from.
template <class T = Resource>
[[nodiscard]] T& state_as(const Owner& owner, const char* type) {
    if (!owner) [[unlikely]] {
        reject_empty(type);
    }
    return static_cast<T&>(*owner);
}

/// While one exists, this thread's releases that would wait for the GPU are put off. At its end, those of idle contexts
/// are done and the others are retired.
class NoWaiting {
public:
    NoWaiting() noexcept;
    NoWaiting(const NoWaiting&) = delete;
    NoWaiting& operator=(const NoWaiting&) = delete;
    ~NoWaiting();

private:
    bool outermost_;
};

enum class Collect {
    without_waiting, ///< end finished leases, and release retired resources if the context is idle
    retired,         ///< the same, idle or not
    everything,      ///< wait for the leases whose `Launch` is gone, too
};

/// Hold no lock around it: it runs users' destructors.
void collect(ContextState& context, Collect what) noexcept;

/// Waits for the leases that may hold the context's memory, other contexts' too. False if there was nothing to collect.
bool reclaim_memory(const ContextState& context);

/// Whether no stream that cushim knows in the context has unfinished work or an open capture.
[[nodiscard]] bool is_idle(const ContextState& context) noexcept;

/// Collects in every context, without waiting.
void collect_everywhere();

/// The scope for making a resource that takes memory. Retired ones are released first, which bounds their number.
class AllocationScope : public DriverScope {
public:
    explicit AllocationScope(const Context& context) : DriverScope{context} {
        collect(state_of(context), Collect::retired);
    }
};

} // namespace cushim::detail
