// What the plain, the batched and the mixed-precision products share.
#pragma once

#include "math/blas/call.hpp"

namespace cushim::detail {

/// The operands of C = A B, checked, and turned so that C is column-major.
struct Gemm {
    /// Throws `Error` in the name of `call` if the shapes or the counts do not agree.
    Gemm(const char* call, const Operand& left, const Operand& right, const Operand& result);

    template <class T>
    void restage(BlasCall& call) {
        call.restage_for_op<T>(a);
        call.restage_for_op<T>(b);
    }

    Operand a;
    Operand b;
    Operand c;
};

/// From one matrix of a batch to the next. A single matrix serves every product.
[[nodiscard]] inline long long batch_stride(const Operand& a) noexcept {
    return a.shape.count > 1 ? as_signed(a.shape.stride) : 0;
}

} // namespace cushim::detail
