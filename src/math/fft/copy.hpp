// The copies around an inverse real transform. One small kernel makes them, which the driver compiles from PTX.
#pragma once

#include "math/fft/layout.hpp"
#include "math/math_state.hpp"

namespace cushim::detail {

/// Elements at a device address.
struct FftArray {
    std::uint64_t address;
    const Shape& shape;
};

class FftCopier {
public:
    FftCopier() noexcept = default;
    /// The first for a context loads the kernel, which waits for the context's work.
    FftCopier(ContextState& context, const FftLayout& layout, const FftOptions& options);

    /// Copies a half spectrum, or changes it in place if both have one address. The planes at frequency zero and at the
    /// Nyquist frequency become their Hermitian parts, which is all of them that a real signal can have.
    void copy_spectrum(const FftArray& to, const FftArray& from, CUstream stream) const;
    void copy_signal(const FftArray& to, const FftArray& from, CUstream stream) const;

private:
    void launch(const FftArray& to, const FftArray& from, bool is_spectrum, CUstream stream) const;

    CUfunction kernel_{};
    std::size_t real_size_{};
    /// The axis that varies fastest comes first.
    std::vector<std::size_t> axes_;
    std::size_t halved_{};
    bool has_nyquist_{};
    std::optional<std::size_t> batch_axis_;
};

} // namespace cushim::detail
