// From einsum's notation to plans, and the plans that are kept.
#include "math/element.hpp"
#include "math/region.hpp"
#include "math/sizes.hpp"
#include "math/tensor/einsum_text.hpp"
#include "math/tensor/state.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim {
namespace detail {

/// The plans for one text on one set of views.
struct Einsum {
    /// One of the caller's views by its index, or an intermediate tensor by its offset in bytes.
    struct Place {
        bool intermediate{};
        std::size_t at{};
    };
    /// Only the last one applies the caller's scalars.
    struct Step {
        std::shared_ptr<PlanState> plan;
        std::vector<Place> inputs;
        Place output;
    };

    std::string text;
    std::vector<TensorDescriptor> views;
    TensorPlanOptions options;
    /// A permutation cannot add to its output, so that takes another plan.
    bool accumulates{};

    std::vector<Step> steps;
    std::size_t intermediate_bytes{};
};

namespace {

using Labels = std::vector<std::int32_t>;
using Views = std::span<const Planned>;

const char* name_of(std::size_t index, Views views) noexcept {
    return index + 1 == views.size() ? "the output" : index == 0 ? "A" : "B";
}

bool accumulates(Views views, const EinsumOptions& options) noexcept {
    return (views.size() == 2 || views.back().type == CUDA_R_16F) && options.beta != 0.0;
}

bool serves(const Einsum& kept, std::string_view text, Views views, const EinsumOptions& options) noexcept {
    const auto alike = [](const TensorDescriptor& planned, const Planned& view) {
        return planned.type() == view.type && planned.alignment() == alignment_of(view.span->address) &&
               planned.shape() == *view.shape;
    };
    return kept.text == text && kept.options == options.plan && kept.accumulates == accumulates(views, options) &&
           std::equal(kept.views.begin(), kept.views.end(), views.begin(), views.end(), alike);
}

/// A repeated mode walks a diagonal, whose stride is the sum of its axes'.
TensorOperand merge_repeats(const TensorDescriptor& tensor, const Labels& modes) {
    Labels merged;
    std::vector<std::size_t> extents;
    std::vector<std::size_t> strides;
    for (std::size_t axis = 0; axis < modes.size(); ++axis) {
        const auto place =
            static_cast<std::size_t>(std::find(merged.begin(), merged.end(), modes[axis]) - merged.begin());
        if (place == merged.size()) {
            merged.push_back(modes[axis]);
            extents.push_back(tensor.shape().extent(axis));
            strides.push_back(0);
        }
        strides[place] += tensor.shape().stride(axis);
    }
    return {{Shape::strided(extents, strides), tensor.type(), tensor.alignment()}, std::move(merged)};
}

/// A tensor of an einsum, and where it lies.
struct Placed {
    TensorOperand operand;
    Einsum::Place place;

    [[nodiscard]] const Labels& modes() const noexcept { return operand.modes.labels(); }
    [[nodiscard]] cudaDataType type() const noexcept { return operand.descriptor.type(); }
};

/// Adds steps to an einsum.
struct EinsumPlanner {
    /// A new packed tensor with some of the model's modes.
    [[nodiscard]] Placed intermediate(const Placed& model, const Labels& modes, cudaDataType type) const {
        std::vector<std::size_t> extents;
        for (std::size_t axis = 0; axis < model.modes().size(); ++axis) {
            if (has_mode(modes, model.modes()[axis])) {
                extents.push_back(model.operand.descriptor.shape().extent(axis));
            }
        }
        const Shape shape = Shape::row_major(extents);
        constexpr std::size_t alignment = TensorDescriptor::full_alignment;
        const std::size_t offset = (einsum.intermediate_bytes + alignment - 1) / alignment * alignment;
        einsum.intermediate_bytes = multiply_add(shape.size(), number_type(type).size, offset, einsum_caller);
        return {{{shape, type}, modes}, {true, offset}};
    }

    Placed step(TensorKind kind, std::initializer_list<Placed> inputs, const Placed& output,
                const TensorPlanOptions& options = {}) const {
        TensorOperation operation{kind, {}, {CUTENSOR_OP_ADD}};
        std::vector<Einsum::Place> places;
        for (const Placed& input : inputs) {
            operation.operands.push_back(input.operand);
            places.push_back(input.place);
        }
        operation.operands.push_back(output.operand);
        einsum.steps.push_back({PlanState::make(handle, scope, operation, options), std::move(places), output.place});
        return output;
    }

    /// A contraction cannot sum over a mode that only one input has, so that is done first. Such a sum could overflow
    /// a __half, and cuTENSOR mixes no types in sums: for __half, all steps then work on copies in float.
    void contract(std::array<Placed, 2> inputs, const Placed& output) const {
        std::array<Labels, 2> shared{inputs[0].modes(), inputs[1].modes()};
        std::size_t lone_modes = 0;
        for (std::size_t index = 0; index < 2; ++index) {
            lone_modes += std::erase_if(shared[index], [&](std::int32_t mode) {
                return !has_mode(inputs[1 - index].modes(), mode) && !has_mode(output.modes(), mode);
            });
        }
        const auto is_half = [](const Placed& tensor) { return tensor.type() == CUDA_R_16F; };
        const bool widens = lone_modes != 0 && is_half(inputs[0]) && is_half(inputs[1]) && is_half(output);
        for (std::size_t index = 0; index < 2; ++index) {
            Placed& input = inputs[index];
            if (widens) {
                input = step(TensorKind::permutation, {input}, intermediate(input, input.modes(), CUDA_R_32F));
            }
            if (shared[index] != input.modes()) {
                input = step(TensorKind::reduction, {input}, intermediate(input, shared[index], input.type()));
            }
        }
        const Placed product = widens ? intermediate(output, output.modes(), CUDA_R_32F) : output;
        step(TensorKind::contraction, {inputs[0], inputs[1]}, product, einsum.options);
        if (widens) {
            step(einsum.accumulates ? TensorKind::binary : TensorKind::permutation, {product}, output);
        }
    }

    Einsum& einsum;
    TensorState& handle;
    const MathScope& scope;
};

std::shared_ptr<Einsum> plan_einsum(TensorState& handle, const MathScope& scope, std::string_view text, Views views,
                                    const EinsumOptions& options) {
    std::vector<Shape> shapes;
    for (const Planned& view : views) {
        shapes.push_back(*view.shape);
    }
    const std::vector<Labels> modes = read_einsum(text, shapes);
    require_distinct(shapes.back(), einsum_caller, "the output");

    auto einsum = std::make_shared<Einsum>();
    einsum->text = text;
    einsum->options = options.plan;
    einsum->accumulates = accumulates(views, options);
    std::vector<Placed> tensors;
    for (std::size_t index = 0; index < views.size(); ++index) {
        einsum->views.push_back(Access::make<TensorDescriptor>(views[index]));
        tensors.push_back({merge_repeats(einsum->views.back(), modes[index]), {false, index}});
    }

    const EinsumPlanner planner{*einsum, handle, scope};
    if (views.size() == 3) {
        planner.contract({tensors[0], tensors[1]}, tensors[2]);
    } else if (tensors[0].modes().size() > modes[1].size()) {
        planner.step(TensorKind::reduction, {tensors[0]}, tensors[1], options.plan);
    } else {
        planner.step(einsum->accumulates ? TensorKind::binary : TensorKind::permutation, {tensors[0]}, tensors[1],
                     options.plan);
    }
    return einsum;
}

Einsum& find_or_plan(TensorState& handle, const MathScope& scope, std::string_view text, Views views,
                     const EinsumOptions& options) {
    auto& kept = handle.einsums;
    auto found = std::find_if(kept.begin(), kept.end(), [&](auto& one) { return serves(*one, text, views, options); });
    if (found == kept.end()) {
        auto made = plan_einsum(handle, scope, text, views, options);
        kept.resize(std::min(kept.size() + 1, TensorHandle::einsum_capacity));
        kept.back() = std::move(made);
        found = kept.end() - 1;
    }
    std::rotate(kept.begin(), found, found + 1);
    return *kept.front();
}

Region region_of_view(const Planned& view) {
    return {live(*view.span, "TensorView").address, number_type(view.type).size, *view.shape};
}

} // namespace
} // namespace detail

void TensorHandle::einsum_any(std::string_view text, std::span<const detail::Planned> views,
                              const EinsumOptions& options) const {
    detail::TensorState& state = detail::state_of(*this);
    const detail::MathScope scope{state, stream_, detail::einsum_caller};
    const detail::Region output = detail::region_of_view(views.back());
    for (std::size_t index = 0; index + 1 < views.size(); ++index) {
        const detail::Region input = detail::region_of_view(views[index]);
        if (overlap(input, output)) {
            detail::reject(detail::einsum_caller, "the output overlaps ", detail::name_of(index, views));
        }
    }
    for (std::size_t index = 0; index < views.size(); ++index) {
        scope.use(*views[index].span, detail::name_of(index, views));
    }

    const detail::Einsum& einsum = detail::find_or_plan(state, scope, text, views, options);
    const std::uint64_t intermediates = state.intermediates.reserve(einsum.intermediate_bytes, scope);
    const auto address = [&](const detail::Einsum::Place& place) {
        return place.intermediate ? intermediates + place.at : views[place.at].span->address;
    };
    for (const auto& step : einsum.steps) {
        std::array<std::uint64_t, 4> addresses{};
        addresses.fill(address(step.output));
        std::transform(step.inputs.begin(), step.inputs.end(), addresses.begin(), address);
        const bool last = &step == &einsum.steps.back();
        step.plan->queue(scope, std::array{last ? options.alpha : 1, last ? options.beta : 0}, addresses);
    }
}

} // namespace cushim
