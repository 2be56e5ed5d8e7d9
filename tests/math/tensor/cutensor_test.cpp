#include "math/streams.hpp"
#include "math/tensor/state.hpp"

using namespace cushim;

namespace {

struct Views : test::MathFixture {
    TensorView<float> x{a, Shape::row_major({2, 3})};
    TensorView<float> y{b, Shape::row_major({3, 4})};
    TensorView<float> z{c, Shape::row_major({2, 4})};
};

} // namespace

TEST_CASE_FIXTURE(Views, "missing cuTENSOR") {
    check_unavailable([&] { return TensorHandle{stream}; }, "cuTENSOR", "nowhere", "CUSHIM_CUTENSOR_LIBRARY");
}

TEST_CASE_FIXTURE(Views, "real cuTENSOR says that it cannot run on the fake") {
    SKIP_UNLESS(loadable(LibraryId::cutensor), "there is no cuTENSOR");
    check_unavailable([&] { return TensorHandle{stream}; }, "cuTENSOR", "cannot run on cushim's fake driver",
                      "CUSHIM_CUTENSOR_LIBRARY");
}

TEST_CASE_FIXTURE(Views, "einsum points at the fault") {
    const TensorHandle handle{stream};
    const std::vector<std::pair<const char*, const char*>> faults{
        {"mk,k1->mn", "column 5: expected a letter"},
        {"mk,kn->mq", "column 9: 'q' is in no input"},
        {"mk,kn->mm", "column 9: the output has 'm' twice"},
        {"mk,nk->mn", "column 5: 'k' has extent 4 in B, but 3 in A"},
        {"mk,kn->nm", "column 8: 'n' has extent 2 in the output"},
        {"mk,knp->mn", "column 4: the text gives B 3 axes, but it has 2"},
        {"mk->m", "column 3: the text has 1 input"},
        {"mk,kn->m,n", "column 9: there is only one output"},
        {"...k,kn->n", "the output needs it too"},
        {"......,kn", "column 4: a second"}};
    for (const auto& fault : faults) {
        REJECTS(handle.einsum(fault.first, x, y, z), fault.second);
    }
    REJECTS(handle.einsum("mk,kn", x, y, TensorView{a, z.shape()}), "the output overlaps A");
}

TEST_CASE_FIXTURE(Views, "einsum keeps a bounded number of plans") {
    const TensorHandle handle{stream};
    handle.einsum("mk,kn", x, y, z);
    handle.einsum("mk,kn", x, y, z, {.alpha = 2});
    CHECK(detail::state_of(handle).einsums.size() == 1);
    for (std::size_t spaces = 1; spaces < 70; ++spaces) {
        handle.einsum("mk,kn" + std::string(spaces, ' '), x, y, z);
    }
    CHECK(detail::state_of(handle).einsums.size() == TensorHandle::einsum_capacity);
}

TEST_CASE_FIXTURE(Views, "plans name the mode or the operand at fault") {
    const TensorHandle handle{stream};
    REJECTS(ContractionPlan(handle, {x, "mk"}, {y, "nk"}, {z, "mn"}), "mode 'k' has extent 3 in A, but 4 in B");
    REJECTS(ContractionPlan(handle, {x, "mk"}, {y, "jn"}, {z, "mn"}), "mode 'k' is only in A");
    REJECTS(PermutationPlan(handle, {x, "mk"}, {z, "mn"}), "mode 'k' of A is not in the output");
    REJECTS(PermutationPlan(handle, {x, "m"}, {z, "mn"}), "A has 1 modes");
    REJECTS(PermutationPlan(handle, {x, "mm"}, {z, "mn"}), "mode 'm' twice");
    REJECTS(ReductionPlan(handle, {x, "mk"}, {z, "mn"}, CUTENSOR_OP_ADD), "mode 'n' of C is in no input");
    REJECTS(ElementwiseBinaryPlan(handle, {z, "mn"}, {z, "mn"}, CUTENSOR_OP_EXP), "cannot combine two values");
    REJECTS(TensorDescriptor(x.shape(), CUDA_R_32F, 24), "a power of two");

    REJECTS(ContractionPlan{}(1, a, b, 0, c), "empty or was moved from");
    REJECTS(TensorHandle{}.einsum("mk,kn", x, y, z), "empty or was moved from");

    const ContractionPlan plan{handle, {x, "mk"}, {y, "kn"}, {z, "mn"}};
    CHECK_NOTHROW(plan(1, a, b, 0, c));
    REJECTS(plan(1, a.as<double>(), b, 0, c), "A holds double, but the plan is for float");
    REJECTS(plan(1, a, b.view(1), 0, c), "B starts 4 bytes past a multiple of 256");
    REJECTS(plan(1, a, b, 0, b), "the output overlaps B");
}

TEST_CASE_FIXTURE(Views, "a TensorHandle on other streams") {
    const TensorHandle handle{stream};
    test::check_on_streams("CUSHIM_CUTENSOR_LIBRARY", handle, stream,
                           [&](const TensorHandle& on) { on.einsum("mk,kn", x, y, z); });
    CHECK(detail::state_of(handle).einsums.size() == 1);
}

TEST_CASE_FIXTURE(Views, "a tensor plan on other streams") {
    test::check_on_streams("CUSHIM_CUTENSOR_LIBRARY",
                           ContractionPlan{TensorHandle{stream}, {x, "mk"}, {y, "kn"}, {z, "mn"}}, stream,
                           [&](const ContractionPlan& plan) { plan(1, a, b, 0, c); });
}
