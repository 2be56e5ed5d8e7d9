#include "math/math_state.hpp"

#include "loader/vet.hpp"
#include "math/companions.hpp"
#include "objects/core/fake_driver.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

constinit std::atomic<unsigned> shut_down{0};

unsigned bit_of(LibraryId library) noexcept {
    return 1U << static_cast<unsigned>(library);
}

/// In a forked child, another thread of the parent may have held it.
std::mutex& lock_of(MathState& state) {
    require_callable(state.context());
    return state.mutex;
}

} // namespace

// NVIDIA's libraries open the real driver by themselves, and would hand it the fake's streams and addresses.
MathState::MathState(const Context& context, LibraryId of) : Resource{context}, library{of} {
    require_gpu(context.device(), "", descriptor_of(of).title);
    if (!on_fake_driver()) {
        return;
    }
    if (const Descriptor* real = known_file(own_name_of(library)).library) {
        throw Error{Error{CUDA_ERROR_NOT_SUPPORTED, "",
                          concat(real->title, " cannot run on cushim's fake driver. Use a GPU, ", "or set ",
                                 real->variable, " to a stand-in of your own")},
                    ErrorKind::unavailable};
    }
}

bool changes_queue(const Resource& state, const Stream& from, const Stream& to, const char* call) {
    const StreamState& stream = state_of(to);
    require_same_context(state.context(), stream.context(), call, "the object and the stream");
    return !stream.is_one_queue() || &stream.timeline() != &state_of(from).timeline();
}

bool has_shut_down(LibraryId library) noexcept {
    return (shut_down.load(std::memory_order_relaxed) & bit_of(library)) != 0;
}

void note_shutdown(LibraryId library) noexcept {
    shut_down |= bit_of(library);
}

void require_running(LibraryId library, const char* call) {
    if (has_shut_down(library)) [[unlikely]] {
        fail(CUDA_ERROR_DEINITIALIZED, call, "the process is ending, and ", name(library), " has shut down");
    }
}

void* SpareHandles::obtain(MathState& state, const std::function<void*()>& create, Destroy reset, Destroy destroy) {
    ContextState& context = state.context();
    auto& all = context.attachment<SpareHandles>();
    // The list's node is made now, so that the release cannot fail.
    const auto taken = std::make_shared<std::list<Spare>>();
    std::function<void()> give_back = [&all, &context, taken, reset] {
        if (has_shut_down(taken->front().library)) {
            return;
        }
        reset(taken->front().handle);
        const std::scoped_lock lock{all.mutex_};
        all.spares_.splice(all.spares_.end(), *taken);
        context.has_spares = true;
    };
    context.allocating([&] {
        std::unique_lock lock{all.mutex_};
        const auto spare = std::find_if(all.spares_.begin(), all.spares_.end(),
                                        [&](const Spare& one) { return one.library == state.library; });
        if (spare != all.spares_.end()) {
            taken->splice(taken->end(), all.spares_, spare);
            return;
        }
        lock.unlock();
        std::list<Spare> made{{state.library, nullptr, destroy}};
        try {
            made.front().handle = create();
        } catch (const Error& error) {
            rethrow_naming_companions(error);
        }
        taken->swap(made);
    });
    constexpr std::size_t used_handle_bytes = std::size_t{64} << 20U;
    state.cleanup = {Freeing::after_fence, used_handle_bytes, std::move(give_back)};
    return taken->front().handle;
}

void SpareHandles::free_spares() noexcept {
    std::unique_lock lock{mutex_};
    const std::list<Spare> spares = std::exchange(spares_, {});
    lock.unlock();
    for (const Spare& spare : spares) {
        if (!has_shut_down(spare.library)) {
            spare.destroy(spare.handle);
        }
    }
}

MathScope::MathScope(MathState& state, const Stream& stream, const char* call, Until until)
    : stream_{state_of(stream)}, call_{call}, lock_{lock_of(state)}, submission_{stream_, until, call} {
    require_running(state.library, call);
    if (!stream_.is_one_queue() && state.has_own_workspace && state.maker != std::this_thread::get_id()) [[unlikely]] {
        reject(call, "it was made on another thread's per-thread stream; make one for each thread");
    }
    use(state);
}

void MathScope::use(const Span& memory, const char* what) const {
    if (&memory.owner->context() != &context()) [[unlikely]] {
        require_same_context(context(), memory.owner->context(), call_, concat("the stream and ", what).c_str());
    }
    use(*memory.owner);
}

} // namespace cushim::detail
