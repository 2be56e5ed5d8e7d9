#include "math/blas/call.hpp"
#include "math/blas/result_slot.hpp"

#include <cstring>

namespace cushim {
namespace detail {
namespace {

/// Through the buffers' own copies, which are faster than cuBLAS's.
void copy_operand(const Blas& blas, const Operand& a, const Span& host, std::size_t host_leading, Side to,
                  const char* call) {
    static_cast<void>(state_as(Access::owner(blas), "Blas"));
    if (a.shape.conjugated) {
        reject(call, a.name, " is conjugated, and a copy cannot do that; use geam first");
    }
    const std::size_t inner = inner_extent(a.shape);
    const std::size_t outer = a.span->bytes == 0 ? 0 : outer_extent(a.shape);
    if (host_leading < inner) {
        reject(call, "the host's stride or leading dimension is ", host_leading, ", and must be at least ", inner);
    }
    const std::size_t needed = outer == 0 ? 0 : multiply_add(outer - 1, host_leading, inner, call);
    const std::size_t size = host.bytes / a.element_size;
    if (needed > size || (host_leading == inner && needed != size)) {
        reject(call, "the host's side of ", a.name, " takes ", needed, " elements, but the host memory has ", size);
    }
    const auto block = [&](Span memory, Side side, std::size_t leading) {
        const std::size_t pitch = (outer > 1 ? leading : inner) * a.element_size;
        memory.bytes = outer == 0 ? 0 : (outer - 1) * pitch + inner * a.element_size;
        return Block::over(std::move(memory), side, a.element_size, {inner, outer}, {.pitch = pitch});
    };
    const Block on_host = block(host, Side::host, host_leading);
    const Block on_device = block(*a.span, Side::device, a.shape.leading);
    copy(to == Side::host ? on_host : on_device, to == Side::host ? on_device : on_host, blas.stream(), Until::done);
}

std::size_t or_packed(std::size_t leading, const Operand& a) noexcept {
    return leading != 0 ? leading : inner_extent(a.shape);
}

/// Runs `routine(call, result)`, which reduces x, and y if there is one, to a number on the host.
template <class R, class Routine>
R reduce(const Blas& blas, const char* name, const Operand& x, const Operand* y, const Routine& routine) {
    require_equal(elements(x), elements(y != nullptr ? *y : x), name);
    HostScalar<R> result;
    auto& slots = state_as(Access::owner(blas), "Blas").context().attachment<ResultSlots>();
    ResultSlots::Slot* slot = nullptr;
    {
        BlasCall call{blas, name, {&x, y}, {}, Until::done};
        if (slot = slots.take(); slot != nullptr) {
            call.results_on_device();
        }
        routine(call, slot != nullptr ? reinterpret_cast<Native<R>*>(slot) : static_cast<Native<R>*>(result));
    }
    // If this throws, the slot stays taken.
    blas.stream().synchronize();
    if (slot != nullptr) {
        std::memcpy(static_cast<Native<R>*>(result), slot, sizeof(Native<R>));
        slots.give_back(slot);
    }
    return result.value();
}

/// The same, to device memory.
template <class R, class Routine>
void reduce(const Blas& blas, const char* name, const Operand& x, const Operand* y, const Routine& routine,
            const VectorView<R>& to) {
    const Operand result{"the result", to};
    require_equal(elements(x), elements(y != nullptr ? *y : x), name);
    if (result.size() != 1) {
        reject(name, "the result must have one element, and has ", result.size());
    }
    BlasCall call{blas, name, {&x, y}, {&result}};
    call.results_on_device();
    routine(call, at<R>(result));
}

/// `to` is nothing, or where the result goes on the device.
template <class T, class Routine, class... To>
auto dot_product(const Blas& blas, const char* name, Routine routine, const VectorView<const T>& x_view,
                 const VectorView<const T>& y_view, const To&... to) {
    const Operand x{"x", x_view};
    const Operand y{"y", y_view};
    const auto run = [&](cublasHandle_t handle, Native<T>* result) {
        routine(handle, x.size(), at<T>(x), x.inc(), at<T>(y), y.inc(), result);
    };
    return reduce<T>(blas, name, x, &y, run, to...);
}

template <class R, class T, class Routine, class... To>
auto measure(const Blas& blas, const char* name, Routine routine, const VectorView<const T>& view, const To&... to) {
    const Operand x{"x", view};
    const auto run = [&](cublasHandle_t handle, R* result) { routine(handle, x.size(), at<T>(x), x.inc(), result); };
    return reduce<R>(blas, name, x, nullptr, run, to...);
}

template <class T, class Routine>
std::size_t find_index(const Blas& blas, const char* name, Routine routine, const VectorView<const T>& x) {
    if (x && x.size() == 0) {
        reject(name, "x has no elements");
    }
    return static_cast<std::size_t>(measure<std::int64_t>(blas, name, routine, x) - 1);
}

/// Runs `routine(handle, n, x, incx, y, incy, rest...)`, which writes both vectors.
template <class T, class Routine, class... Rest>
void change_both(const Blas& blas, const char* name, Routine routine, const VectorView<T>& x_view,
                 const VectorView<T>& y_view, Rest... rest) {
    const Operand x{"x", x_view};
    const Operand y{"y", y_view};
    require_equal(elements(x), elements(y), name);
    const BlasCall call{blas, name, {}, {&x, &y}};
    routine(call, x.size(), at<T>(x), x.inc(), at<T>(y), y.inc(), rest...);
}

template <class T>
constexpr auto norm = routine_for<T, &api::cublasSnrm2_v2_64, &api::cublasDnrm2_v2_64, &api::cublasScnrm2_v2_64,
                                  &api::cublasDznrm2_v2_64>();
template <class T>
constexpr auto sum = routine_for<T, &api::cublasSasum_v2_64, &api::cublasDasum_v2_64, &api::cublasScasum_v2_64,
                                 &api::cublasDzasum_v2_64>();
template <class T>
constexpr auto greatest = routine_for<T, &api::cublasIsamax_v2_64, &api::cublasIdamax_v2_64, &api::cublasIcamax_v2_64,
                                      &api::cublasIzamax_v2_64>();
template <class T>
constexpr auto least = routine_for<T, &api::cublasIsamin_v2_64, &api::cublasIdamin_v2_64, &api::cublasIcamin_v2_64,
                                   &api::cublasIzamin_v2_64>();

} // namespace
} // namespace detail

using detail::at;
using detail::blas_of;
using detail::BlasCall;
using detail::HostScalar;
using detail::Operand;
using detail::or_packed;
using detail::transfer;

template <class T>
void BlasLevel1<T>::set_vector(Out x, std::span<const T> host, std::size_t host_stride) const {
    detail::copy_operand(blas_of(this), {"x", x}, detail::host_span(host), host_stride, detail::Side::device,
                         "Blas::set_vector");
}

template <class T>
void BlasLevel1<T>::get_vector(In x, std::span<T> host, std::size_t host_stride) const {
    detail::copy_operand(blas_of(this), {"x", x}, detail::host_span(host), host_stride, detail::Side::host,
                         "Blas::get_vector");
}

template <class T>
void BlasLevel1<T>::set_matrix(const MatrixView<T>& a, std::span<const T> host,
                               std::size_t host_leading_dimension) const {
    const Operand matrix{"A", a};
    detail::copy_operand(blas_of(this), matrix, detail::host_span(host), or_packed(host_leading_dimension, matrix),
                         detail::Side::device, "Blas::set_matrix");
}

template <class T>
void BlasLevel1<T>::get_matrix(const MatrixView<const T>& a, std::span<T> host,
                               std::size_t host_leading_dimension) const {
    const Operand matrix{"A", a};
    detail::copy_operand(blas_of(this), matrix, detail::host_span(host), or_packed(host_leading_dimension, matrix),
                         detail::Side::host, "Blas::get_matrix");
}

template <class T>
void BlasLevel1<T>::scal(T alpha, Out x) const {
    const Operand out{"x", x};
    const BlasCall call{blas_of(this), "Blas::scal", {}, {&out}};
    CUSHIM_ROUTINE(scal_v2)(call, out.size(), HostScalar{alpha}, at<T>(out), out.inc());
}

template <class T>
void BlasLevel1<T>::axpy(T alpha, In x, Out y) const {
    const Operand in{"x", x};
    const Operand out{"y", y};
    require_equal(elements(in), elements(out), "Blas::axpy");
    const BlasCall call{blas_of(this), "Blas::axpy", {&in}, {&out}};
    CUSHIM_ROUTINE(axpy_v2)(call, in.size(), HostScalar{alpha}, at<T>(in), in.inc(), at<T>(out), out.inc());
}

template <class T>
void BlasLevel1<T>::copy(In x, Out y) const {
    const Operand in{"x", x};
    const Operand out{"y", y};
    require_equal(elements(in), elements(out), "Blas::copy");
    const BlasCall call{blas_of(this), "Blas::copy", {&in}, {&out}};
    CUSHIM_ROUTINE(copy_v2)(call, in.size(), at<T>(in), in.inc(), at<T>(out), out.inc());
}

template <class T>
void BlasLevel1<T>::swap(Out x, Out y) const { // NOLINT(bugprone-exception-escape): BLAS has this name
    detail::change_both(blas_of(this), "Blas::swap", CUSHIM_ROUTINE(swap_v2), x, y);
}

template <class T>
T BlasLevel1<T>::dot(In x, In y) const {
    return detail::dot_product(blas_of(this), "Blas::dot", CUSHIM_ROUTINES(dot_v2, dotu_v2), x, y);
}

template <class T>
T BlasLevel1<T>::dotc(In x, In y) const {
    return detail::dot_product(blas_of(this), "Blas::dotc", CUSHIM_ROUTINES(dot_v2, dotc_v2), x, y);
}

template <class T>
void BlasLevel1<T>::dot_async(In x, In y, Out result) const {
    detail::dot_product(blas_of(this), "Blas::dot_async", CUSHIM_ROUTINES(dot_v2, dotu_v2), x, y, result);
}

template <class T>
void BlasLevel1<T>::dotc_async(In x, In y, Out result) const {
    detail::dot_product(blas_of(this), "Blas::dotc_async", CUSHIM_ROUTINES(dot_v2, dotc_v2), x, y, result);
}

template <class T>
auto BlasLevel1<T>::nrm2(In x) const -> Real {
    return detail::measure<Real>(blas_of(this), "Blas::nrm2", detail::norm<T>, x);
}

template <class T>
auto BlasLevel1<T>::asum(In x) const -> Real {
    return detail::measure<Real>(blas_of(this), "Blas::asum", detail::sum<T>, x);
}

template <class T>
void BlasLevel1<T>::nrm2_async(In x, const VectorView<Real>& result) const {
    detail::measure<Real>(blas_of(this), "Blas::nrm2_async", detail::norm<T>, x, result);
}

template <class T>
void BlasLevel1<T>::asum_async(In x, const VectorView<Real>& result) const {
    detail::measure<Real>(blas_of(this), "Blas::asum_async", detail::sum<T>, x, result);
}

template <class T>
std::size_t BlasLevel1<T>::iamax(In x) const {
    return detail::find_index(blas_of(this), "Blas::iamax", detail::greatest<T>, x);
}

template <class T>
std::size_t BlasLevel1<T>::iamin(In x) const {
    return detail::find_index(blas_of(this), "Blas::iamin", detail::least<T>, x);
}

template <class T>
Rotation<T> BlasLevel1<T>::rotg(T a, T b) const {
    const BlasCall call{blas_of(this), "Blas::rotg", {}, {}};
    HostScalar<Real> c;
    HostScalar<T> s;
    detail::routine_for<T, &api::cublasSrotg_v2, &api::cublasDrotg_v2, &api::cublasCrotg_v2, &api::cublasZrotg_v2>()(
        call, HostScalar{a}, HostScalar{b}, c, s);
    return {c.value(), s.value()};
}

template <class T>
void BlasLevel1<T>::rot(Out x, Out y, const Rotation<T>& rotation) const {
    detail::change_both(blas_of(this), "Blas::rot", CUSHIM_ROUTINE(rot_v2), x, y, &rotation.c, HostScalar{rotation.s});
}

template <class T>
std::array<T, 5> BlasLevel1<T>::rotmg(T& d1, T& d2, T& x1, T y1) const
    requires std::floating_point<T>
{
    const BlasCall call{blas_of(this), "Blas::rotmg", {}, {}};
    std::array<T, 5> rotation{};
    if constexpr (std::is_same_v<T, float>) {
        detail::call<&api::cublasSrotmg_v2>(call, &d1, &d2, &x1, &y1, rotation.data());
    } else if constexpr (std::is_same_v<T, double>) {
        detail::call<&api::cublasDrotmg_v2>(call, &d1, &d2, &x1, &y1, rotation.data());
    }
    return rotation;
}

template <class T>
void BlasLevel1<T>::rotm(Out x, Out y, const std::array<T, 5>& rotation) const
    requires std::floating_point<T>
{
    if constexpr (std::is_same_v<T, float>) {
        detail::change_both(blas_of(this), "Blas::rotm", detail::call<&api::cublasSrotm_v2_64>, x, y, rotation.data());
    } else if constexpr (std::is_same_v<T, double>) {
        detail::change_both(blas_of(this), "Blas::rotm", detail::call<&api::cublasDrotm_v2_64>, x, y, rotation.data());
    }
}

CUSHIM_FOR_EACH_TYPE(BlasLevel1);

} // namespace cushim
