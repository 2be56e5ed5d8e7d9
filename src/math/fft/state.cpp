#include "math/fft/state.hpp"

namespace cushim::detail {

void Transform::aim(CUstream to_stream, CUdeviceptr to_work_area) {
    if (stream != to_stream) {
        call<&api::cufftSetStream>(handle, to_stream);
        stream = to_stream;
    }
    if (owned && work_bytes != 0 && work_area != to_work_area) {
        call<&api::cufftSetWorkArea>(handle, pointer_at(to_work_area));
        work_area = to_work_area;
    }
}

void FftState::give_out() noexcept {
    if (given_out || has_shut_down(library)) {
        return;
    }
    if (const CurrentContext scope{context(), std::nothrow}) {
        const std::scoped_lock lock{mutex};
        given_out = true;
        restore_if_given_out();
    }
}

void FftState::restore_if_given_out() noexcept try {
    if (Transform& raw = transforms.front(); given_out) {
        raw.aim(home->is_open() ? home->handle : raw.stream.value_or(nullptr), home_work_area);
    }
} catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the next call sets what it needs, and reports it
}

TransformScope::TransformScope(FftState& plan, Transform& transform, const MathScope& scope) : plan_{plan} {
    if (plan.has_own_workspace && scope.capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, scope.call(),
             "a graph would share the work area of this borrowed plan; capture an FftPlan of your own");
    }
    if (!transform.owned) {
        transform.stream.reset(); // its owner may have set another
    }
    transform.aim(scope.stream(), transform.owned ? plan.work_area.reserve(transform.work_bytes, scope) : 0);
}

} // namespace cushim::detail
