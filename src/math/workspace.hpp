// The device memory that a handle or a plan works in.
#pragma once

#include "math/math_state.hpp"

namespace cushim::detail {

/// Direct calls run in the order of one stream, and share one block. A graph may run at any time on any stream, so each
/// capture gets a block of its own, which goes with its graph.
class Workspace {
public:
    /// The address of at least `bytes`, for work about to be queued.
    [[nodiscard]] CUdeviceptr reserve(std::size_t bytes, const MathScope& scope);
    /// The block of the direct calls, or null.
    [[nodiscard]] const Owner& direct() const noexcept { return direct_.owner; }

private:
    Span direct_;
    /// The latest capture, and its block, which only that holds.
    std::weak_ptr<Capture> capture_;
    Span captured_;
};

} // namespace cushim::detail
