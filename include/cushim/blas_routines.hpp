// The routines of `Blas`, declared once for its four element types. Include <cushim/blas.hpp> to use them.
//
// In the formulas a matrix is what its view stands for: pass `a.transposed()` or `a.adjoint()` for the other forms.
// Layouts may be mixed freely. For real types, "Hermitian" means symmetric and conjugation does nothing.
#pragma once

#include <cushim/matrix_view.hpp>

#include <array>
#include <concepts>
#include <span>

namespace cushim {

/// Where the symmetric, triangular or diagonal matrix stands in a product.
enum class Side { left, right };

/// Whether a triangular matrix's diagonal is read, or taken to be all ones.
enum class Diagonal { stored, unit };

/// The plane rotation that takes (x, y) to (c x + s y, c y - conj(s) x).
template <class T>
struct Rotation {
    detail::Real<T> c{1};
    T s{};
};

/// Level 1, and copies between the host and the device.
template <class T>
class BlasLevel1 {
    using Real = detail::Real<T>;
    using In = const VectorView<const T>&;
    using Out = const VectorView<T>&;

public:
    /// Copies that are done when they return. Host memory with no gaps must have exactly the view's elements.
    void set_vector(Out x, std::span<const T> host, std::size_t host_stride = 1) const;
    void get_vector(In x, std::span<T> host, std::size_t host_stride = 1) const;
    /// The host's matrix has the view's layout. A leading dimension of zero means no padding.
    void set_matrix(const MatrixView<T>& a, std::span<const T> host, std::size_t host_leading_dimension = 0) const;
    void get_matrix(const MatrixView<const T>& a, std::span<T> host, std::size_t host_leading_dimension = 0) const;

    /// x = alpha x
    void scal(T alpha, Out x) const;
    /// y = alpha x + y
    void axpy(T alpha, In x, Out y) const;
    /// y = x
    void copy(In x, Out y) const;
    void swap(Out x, Out y) const;

    /// These wait for the stream, and so throw `Error` while it is capturing. `dotc` conjugates x; `dot` does not.
    [[nodiscard]] T dot(In x, In y) const;
    [[nodiscard]] T dotc(In x, In y) const;
    [[nodiscard]] Real nrm2(In x) const;
    /// The sum of |re| + |im|.
    [[nodiscard]] Real asum(In x) const;
    /// The first index, counted from zero, at which |re| + |im| is greatest or least. x must not be empty.
    [[nodiscard]] std::size_t iamax(In x) const;
    [[nodiscard]] std::size_t iamin(In x) const;

    /// These only queue the work. `result` has one element.
    void dot_async(In x, In y, Out result) const;
    void dotc_async(In x, In y, Out result) const;
    void nrm2_async(In x, const VectorView<Real>& result) const;
    void asum_async(In x, const VectorView<Real>& result) const;

    /// The rotation that takes (a, b) to (r, 0).
    [[nodiscard]] Rotation<T> rotg(T a, T b) const;
    void rot(Out x, Out y, const Rotation<T>& rotation) const;
    /// The modified rotation, as BLAS lays it out: flag, h11, h21, h12, h22.
    [[nodiscard]] std::array<T, 5> rotmg(T& d1, T& d2, T& x1, T y1) const
        requires std::floating_point<T>;
    void rotm(Out x, Out y, const std::array<T, 5>& rotation) const
        requires std::floating_point<T>;
};

template <class T>
class BlasLevel2 {
    using Real = detail::Real<T>;
    using In = const VectorView<const T>&;
    using Out = const VectorView<T>&;
    using Matrix = const MatrixView<const T>&;
    using Band = const BandView<const T>&;
    using Packed = const PackedView<const T>&;

public:
    /// y = alpha A x + beta y, for a general, a symmetric or a Hermitian A.
    void gemv(T alpha, Matrix a, In x, T beta, Out y) const;
    void gbmv(T alpha, Band a, In x, T beta, Out y) const;
    void symv(Triangle triangle, T alpha, Matrix a, In x, T beta, Out y) const;
    void hemv(Triangle triangle, T alpha, Matrix a, In x, T beta, Out y) const;
    void hbmv(T alpha, Band a, In x, T beta, Out y) const;
    void hpmv(T alpha, Packed a, In x, T beta, Out y) const;
    void sbmv(T alpha, Band a, In x, T beta, Out y) const
        requires std::floating_point<T>;
    void spmv(T alpha, Packed a, In x, T beta, Out y) const
        requires std::floating_point<T>;

    /// x = A x, for a triangular A.
    void trmv(Triangle triangle, Diagonal diagonal, Matrix a, Out x) const;
    void tbmv(Diagonal diagonal, Band a, Out x) const;
    void tpmv(Diagonal diagonal, Packed a, Out x) const;

    /// x = inverse(A) x, for a triangular A. Nothing tests whether A is singular.
    void trsv(Triangle triangle, Diagonal diagonal, Matrix a, Out x) const;
    void tbsv(Diagonal diagonal, Band a, Out x) const;
    void tpsv(Diagonal diagonal, Packed a, Out x) const;

    /// A += alpha x y^T, and A += alpha x y^H.
    void ger(T alpha, In x, In y, const MatrixView<T>& a) const;
    void gerc(T alpha, In x, In y, const MatrixView<T>& a) const;

    /// A += alpha x x^T
    void syr(Triangle triangle, T alpha, In x, const MatrixView<T>& a) const;
    void spr(T alpha, In x, const PackedView<T>& a) const
        requires std::floating_point<T>;
    /// A += alpha x x^H
    void her(Triangle triangle, Real alpha, In x, const MatrixView<T>& a) const;
    void hpr(Real alpha, In x, const PackedView<T>& a) const;

    /// A += alpha x y^T + alpha y x^T
    void syr2(Triangle triangle, T alpha, In x, In y, const MatrixView<T>& a) const;
    void spr2(T alpha, In x, In y, const PackedView<T>& a) const
        requires std::floating_point<T>;
    /// A += alpha x y^H + conj(alpha) y x^H
    void her2(Triangle triangle, T alpha, In x, In y, const MatrixView<T>& a) const;
    void hpr2(T alpha, In x, In y, const PackedView<T>& a) const;
};

template <class T>
class BlasLevel3 {
    using Real = detail::Real<T>;
    using In = const MatrixView<const T>&;
    using Out = const MatrixView<T>&;
    using Batch = const MatrixBatchView<const T>&;

public:
    /// C = alpha A B + beta C
    void gemm(T alpha, In a, In b, T beta, Out c) const;
    /// The same for each matrix of `c`. An input that is a single matrix serves them all.
    void gemm_batched(T alpha, Batch a, Batch b, T beta, const MatrixBatchView<T>& c) const;

    /// C = alpha A B + beta C on the left, or alpha B A + beta C on the right, for a symmetric or a Hermitian A.
    void symm(Side side, Triangle triangle, T alpha, In a, In b, T beta, Out c) const;
    void hemm(Side side, Triangle triangle, T alpha, In a, In b, T beta, Out c) const;

    /// C = alpha A A^T + beta C, and the same with A^H, in one triangle of C.
    void syrk(Triangle triangle, T alpha, In a, T beta, Out c) const;
    void herk(Triangle triangle, Real alpha, In a, Real beta, Out c) const;
    /// C = alpha A B^T + alpha B A^T + beta C, and C = alpha A B^H + conj(alpha) B A^H + beta C.
    void syr2k(Triangle triangle, T alpha, In a, In b, T beta, Out c) const;
    void her2k(Triangle triangle, T alpha, In a, In b, Real beta, Out c) const;

    /// C = alpha A B on the left, or alpha B A on the right, for a triangular A. `c` may be `b`.
    void trmm(Side side, Triangle triangle, Diagonal diagonal, T alpha, In a, In b, Out c) const;
    /// B = alpha inverse(A) B on the left, or alpha B inverse(A) on the right, for a triangular A.
    void trsm(Side side, Triangle triangle, Diagonal diagonal, T alpha, In a, Out b) const;

    /// C = alpha A + beta B, which also transposes and changes layouts. `c` may be `a` or `b`.
    void geam(T alpha, In a, T beta, In b, Out c) const;
    /// C = diag(x) A on the left, or A diag(x) on the right. `c` may be `a`.
    void dgmm(Side side, const VectorView<const T>& x, In a, Out c) const;
};

/// Products of `__half` or of `__nv_bfloat16`, into the same type or into `float`. All sums are in `float`.
template <class In, class Out>
class BlasHalfProducts {
public:
    void gemm(float alpha, const MatrixView<const In>& a, const MatrixView<const In>& b, float beta,
              const MatrixView<Out>& c) const;
    void gemm_batched(float alpha, const MatrixBatchView<const In>& a, const MatrixBatchView<const In>& b, float beta,
                      const MatrixBatchView<Out>& c) const;
};

namespace detail {

template <class... T>
struct BlasHalfOverloads : BlasHalfProducts<T, T>..., BlasHalfProducts<T, float>... {
    using BlasHalfProducts<T, T>::gemm..., BlasHalfProducts<T, float>::gemm..., BlasHalfProducts<T, T>::gemm_batched...,
        BlasHalfProducts<T, float>::gemm_batched...;
};
using BlasHalves = BlasHalfOverloads<__half, __nv_bfloat16>;

/// Makes the routines of all the types overloads of one another.
template <class... T>
struct BlasOverloads : BlasLevel1<T>..., BlasLevel2<T>..., BlasLevel3<T>..., BlasHalves {
    using BlasHalves::gemm, BlasHalves::gemm_batched;
    using BlasLevel1<T>::set_vector..., BlasLevel1<T>::get_vector..., BlasLevel1<T>::set_matrix...,
        BlasLevel1<T>::get_matrix..., BlasLevel1<T>::scal..., BlasLevel1<T>::axpy..., BlasLevel1<T>::copy...,
        BlasLevel1<T>::swap..., BlasLevel1<T>::dot..., BlasLevel1<T>::dotc..., BlasLevel1<T>::nrm2...,
        BlasLevel1<T>::asum..., BlasLevel1<T>::iamax..., BlasLevel1<T>::iamin..., BlasLevel1<T>::dot_async...,
        BlasLevel1<T>::dotc_async..., BlasLevel1<T>::nrm2_async..., BlasLevel1<T>::asum_async...,
        BlasLevel1<T>::rotg..., BlasLevel1<T>::rot..., BlasLevel1<T>::rotmg..., BlasLevel1<T>::rotm...;
    using BlasLevel2<T>::gemv..., BlasLevel2<T>::gbmv..., BlasLevel2<T>::symv..., BlasLevel2<T>::hemv...,
        BlasLevel2<T>::hbmv..., BlasLevel2<T>::hpmv..., BlasLevel2<T>::sbmv..., BlasLevel2<T>::spmv...,
        BlasLevel2<T>::trmv..., BlasLevel2<T>::tbmv..., BlasLevel2<T>::tpmv..., BlasLevel2<T>::trsv...,
        BlasLevel2<T>::tbsv..., BlasLevel2<T>::tpsv..., BlasLevel2<T>::ger..., BlasLevel2<T>::gerc...,
        BlasLevel2<T>::syr..., BlasLevel2<T>::spr..., BlasLevel2<T>::her..., BlasLevel2<T>::hpr...,
        BlasLevel2<T>::syr2..., BlasLevel2<T>::spr2..., BlasLevel2<T>::her2..., BlasLevel2<T>::hpr2...;
    using BlasLevel3<T>::gemm..., BlasLevel3<T>::gemm_batched..., BlasLevel3<T>::symm..., BlasLevel3<T>::hemm...,
        BlasLevel3<T>::syrk..., BlasLevel3<T>::herk..., BlasLevel3<T>::syr2k..., BlasLevel3<T>::her2k...,
        BlasLevel3<T>::trmm..., BlasLevel3<T>::trsm..., BlasLevel3<T>::geam..., BlasLevel3<T>::dgmm...;
};

} // namespace detail
} // namespace cushim
