// Where a matrix is the conjugate of what cuBLAS can read, the whole formula is conjugated: that touches only vectors.
#include "math/blas/call.hpp"

namespace cushim {
namespace detail {
namespace {

using Storage = MatrixShape::Storage;
enum class Symmetry { none, symmetric, hermitian };

/// Of the column-major band in its memory.
std::int64_t stored_below(const Operand& a) noexcept {
    return as_signed(a.row_major() ? a.shape.above : a.shape.below);
}
std::int64_t stored_above(const Operand& a) noexcept {
    return as_signed(a.row_major() ? a.shape.below : a.shape.above);
}
std::int64_t bandwidth(const Operand& a) noexcept {
    return as_signed(a.shape.below + a.shape.above);
}

/// y = alpha A x + beta y
template <class T>
void product(const Blas& blas, const char* name, Symmetry symmetry, T alpha, const Operand& a,
             const VectorView<const T>& x_view, T beta, const VectorView<T>& y_view) {
    Operand x{"x", x_view};
    const Operand y{"y", y_view};
    if (symmetry != Symmetry::none) {
        require_triangle(a, name);
    }
    require_equal(columns(a), elements(x), name);
    require_equal(rows(a), elements(y), name);
    BlasCall call{blas, name, {&a, &x}, {&y}};
    if (x.size() == 0) {
        // BLAS's gemv would skip y = beta y.
        CUSHIM_ROUTINE(geam)(call, CUBLAS_OP_N, CUBLAS_OP_N, 1, y.size(), HostScalar{beta}, at<T>(y), y.inc(),
                             HostScalar{T{}}, at<T>(y), y.inc(), at<T>(y), y.inc());
        return;
    }
    const bool conjugated = symmetry == Symmetry::none        ? a.bare_conjugate()
                            : symmetry == Symmetry::symmetric ? a.shape.conjugated
                                                              : a.mirrored();
    if (conjugated) {
        call.conjugate_copy<T>(x);
        call.conjugate<T>(y);
    }
    HostScalar scale{conjugated ? conjugate_of(alpha) : alpha};
    HostScalar keep{conjugated ? conjugate_of(beta) : beta};
    const auto run = [&](auto routine, auto... matrix) {
        routine(call, matrix..., at<T>(x), x.inc(), keep, at<T>(y), y.inc());
    };
    if (symmetry == Symmetry::none && a.shape.storage == Storage::dense) {
        run(CUSHIM_ROUTINE(gemv_v2), a.op(), a.stored_rows(), a.stored_columns(), scale, at<T>(a), a.ld());
    } else if (symmetry == Symmetry::none) {
        run(CUSHIM_ROUTINE(gbmv_v2), a.op(), a.stored_rows(), a.stored_columns(), stored_below(a), stored_above(a),
            scale, at<T>(a), a.ld());
    } else if (symmetry == Symmetry::symmetric) {
        run(CUSHIM_ROUTINE(symv_v2), a.uplo(), a.rows(), scale, at<T>(a), a.ld());
    } else if (a.shape.storage == Storage::dense) {
        run(CUSHIM_ROUTINES(symv_v2, hemv_v2), a.uplo(), a.rows(), scale, at<T>(a), a.ld());
    } else if (a.shape.storage == Storage::band) {
        run(CUSHIM_ROUTINES(sbmv_v2, hbmv_v2), a.uplo(), a.rows(), bandwidth(a), scale, at<T>(a), a.ld());
    } else {
        run(CUSHIM_ROUTINES(spmv_v2, hpmv_v2), a.uplo(), a.rows(), scale, at<T>(a));
    }
    if (conjugated) {
        call.conjugate<T>(y);
    }
}

enum class Apply { matrix, inverse };

/// x = A x, or x = inverse(A) x
template <class T>
void triangular(const Blas& blas, const char* name, Apply apply, Diagonal diagonal, const Operand& a,
                const VectorView<T>& x_view) {
    const Operand x{"x", x_view};
    require_triangle(a, name);
    require_equal(columns(a), elements(x), name);
    BlasCall call{blas, name, {&a}, {&x}};
    const auto run = [&](auto multiply, auto solve, auto... matrix) {
        if (apply == Apply::matrix) {
            multiply(call, a.uplo(), a.op(), native(diagonal), a.rows(), matrix..., at<T>(x), x.inc());
        } else {
            solve(call, a.uplo(), a.op(), native(diagonal), a.rows(), matrix..., at<T>(x), x.inc());
        }
    };
    if (a.bare_conjugate()) {
        call.conjugate<T>(x);
    }
    if (a.shape.storage == Storage::dense) {
        run(CUSHIM_ROUTINE(trmv_v2), CUSHIM_ROUTINE(trsv_v2), at<T>(a), a.ld());
    } else if (a.shape.storage == Storage::band) {
        run(CUSHIM_ROUTINE(tbmv_v2), CUSHIM_ROUTINE(tbsv_v2), bandwidth(a), at<T>(a), a.ld());
    } else {
        run(CUSHIM_ROUTINE(tpmv_v2), CUSHIM_ROUTINE(tpsv_v2), at<T>(a));
    }
    if (a.bare_conjugate()) {
        call.conjugate<T>(x);
    }
}

/// A += alpha x y^T, or A += alpha x y^H
template <class T>
void outer_product(const Blas& blas, const char* name, bool conjugated, T alpha, Operand x, Operand y,
                   const Operand& a) {
    require_equal(rows(a), elements(x), name);
    require_equal(columns(a), elements(y), name);
    BlasCall call{blas, name, {&x, &y}, {&a}};
    const auto run = [&](auto routine) {
        routine(call, x.size(), y.size(), HostScalar{alpha}, at<T>(x), x.inc(), at<T>(y), y.inc(), at<T>(a), a.ld());
    };
    if (a.row_major()) {
        if (conjugated) {
            call.conjugate_copy<T>(y);
        }
        std::swap(x, y);
    }
    if (conjugated && !a.row_major()) {
        run(CUSHIM_ROUTINES(ger_v2, gerc_v2));
    } else {
        run(CUSHIM_ROUTINES(ger_v2, geru_v2));
    }
}

/// The update of a triangle by one vector, or by two.
template <class T>
void update(const Blas& blas, const char* name, Symmetry symmetry, T alpha, Operand x, std::optional<Operand> y,
            const Operand& a) {
    require_triangle(a, name);
    require_equal(rows(a), elements(x), name);
    require_equal(rows(a), elements(y.value_or(x)), name);
    BlasCall call{blas, name, {&x, y ? &*y : nullptr}, {&a}};
    if (symmetry == Symmetry::hermitian && a.mirrored()) {
        alpha = conjugate_of(alpha);
        call.conjugate_copy<T>(x);
        if (y) {
            call.conjugate_copy<T>(*y);
        }
    }
    const auto run = [&](auto by_one, auto one_alpha, auto by_two, auto... matrix) {
        if (y) {
            by_two(call, a.uplo(), a.rows(), HostScalar{alpha}, at<T>(x), x.inc(), at<T>(*y), y->inc(), matrix...);
        } else {
            by_one(call, a.uplo(), a.rows(), HostScalar{one_alpha}, at<T>(x), x.inc(), matrix...);
        }
    };
    if (symmetry == Symmetry::symmetric) {
        run(CUSHIM_ROUTINE(syr_v2), alpha, CUSHIM_ROUTINE(syr2_v2), at<T>(a), a.ld());
    } else if (a.shape.storage == Storage::dense) {
        run(CUSHIM_ROUTINES(syr_v2, her_v2), std::real(alpha), CUSHIM_ROUTINES(syr2_v2, her2_v2), at<T>(a), a.ld());
    } else {
        run(CUSHIM_ROUTINES(spr_v2, hpr_v2), std::real(alpha), CUSHIM_ROUTINES(spr2_v2, hpr2_v2), at<T>(a));
    }
}

} // namespace
} // namespace detail

using detail::Apply;
using detail::blas_of;
using detail::Operand;
using detail::Symmetry;

template <class T>
void BlasLevel2<T>::gemv(T alpha, Matrix a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::gemv", Symmetry::none, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::gbmv(T alpha, Band a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::gbmv", Symmetry::none, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::symv(Triangle triangle, T alpha, Matrix a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::symv", Symmetry::symmetric, alpha, {"A", a, triangle}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::hemv(Triangle triangle, T alpha, Matrix a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::hemv", Symmetry::hermitian, alpha, {"A", a, triangle}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::hbmv(T alpha, Band a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::hbmv", Symmetry::hermitian, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::hpmv(T alpha, Packed a, In x, T beta, Out y) const {
    detail::product<T>(blas_of(this), "Blas::hpmv", Symmetry::hermitian, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::sbmv(T alpha, Band a, In x, T beta, Out y) const
    requires std::floating_point<T>
{
    detail::product<T>(blas_of(this), "Blas::sbmv", Symmetry::hermitian, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::spmv(T alpha, Packed a, In x, T beta, Out y) const
    requires std::floating_point<T>
{
    detail::product<T>(blas_of(this), "Blas::spmv", Symmetry::hermitian, alpha, {"A", a}, x, beta, y);
}

template <class T>
void BlasLevel2<T>::trmv(Triangle triangle, Diagonal diagonal, Matrix a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::trmv", Apply::matrix, diagonal, {"A", a, triangle}, x);
}

template <class T>
void BlasLevel2<T>::tbmv(Diagonal diagonal, Band a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::tbmv", Apply::matrix, diagonal, {"A", a}, x);
}

template <class T>
void BlasLevel2<T>::tpmv(Diagonal diagonal, Packed a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::tpmv", Apply::matrix, diagonal, {"A", a}, x);
}

template <class T>
void BlasLevel2<T>::trsv(Triangle triangle, Diagonal diagonal, Matrix a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::trsv", Apply::inverse, diagonal, {"A", a, triangle}, x);
}

template <class T>
void BlasLevel2<T>::tbsv(Diagonal diagonal, Band a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::tbsv", Apply::inverse, diagonal, {"A", a}, x);
}

template <class T>
void BlasLevel2<T>::tpsv(Diagonal diagonal, Packed a, Out x) const {
    detail::triangular<T>(blas_of(this), "Blas::tpsv", Apply::inverse, diagonal, {"A", a}, x);
}

template <class T>
void BlasLevel2<T>::ger(T alpha, In x, In y, const MatrixView<T>& a) const {
    detail::outer_product<T>(blas_of(this), "Blas::ger", false, alpha, {"x", x}, {"y", y}, {"A", a});
}

template <class T>
void BlasLevel2<T>::gerc(T alpha, In x, In y, const MatrixView<T>& a) const {
    detail::outer_product<T>(blas_of(this), "Blas::gerc", true, alpha, {"x", x}, {"y", y}, {"A", a});
}

template <class T>
void BlasLevel2<T>::syr(Triangle triangle, T alpha, In x, const MatrixView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::syr", Symmetry::symmetric, alpha, {"x", x}, {}, {"A", a, triangle});
}

template <class T>
void BlasLevel2<T>::spr(T alpha, In x, const PackedView<T>& a) const
    requires std::floating_point<T>
{
    detail::update<T>(blas_of(this), "Blas::spr", Symmetry::hermitian, alpha, {"x", x}, {}, {"A", a});
}

template <class T>
void BlasLevel2<T>::her(Triangle triangle, Real alpha, In x, const MatrixView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::her", Symmetry::hermitian, alpha, {"x", x}, {}, {"A", a, triangle});
}

template <class T>
void BlasLevel2<T>::hpr(Real alpha, In x, const PackedView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::hpr", Symmetry::hermitian, alpha, {"x", x}, {}, {"A", a});
}

template <class T>
void BlasLevel2<T>::syr2(Triangle triangle, T alpha, In x, In y, const MatrixView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::syr2", Symmetry::symmetric, alpha, {"x", x}, Operand{"y", y},
                      {"A", a, triangle});
}

template <class T>
void BlasLevel2<T>::spr2(T alpha, In x, In y, const PackedView<T>& a) const
    requires std::floating_point<T>
{
    detail::update<T>(blas_of(this), "Blas::spr2", Symmetry::hermitian, alpha, {"x", x}, Operand{"y", y}, {"A", a});
}

template <class T>
void BlasLevel2<T>::her2(Triangle triangle, T alpha, In x, In y, const MatrixView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::her2", Symmetry::hermitian, alpha, {"x", x}, Operand{"y", y},
                      {"A", a, triangle});
}

template <class T>
void BlasLevel2<T>::hpr2(T alpha, In x, In y, const PackedView<T>& a) const {
    detail::update<T>(blas_of(this), "Blas::hpr2", Symmetry::hermitian, alpha, {"x", x}, Operand{"y", y}, {"A", a});
}

CUSHIM_FOR_EACH_TYPE(BlasLevel2);

} // namespace cushim
