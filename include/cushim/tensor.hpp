// cuTENSOR 2 on buffers and streams.
#pragma once

#include <cushim/libraries.hpp>

#if !CUSHIM_HAS_CUTENSOR
#error                                                                                                                 \
    "This cushim was built without cuTENSOR. Give it cuTENSOR's headers, and list cutensor in its option 'libraries'."
#endif

#include <cushim/error.hpp>
#include <cushim/tensor_operand.hpp>

namespace cushim {

struct EinsumOptions {
    /// The output becomes alpha times the result, plus beta times what it held.
    std::complex<double> alpha{1};
    std::complex<double> beta{0};
    TensorPlanOptions plan{};
};

/// A shared handle to cuTENSOR, which queues its work on one stream. It owns one workspace, as large as the largest of
/// its plans needs, and one more for each graph and each further stream. Threads may share it and its plans, and take
/// turns.
class TensorHandle : public detail::Handle<TensorHandle, cutensorHandle_t> {
public:
    TensorHandle() noexcept = default;

    /// How many plans `einsum` keeps. The one that was used longest ago makes room.
    static constexpr std::size_t einsum_capacity = 64;

    /// Throws `Error`, saying what to install, if the machine has no cuTENSOR.
    explicit TensorHandle(const Stream& stream);

    /// Wraps someone else's handle of the stream's context, and never destroys it.
    [[nodiscard]] static TensorHandle borrow(const Stream& stream, cutensorHandle_t handle, KeepAlive keep_alive = {});

    [[nodiscard]] const Stream& stream() const noexcept { return stream_; }

    /// The same handle and the same kept plans on another stream of the context, with workspaces of its own. This one
    /// stays as it is.
    [[nodiscard]] TensorHandle on(const Stream& stream) const;

    /// Einstein summation in NumPy's notation, such as "mk,kn->mn", "bij->ji", "ii" or "...ij,...jk". The last view is
    /// the output. The plan is kept for later calls with the same text, shapes, types, alignments and options.
    ///
    /// Throws `Error`, with the column of the fault, if the text is malformed or does not suit the views.
    template <class A, class B, detail::Mutable C>
    void einsum(std::string_view text, const TensorView<A>& a, const TensorView<B>& b, const TensorView<C>& c,
                const EinsumOptions& options = {}) const {
        einsum_any(text, std::array<detail::Planned, 3>{a, b, c}, options);
    }
    template <class A, detail::Mutable B>
    void einsum(std::string_view text, const TensorView<A>& a, const TensorView<B>& b,
                const EinsumOptions& options = {}) const {
        einsum_any(text, std::array<detail::Planned, 2>{a, b}, options);
    }

private:
    static constexpr const char* type_name = "TensorHandle";
    friend detail::Access;
    TensorHandle(Stream stream, detail::Owner owner) noexcept : Handle{std::move(owner)}, stream_{std::move(stream)} {}

    void einsum_any(std::string_view text, std::span<const detail::Planned> views, const EinsumOptions& options) const;

    Stream stream_;
};

namespace detail {
struct TensorOperation;
}

/// What the five kinds of plan have in common. A plan is a shared handle, and keeps its `TensorHandle` alive.
///
/// Making one throws `Error` if the modes do not suit the operation. Calling one queues the work on the handle's
/// stream. An operand is then a `TensorView` of the planned shape or a buffer that holds that shape, of the planned
/// type and alignment. The output D has C's descriptor and modes. It may be C, and must not overlap anything else.
/// `on(stream)` gives the same plan with its handle on that stream.
class TensorPlan : public detail::Handle<TensorPlan, cutensorPlan_t> {
public:
    TensorPlan() noexcept = default;

    [[nodiscard]] const TensorHandle& handle() const noexcept { return handle_; }

    /// The bytes that cuTENSOR estimated for the options' preference, and the bytes that the plan uses.
    [[nodiscard]] std::size_t workspace_estimate() const;
    [[nodiscard]] std::size_t workspace_size() const;

protected:
    /// It is converted to the type that the plan takes. A real plan rejects an imaginary part.
    using Scalar = std::complex<double>;
    using Input = const detail::Planned&;
    using Output = const detail::PlannedOutput&;

    TensorPlan(const TensorHandle& handle, const detail::TensorOperation& operation, const TensorPlanOptions& options);
    void execute(std::initializer_list<Scalar> scalars, std::initializer_list<detail::Planned> operands) const;
    template <class Plan>
    [[nodiscard]] static Plan moved_to(Plan plan, const Stream& stream) {
        static_cast<TensorPlan&>(plan).move_to(stream);
        return plan;
    }

private:
    friend detail::Access;
    static constexpr const char* type_name = "TensorPlan";
    void move_to(const Stream& stream);

    TensorHandle handle_;
};

/// D = alpha A B + beta C, summed over the modes that C lacks. Every mode is in at least two of the three.
class ContractionPlan : public TensorPlan {
public:
    ContractionPlan() noexcept = default;

    ContractionPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& b, const TensorOperand& c,
                    const TensorPlanOptions& options = {});

    [[nodiscard]] ContractionPlan on(const Stream& stream) const { return moved_to(*this, stream); }

    void operator()(Scalar alpha, Input a, Input b, Scalar beta, Input c, Output d) const {
        execute({alpha, beta}, {a, b, c, d});
    }
    void operator()(Scalar alpha, Input a, Input b, Scalar beta, Output c) const { (*this)(alpha, a, b, beta, c, c); }
};

/// B = alpha A, with its modes in any order and of another type if need be. A is repeated along modes that it lacks.
class PermutationPlan : public TensorPlan {
public:
    PermutationPlan() noexcept = default;

    PermutationPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& b,
                    const TensorPlanOptions& options = {});

    [[nodiscard]] PermutationPlan on(const Stream& stream) const { return moved_to(*this, stream); }

    void operator()(Scalar alpha, Input a, Output b) const { execute({alpha}, {a, b}); }
};

/// D = alpha reduce(A) + beta C, over the modes that C lacks. `reduce` is CUTENSOR_OP_ADD, MUL, MAX or MIN.
class ReductionPlan : public TensorPlan {
public:
    ReductionPlan() noexcept = default;

    ReductionPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& c, cutensorOperator_t reduce,
                  const TensorPlanOptions& options = {});

    [[nodiscard]] ReductionPlan on(const Stream& stream) const { return moved_to(*this, stream); }

    void operator()(Scalar alpha, Input a, Scalar beta, Input c, Output d) const { execute({alpha, beta}, {a, c, d}); }
    void operator()(Scalar alpha, Input a, Scalar beta, Output c) const { (*this)(alpha, a, beta, c, c); }
};

/// D = op_ac(alpha A, gamma C), element by element. A is repeated along modes that it lacks.
class ElementwiseBinaryPlan : public TensorPlan {
public:
    ElementwiseBinaryPlan() noexcept = default;

    ElementwiseBinaryPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& c,
                          cutensorOperator_t op_ac, const TensorPlanOptions& options = {});

    [[nodiscard]] ElementwiseBinaryPlan on(const Stream& stream) const { return moved_to(*this, stream); }

    void operator()(Scalar alpha, Input a, Scalar gamma, Input c, Output d) const {
        execute({alpha, gamma}, {a, c, d});
    }
};

/// D = op_abc(op_ab(alpha A, beta B), gamma C), element by element. A and B are repeated along modes that they lack.
class ElementwiseTrinaryPlan : public TensorPlan {
public:
    ElementwiseTrinaryPlan() noexcept = default;

    ElementwiseTrinaryPlan(const TensorHandle& handle, const TensorOperand& a, const TensorOperand& b,
                           const TensorOperand& c, cutensorOperator_t op_ab, cutensorOperator_t op_abc,
                           const TensorPlanOptions& options = {});

    [[nodiscard]] ElementwiseTrinaryPlan on(const Stream& stream) const { return moved_to(*this, stream); }

    void operator()(Scalar alpha, Input a, Scalar beta, Input b, Scalar gamma, Input c, Output d) const {
        execute({alpha, beta, gamma}, {a, b, c, d});
    }
};

} // namespace cushim
