// What the handles and plans of the math libraries share.
#pragma once

#include "objects/core/stream_state.hpp"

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

/// A handle or a plan. Its work shares device memory, so calls take turns and all go to one queue.
class MathState : public Resource {
public:
    MathState(ContextState& context, LibraryId of) : Resource{context}, library{of} {}

    /// A handle that `keep_spare` left, or null.
    [[nodiscard]] void* take_spare() noexcept;
    /// The same, but it stays with the context.
    [[nodiscard]] void* peek_spare() noexcept;
    /// As `keep_spare`. False if there is no memory for that.
    [[nodiscard]] bool try_keep_spare(void* handle, void (*destroy)(void*) noexcept) noexcept;

    const LibraryId library;
    const std::thread::id maker{std::this_thread::get_id()};
    std::mutex mutex;

protected:
    /// Leaves the handle with the context, for the next object or for `destroy` at the context's end. Destroying a
    /// handle synchronizes the device, which would break every open capture.
    void keep_spare(void* handle, void (*destroy)(void*) noexcept) noexcept;
};

/// The scope of one call: the context is current, and no other thread uses the handle.
class MathScope {
public:
    /// With `Until::done`, throws `Error` if the stream is capturing.
    MathScope(MathState& state, const Stream& stream, const char* call, Until until = Until::queued);

    /// For each operand, before queueing work. Throws `Error` if it belongs to another context.
    void use(const Span& memory, const char* what) const;
    void use(Resource& resource) const { note_use(stream_, {&resource}); }
    /// Has the graph being captured hold it. False if the capture was not begun through cushim.
    [[nodiscard]] bool keep_for_graph(const Hold& resource) const { return keep_for_capture(stream_, {&resource, 1}); }

    [[nodiscard]] CUstream stream() const noexcept { return stream_.handle; }
    [[nodiscard]] bool capturing() const { return stream_.capturing(); }
    /// The number of the capture that the stream is part of, if any.
    [[nodiscard]] std::optional<cuuint64_t> capture() const { return capturing() ? capture_id(stream_) : std::nullopt; }
    [[nodiscard]] const char* call() const noexcept { return call_; }
    [[nodiscard]] ContextState& context() const noexcept { return stream_.context(); }

private:
    StreamState& stream_;
    const char* call_;
    StreamScope scope_;
    std::scoped_lock<std::mutex> lock_;
};

template <class T = void>
[[nodiscard]] T* pointer_at(std::uint64_t address) noexcept {
    return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));
}

} // namespace cushim::detail
