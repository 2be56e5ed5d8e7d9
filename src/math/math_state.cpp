#include "math/math_state.hpp"

#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

constinit std::atomic<unsigned> shut_down{0};

unsigned bit_of(LibraryId library) noexcept {
    return 1U << static_cast<unsigned>(library);
}

auto find_spare(std::vector<SpareHandle>& spares, LibraryId library) noexcept {
    return std::find_if(spares.begin(), spares.end(), [&](auto& one) { return one.library == library; });
}

} // namespace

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

bool MathState::try_keep_spare(void* handle, void (*destroy)(void*) noexcept) noexcept try {
    const std::scoped_lock lock{context().mutex};
    context().spares.push_back({library, handle, destroy});
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

void MathState::keep_spare(void* handle, void (*destroy)(void*) noexcept) noexcept {
    if (!try_keep_spare(handle, destroy)) {
        destroy(handle);
    }
}

void* MathState::peek_spare() noexcept {
    const std::scoped_lock lock{context().mutex};
    const auto spare = find_spare(context().spares, library);
    return spare != context().spares.end() ? spare->handle : nullptr;
}

void* MathState::take_spare() noexcept {
    const std::scoped_lock lock{context().mutex};
    auto& spares = context().spares;
    const auto spare = find_spare(spares, library);
    if (spare == spares.end()) {
        return nullptr;
    }
    void* handle = spare->handle;
    spares.erase(spare);
    return handle;
}

MathScope::MathScope(MathState& state, const Stream& stream, const char* call, Until until)
    : stream_{state_of(stream)}, call_{call}, scope_{stream_, until, call}, lock_{state.mutex} {
    require_running(state.library, call);
    if (!stream_.is_one_queue() && state.maker != std::this_thread::get_id()) [[unlikely]] {
        reject(call, "it was made on another thread's per-thread stream; make one for each thread");
    }
    use(state);
}

void MathScope::use(const Span& memory, const char* what) const {
    if (memory.owner->context().handle != context().handle) [[unlikely]] {
        require_same_context(context(), memory.owner->context(), call_, concat("the stream and ", what).c_str());
    }
    use(*memory.owner);
}

} // namespace cushim::detail
