// What a TensorHandle and its plans are made of.
#pragma once

#include "math/tensor/operation.hpp"
#include "math/workspace.hpp"

namespace cushim::detail {

struct Einsum;

/// The handle's mutex guards all of it, and its plans.
struct TensorState final : MathState {
    explicit TensorState(const Context& context) : MathState{context, LibraryId::cutensor} {}

    [[nodiscard]] std::uint64_t raw() const noexcept override { return reinterpret_cast<std::uintptr_t>(handle); }

    cutensorHandle_t handle{};
    Workspace workspace;
    /// For the tensors between the steps of an einsum.
    Workspace intermediates;
    /// For a reduction's A and C.
    std::array<Workspace, 2> aligned_copies;
    /// The one used last comes first.
    std::vector<std::shared_ptr<Einsum>> einsums;

private:
    /// The plans are released before their handle.
    void on_drop(Timelines& /*busy*/, bool /*context_exists*/) override { einsums.clear(); }
};

[[nodiscard]] inline TensorState& state_of(const TensorHandle& handle) {
    return state_as<TensorState>(Access::owner(handle), "TensorHandle");
}

class PlanState final : public Resource {
public:
    using Resource::Resource;

    [[nodiscard]] std::uint64_t raw() const noexcept override {
        return reinterpret_cast<std::uintptr_t>(as_given().plan);
    }
    void expose() noexcept override;

    /// The operation is valid, and the scope is the handle's.
    [[nodiscard]] static std::shared_ptr<PlanState> make(TensorState& handle, const MathScope& scope,
                                                         const TensorOperation& operation,
                                                         const TensorPlanOptions& options, bool as_given = false);

    /// If it works on copies of its operands, also plans for the operands themselves, which raw calls give.
    void prepare_raw_use(const MathScope& scope, const TensorPlanOptions& options);
    [[nodiscard]] const PlanState& as_given() const noexcept { return as_given_ ? *as_given_ : *this; }
    /// With the copies, and enough for a raw call.
    [[nodiscard]] std::uint64_t memory_needed() const noexcept;

    /// Queues it on operands that have been checked. Both lists are in the order of the plan's own call.
    void queue(const MathScope& scope, std::span<const std::complex<double>> scalars,
               std::span<const std::uint64_t> addresses);

    TensorOperation operation;
    cutensorPlan_t plan{};
    std::uint64_t workspace_estimate{};
    std::uint64_t workspace_size{};

private:
    /// Permutations between an operand and its packed copy.
    struct Copy {
        std::shared_ptr<PlanState> in;
        std::shared_ptr<PlanState> out;
        std::size_t bytes{};
    };

    void plan_aligned_copies(const MathScope& scope);
    void queue_planned(const MathScope& scope, std::span<const std::complex<double>> scalars,
                       std::span<const std::uint64_t> addresses);
    void describe_tensors();
    void describe_operation(cutensorComputeDescriptor_t compute);
    void choose(const TensorPlanOptions& options);
    /// Has its cleanup destroy all that was made.
    void own_objects();

    /// Whoever holds the plan holds this too.
    TensorState* owner_{};
    /// The operation as cuTENSOR knows it, with copies in place of their operands.
    TensorOperation planned_;
    std::array<Copy, 2> copies_;
    std::shared_ptr<PlanState> as_given_;
    std::array<cutensorTensorDescriptor_t, 3> tensors_{};
    cutensorOperationDescriptor_t description_{};
    cutensorPlanPreference_t preference_{};
    cudaDataType scalar_type_{};
};

} // namespace cushim::detail
