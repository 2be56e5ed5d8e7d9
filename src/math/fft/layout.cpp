#include "math/fft/layout.hpp"

#include "math/element.hpp"
#include "math/region.hpp"
#include "math/sizes.hpp"

#include <algorithm>

namespace cushim {
namespace {

using detail::as_signed;
using detail::axes_in_memory_order;
using detail::reject;
using Numbers = std::vector<std::size_t>;

constexpr const char* fft_caller = "cushim::FftPlan";

/// Throws `Error` unless there are one to three axes to transform, with something in them.
void require_signal(const Shape& signal, const FftOptions& options) {
    if (options.batch_axis && *options.batch_axis >= signal.rank()) {
        reject(fft_caller, "the batch axis is ", *options.batch_axis, ", but the shape has rank ", signal.rank());
    }
    const std::size_t rank = signal.rank() - (options.batch_axis ? 1 : 0);
    if (rank < 1 || rank > 3) {
        reject(fft_caller, "cuFFT transforms one to three axes, and ", to_string(signal), " has ", rank,
               options.batch_axis ? " beside its batch axis" : "; one more can be the batch_axis");
    }
    if (signal.size() == 0) {
        reject(fft_caller, "the shape, ", to_string(signal), ", has no elements");
    }
}

Numbers transformed_axes(const Shape& signal, const FftOptions& options) {
    require_signal(signal, options);
    Numbers axes = axes_in_memory_order(signal);
    std::erase_if(axes, [&](std::size_t axis) { return axis == options.batch_axis; });
    return axes;
}

detail::FftSide describe_side(const Shape& shape, const Numbers& axes, const FftOptions& options, const char* what) {
    const auto refuse = [&](std::size_t axis, const auto&... why) {
        reject(fft_caller, "cuFFT cannot lay out ", what, ", ", to_string(shape), ": the stride of axis ", axis,
               why...);
    };
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        if (shape.stride(axis) == 0 && shape.extent(axis) > 1) {
            refuse(axis, " is zero");
        }
    }
    detail::FftSide side;
    std::size_t stride = shape.extent(axes.back()) > 1 ? shape.stride(axes.back()) : 1;
    side.stride = as_signed(stride);
    for (std::size_t i = axes.size() - 1; i > 0; --i) {
        const std::size_t outer = shape.stride(axes[i - 1]);
        if (outer % stride != 0 || outer / stride < shape.extent(axes[i])) {
            refuse(axes[i - 1], " must be a multiple of that of axis ", axes[i], ", and step over all of that axis");
        }
        side.embed[i] = as_signed(outer / stride);
        stride = outer;
    }
    side.embed[0] = as_signed(shape.extent(axes[0]));
    const bool batched = options.batch_axis && shape.extent(*options.batch_axis) > 1;
    side.distance = as_signed(batched ? shape.stride(*options.batch_axis)
                                      : detail::multiply_add(stride, shape.extent(axes[0]), 0, fft_caller));
    return side;
}

/// Whether each row of the real signal starts where its spectrum's does, with no gaps inside either.
bool rows_coincide(const Shape& signal, const Shape& spectrum, std::size_t halved) {
    for (std::size_t axis = 0; axis < signal.rank(); ++axis) {
        const bool alike = axis == halved ? signal.stride(axis) == 1 && spectrum.stride(axis) == 1
                                          : signal.stride(axis) == 2 * spectrum.stride(axis);
        if (!alike && signal.extent(axis) > 1) {
            return false;
        }
    }
    return true;
}

} // namespace

Shape half_spectrum(const Shape& signal, const FftOptions& options) {
    Numbers extents{signal.extents().begin(), signal.extents().end()};
    std::size_t& halved = extents[transformed_axes(signal, options).back()];
    halved = halved / 2 + 1;
    return detail::packed_like(signal, extents);
}

Shape padded_signal(const Shape& signal, const FftOptions& options) {
    const Shape spectrum = half_spectrum(signal, options);
    const std::size_t halved = transformed_axes(signal, options).back();
    if (spectrum.stride(halved) != 1) {
        reject("cushim::padded_signal", "the batch axis of ", to_string(signal),
               " varies fastest, so it cannot be transformed in place");
    }
    Numbers strides(signal.rank());
    for (std::size_t axis = 0; axis < signal.rank(); ++axis) {
        strides[axis] = axis == halved ? 1 : 2 * spectrum.stride(axis);
    }
    return Shape::strided(signal.extents(), strides);
}

Shape detail::side_shape(cudaDataType type, FftTypes types, const Shape& signal, const FftOptions& options) {
    return types.input != types.output && number_type(type).is_complex ? half_spectrum(signal, options) : signal;
}

detail::FftLayout::FftLayout(FftTypes of, const Shape& in, const Shape& out, const FftOptions& options)
    : types{of}, input{in}, output{out} {
    const bool real = types.input != types.output;
    const bool to_real = !number_type(types.output).is_complex;
    const Shape& signal = to_real ? output : input;
    const Shape& spectrum = to_real ? input : output;
    Numbers axes = transformed_axes(signal, options);
    halved = axes.back();

    if (input.rank() != output.rank()) {
        reject(fft_caller, "the input has rank ", input.rank(), ", but the output has rank ", output.rank());
    }
    for (std::size_t axis = 0; axis < signal.rank(); ++axis) {
        const std::size_t expected = real && axis == halved ? signal.extent(axis) / 2 + 1 : signal.extent(axis);
        if (spectrum.extent(axis) != expected) {
            reject(fft_caller, "axis ", axis, " of ", to_real ? "the input" : "the output", " has extent ",
                   spectrum.extent(axis), ", but the spectrum of ", to_string(signal), " has ", expected, " there");
        }
    }
    require_distinct(output, fft_caller, "the output");
    if (to_real && overlaps_itself(input)) {
        reject(fft_caller, "the spectrum, ", to_string(input), ", overlaps itself");
    }
    fits_in_place = real ? rows_coincide(signal, spectrum, halved) : input == output;

    // Transforming an axis of one element changes nothing, and its stride means nothing.
    std::erase_if(axes, [&](std::size_t axis) { return axis != halved && signal.extent(axis) == 1; });
    if (!real && axes.size() > 1 && signal.extent(halved) == 1) {
        axes.pop_back();
    }
    for (const std::size_t axis : axes) {
        sizes[static_cast<std::size_t>(rank++)] = as_signed(signal.extent(axis));
        points *= signal.extent(axis);
    }
    batch = as_signed(signal.size() / points);
    from = describe_side(input, axes, options, "the input");
    to = describe_side(output, axes, options, "the output");
    if (real && batch == 1) {
        // With one transform the distances are free, so they are those that a transform in place needs.
        FftSide& real_side = to_real ? to : from;
        real_side.distance = std::max(real_side.distance, 2 * (to_real ? from : to).distance);
    }
}

} // namespace cushim
