// Captures beside other threads, and what their graphs keep.
#include "objects/fixture.hpp"

#include <cushim/texture.hpp>

#include <cstring>
#include <future>

using namespace cushim;
using namespace std::chrono_literals;
using test::WithRig;

namespace {

constexpr std::string_view struct_ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry aligned(.param .align 8 .b8 job[16]) { ret; }
.visible .entry packed(.param .align 1 .b8 job[11]) { ret; })";

template <std::size_t Size>
struct Job {
    Job(std::uint64_t word, std::size_t at) { std::memcpy(&bytes.at(at), &word, sizeof word); }
    std::array<char, Size> bytes{};
};

struct Capturing : WithRig {
    [[nodiscard]] CUgraph capture_raw(const std::function<void()>& work) const {
        check(api::cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
        work();
        CUgraph graph = nullptr;
        check(api::cuStreamEndCapture(stream.get(), &graph));
        return graph;
    }

    /// Launches an instance of the graph, which `end_graph` must not end, and then ends that.
    void run_raw(CUgraph graph, const std::function<void()>& end_graph) {
        CUgraphExec exec = nullptr;
        check(api::cuGraphInstantiateWithFlags(&exec, graph, 0));
        end_graph();
        context.synchronize();
        CHECK(frees() == 0);
        check(api::cuGraphLaunch(exec, stream.get()));
        stream.synchronize();
        check(api::cuGraphExecDestroy(exec));
        context.synchronize();
    }

    ContextScope scope{context};
};

} // namespace

TEST_CASE_FIXTURE(WithRig, "a graph keeps memory that its work names by an address, and no other") {
    const Module structs = Module::load(context, struct_ptx);
    using Use = std::function<void(const Buffer<float>&)>;
    const std::initializer_list<Use> uses{
        [&](auto& data) { fill({}, stream, data.device_pointer() + 1, 1, 0); },
        [&](auto& data) { fill({}, stream, data.device_pointer() + data.size(), 1, 0); },
        [&](auto& data) { fill({}, stream, nullptr, 1, data.get()); },
        [&](auto& data) { Buffer<float>::borrow(context, data.get(), 1).fill_async(0, stream); },
        [&](auto& data) { structs.launch("aligned", {}, stream, Job<16>{data.get(), 8}); },
        [&](auto& data) { structs.launch("packed", {}, stream, Job<11>{data.get(), 3}); },
        [&](auto& data) {
            const Texture texture{data};
            structs.launch("aligned", {}, stream, Job<16>{texture.get(), 0});
        },
    };
    for (const Use& use : uses) {
        const auto index = &use - uses.begin();
        CAPTURE(index);
        const std::size_t room = context.memory_info().free;
        std::optional graph = Graph::capture(stream, [&] {
            const Buffer<float> unrelated{context, 1000};
            CHECK(unrelated.get() != 0);
            use(Buffer<float>{context, 4});
        });
        context.synchronize();
        CHECK(room - context.memory_info().free == 16);
        graph.reset();
        context.synchronize();
        CHECK(context.memory_info().free == room);
    }
}

TEST_CASE_FIXTURE(WithRig, "a node keeps every borrow that holds its address") {
    const Buffer<float> all{context, 1000};
    auto token = std::make_shared<int>();
    const std::weak_ptr<int> alive = token;
    Graph graph{context};
    {
        const auto small = Buffer<float>::borrow(context, all.get() + 8, 1, std::make_shared<int>());
        const auto large = Buffer<float>::borrow(context, all.get(), 500, std::move(token));
        graph.add_kernel({}, fill, {}, all.device_pointer() + 400, 1, 4);
    }
    context.synchronize();
    CHECK(!alive.expired());
    graph = {};
    CHECK(alive.expired());
}

TEST_CASE_FIXTURE(Capturing, "a capture begun outside cushim keeps memory, modules and callbacks") {
    int calls = 0;
    CUgraph graph = capture_raw([&] {
        fill({}, stream, Buffer<float>{context, 4}, 1, 4);
        const Stream joined{context};
        joined.wait(stream);
        Module::load(context, test::sample_ptx)
            .launch("fill", {}, joined, Buffer<float>::stream_ordered(joined, 4), 1.F, std::size_t{4});
        joined.add_callback([&] { ++calls; });
        stream.wait(joined);
    });
    run_raw(graph, [&] { check(api::cuGraphDestroy(graph)); });
    CHECK(calls == 1);
    CHECK(frees() == 2);
    CHECK(driver.count("cuModuleUnload") == 1);
}

TEST_CASE_FIXTURE(Capturing, "a raw instance keeps what a dropped Graph used") {
    Graph graph = Graph::capture(stream, [&] { launch_on(Buffer<float>{context, 4}); });
    CUgraph raw = graph.get();
    graph.add_fill({}, Buffer<float>{context, 4}, 0);
    run_raw(raw, [&] { graph = {}; });
    CHECK(frees() == 2);
}

TEST_CASE_FIXTURE(WithRig, "a graph that was given out lets go of what its nodes no longer use") {
    Graph graph{context};
    const GraphNode node = graph.add_kernel({}, fill, {}, Buffer<float>{context, 4}, 1, 4);
    CHECK(graph.get() != nullptr);
    for (int round = 0; round < 5; ++round) {
        graph.set_kernel(node, fill, {}, Buffer<float>{context, 4}, 1, 4);
    }
    context.synchronize();
    CHECK(frees() == 5);
}

TEST_CASE_FIXTURE(Capturing, "what is dropped during a capture is freed after the stream's earlier work") {
    for (const bool own : {true, false}) {
        driver.clear_records();
        driver.hold(stream.get());
        Buffer<float> data{context, 4};
        fill({}, stream, data, 1, 4);
        if (own) {
            CHECK(Graph::capture(stream, [&] { data = {}; }).nodes().empty());
        } else {
            check(api::cuGraphDestroy(capture_raw([&] { data = {}; })));
        }
        static_cast<void>(context.memory_info());
        CHECK(frees() == 0);
        driver.release(stream.get());
        static_cast<void>(context.memory_info());
        CHECK(frees() == 1);
    }
}

TEST_CASE_FIXTURE(Capturing, "another thread's drop never touches a stream whose handle was given out") {
    driver.hold(stream.get());
    Buffer<float> data{context, 4};
    fill({}, stream, data, 1, 4);
    driver.clear_records();
    std::async(std::launch::async, [&] { data = {}; }).get();
    CHECK(driver.count("cuEventRecord") + frees() == 0);
    module.kernel<>("idle")({}, stream);
    CHECK(driver.count("cuEventRecord") == 1);
    driver.release(stream.get());
    std::async(std::launch::async, [&] { return context.memory_info(); }).get();
    CHECK(frees() == 1);
}

TEST_CASE_FIXTURE(WithRig, "Context::synchronize waits for another thread's capture, and for its nested ones") {
    const Stream other{context};
    stream.begin_capture();
    auto waiting = std::async(std::launch::async, [&] { context.synchronize(); });
    CHECK(waiting.wait_for(50ms) == std::future_status::timeout);
    CHECK(Graph::capture(other, [&] { module.launch("idle", {}, other); }).nodes().size() == 1);
    CHECK_NOTHROW(static_cast<void>(stream.end_capture()));
    CHECK_NOTHROW(waiting.get());
}

TEST_CASE_FIXTURE(WithRig, "a capture can begin while Context::synchronize waits for cushim's work") {
    const Stream busy{context};
    driver.hold(busy.get());
    module.launch("idle", {}, busy);
    auto waiting = std::async(std::launch::async, [&] { context.synchronize(); });
    while (driver.waiting() == 0) {
        std::this_thread::yield();
    }
    CHECK(Graph::capture(stream, [] {}).nodes().empty());
    driver.release(busy.get());
    CHECK_NOTHROW(waiting.get());
}
