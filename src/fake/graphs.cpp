#include "fake/graph.hpp"
#include "fake/memory.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace cushim::fake {
namespace {

/// Calls its destructor when the last reference goes.
struct UserObject : Resource {
    static constexpr std::string_view kind = "user object";
    std::weak_ptr<void> life{};
    std::vector<std::shared_ptr<void>> callers_references{};
};

struct Step {
    Id node = 0;
    Work work{};
    std::vector<std::size_t> dependencies{}; ///< Places in the plan.
};

struct Executable : Resource {
    static constexpr std::string_view kind = "executable graph";
    std::vector<Step> plan{};
    std::multimap<Id, std::shared_ptr<void>> user_objects{};
    Mark last_launch{};
};

std::shared_ptr<Graph> find_graph(CUgraph handle) {
    return find<Graph>(handle, CUDA_ERROR_INVALID_VALUE);
}

std::shared_ptr<Executable> find_executable(CUgraphExec handle) {
    return find<Executable>(handle, CUDA_ERROR_INVALID_VALUE);
}

template <class Handle>
std::shared_ptr<Node> find_node(Handle handle) {
    return find<Node>(handle, CUDA_ERROR_INVALID_VALUE);
}

/// The nodes in an order in which they can run.
std::vector<Step> make_plan(const Graph& graph) {
    std::vector<Step> plan;
    std::map<Id, std::size_t> places;
    while (plan.size() < graph.parts.size()) {
        const std::size_t planned = plan.size();
        for (const Id id : graph.parts) {
            const auto node = find_node(id);
            std::vector<std::size_t> dependencies;
            for (CUgraphNode dependency : node->dependencies) {
                if (places.contains(id_of(dependency))) {
                    dependencies.push_back(places[id_of(dependency)]);
                }
            }
            if (dependencies.size() == node->dependencies.size() && places.emplace(id, plan.size()).second) {
                plan.push_back({id, node->work, std::move(dependencies)});
                if (auto& launch = plan.back().work.launch) {
                    launch->programmatic = !node->programmatic.empty();
                }
            }
        }
        require(plan.size() > planned);
    }
    return plan;
}

void instantiate(CUgraphExec* handle, CUgraph source, unsigned long long /*flags*/) {
    require(handle != nullptr);
    const auto graph = find_graph(source);
    auto plan = make_plan(*graph);
    const auto executable = create<Executable>(current());
    executable->plan = std::move(plan);
    executable->user_objects = graph->user_objects;
    *handle = handle_of<CUgraphExec>(executable->id);
}

void update_executable(CUgraphExec handle, CUgraph source, CUgraphExecUpdateResultInfo* info) {
    const auto executable = find_executable(handle);
    const auto graph = find_graph(source);
    auto plan = make_plan(*graph);
    const auto refuse_if = [info](bool differs, CUgraphExecUpdateResult why, Id node) {
        deref(info) = {differs ? why : CU_GRAPH_EXEC_UPDATE_SUCCESS, handle_of<CUgraphNode>(differs ? node : 0),
                       nullptr};
        require(!differs, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    };
    refuse_if(plan.size() != executable->plan.size(), CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, 0);
    for (std::size_t index = 0; index < plan.size(); ++index) {
        const Step& before = executable->plan[index];
        Step& after = plan[index];
        refuse_if(before.dependencies != after.dependencies, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, after.node);
        refuse_if(before.work.type != after.work.type, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, after.node);
        const Id node = std::exchange(after.node, before.node);
        if (before.work.launch && after.work.launch) {
            refuse_if(before.work.launch->programmatic != after.work.launch->programmatic,
                      CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, node);
            refuse_if(before.work.launch->cooperative != after.work.launch->cooperative,
                      CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, node);
            after.work.launch->cluster = before.work.launch->cluster; // as the real driver mostly does
        }
    }
    executable->plan = std::move(plan);
    executable->user_objects = graph->user_objects;
}

void launch_graph(CUgraphExec handle, CUstream on) {
    const auto executable = find_executable(handle);
    const auto stream = find_stream(on);
    check_not_capturing(*stream);
    submit(stream, {}, {executable->last_launch});
    for (const Step& step : executable->plan) {
        Work work = step.work;
        if (work.launch) {
            work.launch->from_graph = true;
        }
        submit(stream, std::move(work));
    }
    submit(stream, {.run = [held = executable->user_objects] {}});
    executable->last_launch = end_of(stream);
}

template <class Params>
Work node_work(const Params* pointer) {
    const Params& params = deref(pointer);
    Work work;
    if constexpr (std::is_same_v<Params, CUDA_MEMCPY3D>) {
        work = copy_work(params);
    } else if constexpr (std::is_same_v<Params, CUDA_MEMSET_NODE_PARAMS>) {
        work = fill_work(params);
    } else if constexpr (std::is_same_v<Params, CUDA_HOST_NODE_PARAMS>) {
        work = host_work(params.fn, params.userData);
    } else {
        const Launch launch{.grid = {params.gridDimX, params.gridDimY, params.gridDimZ},
                            .block = {params.blockDimX, params.blockDimY, params.blockDimZ},
                            .shared_bytes = params.sharedMemBytes};
        work = kernel_work(params.func, launch, params.kernelParams, params.extra);
        work.cluster.reset(); // only a captured node shows its kernel's own cluster as an attribute
    }
    work.origin = this_thread().symbol->name;
    return work;
}

void replace_work(Work& work, Work replacement) {
    require(work.type == replacement.type);
    if (work.launch) {
        set_launch_attributes(replacement, work.cluster, work.launch->cooperative);
    }
    work = std::move(replacement);
}

/// `InContext` is CUcontext for the kinds of node whose functions take one.
template <class Params, class... InContext>
void define_node(const std::string& kind, const std::string& suffix = {}) {
    define("cuGraphAdd" + kind + "Node" + suffix, [](CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                                     std::size_t count, const Params* params, InContext... context) {
        require(node != nullptr);
        (find<Context>(context), ...);
        *node = add_node(*find_graph(graph), items(dependencies, count), node_work(params));
    });
    define("cuGraph" + kind + "NodeSetParams" + suffix,
           [](CUgraphNode node, const Params* params) { replace_work(find_node(node)->work, node_work(params)); });
    define("cuGraphExec" + kind + "NodeSetParams" + suffix,
           [](CUgraphExec executable, CUgraphNode node, const Params* params, InContext...) {
               for (Step& step : find_executable(executable)->plan) {
                   if (step.node == id_of(node)) {
                       return replace_work(step.work, node_work(params));
                   }
               }
               throw Failure{CUDA_ERROR_INVALID_VALUE};
           });
}

void check_dependency(const Graph& graph, CUgraphNode dependency) {
    require(find_node(dependency)->graph == graph.id);
}

void destroy_node(CUgraphNode node) {
    auto& nodes = find<Graph>(find_node(node)->graph)->parts;
    for (const Id other : nodes) {
        std::erase(find_node(other)->dependencies, node);
        find_node(other)->programmatic.erase(node);
    }
    std::erase(nodes, id_of(node));
    destroy(id_of(node));
}

template <bool only_roots>
void get_nodes(CUgraph graph, CUgraphNode* array, std::size_t* count) {
    std::vector<CUgraphNode> nodes;
    for (const Id id : find_graph(graph)->parts) {
        if (!only_roots || find_node(id)->dependencies.empty()) {
            nodes.push_back(handle_of<CUgraphNode>(id));
        }
    }
    list_nodes(nodes, array, count);
}

Launch& launch_of(Node& node) {
    if (!node.work.launch) {
        throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
    return *node.work.launch;
}

/// A cluster of size 0 is none.
void set_node_attribute(CUgraphNode handle, CUkernelNodeAttrID which, const CUkernelNodeAttrValue* value) {
    const auto node = find_node(handle);
    std::optional<Extent> cluster = node->work.cluster;
    bool cooperative = launch_of(*node).cooperative;
    if (which == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
        cooperative = deref(value).cooperative != 0;
    } else if (which == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
        const Extent size{deref(value).clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        cluster = size == Extent{0, 0, 0} ? std::nullopt : std::optional{size};
    }
    set_launch_attributes(node->work, cluster, cooperative);
}

void get_node_attribute(CUgraphNode handle, CUkernelNodeAttrID which, CUkernelNodeAttrValue* value) {
    const auto node = find_node(handle);
    const Launch& launch = launch_of(*node);
    if (which == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
        deref(value).cooperative = launch.cooperative ? 1 : 0;
        return;
    }
    require(which == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CUDA_ERROR_NOT_SUPPORTED);
    const Extent size = node->work.cluster.value_or(Extent{0, 0, 0});
    deref(value).clusterDim = {size.x, size.y, size.z};
}

void get_kernel_params(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v2* params) {
    const auto node = find_node(handle);
    Launch& launch = launch_of(*node);
    node->arguments.clear();
    for (auto& argument : launch.arguments) {
        node->arguments.push_back(argument.data());
    }
    deref(params) = {};
    params->func = handle_of<CUfunction>(node->work.uses.front()->id);
    std::tie(params->gridDimX, params->gridDimY, params->gridDimZ) =
        std::tie(launch.grid.x, launch.grid.y, launch.grid.z);
    std::tie(params->blockDimX, params->blockDimY, params->blockDimZ) =
        std::tie(launch.block.x, launch.block.y, launch.block.z);
    params->sharedMemBytes = launch.shared_bytes;
    params->kernelParams = node->arguments.data();
}

void define_nodes() {
    define_node<CUDA_KERNEL_NODE_PARAMS_v1>("Kernel");
    define_node<CUDA_KERNEL_NODE_PARAMS_v2>("Kernel", "_v2");
    define_node<CUDA_MEMCPY3D, CUcontext>("Memcpy");
    define_node<CUDA_MEMSET_NODE_PARAMS, CUcontext>("Memset");
    define_node<CUDA_HOST_NODE_PARAMS>("Host");
    define("cuGraphAddEmptyNode", [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count) {
        require(node != nullptr);
        *node = add_node(*find_graph(graph), items(after, count), {});
    });
    define("cuGraphKernelNodeSetAttribute", set_node_attribute);
    define("cuGraphKernelNodeGetAttribute", get_node_attribute);
    define("cuGraphKernelNodeGetParams_v2", get_kernel_params);
    define("cuGraphDestroyNode", destroy_node, Role::frees);
    define("cuGraphGetNodes", get_nodes<false>);
    define("cuGraphGetRootNodes", get_nodes<true>);
    define("cuGraphNodeGetType",
           [](CUgraphNode node, CUgraphNodeType* type) { deref(type) = find_node(node)->work.type; });
    define_edges();
}

void release_user_object(CUuserObject handle, unsigned count) {
    const auto object = find<UserObject>(handle, CUDA_ERROR_INVALID_VALUE);
    auto& references = object->callers_references;
    if (count == 0 || count > references.size()) {
        misuse(CUDA_ERROR_INVALID_VALUE, "double free: the caller has no such reference to " + object->label());
    }
    references.resize(references.size() - count);
}

void retain_user_object(CUuserObject handle, unsigned count) {
    const auto object = find<UserObject>(handle, CUDA_ERROR_INVALID_VALUE);
    require(count != 0);
    object->callers_references.insert(object->callers_references.end(), count, object->life.lock());
}

/// The driver runs the destructor inside the call that releases the last reference, or else on a thread of its own.
void end_user_object(std::function<void()> destructor) {
    const Thread& thread = this_thread();
    if (thread.in_call && !thread.blocked && thread.symbol->role == Role::frees) {
        process().afterwards.push_back(std::move(destructor));
    } else {
        run_on_host_thread(std::move(destructor), {});
    }
}

void define_user_objects() {
    define("cuUserObjectCreate", [](CUuserObject* handle, void* data, CUhostFn end, unsigned count, unsigned flags) {
        require(handle != nullptr && end != nullptr && count != 0 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
        const auto object = create<UserObject>(nullptr);
        const std::shared_ptr<void> life{data, [end, id = object->id](void* pointer) {
                                             if (!peek(id)) {
                                                 return;
                                             }
                                             destroy(id);
                                             end_user_object([end, pointer] { end(pointer); });
                                         }};
        object->life = life;
        *handle = handle_of<CUuserObject>(object->id);
        retain_user_object(*handle, count);
    });
    define("cuUserObjectRetain", retain_user_object);
    define("cuUserObjectRelease", release_user_object, Role::frees);
    define("cuGraphRetainUserObject", [](CUgraph handle, CUuserObject object, unsigned count, unsigned flags) {
        const auto graph = find_graph(handle);
        const auto life = find<UserObject>(object, CUDA_ERROR_INVALID_VALUE)->life.lock();
        if (flags == CU_GRAPH_USER_OBJECT_MOVE) {
            release_user_object(object, count);
        }
        while (count-- != 0) {
            graph->user_objects.emplace(id_of(object), life);
        }
    });
    define(
        "cuGraphReleaseUserObject",
        [](CUgraph graph, CUuserObject object, unsigned count) {
            auto& held = find_graph(graph)->user_objects;
            require(count <= held.count(id_of(object)));
            while (count-- != 0) {
                held.erase(held.find(id_of(object)));
            }
        },
        Role::frees);
}

} // namespace

CUgraphNode add_node(Graph& graph, std::span<const CUgraphNode> dependencies, Work work) {
    std::set<CUgraphNode> seen;
    for (CUgraphNode dependency : dependencies) {
        check_dependency(graph, dependency);
        require(seen.insert(dependency).second);
    }
    const auto node = create_part<Node>(graph);
    node->graph = graph.id;
    node->work = std::move(work);
    node->dependencies.assign(dependencies.begin(), dependencies.end());
    if (node->work.launch && node->work.launch->programmatic) {
        add_programmatic_edges(*node);
    }
    return handle_of<CUgraphNode>(node->id);
}

void list_nodes(const std::vector<CUgraphNode>& nodes, CUgraphNode* array, std::size_t* count) {
    for (std::size_t index = 0; array != nullptr && index < deref(count); ++index) {
        array[index] = index < nodes.size() ? nodes[index] : nullptr;
    }
    deref(count) = array == nullptr ? nodes.size() : std::min(*count, nodes.size());
}

std::vector<CUgraphNode> leaves(const Graph& graph) {
    std::set<CUgraphNode> ends;
    for (const Id id : graph.parts) {
        ends.insert(handle_of<CUgraphNode>(id));
    }
    for (const Id id : graph.parts) {
        for (CUgraphNode dependency : find_node(id)->dependencies) {
            ends.erase(dependency);
        }
    }
    return {ends.begin(), ends.end()};
}

void define_graphs() {
    define("cuGraphCreate", [](CUgraph* graph, unsigned flags) {
        require(graph != nullptr && flags == 0);
        *graph = handle_of<CUgraph>(create<Graph>(nullptr)->id);
    });
    define("cuGraphDestroy", destroy_handle<Graph, CUgraph>, Role::frees);
    define("cuGraphInstantiateWithFlags", instantiate);
    define("cuGraphInstantiate cuGraphInstantiate_v2",
           [](CUgraphExec* executable, CUgraph graph, CUgraphNode*, char* log, std::size_t capacity) {
               copy_text("", log, capacity);
               instantiate(executable, graph, 0);
           });
    define("cuGraphInstantiateWithParams",
           [](CUgraphExec* executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* params) {
               deref(params).result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
               instantiate(executable, graph, params->flags);
               params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
           });
    define("cuGraphExecDestroy", destroy_handle<Executable, CUgraphExec>, Role::frees);
    define("cuGraphExecUpdate_v2", update_executable);
    define("cuGraphLaunch", launch_graph);
    define("cuGraphUpload", [](CUgraphExec executable, CUstream stream) {
        find_executable(executable);
        submit(find_stream(stream), {});
    });
    define_nodes();
    define_user_objects();
}

} // namespace cushim::fake
