// Making, running and destroying a plan in cuTENSOR.
#include "math/element.hpp"
#include "math/region.hpp"
#include "math/sizes.hpp"
#include "math/tensor/state.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

cutensorComputeDescriptor_t usual_compute(const TensorOperation& operation) {
    const bool is_double = std::any_of(operation.operands.begin(), operation.operands.end(),
                                       [](auto& operand) { return number_type(operand.descriptor.type()).is_double; });
    return is_double ? CUTENSOR_COMPUTE_DESC_64F : CUTENSOR_COMPUTE_DESC_32F;
}

/// Given a workspace, cuTENSOR splits a contraction's long sums and adds the parts up in the output. A 16-bit output
/// overflows or loses digits that way, which only a 16-bit compute type asks for.
bool must_not_split(const TensorOperation& operation, const TensorPlanOptions& options) {
    return operation.kind == TensorKind::contraction &&
           number_type(operation.operands.back().descriptor.type()).size < sizeof(float) &&
           options.compute != CUTENSOR_COMPUTE_DESC_16F && options.compute != CUTENSOR_COMPUTE_DESC_16BF;
}

/// cuTENSOR says no more than that it does not support something.
[[noreturn]] void explain_refusal(const Error& error, const TensorOperation& operation) {
    std::string types;
    for (std::size_t index = 0; index < operation.operands.size(); ++index) {
        types += concat(index == 0 ? "" : ", ", operation.operand_name(index), " of ",
                        number_type(operation.operands[index].descriptor.type()).name);
    }
    throw Error{static_cast<cutensorStatus_t>(error.code()), error.call(),
                concat("cuTENSOR has no kernel for ", types, " with these operators and options on this device; ",
                       "CUTENSOR_LOG_LEVEL=1 makes it say more")};
}

} // namespace

std::shared_ptr<PlanState> PlanState::make(TensorState& handle, const MathScope& scope,
                                           const TensorOperation& operation, const TensorPlanOptions& options,
                                           bool as_given) {
    if (options.jit != CUTENSOR_JIT_MODE_NONE && scope.capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, scope.call(),
             "the stream is capturing, and cuTENSOR cannot compile a plan then; make or use the plan first");
    }
    auto state = make_resource<PlanState>(scope.public_context());
    state->owner_ = &handle;
    state->operation = operation;
    state->planned_ = operation;
    if (operation.kind == TensorKind::reduction && !as_given) {
        state->plan_aligned_copies(scope);
    }
    const auto turn =
        options.jit != CUTENSOR_JIT_MODE_NONE ? scope.context().guard.enter_context_wide(scope.call()) : nullptr;
    try {
        state->describe_tensors();
        state->describe_operation(options.compute != nullptr ? options.compute : usual_compute(operation));
        state->choose(options);
        state->own_objects();
    } catch (const Error& error) {
        state->own_objects();
        const bool refused =
            error.code() == CUTENSOR_STATUS_NOT_SUPPORTED || error.code() == CUTENSOR_STATUS_INVALID_VALUE;
        if (refused && error.library() == LibraryId::cutensor && error.reason().empty()) {
            explain_refusal(error, operation);
        }
        throw;
    }
    static_cast<void>(handle.workspace.reserve(state->workspace_size, scope));
    return state;
}

void PlanState::prepare_raw_use(const MathScope& scope, const TensorPlanOptions& options) {
    if (copies_[0].in || copies_[1].in) {
        as_given_ = make(*owner_, scope, operation, options, true);
    }
}

std::uint64_t PlanState::memory_needed() const noexcept {
    return std::max(workspace_size + copies_[0].bytes + copies_[1].bytes, as_given().workspace_size);
}

// Some of cuTENSOR's reductions load and store 16 bytes at a time whatever the descriptor's alignment, and a misaligned
// access ends CUDA for the process.
void PlanState::plan_aligned_copies(const MathScope& scope) {
    for (std::size_t index = 0; index < copies_.size(); ++index) {
        const TensorOperand given{operation.operands[index].descriptor, operation.operands[index].modes};
        if (given.descriptor.alignment() >= 16) {
            continue;
        }
        const Shape& shape = given.descriptor.shape();
        const TensorOperand copy{{packed_like(shape, shape.extents()), given.descriptor.type()}, given.modes};
        planned_.operands[index].descriptor = copy.descriptor;
        copies_[index].in = make(*owner_, scope, {TensorKind::permutation, {given, copy}}, {});
        if (index == 1) {
            copies_[index].out = make(*owner_, scope, {TensorKind::permutation, {copy, given}}, {});
        }
        copies_[index].bytes = shape.size() * number_type(given.descriptor.type()).size;
    }
}

void PlanState::describe_tensors() {
    for (std::size_t index = 0; index < operation.operands.size(); ++index) {
        const TensorDescriptor& tensor = planned_.operands[index].descriptor;
        const Shape& shape = tensor.shape();
        std::vector<std::int64_t> extents(shape.rank());
        std::vector<std::int64_t> strides(shape.rank());
        for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
            extents[axis] = as_signed(shape.extent(axis));
            strides[axis] = as_signed(std::max<std::size_t>(shape.stride(axis), 1));
        }
        call<&api::cutensorCreateTensorDescriptor>(
            owner_->handle, &tensors_[index], static_cast<std::uint32_t>(shape.rank()), extents.data(), strides.data(),
            static_cast<cutensorDataType_t>(tensor.type()), static_cast<std::uint32_t>(tensor.alignment()));
    }
}

void PlanState::describe_operation(cutensorComputeDescriptor_t compute) {
    const auto modes = [&](std::size_t index) { return operation.operands[index].modes.labels().data(); };
    const auto op = [&](std::size_t index) { return operation.operands[index].op; };
    const auto& [first, second, third] = tensors_;
    const auto& combiners = operation.combiners;
    auto* handle = owner_->handle;
    switch (operation.kind) {
    case TensorKind::contraction:
        return call<&api::cutensorCreateContraction>(handle, &description_, first, modes(0), op(0), second, modes(1),
                                                     op(1), third, modes(2), op(2), third, modes(2), compute);
    case TensorKind::permutation:
        return call<&api::cutensorCreatePermutation>(handle, &description_, first, modes(0), op(0), second, modes(1),
                                                     compute);
    case TensorKind::reduction:
        return call<&api::cutensorCreateReduction>(handle, &description_, first, modes(0), op(0), second, modes(1),
                                                   op(1), second, modes(1), combiners[0], compute);
    case TensorKind::binary:
        return call<&api::cutensorCreateElementwiseBinary>(handle, &description_, first, modes(0), op(0), second,
                                                           modes(1), op(1), second, modes(1), combiners[0], compute);
    case TensorKind::trinary:
        return call<&api::cutensorCreateElementwiseTrinary>(handle, &description_, first, modes(0), op(0), second,
                                                            modes(1), op(1), third, modes(2), op(2), third, modes(2),
                                                            combiners[0], combiners[1], compute);
    }
}

void PlanState::choose(const TensorPlanOptions& options) {
    auto* handle = owner_->handle;
    call<&api::cutensorOperationDescriptorGetAttribute>(handle, description_, CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE,
                                                        &scalar_type_, sizeof(scalar_type_));
    call<&api::cutensorCreatePlanPreference>(handle, &preference_, options.algorithm, options.jit);
    const bool takes_workspace = operation.kind == TensorKind::contraction || operation.kind == TensorKind::reduction;
    if (takes_workspace) {
        call<&api::cutensorEstimateWorkspaceSize>(handle, description_, preference_, options.workspace,
                                                  &workspace_estimate);
    }
    const auto create = [&](std::uint64_t limit) {
        return api::cutensorCreatePlan(handle, &plan, description_, preference_, limit);
    };
    // For a few shapes, cuTENSOR has no kernel that does without a workspace.
    if (!must_not_split(operation, options) || is_error(create(0))) {
        plan = nullptr;
        check(create(std::min<std::uint64_t>(workspace_estimate, options.workspace_limit.value_or(SIZE_MAX))),
              "cutensorCreatePlan");
    }
    if (takes_workspace) {
        call<&api::cutensorPlanGetAttribute>(handle, plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &workspace_size,
                                             sizeof(workspace_size));
    }
}

void PlanState::queue(const MathScope& scope, std::span<const std::complex<double>> scalars,
                      std::span<const std::uint64_t> addresses) {
    if (!copies_[0].in && !copies_[1].in) {
        return queue_planned(scope, scalars, addresses);
    }
    constexpr std::array<std::complex<double>, 1> one{1};
    std::array used{addresses[0], addresses[1], addresses[2]};
    for (std::size_t index = 0; index < copies_.size(); ++index) {
        if (copies_[index].in) {
            used[index] = owner_->aligned_copies[index].reserve(copies_[index].bytes, scope);
            copies_[index].in->queue_planned(scope, one, std::array{addresses[index], used[index]});
        }
    }
    used[2] = copies_[1].out ? used[1] : used[2];
    queue_planned(scope, scalars, used);
    if (copies_[1].out) {
        copies_[1].out->queue_planned(scope, one, std::array{used[2], addresses[2]});
    }
}

void PlanState::queue_planned(const MathScope& scope, std::span<const std::complex<double>> scalars,
                              std::span<const std::uint64_t> addresses) {
    std::array<AnyScalar, 3> converted;
    for (std::size_t index = 0; index < scalars.size(); ++index) {
        converted[index] = {scalars[index], scalar_type_, scope.call()};
    }
    const auto scalar = [&](std::size_t index) { return converted[index].get(); };
    const auto tensor = [&](std::size_t index) { return pointer_at(addresses[index]); };
    void* workspace = pointer_at(owner_->workspace.reserve(workspace_size, scope));
    auto* handle = owner_->handle;
    scope.use(*this);
    switch (operation.kind) {
    case TensorKind::contraction:
        return call<&api::cutensorContract>(handle, plan, scalar(0), tensor(0), tensor(1), scalar(1), tensor(2),
                                            tensor(3), workspace, workspace_size, scope.stream());
    case TensorKind::permutation:
        return call<&api::cutensorPermute>(handle, plan, scalar(0), tensor(0), tensor(1), scope.stream());
    case TensorKind::reduction:
        return call<&api::cutensorReduce>(handle, plan, scalar(0), tensor(0), scalar(1), tensor(1), tensor(2),
                                          workspace, workspace_size, scope.stream());
    case TensorKind::binary:
        return call<&api::cutensorElementwiseBinaryExecute>(handle, plan, scalar(0), tensor(0), scalar(1), tensor(1),
                                                            tensor(2), scope.stream());
    case TensorKind::trinary:
        return call<&api::cutensorElementwiseTrinaryExecute>(handle, plan, scalar(0), tensor(0), scalar(1), tensor(1),
                                                             scalar(2), tensor(2), tensor(3), scope.stream());
    }
}

void PlanState::expose() noexcept {
    Resource::expose();
    if (as_given_) {
        as_given_->expose();
    }
}

void PlanState::own_objects() {
    cleanup.free = [made = plan, preference = preference_, description = description_, tensors = tensors_] {
        const auto destroy = [](auto* object, auto destroyer) {
            if (object != nullptr && !has_shut_down(LibraryId::cutensor)) {
                destroyer(object);
            }
        };
        destroy(made, &api::cutensorDestroyPlan);
        destroy(preference, &api::cutensorDestroyPlanPreference);
        destroy(description, &api::cutensorDestroyOperationDescriptor);
        for (auto* tensor : tensors) {
            destroy(tensor, &api::cutensorDestroyTensorDescriptor);
        }
    };
}

} // namespace cushim::detail
