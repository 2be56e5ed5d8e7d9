#include "objects/core/capture_order.hpp"

#include "status/backend.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

/// The nodes that have finished when this one has.
std::vector<CUgraphNode> finished_before(CUgraphNode node) {
    std::size_t count = 0;
#if CUDA_VERSION >= 12030
    if (driver_has<&api::cuGraphNodeGetDependencies_v2>()) {
        constexpr auto get = driver<&api::cuGraphNodeGetDependencies_v2>;
        if (get(node, nullptr, nullptr, &count) != CUDA_SUCCESS || count == 0) {
            return {};
        }
        std::vector<CUgraphNode> all(count);
        std::vector<CUgraphEdgeData> edges(count);
        std::vector<CUgraphNode> finished;
        count = get(node, all.data(), edges.data(), &count) == CUDA_SUCCESS ? std::min(count, all.size()) : 0;
        for (std::size_t index = 0; index < count; ++index) {
            // An edge from a kernel's launch says nothing of its end.
            if (edges[index].from_port != CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER) {
                finished.push_back(all[index]);
            }
        }
        return finished;
    }
#endif
    constexpr auto get = driver<&api::cuGraphNodeGetDependencies_v1>;
    if (get(node, nullptr, &count) != CUDA_SUCCESS || count == 0) {
        return {};
    }
    std::vector<CUgraphNode> all(count);
    all.resize(get(node, all.data(), &count) == CUDA_SUCCESS ? std::min(count, all.size()) : 0);
    return all;
}

/// Adds these and all before them to `known`. Gives the nodes at which it stopped, which were known.
std::unordered_set<CUgraphNode> add_ancestors(std::vector<CUgraphNode> open, std::unordered_set<CUgraphNode>& known) {
    std::unordered_set<CUgraphNode> met;
    while (!open.empty()) {
        CUgraphNode node = open.back();
        open.pop_back();
        if (known.insert(node).second) {
            const auto earlier = finished_before(node);
            open.insert(open.end(), earlier.begin(), earlier.end());
        } else {
            met.insert(node);
        }
    }
    return met;
}

} // namespace

std::optional<CapturePoint> CapturePoint::of(CUstream stream) {
    CUstreamCaptureStatus status{};
    cuuint64_t id = 0;
    CUgraph graph = nullptr;
    const CUgraphNode* nodes = nullptr;
    std::size_t count = 0;
    if (driver<&api::cuStreamGetCaptureInfo_v2>(stream, &status, &id, &graph, &nodes, &count) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        return std::nullopt;
    }
    return CapturePoint{stream, graph, {nodes, nodes + count}};
}

const CaptureOrder::Nodes& CaptureOrder::nodes_before(const CapturePoint& point) {
    constexpr std::size_t most_streams = 64;
    if (pasts_.size() == most_streams && !pasts_.contains(point.stream)) {
        pasts_.clear();
    }
    Past& kept = pasts_[point.stream];
    // If the search throws, nothing is kept.
    Past past = std::exchange(kept, {});
    const Nodes met = add_ancestors(point.nodes, past.nodes);
    // Raw code can replace a stream's dependencies, and then its past no longer holds.
    if (!std::all_of(past.point.begin(), past.point.end(), [&](CUgraphNode node) { return met.contains(node); })) {
        past.nodes.clear();
        add_ancestors(point.nodes, past.nodes);
    }
    past.point = point.nodes;
    kept = std::move(past);
    return kept.nodes;
}

bool CaptureOrder::follows(const CapturePoint& point, std::span<const CUgraphNode> nodes) {
    if (nodes.empty()) {
        return true;
    }
    const Nodes& before = nodes_before(point);
    return std::all_of(nodes.rbegin(), nodes.rend(), [&](CUgraphNode node) { return before.contains(node); });
}

bool CaptureOrder::follows_all(const CapturePoint& point) {
    std::size_t count = 0;
    return driver<&api::cuGraphGetNodes>(point.graph, nullptr, &count) == CUDA_SUCCESS &&
           count == nodes_before(point).size();
}

} // namespace cushim::detail
