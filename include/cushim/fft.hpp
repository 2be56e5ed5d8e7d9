// cuFFT on buffers and streams.
//
// A forward transform is X[k] = sum of x[j] exp(-2 pi i j k / n) along each transformed axis; an inverse one has the
// other sign. Neither is scaled, so one after the other multiplies by the number of points.
//
// The spectrum of a real signal keeps n / 2 + 1 elements of the transformed axis that varies fastest in memory: the
// last in row-major layout, the first in column-major layout. As in NumPy's irfftn, the inverse ignores what no real
// signal's spectrum has: with one axis, the imaginary parts at frequency zero and at the Nyquist frequency.
#pragma once

#include <cushim/libraries.hpp>

#if !CUSHIM_HAS_CUFFT
#error "This cushim was built without cuFFT. Give it cuFFT's headers, and list cufft in its option 'libraries'."
#endif

#include <cushim/api/cufft.hpp>
#include <cushim/error.hpp>
#include <cushim/tensor_view.hpp>

#include <concepts>

namespace cushim {

struct FftOptions {
    /// The axis that numbers independent transforms. The others, one to three, are transformed.
    std::optional<std::size_t> batch_axis{};
};

struct InverseFftOptions {
    /// Lets a transform to a real signal work in its input, which saves a copy of it.
    bool overwrite_input{false};
};

struct HostFftOptions {
    std::optional<std::size_t> batch_axis{};
    /// Divides the result by the number of points in one transform.
    bool normalize{false};
};

/// The packed shape of a real signal's spectrum, with its axes in the signal's order.
[[nodiscard]] Shape half_spectrum(const Shape& signal, const FftOptions& options = {});

/// The real signal's shape, padded so that its `half_spectrum` takes the same memory: for transforms in place.
[[nodiscard]] Shape padded_signal(const Shape& signal, const FftOptions& options = {});

namespace detail {

/// Real to complex, complex to real or complex to complex, in one precision.
template <class In, class Out>
concept FftKind = (std::same_as<Real<In>, float> || std::same_as<Real<In>, double>) &&
                  std::same_as<Real<In>, Real<Out>> && (IsComplex<In> || IsComplex<Out>) && Mutable<In> && Mutable<Out>;

struct FftTypes {
    cudaDataType input;
    cudaDataType output;
};

/// What does not depend on the element types. Leave the stream and the work area of the plan from `get` as they are.
class FftPlanBase : public detail::Handle<FftPlanBase, cufftHandle> {
public:
    /// What `on` gives has the same raw plan, which is set to the first object's stream and work area.
    [[nodiscard]] cufftHandle get() const noexcept; // NOLINT(bugprone-derived-method-shadowing-base-method)
    [[nodiscard]] const Stream& stream() const noexcept { return stream_; }

    [[nodiscard]] const Shape& input_shape() const;
    [[nodiscard]] const Shape& output_shape() const;
    /// The number of points in one transform: the factor that a forward and an inverse transform leave.
    [[nodiscard]] std::size_t points() const;
    /// The bytes of device memory that it works in, copies of operands included. Each graph and each further
    /// stream has as many again.
    [[nodiscard]] std::size_t workspace_size() const;

protected:
    FftPlanBase() noexcept = default;
    FftPlanBase(const Stream& stream, FftTypes types, const Shape& signal, const FftOptions& options);
    FftPlanBase(const Stream& stream, FftTypes types, const Shape& input, const Shape& output,
                const FftOptions& options, std::optional<cufftHandle> borrowed = {}, KeepAlive keep_alive = {});

    void move_to(const Stream& stream);
    void execute(const Planned& input, const Planned& output, int direction,
                 const InverseFftOptions& options = {}) const;

private:
    friend detail::Access;
    static constexpr const char* type_name = "FftPlan";
    Stream stream_;
};

void transform_host(FftTypes types, int direction, const Span& input, const Span& output, const Shape& signal,
                    const Stream& stream, const HostFftOptions& options);

} // namespace detail

/// A shared handle to a transform from `In` to `Out`, which queues its work on one stream. The two are `float` and
/// `std::complex<float>` in either order or the complex type twice, or the same with `double`.
///
/// An operand is a `TensorView` of the planned shape, or a buffer that holds that shape. The two either do not overlap,
/// or start at the same address and lie alike. Threads may share a plan, and take turns.
template <class In, class Out = In>
    requires detail::FftKind<In, Out>
class FftPlan : public detail::FftPlanBase {
    static constexpr detail::FftTypes types() noexcept { return {data_type<In>, data_type<Out>}; }
    using Input = detail::PlannedAs<const In>;
    using Output = detail::PlannedAs<Out>;

public:
    FftPlan() noexcept = default;

    /// A complex signal's spectrum has the signal's shape, and a real one's has its `half_spectrum`. Throws `Error`,
    /// saying what to install, if the machine has no cuFFT.
    FftPlan(const Stream& stream, const Shape& signal, const FftOptions& options = {})
        : FftPlanBase{stream, types(), signal, options} {}

    /// Each side with strides of its own. Along the transformed axes, each stride is a multiple of the next smaller.
    FftPlan(const Stream& stream, const Shape& input, const Shape& output, const FftOptions& options = {})
        : FftPlanBase{stream, types(), input, output, options} {}

    /// Wraps someone else's plan, which must have been made for these shapes in the stream's context, and never
    /// destroys it. Each transform sets the plan's stream. If the plan has a work area, capturing it throws `Error`.
    [[nodiscard]] static FftPlan borrow(const Stream& stream, cufftHandle handle, const Shape& input,
                                        const Shape& output, const FftOptions& options = {},
                                        KeepAlive keep_alive = {}) {
        return FftPlan{handle, stream, input, output, options, std::move(keep_alive)};
    }

    /// The same transform on another stream of the context, with a workspace of its own and no new planning. This one
    /// stays as it is. Throws `Error` for a borrowed plan that has a work area.
    [[nodiscard]] FftPlan on(const Stream& stream) const {
        FftPlan other = *this;
        other.move_to(stream);
        return other;
    }

    /// These two leave the input as it is, unless it is the output.
    void forward(const Input& input, const Output& output) const
        requires detail::IsComplex<Out>
    {
        execute(input, output, CUFFT_FORWARD);
    }
    void inverse(const Input& input, const Output& output) const
        requires detail::IsComplex<In>
    {
        execute(input, output, CUFFT_INVERSE);
    }
    void inverse(const detail::PlannedAs<In>& input, const Output& output, const InverseFftOptions& options) const
        requires detail::IsComplex<In>
    {
        execute(input, output, CUFFT_INVERSE, options);
    }

private:
    FftPlan(cufftHandle handle, const Stream& stream, const Shape& input, const Shape& output,
            const FftOptions& options, KeepAlive keep_alive)
        : FftPlanBase{stream, types(), input, output, options, handle, std::move(keep_alive)} {}
};

/// One forward transform from host memory to host memory, done when it returns. `signal` is packed, and both ranges
/// have exactly their shape's elements. The input is left as it is, unless it is the output. Every call makes a plan.
template <class Input, class Output, class In = std::ranges::range_value_t<Input>,
          class Out = std::ranges::range_value_t<Output>>
    requires detail::HostRange<Input, In> && detail::WritableHostRange<Output, Out> && detail::FftKind<In, Out> &&
             detail::IsComplex<Out>
void fft_forward(Input&& input, Output&& output, const Shape& signal, const Stream& stream,
                 const HostFftOptions& options = {}) {
    detail::transform_host({data_type<In>, data_type<Out>}, CUFFT_FORWARD, detail::host_span(input),
                           detail::host_span(output), signal, stream, options);
}

/// The same for an inverse transform. `signal` is the shape of the output.
template <class Input, class Output, class In = std::ranges::range_value_t<Input>,
          class Out = std::ranges::range_value_t<Output>>
    requires detail::HostRange<Input, In> && detail::WritableHostRange<Output, Out> && detail::FftKind<In, Out> &&
             detail::IsComplex<In>
void fft_inverse(Input&& input, Output&& output, const Shape& signal, const Stream& stream,
                 const HostFftOptions& options = {}) {
    detail::transform_host({data_type<In>, data_type<Out>}, CUFFT_INVERSE, detail::host_span(input),
                           detail::host_span(output), signal, stream, options);
}

} // namespace cushim
