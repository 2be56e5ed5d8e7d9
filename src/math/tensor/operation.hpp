// An operation on tensors, and the rules for its modes and operators.
#pragma once

#include <cushim/tensor.hpp>

namespace cushim::detail {

enum class TensorKind { contraction, permutation, reduction, binary, trinary };

struct TensorOperation {
    TensorKind kind{};
    /// The last one describes the output.
    std::vector<TensorOperand> operands{};
    std::vector<cutensorOperator_t> combiners{};

    /// Such as "ContractionPlan".
    [[nodiscard]] const char* name() const noexcept;
    /// "A", "B", "C" or "D", by the place in a call of the plan.
    [[nodiscard]] const char* operand_name(std::size_t index) const noexcept;

    /// Throws `Error` at the first mode or operator that does not suit the operation.
    void validate() const;
};

/// 'm' for a character, and the number otherwise.
[[nodiscard]] std::string mode_text(std::int32_t mode);

[[nodiscard]] bool has_mode(const std::vector<std::int32_t>& modes, std::int32_t mode) noexcept;

/// The greatest alignment of use to cuTENSOR that the address has.
[[nodiscard]] constexpr std::size_t alignment_of(std::uint64_t address) noexcept {
    const std::uint64_t bits = address | TensorDescriptor::full_alignment;
    return static_cast<std::size_t>(bits & (~bits + 1));
}

} // namespace cushim::detail
