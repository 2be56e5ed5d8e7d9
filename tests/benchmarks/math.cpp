// The math objects beside the same calls made directly to the linked libraries.
#include "support/bench.hpp"
#include "support/support.hpp"

#include <cushim/init.hpp>
#if LINKS_CUBLAS
#include <cushim/blas.hpp>
#endif
#if LINKS_CUFFT
#include <cushim/fft.hpp>
#endif
#if LINKS_CUTENSOR
#include <cushim/tensor.hpp>
#endif

#include <cstdio>
#include <cstdlib>
#include <functional>

using namespace cushim;

namespace {

thread_local long allocations = 0;

/// A measurement of one call, in microseconds.
template <class Work>
auto timed(bool tiny, const Stream& stream, Work work) {
    return [&stream, work, repeats = tiny ? 500 : 5] {
        const auto all = [&] {
            for (int i = 0; i < repeats; ++i) {
                work();
            }
            stream.synchronize();
        };
        return test::seconds_per_call(1, all) * 1e6 / repeats;
    };
}

template <class Direct, class Object>
void contest(const std::string& title, bool tiny, const Stream& stream, const Direct& direct, const Object& object) {
    test::compare(
        title, "us", 31,
        {{"linked", timed(tiny, stream, direct)}, {"cushim", timed(tiny, stream, object), tiny ? 1.10 : 1.02}});
    const auto counted = [](const auto& work) {
        const long before = allocations;
        work();
        return static_cast<double>(allocations - before);
    };
    test::report_limit("  allocations beyond the library's own", "per call", counted(object) - counted(direct), 0);
}

/// A small call through `on`, on two streams in turn, beside the same call on an object for each.
template <class Object, class Work>
void contest_on(const std::string& title, const Stream& stream, const Object& object,
                const std::function<Object(const Stream&)>& make, const Work& work) {
    const std::array streams{Stream{stream.context()}, Stream{stream.context()}};
    const std::array objects{make(streams[0]), make(streams[1])};
    const auto in_turn = [&](auto call) {
        return [&streams, call] {
            constexpr std::size_t repeats = 500;
            const auto all = [&] {
                for (std::size_t i = 0; i < repeats; ++i) {
                    call(i % 2);
                }
                streams[0].synchronize();
                streams[1].synchronize();
            };
            return test::seconds_per_call(1, all) * 1e6 / repeats;
        };
    };
    test::compare(title + " on two streams", "us", 31,
                  {{"an object each", in_turn([&](std::size_t i) { work(objects.at(i), i); })},
                   {"on(stream)", in_turn([&](std::size_t i) { work(object.on(streams.at(i)), i); }), 1.10}});

    // Each call on a borrowed stream is followed by an event, so this has no target.
    CUstream raw = nullptr;
    check(api::cuStreamCreate(&raw, CU_STREAM_NON_BLOCKING));
    const auto anew = [&] {
        const auto all = [&] {
            for (int i = 0; i < 500; ++i) {
                work(object.on(Stream::borrow(stream.context(), raw)), 0);
            }
            check(api::cuStreamSynchronize(raw));
        };
        return test::seconds_per_call(1, all) * 1e6 / 500;
    };
    test::compare(
        title + " on a borrowed stream", "us", 31,
        {{"an own stream", timed(true, streams[0], [&] { work(objects[0], 0); })}, {"on(a new borrow)", anew}});
    check(api::cuStreamDestroy(raw));

    const auto free_mib = [&] { return static_cast<double>(stream.context().memory_info().free >> 20U); };
    const double before = free_mib();
    for (int i = 0; i < 3000; ++i) {
        work(object.on(Stream{stream.context()}), 0);
    }
    test::report_limit("  memory taken by 3000 short-lived streams", "MiB", before - free_mib(), 256);
    stream.context().synchronize();
}

Buffer<float> filled(std::size_t size, const Stream& stream) {
    Buffer<float> buffer{stream.context(), size};
    buffer.fill(0.5F, stream);
    return buffer;
}

void measure(int size, const Stream& stream) {
    const auto n = static_cast<std::size_t>(size);
    const bool tiny = size < 100;
    const std::string suffix = " of size " + std::to_string(n);
    const Buffer<float> a = filled(2 * n * n, stream), b = filled(2 * n * n, stream), c = filled(n * n, stream);
    const Buffer<float> spare = filled(tiny ? 2 * n * n : 0, stream);
    const Shape shape = Shape::row_major({n, n});
    [[maybe_unused]] const float one = 1, zero = 0;
#if LINKS_CUBLAS
    const Blas blas{stream};
    const MatrixView x{a, n, n, Layout::column_major}, y{b, n, n, Layout::column_major},
        z{c, n, n, Layout::column_major};
    contest(
        "sgemm" + suffix, tiny, stream,
        [&] {
            check(::cublasSgemm(blas.get(), CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a.device_pointer(), size,
                                b.device_pointer(), size, &zero, c.device_pointer(), size));
        },
        [&] { blas.gemm(1, x, y, 0, z); });
    if (tiny) {
        const std::array results{z, MatrixView{spare, n, n, Layout::column_major}};
        contest_on<Blas>(
            "sgemm" + suffix, stream, blas, [](const Stream& on) { return Blas{on}; },
            [&](const Blas& on, std::size_t i) { on.gemm(1, x, y, 0, results.at(i)); });
    }
#endif
#if LINKS_CUFFT
    using Complex = std::complex<float>;
    const FftPlan<Complex> fft{stream, shape};
    const auto from = a.as<Complex>(), to = b.as<Complex>();
    cufftHandle raw = 0;
    check(::cufftPlan2d(&raw, size, size, CUFFT_C2C));
    check(::cufftSetStream(raw, stream.get()));
    auto* const in = a.as<cufftComplex>().device_pointer();
    auto* const out = b.as<cufftComplex>().device_pointer();
    contest(
        "complex FFT" + suffix, tiny, stream, [&] { check(::cufftExecC2C(raw, in, out, CUFFT_FORWARD)); },
        [&] { fft.forward(from, to); });
    check(::cufftDestroy(raw));
    if (tiny) {
        const std::array results{to, spare.as<Complex>()};
        contest_on<FftPlan<Complex>>(
            "complex FFT" + suffix, stream, fft, [&](const Stream& on) { return FftPlan<Complex>{on, shape}; },
            [&](const FftPlan<Complex>& on, std::size_t i) { on.forward(from, results.at(i)); });
    }

    // cuFFT alone overwrites its input and trusts it to be Hermitian, so these two have no target.
    const FftPlan<Complex, float> real{stream, shape};
    check(::cufftPlan2d(&raw, size, size, CUFFT_C2R));
    check(::cufftSetStream(raw, stream.get()));
    test::compare(
        "inverse real FFT" + suffix, "us", 31,
        {{"linked", timed(tiny, stream, [&] { check(::cufftExecC2R(raw, in, c.device_pointer())); })},
         {"cushim", timed(tiny, stream, [&] { real.inverse(from, c); })},
         {"overwrite_input", timed(tiny, stream, [&] { real.inverse(from, c, {.overwrite_input = true}); })}});
    check(::cufftDestroy(raw));
#endif
#if LINKS_CUTENSOR
    const TensorHandle handle{stream};
    const TensorView p{a, shape}, q{b, shape}, r{c, shape};
    const ContractionPlan plan{handle, {p, "mk"}, {q, "kn"}, {r, "mn"}};
    const Buffer<char> workspace{stream.context(), plan.workspace_size()};
    const auto contract = [&] {
        check(::cutensorContract(handle.get(), plan.get(), &one, a.device_pointer(), b.device_pointer(), &zero,
                                 c.device_pointer(), c.device_pointer(), workspace.device_pointer(), workspace.size(),
                                 stream.get()));
    };
    contest("contraction" + suffix, tiny, stream, contract, [&] { plan(1, p, q, 0, r); });
    contest("einsum" + suffix, tiny, stream, contract, [&] { handle.einsum("mk,kn->mn", p, q, r); });
    if (tiny) {
        const std::array results{r, TensorView{spare, shape}};
        contest_on<TensorHandle>(
            "einsum" + suffix, stream, handle, [](const Stream& on) { return TensorHandle{on}; },
            [&](const TensorHandle& on, std::size_t i) { on.einsum("mk,kn->mn", p, q, results.at(i)); });
    }
#endif
}

} // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++allocations;
    void* memory = std::malloc(bytes == 0 ? 1 : bytes);
    return memory != nullptr ? memory : throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept {
    std::free(memory);
}

int main() {
    if (!available()) {
        return test::skipped_status;
    }
    const Stream stream{Context{Device{0}}};
    const auto current = stream.context().make_current();
    measure(16, stream);
    measure(4096, stream);
}
