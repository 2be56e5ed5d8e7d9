// What a Graph is made of.
#pragma once

#include "objects/core/resource.hpp"

#include <cushim/graph.hpp>

#include <mutex>
#include <unordered_map>

namespace cushim::detail {

class GraphState final : public HandleState<CUgraph> {
public:
    explicit GraphState(const Context& context);

    /// Someone may clone or instantiate it, so from now on the driver's graph holds what the nodes use, too.
    void expose() noexcept override;
    /// Swaps what the node uses. The caller holds the lock.
    void set_uses(CUgraphNode node, std::vector<Owner>& resources);

    /// Tells its nodes from those of other graphs, also of destroyed ones.
    const std::uint64_t id;
    /// The driver's graphs are not thread-safe. This guards the handle's use and `uses`.
    std::mutex mutex;
    /// What each node uses. Under the null node, what a capture used.
    std::unordered_map<CUgraphNode, std::vector<Owner>> uses;

private:
    /// What the driver's graph holds for each node.
    std::unordered_map<CUgraphNode, CUuserObject> given_;
};

/// The graph's nodes, in the order in which they were added.
[[nodiscard]] std::vector<CUgraphNode> nodes_of(CUgraph graph);

/// Throws `Error` if the graph was moved from.
[[nodiscard]] inline GraphState& state_of(const Graph& graph) {
    return state_as<GraphState>(Access::owner(graph), "Graph");
}

} // namespace cushim::detail
