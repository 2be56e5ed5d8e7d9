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
