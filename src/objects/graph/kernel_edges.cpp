#include "objects/graph/kernel_edges.hpp"

#include "objects/launch/graph_launch.hpp"

#include <cstring>

namespace cushim::detail {

#if CUDA_VERSION >= 12030
void set_programmatic_edges(CUgraph graph, CUgraphNode node, bool programmatic, const std::function<void()>& then) {
    std::size_t count = 0;
    if (has_programmatic_edges()) {
        call_driver<&api::cuGraphNodeGetDependencies_v2>(node, nullptr, nullptr, &count);
    }
    if (count == 0) {
        return then();
    }
    std::vector<CUgraphNode> from(count);
    std::vector<CUgraphEdgeData> former(count);
    call_driver<&api::cuGraphNodeGetDependencies_v2>(node, from.data(), former.data(), &count);
    std::vector<CUgraphEdgeData> wanted = former;
    for (std::size_t index = 0; index < count; ++index) {
        CUgraphEdgeData& edge = wanted[index];
        if (programmatic == (edge.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)) {
            continue;
        }
        CUgraphNodeType type{};
        call_driver<&api::cuGraphNodeGetType>(from[index], &type);
        edge = {};
        if (programmatic && type == CU_GRAPH_NODE_TYPE_KERNEL) {
            edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
            edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
        }
    }
    if (std::memcmp(wanted.data(), former.data(), count * sizeof(CUgraphEdgeData)) == 0) {
        return then();
    }

    // All are replaced, since an update tells a node's edges apart by their order. They go one by one, since the driver
    // gives all the edges of one call the data of the first.
    std::size_t removed = 0;
    std::size_t added = 0;
    try {
        for (; removed < count; ++removed) {
            call_driver<&api::cuGraphRemoveDependencies_v2>(graph, &from[removed], &node, &former[removed], 1);
        }
        for (; added < count; ++added) {
            call_driver<&api::cuGraphAddDependencies_v2>(graph, &from[added], &node, &wanted[added], 1);
        }
        then();
    } catch (...) {
        for (std::size_t index = 0; index < count; ++index) {
            if (index < added || index >= removed) {
                const CUgraphEdgeData& edge = index < added ? wanted[index] : former[index];
                driver<&api::cuGraphRemoveDependencies_v2>(graph, &from[index], &node, &edge, 1);
            }
        }
        for (std::size_t index = 0; index < count; ++index) {
            driver<&api::cuGraphAddDependencies_v2>(graph, &from[index], &node, &former[index], 1);
        }
        throw;
    }
}
#else
void set_programmatic_edges(CUgraph /*graph*/, CUgraphNode /*node*/, bool /*programmatic*/,
                            const std::function<void()>& then) {
    then();
}
#endif

} // namespace cushim::detail
