// What a cuTENSOR plan is made from. These are plain values, and need no library. Include <cushim/tensor.hpp>.
#pragma once

#include <cushim/api/cutensor.hpp>
#include <cushim/tensor_view.hpp>

#include <string_view>

namespace cushim {

/// What a plan knows of a tensor.
class TensorDescriptor {
public:
    /// That of every `Buffer`, and the most that cuTENSOR can use.
    static constexpr std::size_t full_alignment = 256;

    /// `alignment` is in bytes, and every address given to the plan must have it. Throws `Error` unless it is a power
    /// of two and at least an element, or if an extent or a stride is zero.
    TensorDescriptor(const Shape& shape, cudaDataType type, std::size_t alignment = full_alignment);

    /// The view's shape and type, and the alignment that its address has.
    template <class T>
    TensorDescriptor(const TensorView<T>& view) : TensorDescriptor{detail::Planned{view}} {}

    [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
    [[nodiscard]] cudaDataType type() const noexcept { return type_; }
    [[nodiscard]] std::size_t alignment() const noexcept { return alignment_; }

private:
    friend detail::Access;
    explicit TensorDescriptor(const detail::Planned& view);

    Shape shape_;
    cudaDataType type_;
    std::size_t alignment_;
};

/// A label for each axis of a tensor: characters, as in "mk", or numbers. Axes with the same label go together.
class Modes {
public:
    Modes(std::string_view labels) : labels_{labels.begin(), labels.end()} {}
    Modes(const char* labels) : Modes{std::string_view{labels}} {}
    Modes(const std::string& labels) : Modes{std::string_view{labels}} {}
    Modes(std::initializer_list<std::int32_t> labels) : labels_{labels} {}
    Modes(std::vector<std::int32_t> labels) noexcept : labels_{std::move(labels)} {}

    [[nodiscard]] const std::vector<std::int32_t>& labels() const noexcept { return labels_; }

private:
    std::vector<std::int32_t> labels_;
};

/// A tensor's part in an operation, such as `{a, "mk"}` or `{a, "mk", CUTENSOR_OP_CONJ}`.
struct TensorOperand {
    TensorDescriptor descriptor;
    Modes modes;
    /// Applied to each element as it is read, before it is scaled.
    cutensorOperator_t op{CUTENSOR_OP_IDENTITY};
};

struct TensorPlanOptions {
    /// A CUTENSOR_COMPUTE_DESC_*. Left out: 64F if any operand is of double precision, and 32F otherwise.
    cutensorComputeDescriptor_t compute{nullptr};
    cutensorAlgo_t algorithm{CUTENSOR_ALGO_DEFAULT};
    cutensorJitMode_t jit{CUTENSOR_JIT_MODE_NONE};
    cutensorWorksizePreference_t workspace{CUTENSOR_WORKSPACE_DEFAULT};
    /// In bytes. Left out, the plan may take all that cuTENSOR estimates for the preference. A 16-bit
    /// contraction takes as little as it can, unless its compute type is of 16 bits too.
    std::optional<std::size_t> workspace_limit{};

    friend bool operator==(const TensorPlanOptions&, const TensorPlanOptions&) = default;
};

} // namespace cushim
