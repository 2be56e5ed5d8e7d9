// What the handles and plans of the math libraries share.
#pragma once

#include "objects/core/submission.hpp"

#include <cstdlib>
#include <thread>

namespace cushim::detail {

/// Whether the process is ending and the library may have run its own destructors. If so, call nothing in it.
[[nodiscard]] bool has_shut_down(LibraryId library) noexcept;
void note_shutdown(LibraryId library) noexcept;

/// Call it after making a handle. Exit handlers run in reverse, so this one runs before the library's own.
template <LibraryId Library>
void watch_for_shutdown() noexcept {
    [[maybe_unused]] static const int registered = std::atexit([] { note_shutdown(Library); });
}

/// Throws `Error` in the name of `call` if the library has shut down.
void require_running(LibraryId library, const char* call);

/// A handle or a plan. Its calls take turns.
class MathState : public Resource {
public:
    /// Throws `Error` if the driver is the fake and the library is NVIDIA's.
    MathState(const Context& context, LibraryId of);

    const LibraryId library;
    /// Whether the library keeps device memory for it that cushim cannot choose, so that all calls go to one queue.
    bool has_own_workspace{false};
    std::mutex mutex;
    /// Whose per-thread stream that queue is, if it is one. The mutex guards it.
    std::thread::id maker{std::this_thread::get_id()};
};

/// Whether work on `to` may run beside work on `from`. Throws `Error` in the name of `call` if `to` is of another
/// context than the state.
[[nodiscard]] bool changes_queue(const Resource& state, const Stream& from, const Stream& to, const char* call);

/// The handles that no object uses at present. Destroying one synchronises the context and breaks its captures, so a
/// drop leaves it here for the next object.
class SpareHandles final : public Attachment {
public:
    using Destroy = void (*)(void*) noexcept;

    /// A spare handle of the state's library, or else one from `create`. When the state has been dropped and its work
    /// has finished, `reset` runs and the handle is spare again.
    [[nodiscard]] static void* obtain(MathState& state, const std::function<void*()>& create, Destroy reset,
                                      Destroy destroy);

private:
    struct Spare {
        LibraryId library;
        void* handle;
        Destroy destroy;
    };

    void free_spares() noexcept override;

    std::mutex mutex_;
    std::list<Spare> spares_;
};

/// The scope of one call: the context is current, and no other thread uses the handle.
class MathScope {
public:
    /// With `Until::done`, throws `Error` if the stream is capturing.
    MathScope(MathState& state, const Stream& stream, const char* call, Until until = Until::queued);

    /// For each operand, before queueing work. Throws `Error` if it belongs to another context.
    void use(const Span& memory, const char* what) const;
    void use(Resource& resource) const { submission_.use(resource); }
    /// Call it before dropping something that the work so far has used.
    void count_work() const noexcept { submission_.count(); }

    [[nodiscard]] CUstream stream() const noexcept { return stream_.handle; }
    [[nodiscard]] const StreamState& stream_state() const noexcept { return stream_; }
    /// Null unless the work goes into a graph.
    [[nodiscard]] const std::shared_ptr<Capture>& capture() const noexcept { return submission_.capture(); }
    [[nodiscard]] bool capturing() const noexcept { return capture() != nullptr; }
    [[nodiscard]] const char* call() const noexcept { return call_; }
    [[nodiscard]] ContextState& context() const noexcept { return stream_.context(); }
    [[nodiscard]] const Context& public_context() const noexcept { return stream_.public_context(); }

private:
    StreamState& stream_;
    const char* call_;
    /// The work is counted before the lock goes: the next call may drop a workspace or a plan that it uses.
    std::scoped_lock<std::mutex> lock_;
    mutable Submission submission_;
};

template <class T = void>
[[nodiscard]] T* pointer_at(std::uint64_t address) noexcept {
    return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));
}

} // namespace cushim::detail
