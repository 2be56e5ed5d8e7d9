// cuBLAS on buffers and streams.
#pragma once

#include <cushim/libraries.hpp>

#if !CUSHIM_HAS_CUBLAS
#error "This cushim was built without cuBLAS. Give it cuBLAS's headers, and list cublas in its option 'libraries'."
#endif

#include <cushim/api/cublas.hpp>
#include <cushim/blas_routines.hpp>
#include <cushim/error.hpp>

namespace cushim {

struct BlasOptions {
    /// CUBLAS_TF32_TENSOR_OP_MATH trades the precision of `float` products for speed.
    cublasMath_t math_mode{CUBLAS_DEFAULT_MATH};
};

struct MixedGemmOptions {
    /// Left out: CUBLAS_COMPUTE_32I for an integer C, 64F for a double one, and 32F otherwise. All sums, partial
    /// ones too, are of this type.
    std::optional<cublasComputeType_t> compute{};
    cublasGemmAlgo_t algorithm{CUBLAS_GEMM_DEFAULT};
};

/// A shared handle to cuBLAS, which queues its work on one stream. Its routines are in <cushim/blas_routines.hpp>, for
/// `float`, `double` and their `std::complex`. `gemm` and `gemm_batched` take `__half` and `__nv_bfloat16` too.
///
/// A routine throws `Error`, with nothing queued, if the shapes do not agree, an output overlaps another operand, or an
/// operand belongs to another context. Threads may share one, and take turns. Leave the stream and the pointer mode of
/// the handle from `get` as they are.
class Blas : public detail::BlasOverloads<float, double, std::complex<float>, std::complex<double>>,
             public detail::Handle<Blas, cublasHandle_t> {
public:
    Blas() noexcept = default;

    /// Throws `Error`, saying what to install, if the machine has no cuBLAS.
    explicit Blas(const Stream& stream, const BlasOptions& options = {});

    /// Wraps someone else's handle of the stream's context, and never destroys it. Each call puts the handle's stream
    /// and modes back as it found them. A call on another stream than the handle's own, or in a capture, makes cuBLAS
    /// forget a workspace from cublasSetWorkspace.
    [[nodiscard]] static Blas borrow(const Stream& stream, cublasHandle_t handle, KeepAlive keep_alive = {});

    [[nodiscard]] const Stream& stream() const noexcept { return stream_; }

    /// An object with the same settings for another stream of the context, and with a handle of its own. This one stays
    /// as it is, and keeps those handles for the streams that were used last, so a repeated call is cheap.
    [[nodiscard]] Blas on(const Stream& stream) const;

    /// C = alpha A B + beta C, with the types of cublasGemmEx: `__half` in and `float` out, for one. Each operand is a
    /// `MatrixView` or a `MatrixBatchView`. The scalars must be representable in the compute type's kind of number.
    template <class A, class B, class C>
    void gemm_mixed(std::complex<double> alpha, const A& a, const B& b, std::complex<double> beta, const C& c,
                    const MixedGemmOptions& options = {}) const {
        using In = typename A::value_type;
        using Out = typename C::value_type;
        gemm_any("Blas::gemm_mixed", alpha, detail::Access::state(MatrixBatchView<const In>{a}),
                 detail::Access::state(MatrixBatchView<const In>{b}), data_type<In>, beta,
                 detail::Access::state(MatrixBatchView<Out>{c}), data_type<Out>, options);
    }

private:
    static constexpr const char* type_name = "Blas";
    friend detail::Access;
    template <class In, class Out>
    friend class cushim::BlasHalfProducts;
    Blas(Stream stream, detail::Owner owner, detail::Owner origin) noexcept
        : Handle{std::move(owner)}, stream_{std::move(stream)}, origin_{std::move(origin)} {}

    void gemm_any(const char* name, std::complex<double> alpha, const detail::Matrix& a, const detail::Matrix& b,
                  cudaDataType input, std::complex<double> beta, const detail::Matrix& c, cudaDataType output,
                  const MixedGemmOptions& options) const;

    Stream stream_;
    /// If `on` made this one, the state of the first `Blas`, which has the handles.
    detail::Owner origin_;
};

} // namespace cushim
