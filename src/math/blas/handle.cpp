// Making the handle, and others like it for other streams.
#include "math/blas/state.hpp"

namespace cushim {
namespace detail {
namespace {

void* create_blas_handle() {
    cublasHandle_t handle = nullptr;
    call<&api::cublasCreate_v2>(&handle);
    watch_for_shutdown<LibraryId::cublas>();
    return handle;
}

/// The next user must find nothing of what this one set through `get`. Setting the stream resets the workspace.
void reset_blas_handle(void* spare) noexcept {
    auto* handle = static_cast<cublasHandle_t>(spare);
    api::cublasSetStream_v2(handle, nullptr);
    api::cublasSetPointerMode_v2(handle, CUBLAS_POINTER_MODE_HOST);
    api::cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_NOT_ALLOWED);
    api::cublasSetSmCountTarget(handle, 0);
}

void destroy_blas_handle(void* spare) noexcept {
    api::cublasDestroy_v2(static_cast<cublasHandle_t>(spare));
}

/// The context must be current.
std::shared_ptr<BlasState> make_blas(const StreamState& stream, const BlasSettings& settings) {
    auto state = make_resource<BlasState>(stream.public_context());
    state->handle = static_cast<cublasHandle_t>(
        SpareHandles::obtain(*state, create_blas_handle, reset_blas_handle, destroy_blas_handle));
    state->settings = settings;
    call<&api::cublasSetStream_v2>(state->handle, stream.handle);
    call<&api::cublasSetMathMode>(state->handle, settings.math_mode);
    if (settings != BlasSettings{settings.math_mode}) {
        call<&api::cublasSetAtomicsMode>(state->handle, settings.atomics);
        call<&api::cublasSetSmCountTarget>(state->handle, settings.sm_count_target);
    }
    return state;
}

BlasSettings settings_of(Resource& resource) {
    auto& state = static_cast<BlasState&>(resource);
    if (!state.borrowed && !state.is_exposed()) {
        return state.settings;
    }
    const std::scoped_lock lock{state.mutex};
    BlasSettings settings;
    call<&api::cublasGetMathMode>(state.handle, &settings.math_mode);
    call<&api::cublasGetAtomicsMode>(state.handle, &settings.atomics);
    call<&api::cublasGetSmCountTarget>(state.handle, &settings.sm_count_target);
    return settings;
}

/// Each stream gets a handle of its own. With one for all, a call that waits for its result would hold up the rest.
Owner blas_for(BlasState& origin, const StreamState& stream, const BlasSettings& settings) {
    const QueueKey queue{stream, stream.capturing()};
    std::unique_lock lock{origin.others_mutex};
    const Span* known = origin.others.find(queue);
    const bool is_known = known != nullptr;
    Owner state = is_known ? known->owner : origin.others.take_unused().owner;
    lock.unlock();

    if (!state || settings_of(*state) != settings) {
        state = make_blas(stream, settings);
    } else if (is_known) {
        return state;
    } else {
        auto& taken = static_cast<BlasState&>(*state);
        const std::scoped_lock turn{taken.mutex};
        taken.maker = std::this_thread::get_id();
        call<&api::cublasSetStream_v2>(taken.handle, stream.handle);
    }
    lock.lock();
    const Span evicted = origin.others.put(queue, {state, 0, 0});
    lock.unlock();
    return state;
}

} // namespace
} // namespace detail

using detail::BlasState;

Blas::Blas(const Stream& stream, const BlasOptions& options) : stream_{stream} {
    const detail::CurrentContext scope{stream.context()};
    detail::require_running(LibraryId::cublas, "cushim::Blas");
    owner_ = detail::make_blas(detail::state_of(stream), {options.math_mode});
}

Blas Blas::borrow(const Stream& stream, cublasHandle_t handle, KeepAlive keep_alive) {
    const auto state =
        detail::borrow_resource<BlasState>(stream.context(), handle, std::move(keep_alive), "Blas::borrow");
    state->borrowed = true;
    return {stream, state, nullptr};
}

Blas Blas::on(const Stream& stream) const {
    auto& state = detail::state_as<BlasState>(owner_, "Blas");
    if (!detail::changes_queue(state, stream_, stream, "Blas::on")) {
        return {stream, owner_, origin_};
    }
    const detail::CurrentContext scope{state.context()};
    detail::require_running(LibraryId::cublas, "Blas::on");
    const detail::Owner& origin = origin_ ? origin_ : owner_;
    return {stream,
            detail::blas_for(static_cast<BlasState&>(*origin), detail::state_of(stream), detail::settings_of(state)),
            origin};
}

} // namespace cushim
