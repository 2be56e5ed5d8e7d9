// What a Stream is made of, for the operations that queue work on one.
//
//     StreamState& on = state_of(stream);
//     const StreamScope scope{on, until, "Array::copy_from"};
//     scope.use({&array, memory.owner.get()});
//     call<&api::cuMemcpy3DAsync>(&copy, on.handle);
//     scope.finish();
#pragma once

#include "objects/core/callback.hpp"
#include "objects/core/capture.hpp"
#include "objects/core/lease.hpp"
#include "objects/core/resource.hpp"

#include <cushim/detail/memory.hpp>
#include <cushim/stream.hpp>

namespace cushim::detail {

class StreamState final : public Resource {
public:
    explicit StreamState(ContextState& context) : Resource{context}, leases{*this} {}

    /// For a default stream, the context must be current.
    [[nodiscard]] bool capturing() const;

    /// Whether it is known to have unfinished work, or cannot be asked. The context must be current.
    [[nodiscard]] bool seems_busy() const noexcept;

    /// False for the per-thread stream, whose one handle names another queue in each thread.
    [[nodiscard]] bool is_one_queue() const noexcept { return handle != CU_STREAM_PER_THREAD; }

    /// Ends a capture that was begun here through cushim, if there is one, and throws its graph away.
    void discard_capture() noexcept;

    CUstream handle{};
    bool owned{false};
    /// False until its handle is given out, it waits for an event or a capture is begun on it. Asking the driver about
    /// a capture costs a thirtieth of a launch.
    mutable std::atomic<bool> may_capture{true};
    /// Whether a launch works whichever context is current. Pushing one costs a thirtieth of a launch too.
    bool launches_anywhere{false};
    LeaseBook leases;
    /// Shared by the wrappers of one queue.
    std::shared_ptr<CallbackOrder> callbacks;

    /// Guards `capture`.
    std::mutex mutex;
    std::unique_ptr<Capture> capture;

private:
    void release() noexcept override;
    void on_dropped() noexcept override;
};

/// Throws `Error` if the stream was moved from.
[[nodiscard]] inline StreamState& state_of(const Stream& stream) {
    return state_as<StreamState>(Access::owner(stream), "Stream");
}

/// For code that has waited for the stream by other means than `StreamScope::finish`. Hold no lock around it.
void after_wait(StreamState& stream);

/// The scope of an operation on a stream that has a blocking and an asynchronous form.
class StreamScope {
public:
    /// With `Until::done`, throws `Error` in the name of `call` if the stream is capturing.
    StreamScope(StreamState& stream, Until until, const char* call);

    StreamScope(const StreamScope&) = delete;
    StreamScope& operator=(const StreamScope&) = delete;
    ~StreamScope();

    /// Names what the work is about to use; null ones are skipped. A capture keeps them. So does a lease, if one is of
    /// another context, because freeing it would wait only for that context's work.
    void use(std::span<Resource* const> resources) const;
    void use(std::initializer_list<Resource*> resources) const { use(std::span{resources.begin(), resources.size()}); }

    /// With `Until::done`, waits for the stream and rethrows what a callback threw.
    void finish() const;

private:
    DriverScope scope_;
    StreamState& stream_;
    Until until_;
    mutable std::optional<NewLease> lease_;
};

/// The answer of cuStreamQuery or cuEventQuery. Throws `Error` for any but the two usual ones.
[[nodiscard]] bool is_done(CUresult result, const char* call);

} // namespace cushim::detail
