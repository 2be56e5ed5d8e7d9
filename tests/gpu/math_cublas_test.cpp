// Every routine in every form of its operands, at random sizes and strides, against plain loops in double precision.
#include "gpu/math_sweep.hpp"

#include <cushim/blas.hpp>

#include <algorithm>

using namespace cushim;
using namespace cushim::test;
using std::size_t;

#define TYPES float, double, std::complex<float>, std::complex<double>
#define RUN(...) run([&] { __VA_ARGS__; })
#define AGREES(data) CHECK((data).error() < tolerance<T>)

namespace {

using Entry = std::function<Z(size_t, size_t)>;
enum class Kind { general, symmetric, hermitian, triangular, unit };
enum class Store { dense, band, packed };

/// Bit 0 of `form` makes it row-major, bit 1 conjugated, and bit 2 names the upper triangle.
template <class T>
struct Mat : Data<T> {
    Mat(size_t m, size_t n, int form, Kind of = Kind::general, Store in = Store::dense, size_t count = 1)
        : Mat{m, n, form, of, in, count, std::max<size_t>((form & 1) != 0 ? n : m, 4) + draw(0, 3)} {}
    Mat(size_t m, size_t n, int form, Kind of, Store in, size_t count, size_t leading)
        : Data<T>{count * leading * ((form & 1) != 0 ? m : n), of >= Kind::triangular ? 1.0 / double(m) : 1,
                  draw(0, 3)},
          ld{leading}, rows{m}, columns{n}, by_rows{(form & 1) != 0}, conjugated{(form & 2) != 0},
          upper{(form & 4) != 0}, kind{of}, store{in} {
        for (size_t i = 0; kind >= Kind::hermitian && i < m; ++i) {
            at(i, i) = kind == Kind::hermitian ? at(i, i).real() : widen(narrow<T>(at(i, i) + 2.0));
        }
        this->upload();
    }
    [[nodiscard]] Triangle triangle() const { return upper ? Triangle::upper : Triangle::lower; }
    [[nodiscard]] Layout layout() const { return by_rows ? Layout::row_major : Layout::column_major; }
    [[nodiscard]] size_t below() const { return kind == Kind::general ? 1 : upper ? 0 : 2; }
    [[nodiscard]] size_t above() const { return kind == Kind::general || upper ? 2 : 0; }
    [[nodiscard]] bool stores(size_t i, size_t j) const {
        return store == Store::band ? i <= j + below() && j <= i + above()
                                    : kind == Kind::general || (upper ? i <= j : i >= j);
    }
    Z& at(size_t i, size_t j) {
        const size_t line = by_rows ? i : j;
        const size_t place = by_rows ? j : i;
        if (store == Store::packed) {
            return this->host[place + (upper != by_rows ? line * (line + 1) : line * (2 * rows - line - 1)) / 2];
        }
        return this->host[line * ld + place + (store == Store::band ? (by_rows ? below() : above()) - line : 0)];
    }
    Z operator()(size_t i, size_t j) {
        if (kind == Kind::unit && i == j) {
            return 1;
        }
        if (stores(i, j)) {
            return conjugated ? std::conj(at(i, j)) : at(i, j);
        }
        if (!stores(j, i) || (kind != Kind::symmetric && kind != Kind::hermitian)) {
            return 0;
        }
        return kind == Kind::hermitian ? std::conj((*this)(j, i)) : (*this)(j, i);
    }
    void expect(const Entry& entry) {
        std::vector<std::pair<Z*, Z>> changes;
        for (const Index& i : indices(Index{rows, columns})) {
            if (stores(i[0], i[1])) {
                changes.emplace_back(&at(i[0], i[1]), entry(i[0], i[1]));
            }
        }
        for (const auto& [place, value] : changes) {
            *place = value;
        }
    }
    template <template <class> class View>
    [[nodiscard]] View<const T> input(const View<T>& view) const {
        return conjugated ? view.transposed().adjoint() : View<const T>{view};
    }
    [[nodiscard]] MatrixView<T> out() const { return {this->device, rows, columns, layout(), ld}; }
    [[nodiscard]] PackedView<T> packed() const { return {this->device, rows, triangle(), layout()}; }
    [[nodiscard]] auto band() const {
        return input(BandView<T>{this->device, rows, columns, below(), above(), layout(), ld});
    }
    [[nodiscard]] auto in() const { return input(out()); }
    /// With one row-major column, a vector with a stride.
    [[nodiscard]] VectorView<T> vec() const { return out().column(0); }

    size_t ld, rows, columns;
    bool by_rows, conjugated, upper;
    Kind kind;
    Store store;
};

/// alpha A B + beta C, over `k` terms.
Entry product(Z alpha, const Entry& a, const Entry& b, size_t k, Z beta, const Entry& c) {
    return [=](size_t i, size_t j) {
        Z sum = beta * c(i, j);
        for (size_t l = 0; l < k; ++l) {
            sum += alpha * a(i, l) * b(l, j);
        }
        return sum;
    };
}

Entry turned(const Entry& a, bool conjugated) {
    return [=](size_t i, size_t j) { return conjugated ? std::conj(a(j, i)) : a(j, i); };
}

/// alpha A B^T + alpha B A^T + beta C, or its Hermitian form.
Entry two_sided(Z alpha, const Entry& a, const Entry& b, size_t k, Z beta, const Entry& c, bool h) {
    return product(alpha, a, turned(b, h), k, 1, product(h ? std::conj(alpha) : alpha, b, turned(a, h), k, beta, c));
}

template <class T>
const T alpha = narrow<T>({0.75, -0.5});
template <class T>
const T beta = narrow<T>({-1.25, 0.25});
using std::ref;

} // namespace

TEST_CASE_TEMPLATE("level 1", T, TYPES) {
    NEED_GPU();
    sweep(24, [](size_t number) {
        const Blas blas{gpu_stream()};
        const size_t n = draw_size(number < 4 ? 50000 : 1000);
        Mat<T> x{n, 1, 1}, y{n, 1, static_cast<int>(draw(0, 1))};
        Z dot, dotc;
        double squares = 0;
        std::vector<double> sizes;
        for (size_t i = 0; i < n; ++i) {
            dot += x(i, 0) * y(i, 0);
            dotc += std::conj(x(i, 0)) * y(i, 0);
            squares += std::norm(x(i, 0));
            sizes.push_back(std::abs(x(i, 0).real()) + std::abs(x(i, 0).imag()));
        }
        const double sum = std::accumulate(sizes.begin(), sizes.end(), 0.0);
        Data<T> dots{2};
        Data<detail::Real<T>> norms{2};
        RUN(blas.dot_async(x.vec(), y.vec(), dots.device.view(0, 1)));
        RUN(blas.dotc_async(x.vec(), y.vec(), dots.device.view(1)));
        RUN(blas.nrm2_async(x.vec(), norms.device.view(0, 1)));
        RUN(blas.asum_async(x.vec(), norms.device.view(1)));
        dots.host = {dot, dotc};
        norms.host = {std::sqrt(squares), sum};
        AGREES(dots);
        AGREES(norms);
        CHECK(distance({Z(blas.dot(x.vec(), y.vec())), Z(blas.dotc(x.vec(), y.vec()))}, dots.host) < tolerance<T>);
        CHECK(distance({blas.nrm2(x.vec()), blas.asum(x.vec())}, norms.host) < tolerance<T>);
        CHECK(sizes.at(blas.iamax(x.vec())) == *std::max_element(sizes.begin(), sizes.end()));
        CHECK(sizes.at(blas.iamin(x.vec())) == *std::min_element(sizes.begin(), sizes.end()));
        CHECK(unchanged(x, y));

        RUN(blas.scal(beta<T>, y.vec()));
        RUN(blas.axpy(alpha<T>, x.vec(), y.vec()));
        y.expect([&](size_t i, size_t) { return Z(alpha<T>) * x(i, 0) + Z(beta<T>) * y(i, 0); });
        AGREES(y);
        CHECK(unchanged(x));
        RUN(blas.swap(x.vec(), y.vec()));
        RUN(blas.copy(x.vec(), y.vec()));
        x.expect(ref(y));
        AGREES(x);
        AGREES(y);
    });
}

TEST_CASE_TEMPLATE("rotations and copies", T, TYPES) {
    NEED_GPU();
    const Blas blas{gpu_stream()};
    Data<T> dots{2};
    std::vector<T> pair{alpha<T>, T{}, beta<T>};
    blas.set_vector(dots.device, pair, 2);
    blas.rot(dots.device.view(0, 1), dots.device.view(1), blas.rotg(pair[0], pair[2]));
    const double length = std::hypot(std::abs(Z(pair[0])), std::abs(Z(pair[2])));
    CHECK(distance({std::abs(dots.download()[0]), dots.download()[1]}, {length, 0}) < tolerance<T>);
    if constexpr (!detail::IsComplex<T>) {
        T d1 = 1, d2 = 1, x1 = pair[0];
        blas.set_vector(dots.device, pair, 2);
        blas.rotm(dots.device.view(0, 1), dots.device.view(1), blas.rotmg(d1, d2, x1, pair[2]));
        CHECK(distance(dots.download(), {x1, 0}) < tolerance<T>);
    }
    Mat<T> from{3, 5, 1}, to{3, 5, 1};
    std::vector<T> host(19);
    blas.get_matrix(from.out(), host, 7);
    CHECK(Z(host[7 + 2]) == from(1, 2));
    blas.set_matrix(to.out(), host, 7);
    to.expect(ref(from));
    AGREES(to);
    blas.get_vector(from.vec(), pair);
    CHECK(Z(pair[2]) == from(2, 0));
}

TEST_CASE_TEMPLATE("level 2", T, TYPES) {
    NEED_GPU();
    const T s = alpha<T>, t = beta<T>;
    const auto forms = indices(Index{8, 5, 3});
    sweep(forms.size(), [&](size_t number) {
        const Blas blas{gpu_stream()};
        const Index& each = forms[number];
        const int form = static_cast<int>(each[0]);
        const auto kind = static_cast<Kind>(each[1]);
        const auto store = static_cast<Store>(each[2]);
        const bool dense = store == Store::dense, band = store == Store::band, h = kind == Kind::hermitian;
        if ((kind == Kind::general && store == Store::packed) || (kind == Kind::symmetric && !dense)) {
            return;
        }
        INFO("form ", form, ", kind ", each[1], ", store ", each[2]);
        const size_t m = 2 + draw_size(200), n = kind == Kind::general ? 2 + draw_size(200) : m;
        Mat<T> a{m, n, form, kind, store}, x{n, 1, 1}, y{m, 1, 1};
        const Triangle half = a.triangle();
        const auto u = x.vec(), v = y.vec();
        if (kind >= Kind::triangular) {
            const Diagonal d = kind == Kind::unit ? Diagonal::unit : Diagonal::stored;
            const Zs before = x.host;
            RUN(dense  ? blas.trmv(half, d, a.in(), u)
                : band ? blas.tbmv(d, a.band(), u)
                       : blas.tpmv(d, a.input(a.packed()), u));
            x.expect(product(1, ref(a), ref(x), n, 0, ref(x)));
            AGREES(x);
            x.upload();
            RUN(dense  ? blas.trsv(half, d, a.in(), u)
                : band ? blas.tbsv(d, a.band(), u)
                       : blas.tpsv(d, a.input(a.packed()), u));
            x.host = before;
            AGREES(x);
            CHECK(unchanged(a));
            return;
        }
        if (kind == Kind::general) {
            RUN(dense ? blas.gemv(s, a.in(), u, t, v) : blas.gbmv(s, a.band(), u, t, v));
        } else if (dense) {
            RUN(h ? blas.hemv(half, s, a.in(), u, t, v) : blas.symv(half, s, a.in(), u, t, v));
        } else {
            RUN(band ? blas.hbmv(s, a.band(), u, t, v) : blas.hpmv(s, a.input(a.packed()), u, t, v));
        }
        y.expect(product(s, ref(a), ref(x), n, t, ref(y)));
        AGREES(y);
        CHECK(unchanged(a, x));
        y.upload();
        if (band || a.conjugated) {
            return;
        }
        if (kind == Kind::general) {
            RUN(blas.ger(s, v, u, a.out()));
            RUN(blas.gerc(t, v, u, a.out()));
            a.expect(product(s, ref(y), turned(ref(x), false), 1, 1,
                             product(t, ref(y), turned(ref(x), true), 1, 1, ref(a))));
        } else {
            RUN(!h      ? blas.syr(half, 2, u, a.out())
                : dense ? blas.her(half, 2, u, a.out())
                        : blas.hpr(2, u, a.packed()));
            RUN(!h      ? blas.syr2(half, s, u, v, a.out())
                : dense ? blas.her2(half, s, u, v, a.out())
                        : blas.hpr2(s, u, v, a.packed()));
            a.expect(product(2, ref(x), turned(ref(x), h), 1, 1, two_sided(s, ref(x), ref(y), 1, 1, ref(a), h)));
        }
        AGREES(a);
        CHECK(unchanged(x, y));
    });
    Mat<T> empty{7, 0, 0}, y{7, 1, 1};
    Blas{gpu_stream()}.gemv(s, empty.in(), empty.device.view(0, 0), t, y.vec());
    y.expect([&](size_t i, size_t) { return Z(t) * y(i, 0); });
    AGREES(y);
}

TEST_CASE_TEMPLATE("level 3", T, TYPES) {
    NEED_GPU();
    const T s = alpha<T>, t = beta<T>;
    const auto forms = indices(Index{8, 4, 2, 2});
    sweep(forms.size(), [&](size_t number) {
        const Blas blas{gpu_stream()};
        const Index& each = forms[number];
        const int fa = static_cast<int>(each[0]), fb = static_cast<int>(each[1]), fc = static_cast<int>(each[2]);
        const bool left = each[3] == 0;
        const Side side = left ? Side::left : Side::right;
        INFO("forms ", fa, " ", fb, " ", fc, ", left ", left);
        const size_t most = number % 8 == 0 ? 70 : 20;
        const size_t m = draw_size(most), n = draw_size(most), depth = draw_size(most), k = left ? m : n;
        Mat<T> a{m, depth, fa}, b{depth, n, fb}, c{m, n, fc}, d{m, n, fb}, e{m, n, fa}, f{m, depth, fb}, x{k, 1, 1};
        const auto sided = [&](const Entry& factor, Z keep) {
            return left ? product(s, factor, ref(d), k, keep, ref(c)) : product(s, ref(d), factor, k, keep, ref(c));
        };
        RUN(left ? blas.gemm(s, a.in(), b.in(), t, c.out()) : blas.gemm_mixed(s, a.in(), b.in(), t, c.out()));
        c.expect(product(s, ref(a), ref(b), depth, t, ref(c)));
        AGREES(c);
        RUN(blas.geam(s, d.in(), t, e.in(), c.out()));
        RUN(blas.geam(s, c.out(), 1, d.in(), c.out()));
        c.expect([&](size_t i, size_t j) { return Z(s) * (Z(s) * d(i, j) + Z(t) * e(i, j)) + d(i, j); });
        AGREES(c);
        RUN(blas.dgmm(side, x.vec(), d.in(), c.out()));
        c.expect([&](size_t i, size_t j) { return d(i, j) * x(left ? i : j, 0); });
        AGREES(c);
        for (const bool h : {false, true}) {
            Mat<T> square{k, k, fa, h ? Kind::hermitian : Kind::symmetric};
            const Triangle half = square.triangle();
            RUN(h ? blas.hemm(side, half, s, square.in(), d.in(), t, c.out())
                  : blas.symm(side, half, s, square.in(), d.in(), t, c.out()));
            c.expect(sided(ref(square), t));
            AGREES(c);
            Mat<T> sum{m, m, fc | (fa & 4), square.kind};
            RUN(h ? blas.herk(half, 2, a.in(), 3, sum.out()) : blas.syrk(half, 2, a.in(), 3, sum.out()));
            RUN(h ? blas.her2k(half, s, a.in(), f.in(), 2, sum.out())
                  : blas.syr2k(half, s, a.in(), f.in(), 2, sum.out()));
            sum.expect(
                two_sided(s, ref(a), ref(f), depth, 2, product(2, ref(a), turned(ref(a), h), depth, 3, ref(sum)), h));
            AGREES(sum);
            Mat<T> factor{k, k, fa, h ? Kind::unit : Kind::triangular};
            const Diagonal diagonal = h ? Diagonal::unit : Diagonal::stored;
            RUN(blas.trmm(side, half, diagonal, s, factor.in(), d.in(), c.out()));
            c.expect(sided(ref(factor), 0));
            AGREES(c);
            RUN(blas.trmm(side, half, diagonal, 1, factor.in(), c.out(), c.out()));
            RUN(blas.trsm(side, half, diagonal, 1, factor.in(), c.out()));
            RUN(blas.trsm(side, half, diagonal, t, factor.in(), c.out()));
            c.expect([&](size_t i, size_t j) { return Z(s) * Z(t) * d(i, j); });
            AGREES(c);
            CHECK(unchanged(square, factor));
        }
        CHECK(unchanged(a, b, d, e, f, x));
    });
}

TEST_CASE_TEMPLATE("batches of products, short and long", T, TYPES, __half, __nv_bfloat16) {
    NEED_GPU();
    sweep(48, [](size_t number) {
        const Blas blas{gpu_stream()};
        const bool deep = number % 4 == 0, shared = draw(0, 1) == 0, adds = draw(0, 1) == 0;
        const size_t count = draw(1, 3), m = draw_size(deep ? 12 : 70), n = draw_size(deep ? 12 : 70);
        const size_t k = draw_size(deep ? 6000 : 70);
        const auto draw_batch = [](size_t size, size_t rows, size_t columns) {
            const bool by_rows = draw(0, 1) == 0;
            const size_t ld = (by_rows ? columns : rows) + draw(0, 3);
            const size_t stride = ld * (by_rows ? rows : columns) + draw(0, 3);
            Tensor<T> data{Shape::strided({size, rows, columns}, {stride, by_rows ? ld : 1, by_rows ? 1 : ld}),
                           draw(0, 3)};
            const Layout layout = by_rows ? Layout::row_major : Layout::column_major;
            return std::pair{data, MatrixBatchView<T>{data.device, size, rows, columns, layout, ld, stride}};
        };
        auto a = draw_batch(count, m, k), b = draw_batch(shared ? 1 : count, k, n), c = draw_batch(count, m, n);
        const bool conjugated = detail::IsComplex<T> && draw(0, 1) == 0;
        const MatrixBatchView<const T> left =
            conjugated ? a.second.transposed().adjoint() : MatrixBatchView<const T>{a.second};
        const Zs x = a.first.elements(), y = b.first.elements();
        Zs z = c.first.elements();
        for (size_t i = 0; i < z.size(); ++i) {
            z[i] *= adds ? 0.5 : 0;
            for (size_t l = 0; l < k; ++l) {
                const Z entry = x[i / n * k + l];
                z[i] +=
                    2.0 * (conjugated ? std::conj(entry) : entry) * y[((shared ? 0 : i / (m * n)) * k + l) * n + i % n];
            }
        }
        if (!adds) {
            c.first.poison();
        }
        run([&] {
            if (number % 3 != 0) {
                return blas.gemm_batched(2, left, b.second, adds ? 0.5F : 0, c.second);
            }
            blas.gemm_mixed(2, left, b.second, adds ? 0.5 : 0, c.second);
        });
        c.first.expect(z);
        AGREES(c.first);
        CHECK(unchanged(a.first, b.first));
    });
}

TEST_CASE_TEMPLATE("16-bit products are summed in float at every size", T, __half, __nv_bfloat16) {
    NEED_GPU();
    const Blas owner{gpu_stream()};
    const Blas borrowed = Blas::borrow(gpu_stream(), owner.get());
    for (const size_t k : {4098U, 16384U, 65536U}) {
        for (const Index& size : indices(Index{4, 3})) {
            const size_t m = Index{1, 8, 17, 64}[size[0]], n = Index{1, 8, 33}[size[1]];
            INFO(m, " x ", n, " x ", k);
            const Buffer<T> a{gpu_stream().context(), m * k}, c{gpu_stream().context(), m * n};
            a.fill(narrow<T>(128), gpu_stream());
            const auto b = Buffer<T>::from(cancelling<T>(k, n), gpu_stream());
            RUN((size[0] % 2 == 0 ? owner : borrowed)
                    .gemm_mixed(1, MatrixView{a, m, k, Layout::row_major}, MatrixView{b, k, n, Layout::row_major}, 0,
                                MatrixView{c, m, n, Layout::row_major}));
            CHECK(widen(c.to_vector(gpu_stream()).back()) == Z{128});
        }
    }
    cublasMath_t mode{};
    check(api::cublasGetMathMode(owner.get(), &mode));
    CHECK(mode == CUBLAS_DEFAULT_MATH);
}

TEST_CASE_TEMPLATE("gemm and gemm_batched sum 16-bit numbers in float", P, std::pair<__half, __half>,
                   std::pair<__half, float>, std::pair<__nv_bfloat16, __nv_bfloat16>, std::pair<__nv_bfloat16, float>) {
    NEED_GPU();
    using In = typename P::first_type;
    using T = typename P::second_type;
    const Blas blas = Blas{Stream{gpu_stream().context()}}.on(gpu_stream());
    const auto rows = Layout::row_major;
    constexpr size_t m = 17, n = 8, k = 37;
    Data<In> a{m * k}, b{n * k};
    Data<T> c{m * n};
    RUN(blas.gemm(2, MatrixView{a.device, m, k, rows}, MatrixView{b.device, n, k, rows}.transposed(), -3,
                  MatrixView{c.device, m, n, rows}));
    for (size_t i = 0; i < c.host.size(); ++i) {
        const auto row = a.host.begin() + static_cast<std::ptrdiff_t>(i / n * k);
        c.host[i] = -3.0 * c.host[i] + 2.0 * std::inner_product(row, row + k, &b.host[i % n * k], Z{});
    }
    AGREES(c);

    // The partial sums overflow a __half, and swallow the result in a __nv_bfloat16.
    for (const size_t depth : {4098U, 16384U, 65536U}) {
        const Buffer<In> left{gpu_stream().context(), 2 * m * depth};
        left.fill(narrow<In>(128), gpu_stream());
        const auto right = Buffer<In>::from(cancelling<In>(depth, n), gpu_stream());
        const MatrixBatchView x{left, 2, m, depth, rows};
        const MatrixView y{right, depth, n, rows};
        Data<T> sums{3 * m * n};
        RUN(blas.gemm_batched(1, x, y, 0, MatrixBatchView{sums.device, 2, m, n, rows}));
        RUN(blas.gemm(1, x[0], y, 0, MatrixView{sums.device.view(2 * m * n), m, n, rows}));
        CHECK(sums.download() == Zs(3 * m * n, 128));
    }
}

TEST_CASE("one Blas runs on many streams at once") {
    NEED_GPU();
    using T = std::complex<float>;
    constexpr size_t n = 16, k = 8192;
    const Blas blas{gpu_stream()};
    check_on_streams<T, T>(blas, n * k, 1, [](auto&& on, auto& x, auto& y) { on.dotc_async(x, x, y); });
    check_on_streams<T, T>(blas, n * k, n * n, [&](auto&& on, auto& x, auto& y) {
        const MatrixView a{x, k, n, Layout::row_major};
        on.gemm(1, a.adjoint(), a, 0, MatrixView{y, n, n, Layout::column_major});
    });
}

TEST_CASE("graphs of one Blas run side by side") {
    NEED_GPU();
    using T = std::complex<float>;
    const Blas blas{gpu_stream()};
    constexpr size_t n = 16, k = 8192;
    // The first works in cuBLAS's workspace, and the second in a copy of A too.
    check_side_by_side<T, T>(n * k, 1, [&](auto& x, auto& y) { blas.dotc_async(x, x, y); });
    check_side_by_side<T, T>(n * k, n * n, [&](auto& x, auto& y) {
        const MatrixView a{x, k, n, Layout::row_major};
        blas.gemm(1, a.adjoint(), a, 0, MatrixView{y, n, n, Layout::column_major});
    });
}

TEST_CASE_TEMPLATE("mixed precision", P, std::pair<__half, float>, std::pair<__half, __half>,
                   std::pair<__nv_bfloat16, float>, std::pair<std::int8_t, std::int32_t>) {
    NEED_GPU();
    Data<typename P::first_type> a{12 * 16, 9}, b{16 * 8, 9};
    Data<typename P::second_type> c{12 * 8, 9};
    const bool half = sizeof(typename P::second_type) == 2;
    Blas{gpu_stream()}.gemm_mixed(2, MatrixView{a.device, 12, 16, Layout::row_major},
                                  MatrixView{b.device, 16, 8, Layout::column_major}, -3,
                                  MatrixView{c.device, 12, 8, Layout::row_major},
                                  {.compute = half ? std::optional{CUBLAS_COMPUTE_16F} : std::nullopt});
    for (size_t i = 0; i < c.host.size(); ++i) {
        c.host[i] = -3.0 * c.host[i] +
                    2.0 * std::inner_product(&a.host[i / 8 * 16], &a.host[i / 8 * 16] + 16, &b.host[i % 8 * 16], Z{});
    }
    CHECK(c.error() < (half ? 1e-2 : 1e-5));
}

TEST_CASE("Blas in captures, on other threads and on a borrowed handle") {
    NEED_GPU();
    using T = std::complex<float>;
    Mat<T> a{7, 4, 2}, b{4, 5, 0}, c{7, 5, 0};
    const Graph graph = Graph::capture(gpu_stream(), [&] {
        const Blas blas{gpu_stream()};
        blas.gemm(1, a.in(), b.in(), 1, c.out());
        CHECK_THROWS_AS(static_cast<void>(blas.nrm2(a.device)), Error);
    });
    AGREES(c);
    graph.instantiate().launch(gpu_stream());
    gpu_stream().synchronize();
    const Blas owner{Stream{gpu_stream().context()}};
    const Blas borrowed = Blas::borrow(gpu_stream(), owner.get());
    {
        const auto work = [&] { borrowed.gemm(1, a.in(), b.in(), 1, c.out()); };
        const std::jthread first{work}, second{work};
    }
    c.expect(product(3, ref(a), ref(b), 4, 1, ref(c)));
    AGREES(c);
    cudaStream_t restored = nullptr;
    check(api::cublasGetStream(owner.get(), &restored));
    CHECK(restored == owner.stream().get());
    CHECK(capture_survives_drop(Blas{gpu_stream()}));
}

TEST_CASE("products over no elements still scale their output") {
    NEED_GPU();
    const Blas blas{gpu_stream()};
    constexpr size_t count = 10, columns = 4320;
    Data<float> c{count * columns};
    const Buffer<float> none{gpu_stream().context(), 0};
    blas.gemm_batched(1, MatrixBatchView{none, count, 1, 0, Layout::row_major},
                      MatrixBatchView{none, count, 0, columns, Layout::row_major}, 0.5F,
                      MatrixBatchView{c.device, count, 1, columns, Layout::row_major});
    blas.gemm(1, MatrixView{none, 1, 0, Layout::column_major}, MatrixView{none, 0, c.host.size(), Layout::column_major},
              3, MatrixView{c.device, 1, c.host.size(), Layout::column_major});
    for (Z& value : c.host) {
        value *= 1.5;
    }
    CHECK(c.error() < tolerance<float>);
}
