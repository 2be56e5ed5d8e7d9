// All six kinds of transform against the definition of the DFT in double precision.
#include "gpu/math_sweep.hpp"

#include <cushim/fft.hpp>

#include <algorithm>
#include <numbers>

using namespace cushim;
using namespace cushim::test;

namespace {

template <class A, class B>
void expect_dft(Tensor<A>& signal, Tensor<B>& spectrum, const FftOptions& options) {
    const Shape& shape = signal.view.shape();
    const auto all = indices(shape.extents());
    for (const Index& k : indices(spectrum.view.shape().extents())) {
        spectrum[k] = 0;
        for (const Index& j : all) {
            double turns = 0;
            for (std::size_t axis = 0; axis < j.size(); ++axis) {
                turns += axis == options.batch_axis ? 0 : double(j[axis] * k[axis]) / double(shape.extent(axis));
            }
            if (!options.batch_axis || j[*options.batch_axis] == k[*options.batch_axis]) {
                spectrum[k] += signal[j] * std::polar(1.0, -2 * std::numbers::pi * turns);
            }
        }
    }
}

/// The DFT of `n` elements that lie `stride` apart, split by the smallest factor of n.
Zs dft(const Z* x, std::size_t n, std::size_t stride, const Zs& roots) {
    std::size_t factor = std::min<std::size_t>(2, n);
    while (n % factor != 0) {
        ++factor;
    }
    Zs result(n);
    for (std::size_t r = 0; r < factor; ++r) {
        const Zs part = factor == n ? Zs{x[r * stride]} : dft(x + r * stride, n / factor, stride * factor, roots);
        for (std::size_t k = 0; k < n; ++k) {
            result[k] += part[k % part.size()] * roots[r * k % n * (roots.size() / n)];
        }
    }
    return result;
}

/// Transforms one axis of row-major values from `extents[axis]` elements to `kept`. An input that is shorter than `n`
/// is a half spectrum, which is completed as NumPy's irfft does.
void transform_axis(Zs& values, Index& extents, std::size_t axis, std::size_t n, std::size_t kept, double sign) {
    const std::size_t inner = Shape::row_major(extents).stride(axis);
    const std::size_t given = std::exchange(extents[axis], kept);
    Zs roots(n), line(n), result(values.size() / given * kept);
    for (std::size_t k = 0; k < n; ++k) {
        roots[k] = std::polar(1.0, sign * 2 * std::numbers::pi * double(k) / double(n));
    }
    for (std::size_t i = 0; i < values.size() / given; ++i) {
        const Z* from = &values[i / inner * given * inner + i % inner];
        for (std::size_t k = 0; k < n; ++k) {
            line[k] = k < given ? from[k * inner] : std::conj(line[n - k]);
        }
        const Zs transformed = dft(line.data(), n, 1, roots);
        for (std::size_t k = 0; k < kept; ++k) {
            result[(i / inner * kept + k) * inner + i % inner] = transformed[k];
        }
    }
    values = result;
}

/// A random transform's shapes.
struct Problem {
    Problem(std::size_t number, bool real) : in_place{number % 4 == 3} {
        const std::size_t rank = number % 3 + 1;
        const std::vector<Index> lengths{{16, 131, 256, 1000, 1031, 2062, 4096, 8192, 10000, 16384, 32768, 65536},
                                         {16, 30, 64, 100, 131, 256},
                                         {8, 16, 17, 32}};
        for (std::size_t axis = 0; axis < rank; ++axis) {
            extents.push_back(draw(0, 1) == 0 ? one_of(lengths[rank - 1]) : draw_size(Index{300, 100, 12}[rank - 1]));
        }
        if (rank == 2 && draw(0, 3) == 0) {
            extents = {draw(2, 5), one_of(Index{2062, 8192, 16384})};
        }
        if (draw(0, 1) == 0) {
            options.batch_axis = extents.size();
            extents.push_back(draw(1, 3));
        }
        Index order = draw_order(extents.size());
        // With an extent of 1, strides do not tell which axis varies fastest.
        std::stable_partition(order.begin(), order.end(), [&](std::size_t axis) { return extents[axis] > 1; });
        if (in_place && real && order[0] == options.batch_axis) {
            std::rotate(order.begin(), order.begin() + 1, order.end());
        }
        halved = order[order[0] == options.batch_axis ? 1 : 0];
        Index kept = extents;
        kept[halved] = real ? extents[halved] / 2 + 1 : extents[halved];
        do {
            spectrum = draw_shape(kept, order);
        } while (in_place && real && spectrum.stride(halved) != 1);
        signal = in_place ? spectrum : draw_shape(extents, order);
        if (real && spectrum.stride(halved) == 1 && (in_place || draw(0, 2) == 0)) {
            Index strides;
            for (std::size_t axis = 0; axis < extents.size(); ++axis) {
                strides.push_back(axis == halved ? 1 : 2 * spectrum.stride(axis));
            }
            signal = Shape::strided(extents, strides);
        }
    }

    /// As NumPy's fftn, ifftn, rfftn and irfftn, with no scaling, but for the real parts that irfftn takes last.
    [[nodiscard]] Zs reference(Zs values, bool forward) const {
        const Shape& from = forward ? signal : spectrum;
        Index now{from.extents().begin(), from.extents().end()};
        for (std::size_t axis = 0; axis < extents.size(); ++axis) {
            if (axis != halved && axis != options.batch_axis) {
                transform_axis(values, now, axis, extents[axis], extents[axis], forward ? -1 : 1);
            }
        }
        transform_axis(values, now, halved, extents[halved], (forward ? spectrum : signal).extent(halved),
                       forward ? -1 : 1);
        return values;
    }

    bool in_place;
    Index extents;
    FftOptions options;
    std::size_t halved{};
    Shape signal, spectrum;
};

/// Both operands are seen as real numbers, so that one can lie over the other.
template <class In, class Out>
void check_transform(const Problem& problem, bool forward) {
    using R = detail::Real<In>;
    const Shape& from = forward ? problem.signal : problem.spectrum;
    const Shape& to = forward ? problem.spectrum : problem.signal;
    const bool overwrite = !forward && draw(0, 3) == 0;
    INFO(to_string(from), " to ", to_string(to), "; batched ", problem.options.batch_axis.has_value(), ", forward ",
         forward, ", in place ", problem.in_place, ", overwrite ", overwrite);
    constexpr std::size_t in_parts = detail::IsComplex<In> ? 2 : 1, out_parts = detail::IsComplex<Out> ? 2 : 1;
    const std::size_t size = 2 * std::max(from.footprint(), to.footprint());
    Data<R> input{size, 1, 2 * draw(0, 3)}, apart{size, 1, 2 * draw(0, 3)};
    Data<R>& output = problem.in_place ? input : apart;
    Zs values;
    for (const std::size_t offset : offsets(from)) {
        values.emplace_back(input.host[offset * in_parts].real(),
                            in_parts == 2 ? input.host[2 * offset + 1].real() : 0);
    }
    values = problem.reference(values, forward);

    std::shared_lock planning{capture_mutex};
    const FftPlan<In, Out> plan{gpu_stream(), from, to, problem.options};
    planning.unlock();
    const auto x = input.device.template as<In>();
    const auto y = output.device.template as<Out>();
    run([&] {
        if constexpr (detail::IsComplex<In>) {
            if (!forward) {
                return overwrite ? plan.inverse(x, y, {.overwrite_input = true}) : plan.inverse(x, y);
            }
        }
        if constexpr (detail::IsComplex<Out>) {
            plan.forward(x, y);
        }
    });

    if (problem.in_place || (overwrite && out_parts == 1)) { // the input's elements may hold anything, but not its gaps
        const Zs now = input.download();
        for (const std::size_t offset : offsets(from)) {
            std::copy_n(&now[offset * in_parts], in_parts, &input.host[offset * in_parts]);
        }
    }
    auto next = values.begin();
    for (const std::size_t offset : offsets(to)) {
        const std::array parts{next->real(), next->imag()};
        std::copy_n(parts.begin(), out_parts, &output.host[offset * out_parts]);
        ++next;
    }
    CHECK(output.error() < tolerance<R>);
    CHECK((problem.in_place || unchanged(input)));
}

} // namespace

TEST_CASE_TEMPLATE("random shapes and strides", T, float, double, std::complex<float>, std::complex<double>) {
    NEED_GPU();
    using C = std::complex<detail::Real<T>>;
    sweep(detail::IsComplex<T> ? 24 : 60, [](std::size_t number) {
        const Problem problem{number, !detail::IsComplex<T>};
        check_transform<T, C>(problem, true);
        check_transform<C, T>(problem, false);
    });
}

TEST_CASE_TEMPLATE("the inverse reads no imaginary part at frequency zero or at the Nyquist frequency", T, float,
                   double) {
    NEED_GPU();
    for (const std::size_t n : {2U, 64U, 8192U}) {
        std::vector<std::complex<T>> spectrum(n / 2 + 1);
        spectrum.front() = {3, NAN};
        spectrum.back() = {1, INFINITY};
        std::vector<T> signal(n);
        fft_inverse(spectrum, signal, Shape::row_major({n}), gpu_stream());
        CHECK(distance({signal[n - 2], signal[n - 1]}, {4, 2}) < tolerance<T>);
    }
}

TEST_CASE("graphs of one plan run side by side") {
    NEED_GPU();
    using C = std::complex<float>;
    constexpr std::size_t prime = 100003;
    const FftPlan<C> plan{gpu_stream(), Shape::row_major({prime})};
    check_side_by_side<C, C>(prime, prime, [&](auto& x, auto& y) { plan.forward(x, y); });
    const FftPlan<C, float> real{gpu_stream(), padded_signal(Shape::row_major({131, 1031}))};
    check_side_by_side<C, float>(real.input_shape().size(), real.output_shape().footprint(),
                                 [&](auto& x, auto& y) { real.inverse(x, y); });
}

TEST_CASE("one plan runs on many streams at once") {
    NEED_GPU();
    using C = std::complex<float>;
    constexpr std::size_t prime = 100003;
    const FftPlan<C> plan{gpu_stream(), Shape::row_major({prime})};
    check_on_streams<C, C>(plan, prime, prime, [](auto&& on, auto& x, auto& y) { on.forward(x, y); });
    const FftPlan<C, float> real{gpu_stream(), padded_signal(Shape::row_major({131, 1031}))};
    static_cast<void>(real.get()); // so that each call puts the raw plan back
    check_on_streams<C, float>(real, real.input_shape().size(), real.output_shape().footprint(),
                               [](auto&& on, auto& x, auto& y) { on.inverse(x, y); });
}

TEST_CASE("a borrowed plan keeps its input and its gaps, and shares its work area with no graph") {
    NEED_GPU();
    using C = std::complex<float>;
    const Shape signal = Shape::strided({1031, 5}, {6, 1});
    const FftPlan<C, float> owner{gpu_stream(), signal};
    const auto borrowed = FftPlan<C, float>::borrow(gpu_stream(), owner.get(), owner.input_shape(), signal);
    Tensor<C> x{owner.input_shape()};
    Tensor<float> y{signal}, z{signal};
    owner.inverse(x.view, z.view);
    borrowed.inverse(x.view, y.view);
    z.host = z.download();
    y.expect(z.elements());
    CHECK(y.error() < tolerance<float>);
    CHECK(unchanged(x));

    const Shape prime = Shape::row_major({100003});
    const FftPlan<C> large{gpu_stream(), prime};
    const auto lent = FftPlan<C>::borrow(gpu_stream(), large.get(), prime, prime);
    const Buffer<C> values{gpu_stream().context(), prime.size()};
    CHECK_THROWS_WITH_AS(static_cast<void>(Graph::capture(gpu_stream(), [&] { lent.forward(values, values); })),
                         doctest::Contains("capture an FftPlan of your own"), Error);
}

TEST_CASE_TEMPLATE("transforms", T, float, double, std::complex<float>, std::complex<double>) {
    NEED_GPU();
    using C = std::complex<detail::Real<T>>;
    const std::vector<std::pair<Shape, FftOptions>> cases{{Shape::row_major({1}), {}},
                                                          {Shape::row_major({131}), {}},
                                                          {Shape::row_major({6, 15}), {}},
                                                          {Shape::column_major({9, 4}), {}},
                                                          {Shape::row_major({3, 5, 7}), {}},
                                                          {Shape::row_major({4, 1, 2}), {}},
                                                          {Shape::row_major({3, 10}), {0}},
                                                          {Shape::row_major({7, 3}), {1}},
                                                          {Shape::column_major({5, 3, 4, 2}), {3}},
                                                          {Shape::strided({2, 3, 5}, {50, 14, 2}), {0}}};
    for (const auto& each : cases) {
        const auto& [shape, options] = each;
        INFO(to_string(each.first));
        const FftPlan<T, C> forward{gpu_stream(), shape, options};
        Tensor<T> signal{shape};
        Tensor<C> spectrum{forward.output_shape()};
        forward.forward(signal.view, spectrum.device);
        expect_dft(signal, spectrum, options);
        CHECK(spectrum.error() < tolerance<T>);
        CHECK(signal.error() == 0);
        FftPlan<C, T>{gpu_stream(), shape, options}.inverse(spectrum.view, signal.view);
        for (const Index& index : indices(shape.extents())) {
            signal[index] *= static_cast<double>(forward.points());
        }
        CHECK(signal.error() < tolerance<T>);
    }
}

TEST_CASE_TEMPLATE("in place, captured, and from host to host", T, float, double, std::complex<float>) {
    NEED_GPU();
    using C = std::complex<detail::Real<T>>;
    const Shape packed = Shape::row_major({3, 4, 7});
    const Shape padded = detail::IsComplex<T> ? packed : padded_signal(packed, {0});
    Tensor<T> signal{padded};
    Tensor<C> spectrum{detail::IsComplex<T> ? packed : half_spectrum(packed, {0})};
    expect_dft(signal, spectrum, {0});
    const BufferView<T> memory = spectrum.device.template as<T>();
    signal.device.copy_to(memory.view(0, padded.footprint()), gpu_stream());
    FftPlan<T, C> plan{gpu_stream(), padded, {0}};
    const Graph graph = Graph::capture(gpu_stream(), [&] { plan.forward(memory, spectrum.view); });
    plan = {};
    graph.instantiate().launch(gpu_stream());
    CHECK(spectrum.error() < tolerance<T>);

    std::vector<T> host;
    for (const Index& index : indices(packed.extents())) {
        host.push_back(narrow<T>(signal[index]));
    }
    std::vector<C> transformed(spectrum.host.size());
    std::vector<T> back(host.size());
    fft_forward(host, transformed, packed, gpu_stream(), {.batch_axis = 0});
    fft_inverse(transformed, back, packed, gpu_stream(), {.batch_axis = 0, .normalize = true});
    CHECK(distance({transformed.begin(), transformed.end()}, spectrum.host) < tolerance<T>);
    CHECK(distance({back.begin(), back.end()}, {host.begin(), host.end()}) < tolerance<T>);
    CHECK(capture_survives_drop(FftPlan<T, C>{gpu_stream(), packed}));
}

TEST_CASE_TEMPLATE("real signals there and back in place, and with other strides on each side", T, float, double) {
    NEED_GPU();
    using C = std::complex<T>;
    for (const Shape& packed : {Shape::row_major({10}), Shape::row_major({4, 7}), Shape::column_major({6, 3, 2})}) {
        INFO(to_string(packed));
        const Shape padded = padded_signal(packed);
        Tensor<T> signal{padded};
        Tensor<C> spectrum{half_spectrum(packed)};
        expect_dft(signal, spectrum, {});
        const BufferView<T> memory = spectrum.device.template as<T>();
        signal.device.copy_to(memory.view(0, padded.footprint()), gpu_stream());
        FftPlan<T, C>{gpu_stream(), padded}.forward(memory, spectrum.view);
        CHECK(spectrum.error() < tolerance<T>);

        FftPlan<C, T>{gpu_stream(), padded}.inverse(spectrum.view, memory);
        const Zs before = signal.host;
        signal.device.copy_from(memory.view(0, padded.footprint()), gpu_stream());
        signal.host = signal.download();
        Zs got, expected;
        for (const Index& index : indices(packed.extents())) {
            got.push_back(signal[index] / static_cast<double>(packed.size()));
            expected.push_back(before.at(static_cast<std::size_t>(&signal[index] - signal.host.data())));
        }
        CHECK(distance(got, expected) < tolerance<T>);
    }
    Tensor<T> signal{Shape::strided({3, 5}, {20, 2})};
    Tensor<C> spectrum{Shape::strided({3, 3}, {12, 3})};
    FftPlan<T, C>{gpu_stream(), signal.view.shape(), spectrum.view.shape()}.forward(signal.view, spectrum.view);
    expect_dft(signal, spectrum, {});
    CHECK(spectrum.error() < tolerance<T>);
}
