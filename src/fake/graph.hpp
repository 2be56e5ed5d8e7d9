#pragma once

#include "fake/queue.hpp"

namespace cushim::fake {

struct Node : Resource {
    static constexpr std::string_view kind = "graph node";
    Id graph = 0;
    Work work{};
    std::vector<CUgraphNode> dependencies{};
    std::set<CUgraphNode> programmatic{}; ///< Those of the dependencies whose edge is.
    std::vector<void*> arguments{};       ///< What cuGraphKernelNodeGetParams last gave out.
};

/// Its `parts` are the nodes.
struct Graph : Resource {
    static constexpr std::string_view kind = "graph";
    void on_destroy() override { user_objects.clear(); }
    std::multimap<Id, std::shared_ptr<void>> user_objects{};
};

CUgraphNode add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Work work);
/// The nodes that no other depends on.
std::vector<CUgraphNode> leaves(const Graph& graph);

/// The driver's convention for lists: with no array, gives the count.
void list_nodes(const std::vector<CUgraphNode>& nodes, CUgraphNode* array, std::size_t* count);
/// For a captured programmatic launch.
void add_programmatic_edges(Node& node);
void define_edges();

/// Gives a kernel node these attributes, or fails and leaves it as it was.
void set_launch_attributes(Work& work, const std::optional<Extent>& cluster, bool cooperative);
/// Checks a launch of the function and copies its arguments. `launch` gives the shape.
Work kernel_work(CUfunction handle, Launch launch, void** arguments, void** extra);

} // namespace cushim::fake
