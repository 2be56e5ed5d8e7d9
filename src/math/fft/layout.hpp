// From shapes to cuFFT's "advanced data layout".
#pragma once

#include <cushim/fft.hpp>

namespace cushim::detail {

/// One side of a transform, in the terms of cufftMakePlanMany64.
struct FftSide {
    std::array<long long, 3> embed{};
    long long stride{1};
    long long distance{1};
};

struct FftLayout {
    /// Throws `Error` unless cuFFT can transform from the one shape to the other.
    FftLayout(FftTypes of, const Shape& in, const Shape& out, const FftOptions& options);

    FftTypes types;
    Shape input;
    Shape output;
    /// The transformed axis that varies fastest.
    std::size_t halved{};
    int rank{0};
    /// The slowest axis comes first.
    std::array<long long, 3> sizes{};
    long long batch{1};
    FftSide from;
    FftSide to;
    std::size_t points{1};
    /// Whether the two shapes lie so that the output can replace the input.
    bool fits_in_place{true};
};

/// The shape of one side, given the signal's.
[[nodiscard]] Shape side_shape(cudaDataType type, FftTypes types, const Shape& signal, const FftOptions& options);

} // namespace cushim::detail
