// What every object of a driver context shares.
#pragma once

#include "objects/core/address_map.hpp"
#include "objects/core/capture_guard.hpp"
#include "objects/core/current_context.hpp"
#include "objects/core/droppable.hpp"
#include "objects/core/launch_log.hpp"
#include "objects/core/pools.hpp"
#include "objects/core/release_queue.hpp"

#include <cushim/error.hpp>

#include <unordered_map>

namespace cushim::detail {

class CallbackOrder;
class Capture;
struct SharedStream;

/// What each launch, copy and free is checked against, read once.
struct DeviceLimits {
    Dim3 block{};
    Dim3 grid{};
    std::size_t pitch{};
    /// Whether a launch on a created stream works whichever context is current. Drivers before 13.0 are not relied on.
    bool launches_in_any_context{};
    bool has_pools{};
};

/// What a later layer keeps for a context. It holds no share of a resource, which would keep the context from ending.
struct Attachment {
    virtual ~Attachment() = default;
    // For these, the context is current and has no open capture of cushim's.
    /// Gives back what it keeps only for reuse, having set `ContextState::has_spares`.
    virtual void free_spares() noexcept {}
    /// Gives back everything, as the context ends.
    virtual void free_all() noexcept { free_spares(); }
};

/// One for each driver context, however many wrappers and borrows there are. Every `Context` and every resource holds a
/// share. The last one waits for what is still queued for release.
class ContextState final : public Droppable, public std::enable_shared_from_this<ContextState> {
public:
    enum class Ownership { borrowed, primary, own };

    ContextState(CUcontext context, unsigned long long context_id, const Device& on);

    /// The `Context` for a driver context. Unless it is borrowed this takes over one reference, if it does not throw.
    [[nodiscard]] static Context adopt(CUcontext context, const Device& device, Ownership ownership,
                                       KeepAlive keep_alive);
    [[nodiscard]] static std::vector<std::shared_ptr<ContextState>> all();
    /// Whether any object uses the device's primary context.
    [[nodiscard]] static bool primary_in_use(const Device& device);

    /// Whether this process is a child of the one that made the context. If so, take no lock and call no driver.
    [[nodiscard]] bool forked() const noexcept;

    /// For calls on its handles that need no current context. A `CurrentContext` includes this.
    [[nodiscard]] BackendScope route() const noexcept { return BackendScope{backend_of(device), handle}; }

    /// Made on first use.
    template <class T>
    [[nodiscard]] T& attachment() {
        const std::scoped_lock lock{mutex};
        for (const auto& known : attachments_) {
            if (T* found = dynamic_cast<T*>(known.get())) {
                return *found;
            }
        }
        return static_cast<T&>(*attachments_.emplace_back(std::make_unique<T>()));
    }

    /// Calls `allocate`, which throws `Error` if memory is short, and then again after all that can be has been freed.
    template <class Allocate>
    void allocating(const Allocate& allocate) {
        releases.make_room();
        // Freeing one thing can drop another, so a second round may bring more. Spares are left to that one.
        for (int round = 0;; ++round) {
            try {
                return allocate();
            } catch (const Error& error) {
                if (error.kind() != ErrorKind::out_of_memory || round == 2) {
                    throw;
                }
            }
            reclaim_memory(round == 1);
        }
    }

    /// Waits for all work, and frees all that is queued or spare. The context must be current.
    void synchronize();
    /// Waits for the work so far that cushim queued, as far as an event can follow it.
    void wait_for_own_work();
    /// For a wait that has succeeded: frees what that allows. Only one that could block does the frees that can.
    void after_wait(const Timeline* waited_for, Waiting waiting) noexcept;

    /// Whether a thread other than the one that made it has asked this, now or before.
    [[nodiscard]] bool is_shared_by_threads() noexcept {
        if (!shared_by_threads_.load(std::memory_order_relaxed) && std::this_thread::get_id() != first_thread_) {
            shared_by_threads_ = true;
        }
        return shared_by_threads_.load(std::memory_order_relaxed);
    }

    void list_as_busy(Timeline& timeline) noexcept;
    /// Those not known to have finished their work.
    [[nodiscard]] std::vector<std::shared_ptr<Timeline>> busy_timelines();
    /// Whether all work that cushim queued has finished.
    [[nodiscard]] bool is_idle() noexcept;

    const CUcontext handle; // NOLINT(misc-misplaced-const)
    const unsigned long long id;
    const Device device;
    const DeviceLimits limits;

    const std::shared_ptr<EventPool> events{std::make_shared<EventPool>()};
    ReleaseQueue releases{*this};
    CaptureGuard guard;
    AddressMap addresses;
    Pools pools;
    LaunchLog launches{*this};
    /// Shared by all wrappers of the legacy stream.
    const std::shared_ptr<CallbackOrder> legacy_callbacks;
    /// Loads code that was needed while the context was busy. The next wait that leaves it idle calls it.
    std::atomic<void (*)(ContextState&) noexcept> deferred_load{};
    std::atomic<bool> has_spares{false};
    /// Whether work that cushim waits for may call printf: a module of its own does, or it has someone else's handle.
    std::atomic<bool> may_print{false};

    /// Guards these two and the private lists. No call that can wait is made under it.
    std::mutex mutex;
    std::unordered_map<CUstream, std::weak_ptr<SharedStream>> streams;
    /// By the driver's number for them.
    std::unordered_map<cuuint64_t, std::weak_ptr<Capture>> captures;

private:
    void end() noexcept override;
    void reclaim_memory(bool with_spares);
    void free_spares(const char* call);
    /// The caller holds the lock. False if new work has come.
    [[nodiscard]] static bool unlist(Timeline& timeline) noexcept;

    const unsigned generation_;
    const std::thread::id first_thread_{std::this_thread::get_id()};
    std::atomic<bool> shared_by_threads_{false};
    std::vector<std::unique_ptr<Attachment>> attachments_;
    std::vector<std::shared_ptr<Timeline>> busy_;
    std::size_t prune_busy_at_{16};
    // The registry's lock guards these.
    Ownership ownership_{Ownership::borrowed};
    ContextState* next_{};
};

/// "device 0" or "the CPU device".
[[nodiscard]] std::string subject(const Device& device);

/// Throws `Error` if the context was moved from.
[[nodiscard]] inline ContextState& state_of(const Context& context) {
    if (!context) {
        reject_empty("Context");
    }
    return *Access::state(context);
}

[[noreturn]] void reject_contexts(const ContextState& a, const ContextState& b, const char* call, const char* what);

/// Throws `Error` in the name of `call` unless both are the same driver context. `what` is "the stream and the event".
inline void require_same_context(const ContextState& a, const ContextState& b, const char* call, const char* what) {
    if (&a != &b) [[unlikely]] {
        reject_contexts(a, b, call, what);
    }
}

/// The same for things that may be of different contexts, as long as both are GPUs' or both the CPU's.
inline void require_same_backend(const ContextState& a, const ContextState& b, const char* call, const char* what) {
    if (backend_of(a.device) != backend_of(b.device)) [[unlikely]] {
        reject_contexts(a, b, call, what);
    }
}

} // namespace cushim::detail
