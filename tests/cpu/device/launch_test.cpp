// Programmatic launches and empty grids. Each case runs on the CPU, and on the fake driver or a GPU.
#include "objects/transfers.hpp"
#include "rig.hpp"

#include <cushim/execution.hpp>

namespace cushim::test {
namespace {

struct LaunchRig : CpuRig {
    using CpuRig::CpuRig;

    /// Whether `follow` started before `lead` ended in what `run` queues. The fake tells whether it could have.
    template <class Run>
    [[nodiscard]] bool overlaps(const Run& run) const {
        state.fill(0, stream);
        run();
        const Ints words = state.to_vector(stream);
        CHECK(words[3] == 42);
        return fake != nullptr ? fake->launches().back().programmatic : words[1] != 0;
    }
    [[nodiscard]] bool overlaps_in(const GraphExec& exec) const {
        return overlaps([&] { exec.launch(stream); });
    }
    /// How long `lead` waits for `follow`. Only a wait in vain takes that long.
    [[nodiscard]] long long ticks(bool expected) const { return !is_real ? 0 : expected ? 2'000'000'000 : 20'000'000; }

    fake::Driver* fake = context.device().is_cpu() ? nullptr : fake_in_use();
    bool is_real = !context.device().is_cpu() && fake == nullptr;
    bool can_overlap = !context.device().is_cpu() && context.device().arch().number() == 90;
#if CUDA_VERSION >= 12030
    bool graphs_can_overlap = can_overlap && has<&api::cuGraphAddDependencies_v2>();
#else
    bool graphs_can_overlap = false;
#endif
    Kernel<int*, long long> lead = module.kernel<int*, long long>("lead");
    Kernel<int*> follow = module.kernel<int*>("follow");
    Buffer<int> state{context, 4};
};

template <class Work>
void on_each_device(const Work& work) {
    work(LaunchRig{});
    NEED_GPU();
    work(LaunchRig{Context{Device{0}}});
}

constexpr std::array empty_grids{Dim3{0}, Dim3{3, 0}, Dim3{1, 1 << 20, 0}};

} // namespace

TEST_SUITE_BEGIN("launches");

TEST_CASE("a programmatic launch starts early on a stream, and no other does") {
    on_each_device([](const LaunchRig& rig) {
        for (const bool early : {false, true}) {
            const LaunchConfig config{.programmatic_launch = early};
            const bool expected = early && rig.can_overlap;
            CHECK(expected == rig.overlaps([&] {
                rig.lead({}, rig.stream, rig.state, rig.ticks(expected));
                rig.follow(config, rig.stream, rig.state);
            }));
            CHECK(expected == rig.overlaps([&] {
                rig.module.launch("lead", {}, rig.stream, rig.state, rig.ticks(expected));
                rig.module.launch("follow", config, rig.stream, rig.state).wait();
            }));
        }
        Execution run{rig.module, "add"};
        run.add("data", Ints{1}, Direction::in_out).add("amount", 2).launch({.programmatic_launch = true});
        CHECK(run.result<int>("data") == Ints{3});
    });
}

TEST_CASE("a programmatic launch starts early in a graph, and set_kernel changes that") {
    on_each_device([](const LaunchRig& rig) {
        for (const bool captured : {false, true}) {
            for (const bool early : {false, true}) {
                CAPTURE(captured);
                CAPTURE(early);
                const LaunchConfig config{.programmatic_launch = early};
                const bool expected = early && rig.graphs_can_overlap;
                Graph graph{rig.context};
                if (captured) {
                    graph = Graph::capture(rig.stream, [&] {
                        rig.lead({}, rig.stream, rig.state, rig.ticks(expected));
                        rig.follow(config, rig.stream, rig.state);
                    });
                } else {
                    const GraphNode first = graph.add_kernel({}, rig.lead, {}, rig.state, rig.ticks(expected));
                    graph.add_kernel({graph.add_empty({}), first}, rig.follow, config, rig.state);
                }
                GraphExec exec = graph.instantiate();
                CHECK(rig.overlaps_in(exec) == expected);

                const Graph::Nodes nodes = graph.nodes();
                graph.set_kernel(nodes.back(), rig.follow, {.programmatic_launch = !early}, rig.state);
                const bool opposite = !early && rig.graphs_can_overlap;
                graph.set_kernel(nodes.front(), rig.lead, {}, rig.state, rig.ticks(opposite));
                CHECK(rig.overlaps_in(graph.instantiate()) == opposite);
                if (rig.graphs_can_overlap) {
                    CHECK_ERROR(exec.update(graph), "programmatic", "instantiate");
                }

                graph.set_kernel(nodes.front(), rig.lead, {}, rig.state, rig.ticks(expected));
                graph.set_kernel(nodes.back(), rig.follow, {.grid = 0, .programmatic_launch = early}, rig.state);
                exec.update(graph);
                graph.set_kernel(nodes.back(), rig.follow, config, rig.state);
                exec.update(graph);
                CHECK(rig.overlaps_in(exec) == expected);
            }
        }
    });
}

TEST_CASE("the wait for a programmatic launch covers the kernel ahead of it, even if it never waits for that") {
    on_each_device([](const LaunchRig& rig) {
        const PinnedBuffer<int> seen{rig.context, 4, {.mapped = true}};
        std::fill(seen.begin(), seen.end(), 0);
        rig.lead({}, rig.stream, seen.device_view(), rig.ticks(false));
        rig.module.launch("add", {.programmatic_launch = true}, rig.stream, rig.data, 1).wait();
        CHECK(seen[2] == 42);
    });
}

TEST_CASE("code for an older GPU cannot wait, and so never starts early") {
    NEED_GPU();
    const LaunchRig rig{Context{Device{0}}};
    const auto old = Module::load(rig.context, R"(.version 7.0
.target sm_50
.address_size 64
.visible .entry old(.param .u64 state) { .reg .b64 a; ld.param.u64 a, [state]; st.global.u32 [a], 1; ret; }
)")
                         .kernel<int*>("old");
    const auto work = [&] {
        rig.lead({}, rig.stream, rig.state, rig.ticks(false));
        old({.programmatic_launch = true}, rig.stream, rig.state);
    };
    rig.state.fill(0, rig.stream);
    for (const bool captured : {false, true}) {
        captured ? static_cast<void>(Graph::capture(rig.stream, work).instantiate().launch(rig.stream)) : work();
        CHECK(rig.state.to_vector(rig.stream)[1] == 0);
        CHECK_FALSE((rig.fake != nullptr && rig.fake->launches().back().programmatic));
        rig.state.fill(0, rig.stream);
    }
}

TEST_CASE("an empty grid launches nothing, and is checked like any other") {
    on_each_device([](const LaunchRig& rig) {
        const std::size_t launches = rig.fake != nullptr ? rig.fake->launches().size() : 0;
        Execution run{rig.module, "add"};
        run.add("data", Ints{1}, Direction::in_out).add("amount", 2);
        for (const Dim3& grid : empty_grids) {
            rig.add({.grid = grid}, rig.stream, rig.data, 1);
            rig.module.launch("add", {.grid = grid}, rig.stream, rig.data, 1).wait();
            Graph::capture(rig.stream, [&] { rig.add({.grid = grid}, rig.stream, rig.data, 1); })
                .instantiate()
                .launch(rig.stream);
            CHECK(run.launch(grid, 1) >= 0);
        }
        CHECK(rig.data.to_vector(rig.stream) == Ints{1, 2});
        CHECK(run.result<int>("data") == Ints{1});
        CHECK((rig.fake == nullptr || rig.fake->launches().size() == launches));

        CHECK_ERROR(rig.module.launch("add", {.grid = 0}, rig.stream, rig.data), "kernel \"add\"", "2");
        CHECK_ERROR(rig.add({.grid = 0}, rig.stream, rig.data, 2.5), "kernel \"add\"", "2.5");
        CHECK_ERROR(rig.add({.grid = 0, .block = 2000}, rig.stream, rig.data, 1), "block of 2000");
        CHECK_ERROR(Graph{rig.context}.add_kernel({}, rig.add, {.grid = 0}, rig.data, 2.5), "2.5");
    });
}

TEST_CASE("the launch of an empty grid follows the stream's earlier work") {
    on_each_device([](const LaunchRig& rig) {
        auto gate = CpuRig::hold(rig.stream);
        rig.stream.add_callback([] { throw std::range_error{"earlier"}; });
        const Launch launch = rig.module.launch("add", {.grid = 0}, rig.stream, rig.data, 1);
        CHECK_FALSE(launch.done());
        gate.set_value();
        CHECK_THROWS_AS(launch.wait(), std::range_error);
    });
}

TEST_CASE("a graph is updated to an empty grid and back, and keeps its order") {
    on_each_device([](const LaunchRig& rig) {
        const auto capture = [&](int n) {
            return Graph::capture(rig.stream, [&] {
                rig.data.fill_async(5, rig.stream);
                rig.add({.grid = grid_for(n, 1)}, rig.stream, rig.data, 10);
                rig.add({}, rig.stream, rig.data, 1);
            });
        };
        Graph built{rig.context};
        const GraphNode node = built.add_kernel({built.add_fill({}, rig.data, 5)}, rig.add, {.grid = 0}, rig.data, 10);
        built.add_kernel({node}, rig.add, {}, rig.data, 1);
        std::array execs{capture(0).instantiate(), built.instantiate()};
        for (const int n : {0, 2, 0, 1}) {
            built.set_kernel(node, rig.add, {.grid = n}, rig.data, 10);
            execs[0].update(capture(n));
            execs[1].update(built);
            for (const GraphExec& exec : execs) {
                exec.launch(rig.stream);
                CHECK(rig.data.to_vector(rig.stream) == Ints{n > 0 ? 16 : 6, n > 1 ? 15 : 5});
            }
        }
    });
}

TEST_CASE("a programmatic set_kernel that the driver fails leaves the edges as they were") {
    NEED_GPU();
    const LaunchRig rig{Context{Device{0}}};
    if (rig.fake == nullptr || !rig.graphs_can_overlap) {
        return;
    }
    Graph graph{rig.context};
    const GraphNode node = graph.add_kernel({graph.add_kernel({}, rig.lead, {}, rig.state, 0)}, rig.follow,
                                            {.programmatic_launch = true}, rig.state);
    for (const char* call : {"cuGraphRemoveDependencies", "cuGraphAddDependencies", "cuGraphKernelNodeSetParams"}) {
        rig.fake->fail(call, CUDA_ERROR_UNKNOWN);
        CHECK_ERROR(graph.set_kernel(node, rig.add, {}, rig.data, 1), call);
        CHECK(rig.overlaps_in(graph.instantiate()));
    }
}

TEST_SUITE_END();

} // namespace cushim::test
