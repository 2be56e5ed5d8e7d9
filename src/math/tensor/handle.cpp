// The public handle and plans.
#include "math/region.hpp"
#include "math/tensor/state.hpp"
#include "status/reject.hpp"

namespace cushim {

using detail::PlanState;
using detail::TensorState;

TensorHandle::TensorHandle(const Stream& stream) : stream_{stream} {
    const detail::CurrentContext scope{stream.context()};
    detail::require_running(LibraryId::cutensor, "cushim::TensorHandle");
    const auto state = detail::make_resource<TensorState>(stream.context());
    const auto create = []() -> void* {
        cutensorHandle_t handle = nullptr;
        detail::call<&api::cutensorCreate>(&handle);
        detail::watch_for_shutdown<LibraryId::cutensor>();
        return handle;
    };
    state->handle = static_cast<cutensorHandle_t>(detail::SpareHandles::obtain(
        *state, create, [](void* /*spare*/) noexcept {},
        [](void* spare) noexcept { api::cutensorDestroy(static_cast<cutensorHandle_t>(spare)); }));
    owner_ = state;
}

TensorHandle TensorHandle::borrow(const Stream& stream, cutensorHandle_t handle, KeepAlive keep_alive) {
    const auto state =
        detail::borrow_resource<TensorState>(stream.context(), handle, std::move(keep_alive), "TensorHandle::borrow");
    detail::watch_for_shutdown<LibraryId::cutensor>();
    return {stream, state};
}

TensorHandle TensorHandle::on(const Stream& stream) const {
    detail::require_same_context(detail::state_of(*this).context(), detail::state_of(stream).context(),
                                 "TensorHandle::on", "the object and the stream");
    return {stream, owner_};
}

TensorPlan::TensorPlan(const TensorHandle& handle, const detail::TensorOperation& operation,
                       const TensorPlanOptions& options)
    : handle_{handle} {
    TensorState& state = detail::state_of(handle);
    operation.validate();
    const detail::MathScope scope{state, handle.stream(), operation.name()};
    const auto plan = PlanState::make(state, scope, operation, options);
    plan->prepare_raw_use(scope, options);
    // A raw call of the plan takes the handle, and the plan goes first.
    plan->parts = {state.share()};
    owner_ = plan;
}

void TensorPlan::move_to(const Stream& stream) {
    static_cast<void>(detail::state_as<PlanState>(owner_, "TensorPlan"));
    handle_ = handle_.on(stream);
}

std::size_t TensorPlan::workspace_estimate() const {
    return detail::state_as<PlanState>(owner_, "TensorPlan").workspace_estimate;
}

std::size_t TensorPlan::workspace_size() const {
    return detail::state_as<PlanState>(owner_, "TensorPlan").memory_needed();
}

void TensorPlan::execute(std::initializer_list<Scalar> scalars, std::initializer_list<detail::Planned> operands) const {
    auto& plan = detail::state_as<PlanState>(owner_, "TensorPlan");
    const detail::TensorOperation& operation = plan.operation;
    const char* name = operation.name();
    const std::span given{operands};
    const std::size_t last = given.size() - 1;
    const std::size_t like_output = operation.operands.size() - 1;
    const auto region = [&](std::size_t index) {
        const TensorDescriptor& planned = operation.operands[std::min(index, like_output)].descriptor;
        const char* what = operation.operand_name(index);
        const detail::Region found = detail::region_of(given[index], planned.shape(), planned.type(), name, what);
        detail::require_aligned(found.address, planned.alignment(), name, what, "the alignment in its descriptor");
        return found;
    };

    std::array<std::uint64_t, 4> addresses{};
    const detail::Region output = region(last);
    addresses[last] = output.address;
    for (std::size_t index = 0; index < last; ++index) {
        const detail::Region input = region(index);
        if (!(index == like_output && input.address == output.address) && overlap(input, output)) {
            detail::reject(name, "the output overlaps ", operation.operand_name(index));
        }
        addresses[index] = input.address;
    }
    const detail::MathScope scope{detail::state_of(handle_), handle_.stream(), name};
    for (std::size_t index = 0; index <= last; ++index) {
        scope.use(*given[index].span, operation.operand_name(index));
    }
    plan.queue(scope, std::span{scalars}, addresses);
}

ContractionPlan::ContractionPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& b,
                                 const TensorOperand& c, const TensorPlanOptions& options)
    : TensorPlan{handle, {detail::TensorKind::contraction, {a, b, c}}, options} {}

PermutationPlan::PermutationPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& b,
                                 const TensorPlanOptions& options)
    : TensorPlan{handle, {detail::TensorKind::permutation, {a, b}}, options} {}

ReductionPlan::ReductionPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& c,
                             cutensorOperator_t reduce, const TensorPlanOptions& options)
    : TensorPlan{handle, {detail::TensorKind::reduction, {a, c}, {reduce}}, options} {}

ElementwiseBinaryPlan::ElementwiseBinaryPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& c,
                                             cutensorOperator_t op_ac, const TensorPlanOptions& options)
    : TensorPlan{handle, {detail::TensorKind::binary, {a, c}, {op_ac}}, options} {}

ElementwiseTrinaryPlan::ElementwiseTrinaryPlan(const TensorHandle& handle, const TensorOperand& a,
                                               const TensorOperand& b, const TensorOperand& c, cutensorOperator_t op_ab,
                                               cutensorOperator_t op_abc, const TensorPlanOptions& options)
    : TensorPlan{handle, {detail::TensorKind::trinary, {a, b, c}, {op_ab, op_abc}}, options} {}

} // namespace cushim
