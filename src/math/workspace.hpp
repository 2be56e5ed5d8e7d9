// The device memory that a handle or a plan works in.
#pragma once

#include "math/math_state.hpp"
#include "math/per_stream.hpp"

namespace cushim::detail {

/// Calls on one stream run in its order, and share one block. A graph may run at any time on any stream, so each stream
/// of a capture gets a block of its own, which goes with its graph.
class Workspace {
public:
    /// The address of at least `bytes`, for work about to be queued.
    [[nodiscard]] CUdeviceptr reserve(std::size_t bytes, const MathScope& scope) {
        return bytes == 0 ? 0 : block(bytes, scope).address;
    }
    /// The same with its owner, which is null in a capture. While someone else holds that, no other stream gets it.
    [[nodiscard]] const Span& block(std::size_t bytes, const MathScope& scope);

private:
    PerStream direct_;
    /// Only its capture holds a block.
    PerStream captured_;
};

} // namespace cushim::detail
