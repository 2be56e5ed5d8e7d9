#include "math/blas/gemm.hpp"

#include "math/element.hpp"

namespace cushim {
namespace detail {
namespace {

cublasComputeType_t usual_compute(const NumberType& output) noexcept {
    return output.type == CUDA_R_32I ? CUBLAS_COMPUTE_32I : output.is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/// In every combination that cuBLAS has, the scalars are of C's precision unless that is less than the compute type's.
cudaDataType scalar_type(cublasComputeType_t compute, const NumberType& output) noexcept {
    if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) {
        return CUDA_R_16F;
    }
    return output.size < sizeof(float) ? CUDA_R_32F : output.type;
}

} // namespace

Gemm::Gemm(const char* call, const Operand& left, const Operand& right, const Operand& result)
    : a{left}, b{right}, c{result} {
    require_equal(columns(a), rows(b), call);
    require_equal(rows(a), rows(c), call);
    require_equal(columns(b), columns(c), call);
    for (const Operand* input : {&a, &b}) {
        if (input->shape.count != 1) {
            require_equal({*input, input->shape.count, "matrices"}, {c, c.shape.count, "matrices"}, call);
        }
    }
    if (c.shape.count > 1) {
        require_distinct(stored_shape(c.shape), call, "the memory of C");
    }
    if (c.row_major()) {
        std::swap(a, b);
        a.transpose();
        b.transpose();
        c.transpose();
    }
}

} // namespace detail

void Blas::gemm_any(const char* name, std::complex<double> alpha, const detail::Matrix& a, const detail::Matrix& b,
                    cudaDataType input, std::complex<double> beta, const detail::Matrix& c, cudaDataType output,
                    const MixedGemmOptions& options) const {
    const detail::NumberType& in = detail::number_type(input);
    const detail::NumberType& out = detail::number_type(output);
    detail::Gemm gemm{name, {"A", a, in.size, "view"}, {"B", b, in.size, "view"}, {"C", c, out.size, "view"}};
    const cublasComputeType_t compute = options.compute.value_or(detail::usual_compute(out));
    const detail::AnyScalar scale{alpha, detail::scalar_type(compute, out), name};
    const detail::AnyScalar keep{beta, detail::scalar_type(compute, out), name};
    detail::BlasCall call{*this, name, {&gemm.a, &gemm.b}, {&gemm.c}};
    if (input == CUDA_C_32F) {
        gemm.restage<std::complex<float>>(call);
    } else if (input == CUDA_C_64F) {
        gemm.restage<std::complex<double>>(call);
    }
    if (out.size < sizeof(float)) {
        call.sum_in_compute_type();
    }
    const auto& [x, y, z] = gemm;
    using detail::pointer_at;
    const bool single = z.shape.count == 1;
    const cublasStatus_t result =
        single ? api::cublasGemmEx_64(call, x.op(), y.op(), z.rows(), z.columns(), x.columns(), scale.get(),
                                      pointer_at(x.address), input, x.ld(), pointer_at(y.address), input, y.ld(),
                                      keep.get(), pointer_at(z.address), output, z.ld(), compute, options.algorithm)
               : api::cublasGemmStridedBatchedEx_64(call, x.op(), y.op(), z.rows(), z.columns(), x.columns(),
                                                    scale.get(), pointer_at(x.address), input, x.ld(), batch_stride(x),
                                                    pointer_at(y.address), input, y.ld(), batch_stride(y), keep.get(),
                                                    pointer_at(z.address), output, z.ld(), batch_stride(z),
                                                    detail::as_signed(z.shape.count), compute, options.algorithm);
    if (result == CUBLAS_STATUS_NOT_SUPPORTED) {
        throw Error{result, name,
                    detail::concat("cuBLAS cannot multiply ", in.name, " into ", out.name,
                                   " with this compute type and algorithm on this device",
                                   input == CUDA_R_8I ? "; int8_t needs a row-major A, a column-major B, and addresses "
                                                        "and leading dimensions that are multiples of 4"
                                                      : "")};
    }
    check(result, single ? "cublasGemmEx_64" : "cublasGemmStridedBatchedEx_64");
}

template <class In, class Out>
void BlasHalfProducts<In, Out>::gemm(float alpha, const MatrixView<const In>& a, const MatrixView<const In>& b,
                                     float beta, const MatrixView<Out>& c) const {
    using detail::Access;
    detail::blas_of(this).gemm_any("Blas::gemm", alpha, Access::state(a), Access::state(b), data_type<In>, beta,
                                   Access::state(c), data_type<Out>, {});
}

template <class In, class Out>
void BlasHalfProducts<In, Out>::gemm_batched(float alpha, const MatrixBatchView<const In>& a,
                                             const MatrixBatchView<const In>& b, float beta,
                                             const MatrixBatchView<Out>& c) const {
    using detail::Access;
    detail::blas_of(this).gemm_any("Blas::gemm_batched", alpha, Access::state(a), Access::state(b), data_type<In>, beta,
                                   Access::state(c), data_type<Out>, {});
}

template class BlasHalfProducts<__half, __half>;
template class BlasHalfProducts<__half, float>;
template class BlasHalfProducts<__nv_bfloat16, __nv_bfloat16>;
template class BlasHalfProducts<__nv_bfloat16, float>;

} // namespace cushim
