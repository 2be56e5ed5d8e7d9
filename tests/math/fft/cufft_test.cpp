#include "math/streams.hpp"

#include <cushim/fft.hpp>
#include <cushim/graph.hpp>

using namespace cushim;
using test::MathFixture;
using Pair = std::complex<float>;
using RealPlan = FftPlan<float, Pair>;

TEST_CASE_FIXTURE(MathFixture, "missing cuFFT") {
    check_unavailable([&] { return RealPlan{stream, Shape::row_major({8})}; }, "cuFFT", "nowhere",
                      "CUSHIM_CUFFT_LIBRARY");
}

TEST_CASE_FIXTURE(MathFixture, "real cuFFT says that it cannot run on the fake") {
    SKIP_UNLESS(loadable(LibraryId::cufft), "there is no cuFFT");
    check_unavailable([&] { return RealPlan{stream, Shape::row_major({8})}; }, "cuFFT",
                      "cannot run on cushim's fake driver", "CUSHIM_CUFFT_LIBRARY");
}

TEST_CASE_FIXTURE(MathFixture, "a cuFFT that lacks its compilers names their files and packages") {
    const auto make = [&] { return RealPlan{stream, Shape::row_major({17})}; };
    check_unavailable(make, "cuFFT 12.", "from NVRTC 13", "pip install nvidia-nvjitlink~=13.0");
}

TEST_CASE_FIXTURE(MathFixture, "FftPlan names the shape at fault") {
    const Shape signal = Shape::row_major({3, 7});
    CHECK(half_spectrum(signal) == Shape::row_major({3, 4}));
    CHECK(half_spectrum(Shape::column_major({6, 7})) == Shape::column_major({4, 7}));
    CHECK(padded_signal(signal) == Shape::strided({3, 7}, {8, 1}));
    REJECTS(RealPlan(stream, Shape::row_major({2, 2, 2, 2})), "one to three axes");
    REJECTS(RealPlan(stream, signal, {.batch_axis = 2}), "the batch axis is 2");
    REJECTS(RealPlan(stream, Shape::row_major({0})), "no elements");
    REJECTS(RealPlan(stream, signal, signal), "axis 1 of the output has extent 7");
    REJECTS(RealPlan(stream, Shape::strided({3, 7}, {15, 2})), "stride of axis 0 must be a multiple");

    REJECTS(Graph::capture(stream, [&] { RealPlan(stream, signal); }), "make the plan first");
    REJECTS(RealPlan{}.forward(a, b.as<Pair>()), "empty or was moved from");

    const RealPlan plan{stream, signal};
    REJECTS(plan.forward(a.view(80), b.as<Pair>()), "takes 21 elements, but its buffer has 20");
    REJECTS(plan.forward(TensorView{a, Shape::row_major({7, 3})}, b.as<Pair>()), "the plan is for 3 x 7");
    REJECTS(plan.forward(a.view(1), b.as<Pair>()), "4 bytes past a multiple of 8");
    REJECTS(plan.forward(a, a.as<Pair>()), "padded_signal");
    REJECTS(plan.forward(a.view(2), a.as<Pair>()), "overlaps the input");
    CHECK_NOTHROW(RealPlan(stream, padded_signal(signal)).forward(a, a.as<Pair>()));
    std::vector<Pair> spectrum(21);
    REJECTS(fft_forward(std::vector<float>(21), spectrum, signal, stream), "the output has 21 elements");
}

TEST_CASE_FIXTURE(MathFixture, "the inverse real transform works on packed copies") {
    using InversePlan = FftPlan<Pair, float>;
    const Shape signal = Shape::row_major({3, 7});
    const InversePlan plan{stream, signal};
    CHECK(plan.workspace_size() == 12 * sizeof(Pair));
    CHECK_NOTHROW(plan.inverse(BufferView<const Pair>{a.as<Pair>()}, b));
    const InversePlan sparse{stream, Shape::strided({3, 4}, {1000, 1}), Shape::strided({3, 7}, {1000, 1})};
    CHECK(sparse.workspace_size() == 12 * sizeof(Pair) + 21 * sizeof(float));
    REJECTS(InversePlan(stream, Shape::strided({3, 4}, {2, 1}), signal, {.batch_axis = 0}), "overlaps itself");
}

TEST_CASE_FIXTURE(MathFixture, "an FftPlan on other streams") {
    test::check_on_streams("CUSHIM_CUFFT_LIBRARY", RealPlan{stream, Shape::row_major({19})}, stream,
                           [&](const RealPlan& plan) { plan.forward(a, b.as<Pair>()); });
}

TEST_CASE_FIXTURE(MathFixture,
                  "a raw plan stays as it was made, and a borrowed one shares its work area with no stream") {
    const Shape signal = Shape::row_major({19});
    const RealPlan plan{stream, signal};
    plan.forward(a, b.as<Pair>());
    const StandInCall made = test::last_call("CUSHIM_CUFFT_LIBRARY");
    const Stream other{context};
    cufftHandle raw = 0;
    for (int round = 0; round < 2; ++round) {
        plan.on(other).forward(a, b.as<Pair>());
        raw = round == 0 ? plan.get() : raw;
        check(api::cufftExecR2C(raw, nullptr, nullptr));
        CHECK(test::last_call("CUSHIM_CUFFT_LIBRARY").stream == made.stream);
        CHECK(test::last_call("CUSHIM_CUFFT_LIBRARY").workspace == made.workspace);
    }
    const auto borrowed = RealPlan::borrow(stream, raw, signal, half_spectrum(signal));
    CHECK_NOTHROW(borrowed.on(stream).forward(a, b.as<Pair>()));
    REJECTS(borrowed.on(other), "would share the work area");

    const Shape even = Shape::row_major({8});
    const RealPlan plain{stream, even};
    RealPlan::borrow(stream, plain.get(), even, half_spectrum(even)).on(other).forward(a, b.as<Pair>());
    CHECK(test::last_call("CUSHIM_CUFFT_LIBRARY").stream == other.get());
    check(api::cufftExecR2C(plain.get(), nullptr, nullptr));
    CHECK(test::last_call("CUSHIM_CUFFT_LIBRARY").stream == stream.get());
}
