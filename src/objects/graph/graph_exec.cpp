#include "objects/core/submission.hpp"
#include "objects/graph/graph_notes.hpp"
#include "objects/graph/graph_state.hpp"
#include "objects/launch/launch.hpp"
#include "status/reject.hpp"

#include <map>

namespace cushim {
namespace {

using detail::call_driver;
using detail::driver;
using detail::GraphState;

/// The size of each kernel node's cluster, under the node's place in its graph. Nodes without one are left out.
using Clusters = std::map<std::size_t, Dim3>;

/// Its parts are what its nodes use.
struct ExecState final : detail::HandleState<CUgraphExec> {
    explicit ExecState(const Context& context) : HandleState{context} { cleanup.freeing = detail::Freeing::at_drop; }

    /// Guards the handle's use, the parts and the notes.
    std::mutex mutex;
    std::unique_ptr<detail::GraphNotes> notes{std::make_unique<detail::GraphNotes>()};
    /// As instantiated. Not known for a borrowed one.
    std::optional<Clusters> clusters;
    bool has_launched_parts{false};
};

/// Work that uses a reused block before the first launch has no result to read, so it is there to write an input.
void check_first_launch(ExecState& exec) {
    using Reuse = detail::Resource::Reuse;
    for (const detail::Owner& part : exec.parts) {
        // In this order, since another instance may be launched, and its result read, meanwhile.
        if (part->reuse != Reuse::none && part->has_uses() && part->reuse == Reuse::before_launch &&
            !exec.is_exposed()) {
            detail::reject_reused("GraphExec::launch", "before the first launch, work outside the graph used");
        }
        if (part->reuse == Reuse::before_launch) {
            part->reuse = Reuse::launched;
        }
    }
    exec.has_launched_parts = true;
}

ExecState& state_of(const GraphExec& exec) {
    return detail::state_as<ExecState>(detail::Access::owner(exec), "GraphExec");
}

/// The caller holds the graph's lock.
std::vector<detail::Owner> used_by(const GraphState& graph, detail::GraphNotes& notes) {
    std::vector<detail::Owner> used;
    for (const auto& [node, held] : graph.uses) {
        used.insert(used.end(), held.begin(), held.end());
    }
    notes.read(graph.context(), graph.handle, used);
    return used;
}

/// The node's attribute, or else its kernel's own __cluster_dims__.
Dim3 cluster_of(CUgraphNode node) {
    CUlaunchAttributeValue value{};
    call_driver<&api::cuGraphKernelNodeGetAttribute>(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value);
    if (const auto [x, y, z] = value.clusterDim; x != 0) {
        return {x, y, z};
    }
    CUDA_KERNEL_NODE_PARAMS parameters{};
    call_driver<&api::cuGraphKernelNodeGetParams>(node, &parameters);
    return parameters.func != nullptr ? detail::own_cluster(parameters.func) : Dim3{};
}

/// The nodes of child graphs count after the graph's own. The caller holds the graph's lock.
Clusters clusters_of(const GraphState& graph) {
    Clusters clusters;
    if (graph.context().device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) {
        return clusters;
    }
    std::vector<CUgraphNode> nodes = detail::nodes_of(graph.handle);
    for (std::size_t place = 0; place < nodes.size(); ++place) {
        CUgraphNodeType type{};
        call_driver<&api::cuGraphNodeGetType>(nodes[place], &type);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
            CUgraph child = nullptr;
            call_driver<&api::cuGraphChildGraphNodeGetGraph>(nodes[place], &child);
            for (CUgraphNode node : detail::nodes_of(child)) {
                nodes.push_back(node);
            }
        } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
            if (const Dim3 cluster = cluster_of(nodes[place]); cluster != Dim3{}) {
                clusters.emplace(place, cluster);
            }
        }
    }
    return clusters;
}

[[noreturn]] void reject_update(const char* why) {
    detail::fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "GraphExec::update", "the graph cannot replace this one: ", why,
                 "; instantiate it instead");
}

const char* difference(CUgraphExecUpdateResult result) noexcept {
    switch (result) {
    case CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED:
        return "its nodes or their dependencies differ, or which launches are programmatic";
    case CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED:
        return "a node is of another type";
    case CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED:
    case CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE:
        return "a node's kernel changed in a way that the driver cannot follow";
    case CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED:
        return "a node's attributes, such as being cooperative, differ";
    default:
        return "a node's parameters changed in a way that the driver cannot follow";
    }
}

} // namespace

GraphExec Graph::instantiate() const {
    GraphState& graph = detail::state_of(*this);
    const detail::CurrentContext scope{graph.context()};
    const auto exec = detail::make_resource<ExecState>(context());
    graph.context().allocating([&] {
        const std::scoped_lock lock{graph.mutex};
        exec->notes = std::make_unique<detail::GraphNotes>();
        exec->parts = used_by(graph, *exec->notes);
        exec->clusters = clusters_of(graph);
        call_driver<&api::cuGraphInstantiateWithFlags>(&exec->handle, graph.handle, 0);
    });
    exec->own<&api::cuGraphExecDestroy>(detail::Freeing::at_drop);
    return detail::Access::make<GraphExec>(exec);
}

GraphExec GraphExec::borrow(const Context& context, CUgraphExec handle, KeepAlive keep_alive) {
    const auto exec = detail::borrow_resource<ExecState>(context, handle, std::move(keep_alive), "GraphExec::borrow");
    exec->notes->read(exec->context(), nullptr, {});
    return GraphExec{exec};
}

Launch GraphExec::launch(const Stream& stream) const {
    ExecState& exec = state_of(*this);
    detail::StreamState& on = detail::state_of(stream);
    detail::Submission submission{on, detail::Until::queued, "GraphExec::launch"};
    if (submission.capture()) {
        detail::fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "GraphExec::launch",
                     "a graph cannot be launched on a capturing stream");
    }
    // The work is counted under the lock, so an update cannot drop what it uses before that.
    const std::scoped_lock lock{exec.mutex};
    if (!exec.has_launched_parts) [[unlikely]] {
        check_first_launch(exec);
    }
    submission.use(exec);
    check(exec.notes->launch(exec.handle, on), "cuGraphLaunch");
    return submission.launch();
}

void GraphExec::update(const Graph& graph) {
    ExecState& exec = state_of(*this);
    GraphState& source = detail::state_of(graph);
    detail::require_same_backend(exec.context(), source.context(), "GraphExec::update", "the two graphs");
    const detail::CurrentContext scope{exec.context()};
    // These outlive the lock: in the end they have what the graph used before.
    std::vector<detail::Owner> used;
    auto notes = std::make_unique<detail::GraphNotes>();
    const std::scoped_lock lock{exec.mutex, source.mutex};
    // The driver accepts another cluster size, and then mostly runs with the old one.
    if (clusters_of(source) != exec.clusters.value_or(Clusters{})) {
        reject_update(exec.clusters ? "its kernels' cluster sizes differ"
                                    : "it has clusters, and the cluster sizes of a borrowed GraphExec are not known");
    }
    used = used_by(source, *notes);
    exec.pass_uses_to(exec.parts);
    CUgraphExecUpdateResultInfo info{};
    const CUresult result = driver<&api::cuGraphExecUpdate>(exec.handle, source.handle, &info);
    if (result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) {
        reject_update(difference(info.result));
    }
    check(result, "cuGraphExecUpdate_v2");
    exec.parts.swap(used);
    exec.has_launched_parts = false;
    exec.notes.swap(notes);
}

} // namespace cushim
