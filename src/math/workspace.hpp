// The device memory that a handle or a plan works in.
#pragma once

#include "math/math_state.hpp"

namespace cushim::detail {

/// Direct calls run in the order of one stream, and share one block. A graph may run at any time on any stream, so each
/// capture gets a block of its own, which serves a later capture once the graph is gone.
class Workspace {
public:
    /// The address of at least `bytes`, for work about to be queued. Growing waits for the context's work.
    [[nodiscard]] CUdeviceptr reserve(std::size_t bytes, const MathScope& scope);

private:
    struct Scratch;
    using Memory = std::shared_ptr<Scratch>;

    [[nodiscard]] static Memory allocate(std::size_t bytes, const MathScope& scope);
    [[nodiscard]] Memory take_idle(std::size_t bytes, const MathScope& scope);

    Memory direct_;
    /// Never more than graphs have held at one time.
    std::vector<Memory> captured_;
    /// The latest capture, and the block that it took last.
    std::optional<cuuint64_t> capture_;
    Scratch* latest_{};
};

} // namespace cushim::detail
