#include "math/tensor/operation.hpp"

#include "math/element.hpp"
#include "math/region.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <bit>

namespace cushim {
namespace detail {
namespace {

bool is_binary(cutensorOperator_t op) noexcept {
    return op == CUTENSOR_OP_ADD || op == CUTENSOR_OP_MUL || op == CUTENSOR_OP_MAX || op == CUTENSOR_OP_MIN;
}

void validate_operand(const TensorOperand& operand, const char* what, const char* call) {
    const auto& modes = operand.modes.labels();
    const Shape& shape = operand.descriptor.shape();
    if (modes.size() != shape.rank()) {
        reject(call, what, " has ", modes.size(), " modes, but its shape, ", to_string(shape), ", has ", shape.rank(),
               " axes");
    }
    for (const std::int32_t mode : modes) {
        if (std::count(modes.begin(), modes.end(), mode) > 1) {
            reject(call, what, " has mode ", mode_text(mode), " twice");
        }
    }
    if (is_binary(operand.op)) {
        reject(call, "the operator of ", what, " is a binary one, and must be unary");
    }
}

std::size_t extent_of(const TensorOperand& operand, std::int32_t mode) {
    const auto& modes = operand.modes.labels();
    const auto axis = std::find(modes.begin(), modes.end(), mode) - modes.begin();
    return operand.descriptor.shape().extent(static_cast<std::size_t>(axis));
}

void validate_mode(const TensorOperation& operation, std::size_t index, std::int32_t mode) {
    const auto& operands = operation.operands;
    const char* what = operation.operand_name(index);
    const char* call = operation.name();
    std::size_t users = 0;
    for (std::size_t other = 0; other < operands.size(); ++other) {
        if (!has_mode(operands[other].modes.labels(), mode)) {
            continue;
        }
        ++users;
        if (extent_of(operands[other], mode) != extent_of(operands[index], mode)) {
            reject(call, "mode ", mode_text(mode), " has extent ", extent_of(operands[index], mode), " in ", what,
                   ", but ", extent_of(operands[other], mode), " in ", operation.operand_name(other));
        }
    }
    const bool in_output = has_mode(operands.back().modes.labels(), mode);
    const bool sums = operation.kind == TensorKind::contraction || operation.kind == TensorKind::reduction;
    if (!sums && !in_output) {
        reject(call, "mode ", mode_text(mode), " of ", what, " is not in the output; only a contraction or a ",
               "reduction removes a mode");
    }
    if (sums && in_output && users == 1) {
        reject(call, "mode ", mode_text(mode), " of ", what, " is in no input");
    }
    if (operation.kind == TensorKind::contraction && users == 1) {
        reject(call, "mode ", mode_text(mode), " is only in ", what, "; reduce it first, or use einsum");
    }
}

} // namespace

std::string mode_text(std::int32_t mode) {
    return mode > ' ' && mode <= '~' ? concat('\'', static_cast<char>(mode), '\'') : concat(mode);
}

bool has_mode(const std::vector<std::int32_t>& modes, std::int32_t mode) noexcept {
    return std::find(modes.begin(), modes.end(), mode) != modes.end();
}

const char* TensorOperation::name() const noexcept {
    constexpr std::array names{"ContractionPlan", "PermutationPlan", "ReductionPlan", "ElementwiseBinaryPlan",
                               "ElementwiseTrinaryPlan"};
    return names[static_cast<std::size_t>(kind)];
}

const char* TensorOperation::operand_name(std::size_t index) const noexcept {
    constexpr std::array names{"A", "B", "C", "D"};
    const bool has_no_b = kind == TensorKind::reduction || kind == TensorKind::binary;
    return names[index + (has_no_b && index > 0 ? 1 : 0)];
}

void TensorOperation::validate() const {
    for (std::size_t index = 0; index < operands.size(); ++index) {
        validate_operand(operands[index], operand_name(index), name());
    }
    for (std::size_t index = 0; index < operands.size(); ++index) {
        for (const std::int32_t mode : operands[index].modes.labels()) {
            validate_mode(*this, index, mode);
        }
    }
    for (const cutensorOperator_t combiner : combiners) {
        if (!is_binary(combiner)) {
            reject(name(), "operator ", static_cast<int>(combiner), " cannot combine two values; use CUTENSOR_OP_ADD, ",
                   "MUL, MAX or MIN");
        }
    }
    if (kind == TensorKind::permutation && operands.back().op != CUTENSOR_OP_IDENTITY) {
        reject(name(), "B is only written, so it takes no operator");
    }
    require_distinct(operands.back().descriptor.shape(), name(), "the output");
}

} // namespace detail

TensorDescriptor::TensorDescriptor(const Shape& shape, cudaDataType type, std::size_t alignment)
    : shape_{shape}, type_{type}, alignment_{std::min(alignment, full_alignment)} {
    const char* caller = "cushim::TensorDescriptor";
    const detail::NumberType& element = detail::number_type(type);
    if (!std::has_single_bit(alignment) || alignment < element.size) {
        detail::reject(caller, "the alignment is ", alignment, ", and must be a power of two of at least the ",
                       element.size, " bytes of a ", element.name);
    }
    static_cast<void>(detail::byte_count(shape.footprint(), element.size, caller));
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        if (shape.extent(axis) == 0) {
            detail::reject(caller, "axis ", axis, " of ", to_string(shape), " is empty, which cuTENSOR does not allow");
        }
        if (shape.extent(axis) > 1 && shape.stride(axis) == 0) {
            detail::reject(caller, "axis ", axis, " of ", to_string(shape),
                           " has a stride of zero; to repeat a tensor ", "along a mode, leave that mode out");
        }
    }
}

TensorDescriptor::TensorDescriptor(const detail::Planned& view)
    : TensorDescriptor{*view.shape, view.type, detail::alignment_of(detail::live(*view.span, "TensorView").address)} {}

} // namespace cushim
