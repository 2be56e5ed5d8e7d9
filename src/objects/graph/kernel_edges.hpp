// In a graph, a programmatic launch is no attribute of its node, but a type of the edges that lead there.
#pragma once

#include <cushim/api/cuda.hpp>

#include <functional>

namespace cushim::detail {

/// Makes the edges from other kernels to this one programmatic or ordinary, and calls `then`. If either throws, the
/// edges are as they were. The caller holds the graph's lock.
void set_programmatic_edges(
    CUgraph graph, CUgraphNode node, bool programmatic, const std::function<void()>& then = [] {});

} // namespace cushim::detail
