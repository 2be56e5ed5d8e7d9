// What an FftPlan is made of. One plan of cuFFT's serves all streams, each with a work area of its own.
#pragma once

#include "math/fft/copy.hpp"
#include "math/workspace.hpp"

namespace cushim::detail {

/// One of cuFFT's plans, and what it was made for.
struct Transform {
    /// Sets these in the plan, unless it is known to have them. A borrowed plan keeps its work area.
    void aim(CUstream to_stream, CUdeviceptr to_work_area);

    FftLayout layout;
    cufftHandle handle{};
    bool owned{false};
    std::size_t work_bytes{0};
    /// As they were set last.
    std::optional<CUstream> stream{};
    CUdeviceptr work_area{0};
};

struct FftState final : MathState {
    explicit FftState(const Context& context) : MathState{context, LibraryId::cufft} {}

    [[nodiscard]] std::uint64_t raw() const noexcept override {
        return static_cast<std::uint64_t>(transforms.front().handle);
    }

    [[nodiscard]] const FftLayout& layout() const noexcept { return transforms.front().layout; }

    /// From now on, the raw plan has the stream and the work area that it was made with between calls. Until then it is
    /// left as the last call set it, as that stream may be a borrowed one that is gone.
    void give_out() noexcept;
    /// The caller holds the lock, and the context is current.
    void restore_if_given_out() noexcept;

    /// The first is for the caller's shapes. The last is for the copies below: the same one, or one with no gaps.
    std::vector<Transform> transforms;
    Workspace work_area;
    /// What it was made with.
    std::shared_ptr<Timeline> home;
    CUdeviceptr home_work_area{0};
    std::atomic<bool> given_out{false};

    // For a real output, cuFFT overwrites its input. With more than one axis, it may also write into the output's gaps.
    Workspace spectrum;
    Workspace signal;
    bool copies_signal{false};
    FftCopier copier;
};

/// While it lives, the transform runs on the scope's stream, and in the work area of that stream or its graph.
class TransformScope {
public:
    TransformScope(FftState& plan, Transform& transform, const MathScope& scope);
    TransformScope(const TransformScope&) = delete;
    TransformScope& operator=(const TransformScope&) = delete;
    ~TransformScope() { plan_.restore_if_given_out(); }

private:
    FftState& plan_;
};

} // namespace cushim::detail
