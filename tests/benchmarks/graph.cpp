// What it costs to build and to change a graph, for each node.
#include "benchmarks/gpu_main.hpp"
#include "support/bench.hpp"

#include <cushim/cushim.hpp>

using namespace cushim;

namespace {

constexpr std::string_view ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry count(.param .u64 out, .param .u32 n) { ret; })";
constexpr int rounds = 9;

void run() {
    const Context gpu{Device{0}};
    const ContextScope scope{gpu};
    const auto count = Module::load(gpu, ptx).kernel<int*, int>("count");
    const Buffer<int> word{gpu, 1};
    const auto chain = [&](int size) {
        Graph graph{gpu};
        Graph::Nodes last;
        for (int i = 0; i < size; ++i) {
            last = {graph.add_kernel(last, count, {}, word, 1)};
        }
        return graph;
    };

    const auto adding = [&](int size) {
        return [&, size] {
            Graph graph;
            return test::seconds_per_call(1, [&] { graph = chain(size); }) * 1e9 / size;
        };
    };
    const auto setting = [&](int size) {
        return [&, size, graph = chain(size)]() mutable {
            const Graph::Nodes nodes = graph.nodes();
            auto node = nodes.begin();
            return test::seconds_per_call(size, [&] { graph.set_kernel(*node++, count, {}, word, 2); }) * 1e9;
        };
    };
    test::compare("add_kernel", "ns", rounds, {{"1000 nodes", adding(1000)}, {"40,000 nodes", adding(40'000), 3}});
    test::compare("set_kernel", "ns", rounds, {{"1000 nodes", setting(1000)}, {"40,000 nodes", setting(40'000), 3}});

    constexpr int size = 200;
    const Graph graph = chain(size);
    GraphExec exec = graph.instantiate();
    const auto raw = [&] {
        CUgraphExecUpdateResultInfo info{};
        check(api::cuGraphExecUpdate(exec.get(), graph.get(), &info));
    };
    test::compare("update, for each of 200 nodes", "ns", rounds,
                  {{"cuGraphExecUpdate", [&] { return test::seconds_per_call(20, raw) * 1e9 / size; }},
                   {"update", [&] { return test::seconds_per_call(20, [&] { exec.update(graph); }) * 1e9 / size; }}});
}

} // namespace

int main() {
    return test::run_on_gpu(run);
}
