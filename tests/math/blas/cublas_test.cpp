#include "math/streams.hpp"

#include <cushim/blas.hpp>
#include <cushim/graph.hpp>

#include <numeric>

using namespace cushim;
using test::MathFixture;

TEST_CASE_FIXTURE(MathFixture, "missing cuBLAS") {
    check_unavailable([&] { return Blas{stream}; }, "cuBLAS", "nowhere", "CUSHIM_CUBLAS_LIBRARY");
}

TEST_CASE_FIXTURE(MathFixture, "real cuBLAS says that it cannot run on the fake") {
    SKIP_UNLESS(loadable(LibraryId::cublas), "there is no cuBLAS");
    check_unavailable([&] { return Blas{stream}; }, "cuBLAS", "cannot run on cushim's fake driver",
                      "CUSHIM_CUBLAS_LIBRARY");
}

TEST_CASE_FIXTURE(MathFixture, "Blas names the operand at fault") {
    const Blas blas{stream};
    const MatrixView x{a, 3, 4, Layout::row_major}, y{b, 5, 2, Layout::row_major}, z{c, 10, 10, Layout::row_major};
    REJECTS(blas.gemm(1, x, y, 0, z), "A (3 x 4) has 4 columns, but B (5 x 2) has 5 rows");
    REJECTS(blas.gemv(1, x, b.view(0, 4), 0, c), "A (3 x 4) has 3 rows, but y has 100 elements");
    REJECTS(blas.trsv(Triangle::upper, Diagonal::unit, x, c), "must be square");
    REJECTS(blas.sbmv(1, BandView{a, 5, 5, 1, 1, Layout::row_major}, b, 0, c), "by one triangle");
    REJECTS(blas.axpy(1, z.row(2), z.column(3)), "the output y overlaps x");
    REJECTS(blas.gemm(1, z.block(5, 0, 5, 6), z.block(0, 0, 6, 5), 1, z.block(5, 5, 5, 5)), "C overlaps A");
    CHECK_NOTHROW(blas.gemm(1, z.block(5, 0, 5, 5), z.block(0, 5, 5, 5), 1, z.block(5, 5, 5, 5)));
    REJECTS(blas.gemm_batched(1, x, x.transposed(), 0, MatrixBatchView{c, 2, 3, 3, Layout::row_major, 0, 8}),
            "overlaps itself");
    REJECTS(blas.gemm_mixed({0, 1}, x, x.transposed(), 0, z.block(0, 0, 3, 3)), "imaginary part");
    REJECTS(blas.iamax(a.view(0, 0)), "no elements");
    REJECTS(blas.scal(2, Buffer<float>(Context{Device{1}}, 4)), "different contexts");
    REJECTS(blas.scal(2, VectorView<float>{}), "empty or was moved from");
    REJECTS(Blas{}.scal(2, a), "empty or was moved from");
    REJECTS(Graph::capture(stream, [&] { static_cast<void>(blas.nrm2(a)); }), "is capturing");
}

TEST_CASE_FIXTURE(MathFixture, "a routine that returns a value rethrows what a callback threw") {
    const Blas blas{stream};
    stream.add_callback([] { throw std::range_error{"the read failed"}; });
    check(api::cuStreamSynchronize(stream.get())); // as cuBLAS would, and its stand-in does not
    CHECK_THROWS_AS(static_cast<void>(blas.nrm2(a)), std::range_error);
    CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE_FIXTURE(MathFixture, "set and get touch only the view") {
    const Blas blas{stream};
    std::vector<float> host(5);
    std::iota(host.begin(), host.end(), 1.0F);
    a.fill(0, stream);
    blas.set_matrix(MatrixView{a.view(1), 2, 2, Layout::column_major, 4}, host, 3);
    CHECK(a.view(0, 8).to_vector(stream) == std::vector<float>{0, 1, 2, 0, 0, 4, 5, 0});
    blas.get_vector(VectorView{a.view(2), 2, 4}, host, 3);
    CHECK(host == std::vector<float>{2, 2, 3, 5, 5});
    REJECTS(blas.set_vector(a, host), "takes 100 elements, but the host memory has 5");
}

TEST_CASE_FIXTURE(MathFixture, "a context reuses the handles that objects leave") {
    const auto* first = Blas{stream}.get();
    stream.synchronize(); // for the raw calls that may use it
    const Blas second{stream};
    CHECK(second.get() == first);
    CHECK(Blas{stream}.get() != first);
}

TEST_CASE_FIXTURE(MathFixture, "a Blas on other streams") {
    const MatrixView x{a, 3, 3, Layout::row_major}, z{c, 3, 3, Layout::row_major};
    test::check_on_streams("CUSHIM_CUBLAS_LIBRARY", Blas{stream}, stream,
                           [&](const Blas& blas) { blas.gemm(1, x, x, 0, z); });
}

TEST_CASE_FIXTURE(MathFixture, "a Blas on another stream has the same settings, and outlives the first") {
    const auto settings = [](const Blas& blas) {
        std::tuple<cudaStream_t, cublasMath_t, cublasAtomicsMode_t, int> all;
        check(api::cublasGetStream(blas.get(), &std::get<0>(all)));
        check(api::cublasGetMathMode(blas.get(), &std::get<1>(all)));
        check(api::cublasGetAtomicsMode(blas.get(), &std::get<2>(all)));
        check(api::cublasGetSmCountTarget(blas.get(), &std::get<3>(all)));
        return all;
    };
    const Stream other{context};
    const Blas blas{stream, {.math_mode = CUBLAS_TF32_TENSOR_OP_MATH}};
    const Blas earlier = blas.on(other);
    CHECK(earlier.stream() == other);
    const std::tuple first{other.get(), CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_ATOMICS_NOT_ALLOWED, 0};
    CHECK(settings(earlier) == first);
    CHECK(blas.on(other) == earlier);

    check(api::cublasSetAtomicsMode(blas.get(), CUBLAS_ATOMICS_ALLOWED));
    check(api::cublasSetSmCountTarget(blas.get(), 7));
    const std::tuple changed{other.get(), CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_ATOMICS_ALLOWED, 7};
    CHECK(settings(blas.on(other)) == changed);
    CHECK(settings(earlier) == first);
    check(api::cublasSetMathMode(blas.on(other).get(), CUBLAS_PEDANTIC_MATH));
    CHECK(settings(blas.on(other)) == changed);

    const Blas survivor = Blas::borrow(stream, blas.get()).on(other);
    CHECK(settings(survivor) == changed);
    CHECK(settings(blas) == std::tuple{stream.get(), CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_ATOMICS_ALLOWED, 7});
}

TEST_CASE_FIXTURE(MathFixture, "gemm takes 16-bit numbers, and has them summed in float") {
    const Blas blas{stream};
    const auto rows = Layout::row_major;
    const MatrixView half{a.as<__half>(), 3, 3, rows};
    const MatrixBatchView brain{a.as<__nv_bfloat16>(), 2, 3, 3, rows};
    CHECK_NOTHROW(blas.gemm(1, half, half.transposed(), __half{0.5F}, {c.as<__half>(), 3, 3, rows}));
    CHECK_NOTHROW(blas.gemm_batched(1, brain, brain[0], 0, MatrixBatchView{c.as<__nv_bfloat16>(), 2, 3, 3, rows}));
    REJECTS(blas.gemm(1, half, half, 0, MatrixView{c, 3, 4, rows}), "Blas::gemm: B (3 x 3) has 3 columns");
    REJECTS(blas.gemm_batched(1, brain, brain, 0, brain), "Blas::gemm_batched: the output C overlaps");
}
