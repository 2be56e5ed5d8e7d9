// The plans and einsum against plain loops in double precision.
#include "gpu/math_sweep.hpp"

#include <cushim/tensor.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <map>

using namespace cushim;
using namespace cushim::test;

#define NEED_CUTENSOR()                                                                                                \
    NEED_GPU();                                                                                                        \
    SKIP_UNLESS(loadable(LibraryId::cutensor), "no cuTENSOR")

namespace {

/// The letters 'a' to 'e' have the extents 2 to 6.
Index extents_of(std::string_view modes) {
    Index extents;
    for (const char mode : modes) {
        extents.push_back(static_cast<std::size_t>(mode - 'a' + 2));
    }
    return extents;
}

Index pick(const Index& all, std::string_view modes) {
    Index index;
    for (const char mode : modes) {
        index.push_back(all[static_cast<std::size_t>(mode - 'a')]);
    }
    return index;
}

/// Five modes of random extents. One in four problems has a long one, and one has sizes that suit vector loads.
struct Problem {
    explicit Problem(std::size_t number) {
        const std::size_t long_mode = number % 4 == 0 ? draw(0, 4) : 5;
        for (std::size_t mode = 0; mode < 5; ++mode) {
            extents.push_back(number % 4 == 1     ? one_of(Index{1, 2, 4, 4, 8, 16})
                              : mode == long_mode ? draw(500, 5000)
                                                  : draw_size(long_mode < 5 ? 3 : 16));
        }
    }

    template <class T>
    [[nodiscard]] Tensor<T> tensor(std::string_view modes) const {
        return Tensor<T>{draw_shape(pick(extents, modes), draw_order(modes.size())), draw(0, 1) * draw(0, 3)};
    }

    /// For each combination of the modes in `all`, the place among the elements of a tensor with `modes`.
    [[nodiscard]] Index places(std::string_view all, std::string_view modes) const {
        const Shape packed = Shape::row_major(pick(extents, modes));
        Index strides(all.size());
        for (std::size_t axis = 0; axis < modes.size(); ++axis) {
            strides[all.find(modes[axis])] += packed.stride(axis);
        }
        return offsets(Shape::strided(pick(extents, all), strides));
    }

    Index extents;
};

/// Each of the modes, in a random order, with a chance of `thirds` in three.
std::string some_of(std::string_view modes, std::size_t thirds) {
    std::string chosen;
    for (const std::size_t index : draw_order(modes.size())) {
        chosen += draw(1, 3) <= thirds ? modes.substr(index, 1) : "";
    }
    return chosen;
}

} // namespace

#define ALL_TYPES float, double, std::complex<float>, std::complex<double>, __half, __nv_bfloat16

TEST_CASE_TEMPLATE("random einsums", T, ALL_TYPES) {
    NEED_CUTENSOR();
    sweep(80, [](std::size_t number) {
        const Problem problem{number};
        const bool unary = number % 3 == 0;
        const std::string in_a = some_of("abcde", 2), in_b = unary ? "" : some_of("abcde", 2);
        std::string all = "abcde";
        std::erase_if(all, [&](char mode) { return (in_a + in_b).find(mode) == std::string::npos; });
        const std::string in_c = some_of(all, draw(1, 3));
        const std::string text = in_a + (unary ? "" : "," + in_b) + "->" + in_c;
        auto a = problem.tensor<T>(in_a), b = problem.tensor<T>(in_b), c = problem.tensor<T>(in_c);
        const EinsumOptions options{.alpha = 0.75, .beta = 0.5 * double(draw(0, 1))};
        INFO(text, ": ", to_string(a.view.shape()), "; ", to_string(b.view.shape()), "; ", to_string(c.view.shape()),
             "; beta ", options.beta.real());
        const Zs x = a.elements(), y = unary ? Zs{1} : b.elements();
        Zs z = c.elements();
        for (Z& value : z) {
            value *= options.beta;
        }
        const Index i = problem.places(all, in_a), j = problem.places(all, in_b), k = problem.places(all, in_c);
        for (std::size_t term = 0; term < i.size(); ++term) {
            z[k[term]] += options.alpha * x[i[term]] * y[j[term]];
        }
        if (options.beta == 0.0) {
            c.poison();
        }
        const TensorHandle handle{gpu_stream()};
        run([&] {
            unary ? handle.einsum(text, a.view, c.view, options) : handle.einsum(text, a.view, b.view, c.view, options);
        });
        c.expect(z);
        // In bfloat16, a sum over modes that only one input has is rounded, and the terms may then cancel.
        const auto is_lone = [&](char mode) {
            const std::string every = in_a + in_b + in_c;
            return std::count(every.begin(), every.end(), mode) == 1;
        };
        const bool rounds = std::is_same_v<T, __nv_bfloat16> && !unary && std::any_of(all.begin(), all.end(), is_lone);
        CHECK(c.error() < tolerance<T> * (rounds ? std::min(std::sqrt(double(i.size()) / double(z.size())), 30.0) : 1));
        CHECK(unchanged(a, b));
    });
}

TEST_CASE_TEMPLATE("random plans whose output is not C", T, ALL_TYPES) {
    NEED_CUTENSOR();
    sweep(40, [](std::size_t number) {
        const Problem problem{number};
        const std::size_t kind = draw(0, 3);
        const bool sums = kind < 2;
        const std::string in_c = some_of("abc", 3);
        const std::string in_a = some_of(kind == 0 ? "abd" : kind == 1 ? "abcd" : "abc", sums ? 3 : 2);
        const std::string in_b = kind == 0 ? some_of("bcd", 3) : kind == 3 ? some_of("abc", 2) : "";
        auto a = problem.tensor<T>(in_a), b = problem.tensor<T>(in_b), c = problem.tensor<T>(in_c);
        Tensor<T> d{c.view.shape()};
        INFO("kind ", kind, ": ", in_a, " ", to_string(a.view.shape()), "; ", in_b, " ", to_string(b.view.shape()),
             "; ", in_c, " ", to_string(c.view.shape()));
        const TensorHandle handle{gpu_stream()};
        const TensorOperand p{a.view, in_a}, q{b.view, in_b}, r{c.view, in_c};
        constexpr auto add = CUTENSOR_OP_ADD;
        run([&] {
            if (kind == 0) {
                ContractionPlan{handle, p, q, r}(1, a.view, b.view, 2, c.view, d.view);
            } else if (kind == 1) {
                ReductionPlan{handle, p, r, add}(1, a.view, 2, c.view, d.view);
            } else if (kind == 2) {
                ElementwiseBinaryPlan{handle, p, r, add}(1, a.view, 2, c.view, d.view);
            } else {
                ElementwiseTrinaryPlan{handle, p, q, r, CUTENSOR_OP_MUL, add}(1, a.view, 1, b.view, 2, c.view, d.view);
            }
        });
        const Zs x = a.elements(), y = kind == 0 || kind == 3 ? b.elements() : Zs{1};
        Zs z = c.elements();
        for (Z& value : z) {
            value *= 2;
        }
        const std::string_view all = sums ? "abcd" : "abc";
        const Index i = problem.places(all, in_a), j = problem.places(all, in_b), k = problem.places(all, in_c);
        for (std::size_t term = 0; term < i.size(); ++term) {
            z[k[term]] += x[i[term]] * y[j[term]];
        }
        d.expect(z);
        CHECK(d.error() < tolerance<T>);
        CHECK(unchanged(a, b, c));
    });
}

TEST_CASE_TEMPLATE("16-bit tensors are summed in float at every size", T, __half, __nv_bfloat16) {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    for (const std::size_t k : {4098U, 16384U, 65536U}) {
        for (const Index& size : indices(Index{4, 3})) {
            const std::size_t m = Index{1, 8, 17, 64}[size[0]], n = Index{1, 8, 33}[size[1]];
            INFO(m, " x ", n, " x ", k);
            const Buffer<T> a{gpu_stream().context(), m * k}, c{gpu_stream().context(), m * n};
            a.fill(narrow<T>(64), gpu_stream());
            const auto b = Buffer<T>::from(cancelling<T>(k, n), gpu_stream());
            const TensorView x{a, Shape::row_major({m, k})}, y{b, Shape::row_major({k, n})};
            handle.einsum("mk,kn->mn", x, y, TensorView{c, Shape::row_major({m, n})}, {.alpha = 2});
            CHECK(widen(c.to_vector(gpu_stream()).back()) == Z{128});
            if (m == 1) {
                handle.einsum("kn->n", y, TensorView{c, Shape::row_major({n})});
                CHECK(widen(c.to_vector(gpu_stream()).back()) == Z{1});
            }
        }
    }
    // The sum over a mode that only A has is 2 to the 18th, beyond what a __half holds.
    const auto a = Buffer<T>::from(std::vector(4096, narrow<T>(64)), gpu_stream());
    const auto b = Buffer<T>::from(std::vector(2, narrow<T>(1.0 / 1024)), gpu_stream());
    const Buffer<T> c{gpu_stream().context(), 2};
    const Shape pair = Shape::row_major({2});
    handle.einsum("k,n->n", TensorView{a, Shape::row_major({4096})}, TensorView{b, pair}, TensorView{c, pair});
    CHECK(widen(c.to_vector(gpu_stream()).back()) == Z{256});
}

TEST_CASE("graphs of one TensorHandle run side by side") {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    constexpr std::size_t n = 8, k = 32768;
    const Shape wide = Shape::row_major({n, k});
    for (const char* text : {"mk,nk->mn", "mj,nk->mn"}) {
        check_side_by_side<float, float>(n * k, n * n, [&](auto& x, auto& y) {
            handle.einsum(text, TensorView{x, wide}, TensorView{x, wide}, TensorView{y, Shape::row_major({n, n})});
        });
    }
}

TEST_CASE("one TensorHandle runs on many streams at once") {
    NEED_CUTENSOR();
    constexpr std::size_t n = 8, k = 32768;
    const Shape wide = Shape::row_major({n, k});
    for (const char* text : {"mk,nk->mn", "mj,nk->mn"}) {
        check_on_streams<float, float>(TensorHandle{gpu_stream()}, n * k, n * n, [&](auto&& on, auto& x, auto& y) {
            on.einsum(text, TensorView{x, wide}, TensorView{x, wide}, TensorView{y, Shape::row_major({n, n})});
        });
    }
}

TEST_CASE_TEMPLATE("einsum", T, float, double, std::complex<float>, std::complex<double>) {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    // The text, and the modes of A, B and the output. "-" is no B.
    const std::vector<std::array<std::string_view, 4>> cases{{"ab,bc->ac", "ab", "bc", "ac"},
                                                             {"ij,jk", "ab", "bc", "ac"},
                                                             {"ab,ab->", "ab", "ab", ""},
                                                             {"a,c->ca", "a", "c", "ca"},
                                                             {"abd,bce->ca", "abd", "bce", "ca"},
                                                             {"bb,bc->c", "bb", "bc", "c"},
                                                             {"...ij,...jk", "deab", "ebc", "deac"},
                                                             {"a,bc->cb", "a", "bc", "cb"},
                                                             {"abc->cab", "abc", "-", "cab"},
                                                             {"abc->b", "abc", "-", "b"},
                                                             {"ii", "cc", "-", ""},
                                                             {"ii->i", "cc", "-", "c"}};
    for (const auto& each : cases) {
        const auto& [text, in_a, in_b, in_c] = each;
        INFO(std::string{each[0]});
        const bool unary = in_b == "-";
        Tensor<T> a{Shape::row_major(extents_of(in_a))}, b{Shape::column_major(extents_of(unary ? "" : in_b))};
        Tensor<T> c{Shape::row_major(extents_of(in_c))};
        Index extents = extents_of("abcde");
        for (const char mode : std::string_view{"abcde"}) {
            if (in_a.find(mode) == text.npos && in_b.find(mode) == text.npos) {
                extents[static_cast<std::size_t>(mode - 'a')] = 1;
            }
        }
        c.device.fill(narrow<T>(NAN), gpu_stream());
        for (const double beta : {0.0, 0.5, 2.0}) {
            const EinsumOptions options{.alpha = widen(narrow<T>({1.5, -1})), .beta = beta};
            unary ? handle.einsum(text, a.view, c.view, options) : handle.einsum(text, a.view, b.view, c.view, options);
            for (Z& value : c.host) {
                value *= beta;
            }
            for (const Index& i : indices(extents)) {
                c[pick(i, in_c)] += options.alpha * a[pick(i, in_a)] * (unary ? 1 : b[pick(i, in_b)]);
            }
            CHECK(c.error() < tolerance<T>);
        }
    }
}

TEST_CASE("contraction with strides, conjugation and each preference, also in a capture") {
    NEED_CUTENSOR();
    using T = std::complex<float>;
    const Shape shape = Shape::strided({5, 3}, {1, 8});
    Tensor<T> a{Shape::strided({5, 7}, {20, 2})}, b{Shape::column_major({7, 3})}, c{shape};
    for (const TensorPlanOptions& options : std::vector<TensorPlanOptions>{{},
                                                                           {.compute = CUTENSOR_COMPUTE_DESC_3XTF32},
                                                                           {.algorithm = CUTENSOR_ALGO_GETT},
                                                                           {.workspace = CUTENSOR_WORKSPACE_MAX},
                                                                           {.workspace_limit = 0},
                                                                           {.jit = CUTENSOR_JIT_MODE_DEFAULT}}) {
        Tensor<T> d{shape};
        const ContractionPlan plan{
            TensorHandle{gpu_stream()}, {a.view, "mk", CUTENSOR_OP_CONJ}, {b.view, "kn"}, {c.view, "mn"}, options};
        CHECK(plan.workspace_size() <= options.workspace_limit.value_or(plan.workspace_estimate()));
        Graph::capture(gpu_stream(), [&] { plan({0, 2}, a.view, b.device, -1, c.view, d.view); })
            .instantiate()
            .launch(gpu_stream());
        for (const Index& i : indices(shape.extents())) {
            d[i] = -c[i];
            for (std::size_t k = 0; k < 7; ++k) {
                d[i] += Z{0, 2} * std::conj(a[{i[0], k}]) * b[{k, i[1]}];
            }
        }
        CHECK(d.error() < tolerance<T>);
    }
    CHECK(capture_survives_drop(TensorHandle{gpu_stream()}));
}

TEST_CASE_TEMPLATE("permutation, reduction and element-wise operators", T, float, double) {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    const std::map<cutensorOperator_t, double (*)(double, double)> combiners{
        {CUTENSOR_OP_ADD, [](double x, double y) { return x + y; }},
        {CUTENSOR_OP_MUL, [](double x, double y) { return x * y; }},
        {CUTENSOR_OP_MAX, [](double x, double y) { return std::max(x, y); }},
        {CUTENSOR_OP_MIN, [](double x, double y) { return std::min(x, y); }}};
    const Shape shape = Shape::row_major({5, 3});
    Tensor<T> a{Shape::strided({3, 5}, {7, 1})}, b{Shape::row_major({3})}, c{shape}, d{shape};
    const auto agrees = [&](const auto& formula) {
        for (const Index& i : indices(shape.extents())) {
            d[i] = formula(a[{i[1], i[0]}].real(), b[{i[1]}].real(), c[i].real());
        }
        return d.error() < tolerance<T>;
    };
    PermutationPlan{handle, {a.view, "nm", CUTENSOR_OP_EXP}, {d.view, "mn"}}(2, a.view, d.view);
    CHECK(agrees([](double x, double, double) { return 2 * std::exp(x); }));
    for (const auto& first : combiners) {
        ElementwiseBinaryPlan{handle, {a.view, {1, 0}}, {c.view, {0, 1}}, first.first}(2, a.view, 3, c.view, d.view);
        CHECK(agrees([&](double x, double, double z) { return first.second(2 * x, 3 * z); }));
        for (const auto& second : combiners) {
            INFO(int{first.first}, " ", int{second.first});
            ElementwiseTrinaryPlan{handle,        {a.view, "nm", CUTENSOR_OP_ABS},
                                   {b.view, "n"}, {c.view, "mn"},
                                   first.first,   second.first}(2, a.view, -3, b.view, 5, c.view, d.view);
            CHECK(agrees([&](double x, double y, double z) {
                return second.second(first.second(2 * std::abs(x), -3 * y), 5 * z);
            }));
        }
        Tensor<T> sums{Shape::row_major({3})};
        ReductionPlan{handle, {a.view, "nm"}, {sums.view, "n"}, first.first}(2, a.view, 0.5, sums.view);
        for (std::size_t n = 0; n < 3; ++n) {
            double reduced = a[{n, 0}].real();
            for (std::size_t m = 1; m < 5; ++m) {
                reduced = first.second(reduced, a[{n, m}].real());
            }
            sums[{n}] = 2 * reduced + 0.5 * sums[{n}];
        }
        CHECK(sums.error() < tolerance<T>);
    }
}

TEST_CASE("half precision, with scalars of the type that each plan takes") {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    const Shape shape = Shape::row_major({6, 6});
    Tensor<__half> a{shape}, c{shape}, d{shape};
    const auto agrees = [&](const auto& formula) {
        for (const Index& i : indices(shape.extents())) {
            d[i] = formula(i[0], i[1]);
        }
        return d.error() < 1e-2;
    };
    const TensorPlanOptions half{.compute = CUTENSOR_COMPUTE_DESC_16F};
    for (const TensorPlanOptions& options : {half, TensorPlanOptions{}}) {
        PermutationPlan{handle, {a.view, "nm"}, {d.view, "mn"}, options}(2, a.view, d.view);
        CHECK(agrees([&](std::size_t m, std::size_t n) { return 2.0 * a[{n, m}]; }));
    }
    ElementwiseBinaryPlan{handle, {a.view, "nm"}, {c.view, "mn"}, CUTENSOR_OP_ADD, half}(2, a.view, 3, c.view, d.view);
    CHECK(agrees([&](std::size_t m, std::size_t n) { return 2.0 * a[{n, m}] + 3.0 * c[{m, n}]; }));
    handle.einsum("mk,kn->mn", a.view, c.view, d.view, {.alpha = 0.5});
    CHECK(agrees([&](std::size_t m, std::size_t n) {
        Z sum;
        for (std::size_t k = 0; k < 6; ++k) {
            sum += 0.5 * a[{m, k}] * c[{k, n}];
        }
        return sum;
    }));
}

TEST_CASE("views that are aligned to one element only") {
    NEED_CUTENSOR();
    Data<float> a{7}, c{4};
    const TensorView matrix{a.device.view(1), Shape::row_major({2, 3})};
    TensorHandle{gpu_stream()}.einsum("ij,ij->j", matrix, matrix, TensorView{c.device.view(1), Shape::row_major({3})});
    for (std::size_t j = 1; j < 4; ++j) {
        c.host[j] = a.host[j] * a.host[j] + a.host[j + 3] * a.host[j + 3];
    }
    CHECK(c.error() < tolerance<float>);
}

TEST_CASE("reductions whose operands do not start at a multiple of 16 bytes") {
    NEED_CUTENSOR();
    const TensorHandle handle{gpu_stream()};
    for (const Index& skew : indices(Index{4, 4})) {
        Tensor<float> a{Shape::strided({2, 4, 4, 4}, {4, 1, 12, 72}), skew[0]}, c{Shape::row_major({2, 4, 4}), skew[1]};
        handle.einsum("dacb->dab", a.view, c.view, {.beta = 1});
        for (const Index& i : indices(a.view.shape().extents())) {
            c[{i[0], i[1], i[3]}] += a[i];
        }
        CHECK(c.error() < tolerance<float>);
    }
}
