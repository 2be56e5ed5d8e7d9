// Fills, in the terms that streams and graphs share.
#pragma once

#include "objects/core/context_state.hpp"
#include "objects/memory/block.hpp"

#include <functional>

namespace cushim::detail {

/// The steps that a fill is made of. They run in the order in which they are given.
struct FillSteps {
    std::function<void(const CUDA_MEMSET_NODE_PARAMS&)> set;
    std::function<void(const Block& to, const Block& from)> copy;
    std::function<void(const CUDA_KERNEL_NODE_PARAMS&)> launch;
};

/// Breaks a fill into steps for `context`, which must be current. For a graph, `stream` is null, and the steps do not
/// depend on the value, so that `GraphExec::update` can change it.
void plan_fill(const Block& to, const void* value, ContextState& context, CUstream stream, const FillSteps& steps);

} // namespace cushim::detail
