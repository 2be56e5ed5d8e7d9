// What every object of a context shares, and the scopes in which driver calls are made.
#pragma once

#include "objects/core/launch_log.hpp"

#include <cushim/context.hpp>
#include <cushim/launch.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace cushim::detail {

class CallbackOrder;
class StreamState;

/// What each launch and copy is checked against, read once.
struct DeviceLimits {
    Dim3 block{};
    Dim3 grid{};
    std::size_t pitch{};
    /// Whether a launch on a created stream works whichever context is current. Drivers before 13.0 are not relied on.
    bool launches_in_any_context{};
};

/// A math library's handle that no object uses at present, or the module that all FFT plans share.
struct SpareHandle {
    LibraryId library;
    void* handle;
    void (*destroy)(void*) noexcept;
};

/// What a later layer keeps for a context. `release` runs as the context ends, except in a forked child.
struct Attachment {
    void* data{};
    void (*release)(ContextState&) noexcept {};
};

/// One per driver context, however many `Context` objects were made for it, and one for each borrow with a keep-alive.
///
/// It has two reference counts. Resources hold the plain one. `Context` objects, and through them everything a user
/// holds, share a second: when that one ends, nobody is left to end the leases later, so they are waited for.
class ContextState : public std::enable_shared_from_this<ContextState> {
public:
    enum class Ownership { borrowed, primary, own };

    ContextState(CUcontext context, unsigned long long context_id, const Device& on);
    ContextState(const ContextState&) = delete;
    ContextState& operator=(const ContextState&) = delete;
    ~ContextState();

    /// The `Context` for a driver context. Unless it is borrowed this takes over one reference, if it does not throw.
    [[nodiscard]] static Context adopt(CUcontext context, const Device& device, Ownership ownership,
                                       KeepAlive keep_alive);

    /// The filter runs under a lock. A thread that took a share of the others could end up as the one to destroy them.
    using Filter = std::function<bool(const ContextState&)>;
    [[nodiscard]] static std::vector<std::weak_ptr<ContextState>> all(const Filter& filter);

    /// Whether any object or lease uses the device's primary context.
    [[nodiscard]] static bool primary_in_use(const Device& device);

    /// Whether this process is a child of the one that made the context. If so, take no lock and call no driver.
    [[nodiscard]] bool forked() const noexcept;

    const CUcontext handle; // NOLINT(misc-misplaced-const)
    const unsigned long long id;
    const Device device;
    const DeviceLimits limits;

    /// Guards `streams` and `spares`, and keeps a capture from beginning while streams are being queried.
    std::mutex mutex;
    std::vector<std::weak_ptr<StreamState>> streams;
    std::vector<SpareHandle> spares;
    // A callback adds to these two, and may take no lock that another thread holds while it waits for the driver.
    /// Resources that nothing uses, and that could not be released at the time.
    std::atomic<Resource*> retired{};
    /// Leases whose `Launch` was destroyed in a callback.
    std::atomic<Lease*> left_by_callbacks{};
    /// Those of both lists, and streams with leases to end. While it is zero, `collect` has nothing to do.
    std::atomic<std::size_t> backlog{0};
    /// Whether one of its streams has ever leased another context's resource.
    std::atomic<bool> has_leased_foreign{false};
    Attachment staging{};
    /// Loads code that was needed while the context was busy. The next blocking wait calls it.
    std::atomic<void (*)(ContextState&) noexcept> deferred_load{};
    LaunchLog launches{*this};
    /// Shared by all wrappers of the legacy stream.
    const std::shared_ptr<CallbackOrder> legacy_callbacks;

private:
    [[nodiscard]] static std::shared_ptr<ContextState> find(CUcontext context, unsigned long long context_id);

    const unsigned generation_;
    // The registry's lock guards these.
    Ownership ownership_{Ownership::borrowed};
    KeepAlive keep_alive_;
    std::weak_ptr<ContextState> users_;
    ContextState* next_{};
};

/// Throws `Error` if the context was moved from.
[[nodiscard]] inline ContextState& state_of(const Context& context) {
    if (!context) {
        reject_empty("Context");
    }
    return *Access::state(context);
}

/// Puts `node`, whose link is `next`, at the front of a list that other threads may add to or take whole.
template <class Node>
void push(std::atomic<Node*>& list, Node* node, Node*& next) noexcept {
    next = list.load(std::memory_order_relaxed);
    while (!list.compare_exchange_weak(next, node, std::memory_order_release, std::memory_order_relaxed)) {
    }
}

/// For a blocking wait that has succeeded, with the context current.
inline void run_deferred_load(ContextState& context) noexcept {
    if (context.deferred_load.load(std::memory_order_relaxed) != nullptr) [[unlikely]] {
        if (const auto load = context.deferred_load.exchange(nullptr)) {
            load(context);
        }
    }
}

/// Set while this thread runs a stream callback, in which no driver call is allowed.
[[nodiscard]] bool& in_callback() noexcept;

/// Throws `Error` in a forked child and in a callback.
void require_callable(const ContextState& context);

/// Makes a context current for calls that only queue work. Throws as `require_callable` does.
class QueueScope {
public:
    explicit QueueScope(const ContextState& context);
    QueueScope(const QueueScope&) = delete;
    QueueScope& operator=(const QueueScope&) = delete;
    ~QueueScope();

private:
    bool pushed_{false};
};

/// Puts the thread in relaxed capture mode, in which allocating, freeing and waiting leave open captures intact.
class RelaxedCapture {
public:
    RelaxedCapture() noexcept = default;
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture();
    void enter() noexcept;

private:
    CUstreamCaptureMode former_{CU_STREAM_CAPTURE_MODE_RELAXED};
};

/// The scope for every other call: the context is current, and the thread is in relaxed capture mode.
class DriverScope {
public:
    explicit DriverScope(const ContextState& context) : current_{context} { relaxed_.enter(); }
    explicit DriverScope(const Context& context) : DriverScope{state_of(context)} {}

private:
    QueueScope current_;
    RelaxedCapture relaxed_;
};

/// A `DriverScope` for code that must not throw. It is false, and no handle of the context may be used, in a forked
/// child, in a callback, once the driver has shut down, and once someone has reset or destroyed the context.
class ReleaseScope {
public:
    explicit ReleaseScope(const ContextState& context) noexcept;
    ReleaseScope(const ReleaseScope&) = delete;
    ReleaseScope& operator=(const ReleaseScope&) = delete;
    ~ReleaseScope();
    explicit operator bool() const noexcept { return usable_; }

private:
    bool usable_{false};
    bool pushed_{false};
    RelaxedCapture relaxed_;
};

/// Waits for all work queued in the context, which must be current, without breaking any capture.
void wait_for_work(const ContextState& context) noexcept;

[[noreturn]] void reject_contexts(const ContextState& a, const ContextState& b, const char* call, const char* what);

/// Throws `Error` in the name of `call` unless both are the same driver context. `what` is "the stream and the event".
inline void require_same_context(const ContextState& a, const ContextState& b, const char* call, const char* what) {
    if (a.handle != b.handle) [[unlikely]] {
        reject_contexts(a, b, call, what);
    }
}

} // namespace cushim::detail
