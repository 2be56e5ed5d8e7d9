// The edges of graphs.
#include "fake/graph.hpp"

#include <algorithm>

namespace cushim::fake {
namespace {

/// Both nodes must be of the graph.
Node& edge_target(CUgraph handle, CUgraphNode from, CUgraphNode to) {
    const Id graph = find<Graph>(handle, CUDA_ERROR_INVALID_VALUE)->id;
    Node& target = *find<Node>(to, CUDA_ERROR_INVALID_VALUE);
    require(find<Node>(from, CUDA_ERROR_INVALID_VALUE)->graph == graph && target.graph == graph && from != to);
    return target;
}

bool is_kernel_node(CUgraphNode node) {
    return find<Node>(node)->work.type == CU_GRAPH_NODE_TYPE_KERNEL;
}

void add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, bool programmatic) {
    Node& node = edge_target(graph, from, to);
    require(std::find(node.dependencies.begin(), node.dependencies.end(), from) == node.dependencies.end());
    if (programmatic) {
        require(is_kernel_node(from) && is_kernel_node(to));
        node.programmatic.insert(from);
    }
    node.dependencies.push_back(from);
}

void remove_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, bool programmatic) {
    Node& node = edge_target(graph, from, to);
    require(node.programmatic.contains(from) == programmatic && std::erase(node.dependencies, from) != 0);
    node.programmatic.erase(from);
}

template <auto Change>
void define_edge_change(const std::string& name) {
    define(name, [](CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, std::size_t count) {
        for (std::size_t index = 0; index < count; ++index) {
            Change(graph, items(from, count)[index], items(to, count)[index], false);
        }
    });
#if CUDA_VERSION >= 12030
    define(name + "_v2", [](CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData* edges,
                            std::size_t count) {
        // As in the driver of CUDA 13.0, the first edge's data counts for all.
        for (std::size_t index = 0; index < count; ++index) {
            Change(graph, items(from, count)[index], items(to, count)[index],
                   edges != nullptr && edges->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
        }
    });
#endif
}

void get_dependencies(CUgraphNode handle, CUgraphNode* array, std::size_t* count) {
    const auto node = find<Node>(handle, CUDA_ERROR_INVALID_VALUE);
#if CUDA_VERSION >= 12030
    require(array == nullptr || node->programmatic.empty(), CUDA_ERROR_LOSSY_QUERY);
#endif
    list_nodes(node->dependencies, array, count);
}

} // namespace

void add_programmatic_edges(Node& node) {
    for (CUgraphNode from : node.dependencies) {
        if (is_kernel_node(from)) {
            node.programmatic.insert(from);
        }
    }
}

void define_edges() {
    define_edge_change<add_edge>("cuGraphAddDependencies");
    define_edge_change<remove_edge>("cuGraphRemoveDependencies");
    define("cuGraphNodeGetDependencies", get_dependencies);
#if CUDA_VERSION >= 12030
    define("cuGraphNodeGetDependencies_v2",
           [](CUgraphNode handle, CUgraphNode* array, CUgraphEdgeData* edges, std::size_t* count) {
               if (edges == nullptr) {
                   return get_dependencies(handle, array, count);
               }
               const auto node = find<Node>(handle, CUDA_ERROR_INVALID_VALUE);
               require(array != nullptr);
               list_nodes(node->dependencies, array, count);
               for (std::size_t index = 0; index < *count; ++index) {
                   edges[index] = {};
                   if (node->programmatic.contains(array[index])) {
                       edges[index].from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
                       edges[index].type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
                   }
               }
           });
#endif
}

} // namespace cushim::fake
