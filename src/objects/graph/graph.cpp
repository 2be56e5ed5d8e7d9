// Building a graph node by node.
#include "loader/log.hpp"
#include "objects/core/stream_state.hpp"
#include "objects/graph/graph_state.hpp"
#include "objects/graph/kernel_edges.hpp"
#include "objects/launch/graph_launch.hpp"
#include "objects/launch/launch.hpp"
#include "objects/memory/block.hpp"
#include "objects/transfer/fill.hpp"
#include "status/reject.hpp"

#include <unordered_set>

namespace cushim {
namespace detail {
namespace {

constinit std::atomic<std::uint64_t> graphs_made{0};

CUgraphNode handle_in(const GraphState& graph, const GraphNode& node, const char* call) {
    if (Access::state(node) != graph.id) {
        reject(call, node.get() == nullptr ? "a node is empty" : "a node belongs to another graph");
    }
    return node.get();
}

void check_backend(const GraphState& graph, std::span<const Owner> held, const char* call) {
    for (const Owner& resource : held) {
        require_same_backend(graph.context(), resource->context(), call, "the graph and what the node uses");
    }
}

/// Adds a chain of nodes that stands for one operation: all of them, or on an exception none.
class Addition {
public:
    Addition(GraphState& graph, const Graph::Nodes& after, std::vector<Owner> held, const char* call)
        : graph_{graph}, scope_{graph.context()}, held_{std::move(held)}, lock_{graph.mutex} {
        check_backend(graph, held_, call);
        std::unordered_set<CUgraphNode> seen;
        for (const GraphNode& node : after) {
            CUgraphNode handle = handle_in(graph, node, call);
            if (seen.insert(handle).second) {
                after_.push_back(handle);
            }
        }
    }
    Addition(const Addition&) = delete;
    Addition& operator=(const Addition&) = delete;
    ~Addition() {
        for (CUgraphNode node : added_) {
            if (node != nullptr) {
                driver<&api::cuGraphDestroyNode>(node);
            }
        }
    }

    template <auto AddNode, class... Parameters>
    CUgraphNode add(Parameters... parameters) {
        CUgraphNode& node = added_.emplace_back();
        call_driver<AddNode>(&node, graph_.handle, after_.data(), after_.size(), parameters...);
        after_ = {node};
        return node;
    }

    void add_copy(const Block& to, const Block& from) {
        const CUDA_MEMCPY3D copy = copy_descriptor(to, from);
        add<&api::cuGraphAddMemcpyNode>(&copy, graph_.context().handle);
    }

    /// The last node. An operation on no elements still gets one, for others to depend on.
    GraphNode commit() {
        if (added_.empty()) {
            add<&api::cuGraphAddEmptyNode>();
        }
        CUgraphNode last = added_.back();
        graph_.set_uses(last, held_);
        added_.clear();
        return Access::make<GraphNode>(last, graph_.id);
    }

private:
    GraphState& graph_;
    CurrentContext scope_;
    std::vector<Owner> held_;
    std::scoped_lock<std::mutex> lock_;
    std::vector<CUgraphNode> after_;
    std::vector<CUgraphNode> added_;
};

CUDA_KERNEL_NODE_PARAMS node_parameters(const GraphLaunch& launch) noexcept {
    const LaunchConfig& config = launch.config;
    CUDA_KERNEL_NODE_PARAMS parameters{};
    parameters.func = launch.function;
    parameters.gridDimX = config.grid.x;
    parameters.gridDimY = config.grid.y;
    parameters.gridDimZ = config.grid.z;
    parameters.blockDimX = config.block.x;
    parameters.blockDimY = config.block.y;
    parameters.blockDimZ = config.block.z;
    parameters.sharedMemBytes = static_cast<unsigned>(config.shared_bytes);
    parameters.kernelParams = launch.arguments;
    return parameters;
}

void set_attribute(CUgraphNode node, const CUlaunchAttribute& attribute) {
    call_driver<&api::cuGraphKernelNodeSetAttribute>(node, attribute.id, &attribute.value);
}

/// For a node that has neither attribute.
void set_launch_attributes(CUgraphNode node, const LaunchConfig& config) {
    if (has_cluster(config)) {
        set_attribute(node, cluster_attribute(config));
    }
    if (config.cooperative) {
        set_attribute(node, cooperative_attribute(config));
    }
}

/// Those of the two attributes that the node has. It may have been captured, or built outside cushim.
std::vector<CUlaunchAttribute> launch_attributes_of(CUgraphNode node, const Device& device) {
    std::vector<CUlaunchAttribute> attributes;
    const auto read = [&](CUlaunchAttributeID id) {
        CUlaunchAttribute attribute{};
        attribute.id = id;
        call_driver<&api::cuGraphKernelNodeGetAttribute>(node, id, &attribute.value);
        return attribute;
    };
    if (const auto cooperative = read(CU_LAUNCH_ATTRIBUTE_COOPERATIVE); cooperative.value.cooperative != 0) {
        attributes.push_back(cooperative);
    }
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0) {
        if (const auto cluster = read(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION); cluster.value.clusterDim.x != 0) {
            attributes.push_back(cluster);
        }
    }
    return attributes;
}

/// Throws `Error` if the driver would refuse such a node.
void try_kernel_node(const CUDA_KERNEL_NODE_PARAMS& parameters, const LaunchConfig& config) {
    CUgraph handle = nullptr;
    call_driver<&api::cuGraphCreate>(&handle, 0);
    const auto destroy = [](CUgraph graph) { driver<&api::cuGraphDestroy>(graph); };
    const std::unique_ptr<CUgraph_st, decltype(destroy)> scratch{handle, destroy};
    CUgraphNode node = nullptr;
    call_driver<&api::cuGraphAddKernelNode>(&node, handle, nullptr, 0, &parameters);
    set_launch_attributes(node, config);
}

/// The driver keeps a node's attributes, and checks new parameters against them. So the old ones are cleared first.
void replace_kernel(GraphState& graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters,
                    const LaunchConfig& config, std::vector<Owner>&& held) {
    check_backend(graph, held, "Graph::set_kernel");
    // The old parameters cannot be put back, so nothing may be refused after the new ones are set.
    if (has_cluster(config) || config.cooperative) {
        try_kernel_node(parameters, config);
    }
    const std::scoped_lock lock{graph.mutex};
    CUgraphNodeType type{};
    call_driver<&api::cuGraphNodeGetType>(node, &type);
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) {
        reject("Graph::set_kernel", "the node is not a kernel node");
    }
    const auto former = launch_attributes_of(node, graph.context().device);
    try {
        for (const CUlaunchAttribute& attribute : former) {
            CUlaunchAttribute cleared{};
            cleared.id = attribute.id;
            set_attribute(node, cleared);
        }
        set_programmatic_edges(graph.handle, node, config.programmatic_launch,
                               [&] { call_driver<&api::cuGraphKernelNodeSetParams>(node, &parameters); });
    } catch (...) {
        for (const CUlaunchAttribute& attribute : former) {
            driver<&api::cuGraphKernelNodeSetAttribute>(node, attribute.id, &attribute.value);
        }
        throw;
    }
    graph.set_uses(node, held);
    set_launch_attributes(node, config);
}

/// Beside a plane or a volume, a row of as many elements counts as one that is packed.
void match_shape(Block& row, const Block& other) {
    if (row.extent == Extent{row.extent.width} && row.extent != other.extent &&
        other.extent != Extent{other.extent.width}) {
        row = Block::over(row.span, row.side, row.element_size, other.extent, {});
    }
}

} // namespace

GraphState::GraphState(const Context& context) : HandleState{context}, id{++graphs_made} {
    cleanup.freeing = Freeing::at_drop;
}

void GraphState::expose() noexcept try {
    const CurrentContext scope{context()};
    const std::scoped_lock lock{mutex};
    if (is_exposed()) {
        return;
    }
    for (const auto& [node, resources] : uses) {
        given_[node] = give_to_graph(handle, resources);
    }
    Resource::expose();
} catch (const std::exception& error) {
    log(LogLevel::warn, "raw clones and instances of a graph will not keep what it uses: ", error.what());
}

void GraphState::set_uses(CUgraphNode node, std::vector<Owner>& resources) {
    uses[node].swap(resources);
    if (is_exposed()) {
        // Clones and instances have references of their own to what the node used before.
        if (CUuserObject former = std::exchange(given_[node], give_to_graph(handle, uses[node]))) {
            driver<&api::cuGraphReleaseUserObject>(handle, former, 1);
        }
    }
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
    std::size_t count = 0;
    call_driver<&api::cuGraphGetNodes>(graph, nullptr, &count);
    std::vector<CUgraphNode> nodes(count);
    if (count != 0) {
        call_driver<&api::cuGraphGetNodes>(graph, nodes.data(), &count);
    }
    return nodes;
}

} // namespace detail

using detail::Addition;
using detail::call_driver;
using detail::driver;
using detail::GraphState;
using detail::state_of;

Graph::Graph(const Context& context) {
    const detail::CurrentContext scope{context};
    const auto state = detail::make_resource<GraphState>(context);
    call_driver<&api::cuGraphCreate>(&state->handle, 0);
    state->own<&api::cuGraphDestroy>(detail::Freeing::at_drop);
    owner_ = state;
}

Graph Graph::borrow(const Context& context, CUgraph handle, KeepAlive keep_alive) {
    const auto state = detail::borrow_resource<GraphState>(context, handle, nullptr, "Graph::borrow");
    state->expose();
    // Its instances need it too.
    const auto theirs = detail::make_resource(context);
    theirs->cleanup.keep_alive = std::move(keep_alive);
    state->uses[nullptr] = {theirs};
    return Graph{state};
}

Graph::Nodes Graph::nodes() const {
    GraphState& state = state_of(*this);
    const detail::CurrentContext scope{state.context()};
    const std::scoped_lock lock{state.mutex};
    Nodes all;
    for (CUgraphNode handle : detail::nodes_of(state.handle)) {
        all.push_back(detail::Access::make<GraphNode>(handle, state.id));
    }
    return all;
}

GraphNode Graph::add_kernel(const Nodes& after, const Function& function, const LaunchConfig& config,
                            const std::vector<KernelArgument>& arguments) {
    return kernel_node(nullptr, after, function, config, detail::as_arguments(arguments));
}

void Graph::set_kernel(const GraphNode& node, const Function& function, const LaunchConfig& config,
                       const std::vector<KernelArgument>& arguments) {
    kernel_node(&node, {}, function, config, detail::as_arguments(arguments));
}

GraphNode Graph::kernel_node(const GraphNode* existing, const Nodes& after, const Function& function,
                             const LaunchConfig& config, const std::vector<detail::Argument>& arguments) {
    GraphState& state = state_of(*this);
    detail::FunctionState& kernel = state_of(function);
    detail::CheckedArguments checked{kernel, arguments};
    const detail::CurrentContext scope{kernel.module->context()};
    detail::prepare_launch(kernel, config);
    const auto launch = detail::graph_launch(kernel, config, checked.data());
    if (existing != nullptr) {
        CUgraphNode node = detail::handle_in(state, *existing, "Graph::set_kernel");
        if (!launch) {
            detail::fail(CUDA_ERROR_NOT_SUPPORTED, "Graph::set_kernel",
                         "a kernel node can have an empty grid only where the driver can compile PTX");
        }
        detail::replace_kernel(state, node, detail::node_parameters(*launch), launch->config,
                               detail::named_by(kernel, arguments));
        return *existing;
    }
    Addition addition{state, after, detail::named_by(kernel, arguments), "Graph::add_kernel"};
    if (launch) {
        const CUDA_KERNEL_NODE_PARAMS parameters = detail::node_parameters(*launch);
        CUgraphNode node = addition.add<&api::cuGraphAddKernelNode>(&parameters);
        detail::set_launch_attributes(node, launch->config);
        if (launch->config.programmatic_launch) {
            detail::set_programmatic_edges(state.handle, node, true);
        }
    }
    return addition.commit();
}

GraphNode Graph::copy_node(const Nodes& after, detail::Block to, detail::Block from) {
    detail::match_shape(to, from);
    detail::match_shape(from, to);
    detail::check_copy(to, from, "Graph::add_copy");
    Addition addition{state_of(*this),
                      after,
                      {to.span.owner->share_for_graph(), from.span.owner->share_for_graph()},
                      "Graph::add_copy"};
    if (!detail::is_empty(to.extent)) {
        addition.add_copy(to, from);
    }
    return addition.commit();
}

GraphNode Graph::fill_node(const Nodes& after, const detail::Block& to, const void* value) {
    GraphState& state = state_of(*this);
    Addition addition{state, after, {to.span.owner->share_for_graph()}, "Graph::add_fill"};
    const auto add_set = [&](const CUDA_MEMSET_NODE_PARAMS& set) {
        addition.add<&api::cuGraphAddMemsetNode>(&set, state.context().handle);
    };
    detail::plan_fill(
        to, value, state.context(), nullptr,
        {.set = add_set,
         .copy = [&](const detail::Block& target, const detail::Block& source) { addition.add_copy(target, source); },
         .launch = [&](const CUDA_KERNEL_NODE_PARAMS& launch) { addition.add<&api::cuGraphAddKernelNode>(&launch); }});
    return addition.commit();
}

GraphNode Graph::add_empty(const Nodes& after) {
    return Addition{state_of(*this), after, {}, "Graph::add_empty"}.commit();
}

} // namespace cushim
