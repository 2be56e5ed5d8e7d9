// Changing a graph's kernel nodes: no launch attribute outlives its launch, and a refusal changes nothing.
#include "objects/transfers.hpp"

#include <algorithm>

namespace cushim::test {
namespace {

/// Each kernel writes the size of its cluster.
std::string cluster_ptx() {
    std::string ptx = ".version 7.8\n.target sm_90\n.address_size 64\n";
    for (const auto& [name, own] :
         {std::pair{"any", ""}, std::pair{"two", ".explicitcluster .reqnctapercluster 2, 1, 1"},
          std::pair{"four", ".explicitcluster .reqnctapercluster 4, 1, 1"}}) {
        ptx += std::string{".visible .entry "} + name + "(.param .u64 out) " + own + R"( {
            .reg .b64 address;
            .reg .b32 size;
            ld.param.u64 address, [out];
            mov.u32 size, %cluster_nctarank;
            st.global.u32 [address], size;
            ret;
        }
        )";
    }
    return ptx;
}

struct NodeKind {
    const char* kernel;
    LaunchConfig config;
    unsigned cluster;
};

constexpr std::array node_kinds{
    NodeKind{"any", {.grid = 8}, 1},
    NodeKind{"any", {.grid = 3}, 1},
    NodeKind{"any", {.grid = 1 << 16}, 1},
    NodeKind{"any", {.grid = 8, .cooperative = true}, 1},
    NodeKind{"any", {.grid = 6, .cluster = 2}, 2},
    NodeKind{"any", {.grid = 8, .cluster = 4}, 4},
    NodeKind{"two", {.grid = 8}, 2},
    NodeKind{"four", {.grid = 8}, 4},
    NodeKind{"four", {.grid = 4, .cluster = 4}, 4},
};

struct ClusterRig {
    [[nodiscard]] Kernel<unsigned*> kernel(const char* name) const { return module.kernel<unsigned*>(name); }

    [[nodiscard]] Graph graph_of(const NodeKind& kind, bool captured) const {
        if (captured) {
            return Graph::capture(stream, [&] { kernel(kind.kernel)(kind.config, stream, word); });
        }
        Graph graph{gpu};
        graph.add_kernel({}, kernel(kind.kernel), kind.config, word);
        return graph;
    }

    [[nodiscard]] unsigned cluster_when_run(const GraphExec& exec) const {
        word.fill(0, stream);
        exec.launch(stream).wait();
        fake::Driver* const driver = fake_in_use();
        if (driver == nullptr) {
            return word.to_vector(stream)[0];
        }
        const auto launches = driver->launches();
        return std::find_if(launches.rbegin(), launches.rend(),
                            [&](const fake::Launch& launch) { return launch.stream == stream.get(); })
            ->cluster.x;
    }

    Context gpu{Device{0}};
    Stream stream{gpu};
    Module module = Module::load(gpu, cluster_ptx());
    Buffer<unsigned> word{gpu, 1};
};

bool is_cooperative(const GraphNode& node) {
    CUlaunchAttributeValue value{};
    check(api::cuGraphKernelNodeGetAttribute(node.get(), CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    return value.cooperative != 0;
}

void check_change(const ClusterRig& rig, const NodeKind& before, const NodeKind& after, bool captured) {
    INFO("from kind ", &before - node_kinds.data(), " to ", &after - node_kinds.data(), ", captured ", captured);
    Graph graph = rig.graph_of(before, captured);
    GraphExec exec = graph.instantiate();
    const GraphNode node = graph.nodes().front();
    graph.set_kernel(node, rig.kernel(after.kernel), after.config, rig.word);
    CHECK(is_cooperative(node) == after.config.cooperative);
    CHECK(rig.cluster_when_run(graph.instantiate()) == after.cluster);

    for (const Graph& changed : {graph, rig.graph_of(after, true)}) {
        if (before.cluster != after.cluster) {
            CHECK_ERROR(exec.update(changed), "cluster sizes differ", "instantiate");
        } else if (before.config.cooperative != after.config.cooperative) {
            CHECK_ERROR(exec.update(changed), "cooperative", "instantiate");
        } else {
            exec.update(changed);
        }
        CHECK(rig.cluster_when_run(exec) == before.cluster);
    }
}

#define NEED_CLUSTERS()                                                                                                \
    NEED_GPU();                                                                                                        \
    SKIP_UNLESS(Device{0}.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0, "the device has no clusters")

TEST_CASE("a node runs with its new cluster, and an update that cannot is refused") {
    NEED_CLUSTERS();
    on_threads([](unsigned seed) {
        const ClusterRig rig;
        for (std::size_t before = seed - 1; before < node_kinds.size(); before += 3) {
            for (const NodeKind& after : node_kinds) {
                check_change(rig, node_kinds.at(before), after, false);
                check_change(rig, node_kinds.at(before), after, true);
            }
        }
    });
}

TEST_CASE("a node with an empty grid keeps its attributes, so that it can be updated") {
    NEED_CLUSTERS();
    const ClusterRig rig;
    for (const NodeKind& kind : node_kinds) {
        NodeKind empty = kind;
        empty.config.grid = 0;
        for (const bool captured : {false, true}) {
            INFO("kind ", &kind - node_kinds.data(), ", captured ", captured);
            Graph graph = rig.graph_of(empty, captured);
            GraphExec exec = graph.instantiate();
            graph.set_kernel(graph.nodes().front(), rig.kernel(kind.kernel), kind.config, rig.word);
            exec.update(graph);
            CHECK(rig.cluster_when_run(exec) == kind.cluster);

            graph.set_kernel(graph.nodes().front(), rig.kernel(kind.kernel), empty.config, rig.word);
            exec.update(graph);
            rig.word.fill(0, rig.stream);
            exec.launch(rig.stream);
            CHECK(rig.word.to_vector(rig.stream)[0] == 0);
        }
    }
}

TEST_CASE("a refused set_kernel leaves the node as it was") {
    NEED_CLUSTERS();
    const ClusterRig rig;
    const Buffer<unsigned> other{rig.gpu, 1};
    for (const NodeKind& kind : node_kinds) {
        for (const bool captured : {false, true}) {
            Graph graph = rig.graph_of(kind, captured);
            const GraphNode node = graph.nodes().front();
            CHECK_ERROR(graph.set_kernel(node, rig.kernel("two"), {.grid = 8, .cluster = 4}, other), "CLUSTER");
            CHECK_ERROR(graph.set_kernel(node, rig.kernel("two"), {.grid = 3}, other), "CLUSTER");
            CHECK(is_cooperative(node) == kind.config.cooperative);
            CHECK(rig.cluster_when_run(graph.instantiate()) == kind.cluster);
        }
    }
    Graph graph{rig.gpu};
    CHECK_ERROR(graph.set_kernel(graph.add_empty({}), rig.kernel("any"), {}, other), "not a kernel node");
}

TEST_CASE("a borrowed executable graph is not updated to clusters that it may not have") {
    NEED_CLUSTERS();
    const ClusterRig rig;
    const GraphExec theirs = rig.graph_of(node_kinds[0], false).instantiate();
    GraphExec borrowed = GraphExec::borrow(rig.gpu, theirs.get());
    CHECK_ERROR(borrowed.update(rig.graph_of(node_kinds[5], false)), "borrowed");
    borrowed.update(rig.graph_of(node_kinds[1], false));
    CHECK(rig.cluster_when_run(borrowed) == 1);
}

TEST_CASE("the clusters of child graphs are compared too") {
    NEED_CLUSTERS();
    SKIP_UNLESS(fake_in_use() == nullptr, "the fake driver has no child graphs");
    const ClusterRig rig;
    const auto parent_of = [&](const NodeKind& kind) {
        Graph parent{rig.gpu};
        CUgraphNode node = nullptr;
        check(api::cuGraphAddChildGraphNode(&node, parent.get(), nullptr, 0, rig.graph_of(kind, false).get()));
        return parent;
    };
    GraphExec exec = parent_of(node_kinds[4]).instantiate();
    exec.update(parent_of(node_kinds[6]));
    CHECK_ERROR(exec.update(parent_of(node_kinds[5])), "cluster sizes differ");
    CHECK(rig.cluster_when_run(exec) == 2);
}

} // namespace
} // namespace cushim::test
