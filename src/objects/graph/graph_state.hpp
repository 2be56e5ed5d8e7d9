// What a Graph is made of.
#pragma once

#include "objects/core/resource.hpp"

#include <cushim/graph.hpp>

#include <mutex>
#include <unordered_map>

namespace cushim::detail {

class GraphState final : public Resource {
public:
    explicit GraphState(ContextState& context);

    CUgraph handle{};
    /// Tells its nodes from those of other graphs, also of destroyed ones.
    const std::uint64_t id;
    /// The driver's graphs are not thread-safe. This guards the handle's use and `uses`.
    std::mutex mutex;
    /// What each node uses. Under the null node, what a capture used.
    std::unordered_map<CUgraphNode, std::vector<Hold>> uses;

private:
    void release() noexcept override { api::cuGraphDestroy(handle); }
};

/// The graph's nodes, in the order in which they were added.
[[nodiscard]] std::vector<CUgraphNode> nodes_of(CUgraph graph);

/// Throws `Error` if the graph was moved from.
[[nodiscard]] inline GraphState& state_of(const Graph& graph) {
    return state_as<GraphState>(Access::owner(graph), "Graph");
}

} // namespace cushim::detail
