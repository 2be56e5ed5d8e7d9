// The scope and the checks of the routines.
#include "math/blas/call.hpp"
#include "math/blas/state.hpp"

#include <algorithm>
#include <bit>

namespace cushim::detail {
namespace {

std::string described(const Count& count) {
    const Operand& of = count.of;
    const bool vector = std::string_view{count.unit} == "elements";
    return concat(of.name, vector ? "" : concat(" (", to_text(of.shape), ")"), " has ", count.value, " ", count.unit);
}

void require_apart(const Operand& output, const Operand& other, const char* call) {
    const Span& a = *output.span;
    const Span& b = *other.span;
    if (a.address < b.address + b.bytes && b.address < a.address + a.bytes &&
        overlap({a.address, output.element_size, stored_shape(output.shape)},
                {b.address, other.element_size, stored_shape(other.shape)})) {
        reject(call, "the output ", output.name, " overlaps ", other.name);
    }
}

/// cuBLAS needs 16 KiB, and can use up to 32 MiB, mostly for partial sums. Each graph has its own, so a small call gets
/// a small one.
std::size_t workspace_for(BlasCall::Operands inputs, BlasCall::Operands outputs) noexcept {
    constexpr std::size_t least = std::size_t{256} << 10;
    constexpr std::size_t most = std::size_t{32} << 20;
    std::size_t bytes = 0;
    for (const auto& operands : {inputs, outputs}) {
        for (const Operand* operand : operands) {
            bytes += operand != nullptr ? std::min(operand->span->bytes, most) : 0;
        }
    }
    return std::bit_ceil(std::clamp(4 * bytes, least, most));
}

} // namespace

bool Operand::is(const Operand& other) const noexcept {
    return address == other.address && shape.layout == other.shape.layout && shape.leading == other.shape.leading &&
           shape.conjugated == other.shape.conjugated;
}

void require_equal(const Count& a, const Count& b, const char* call) {
    if (a.value != b.value) [[unlikely]] {
        reject(call, described(a), ", but ", described(b));
    }
}

void require_same_size(const Operand& a, const Operand& b, const char* call) {
    require_equal(rows(a), rows(b), call);
    require_equal(columns(a), columns(b), call);
}

void require_triangle(const Operand& a, const char* call) {
    if (a.shape.rows != a.shape.columns) {
        reject(call, a.name, " must be square, and is ", to_text(a.shape));
    }
    if (a.shape.below != 0 && a.shape.above != 0) {
        reject(call, a.name, " must be given by one triangle, and has ", a.shape.below, " diagonals below and ",
               a.shape.above, " above");
    }
}

BlasCall::BlasCall(const Blas& blas, const char* name, Operands inputs, Operands outputs, Until until)
    : state_{state_as<BlasState>(Access::owner(blas), "Blas")}, handle_{state_.handle},
      scope_{state_, blas.stream(), name, until} {
    for (const Operand* input : inputs) {
        if (input != nullptr) {
            scope_.use(*input->span, input->name);
        }
    }
    for (const auto* output = outputs.begin(); output != outputs.end(); ++output) {
        const auto apart = [&](const Operand* other) {
            if (other != nullptr) {
                require_apart(**output, *other, name);
            }
        };
        scope_.use(*(*output)->span, (*output)->name);
        std::for_each(inputs.begin(), inputs.end(), apart);
        std::for_each(outputs.begin(), output, apart);
    }
    former_.handle = handle_;
    if (state_.borrowed) {
        take_over_handle();
    }
    if (until == Until::queued && scope_.capturing()) {
        const std::size_t bytes = workspace_for(inputs, outputs);
        void* workspace = pointer_at(state_.for_graphs.reserve(bytes, scope_));
        // Setting the stream is the way back to cuBLAS's own workspace.
        if (!former_.stream) {
            call<&api::cublasGetStream_v2>(handle_, &former_.stream.emplace(scope_.stream()));
        }
        call<&api::cublasSetWorkspace_v2>(handle_, workspace, bytes);
    }
}

void BlasCall::take_over_handle() {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t mode{};
    call<&api::cublasGetStream_v2>(handle_, &stream);
    call<&api::cublasGetPointerMode_v2>(handle_, &mode);
    if ((stream != nullptr ? stream : CU_STREAM_LEGACY) != scope_.stream()) {
        former_.stream = stream;
        call<&api::cublasSetStream_v2>(handle_, scope_.stream());
    }
    if (mode != CUBLAS_POINTER_MODE_HOST) {
        former_.pointer_mode = mode;
        call<&api::cublasSetPointerMode_v2>(handle_, CUBLAS_POINTER_MODE_HOST);
    }
}

BlasCall::Former::~Former() {
    if (stream) {
        api::cublasSetStream_v2(handle, *stream);
    }
    if (pointer_mode) {
        api::cublasSetPointerMode_v2(handle, *pointer_mode);
    }
    if (math_mode) {
        api::cublasSetMathMode(handle, *math_mode);
    }
}

void BlasCall::results_on_device() {
    former_.pointer_mode = former_.pointer_mode.value_or(CUBLAS_POINTER_MODE_HOST);
    call<&api::cublasSetPointerMode_v2>(handle_, CUBLAS_POINTER_MODE_DEVICE);
}

void BlasCall::sum_in_compute_type() {
    cublasMath_t mode{};
    call<&api::cublasGetMathMode>(handle_, &mode);
    former_.math_mode = mode;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): this one is a flag
    const auto strict = static_cast<cublasMath_t>(mode | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    call<&api::cublasSetMathMode>(handle_, strict);
}

std::uint64_t BlasCall::scratch(std::size_t bytes) {
    return state_.workspaces.at(scratches_++).reserve(bytes, scope_);
}

} // namespace cushim::detail
