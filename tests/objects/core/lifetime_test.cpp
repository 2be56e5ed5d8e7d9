// Who keeps what alive: contexts, borrowed handles, callbacks, graphs and captures.
#include "objects/fixture.hpp"

#include <thread>

using namespace cushim;
using fake::Pace;
using test::OnFake;
using test::Rig;
using test::WithRig;

namespace {

CUcontext current_context() {
    CUcontext context = nullptr;
    check(api::cuCtxGetCurrent(&context));
    return context;
}

/// Fills a buffer that only the capture is left holding.
void use_and_drop(const Rig& rig, const Stream& stream) {
    const Buffer<float> data{rig.context, 4};
    Module::load(rig.context, test::sample_ptx).kernel<float*, float, std::size_t>("fill")({}, stream, data, 1, 4);
}

} // namespace

TEST_CASE_FIXTURE(OnFake, "objects keep their context, and leave the thread's own as it was") {
    driver.set_device_count(2);
    const Context mine = Context::create(Device{0});
    CHECK(current_context() == nullptr);
    const auto scope = mine.make_current();
    {
        const Stream stream{Context{Device{1}}};
        const auto view = Buffer<int>::from(std::vector{1, 2, 3}, stream).view(1);
        CHECK(view.to_vector(stream) == std::vector{2, 3});
        CHECK(view.context().device().ordinal() == 1);
        CHECK(current_context() == mine.get());
        CHECK_ERROR(Device{1}.reset_primary_context(), "still use the primary context");
        CHECK_ERROR(Module::load(mine, test::sample_ptx).launch("idle", {}, stream), "different contexts");
        CHECK_ERROR(Event{mine}.record(stream), "different contexts");
    }
    CHECK(Context::current() == mine);
    CHECK_FALSE(Device{1}.primary_context_state().active);
    CHECK_ERROR(Device{2}, "no device 2", "2 devices");
    CHECK_ERROR(Device{-1}, "no device -1");
}

TEST_CASE_FIXTURE(OnFake, "peer access") {
    driver.set_device_count(2);
    const Context first{Device{0}};
    const Context second{Device{1}};
    driver.set_peer_access(true);
    for (int twice = 0; twice < 2; ++twice) {
        first.enable_peer_access(second);
    }
    const Stream stream{first};
    const Buffer<int> far{second, 2};
    far.copy_from(Buffer<int>::from(std::vector{4, 5}, stream), stream);
    CHECK(far.to_vector(Stream{second}) == std::vector{4, 5});
    for (int twice = 0; twice < 2; ++twice) {
        first.disable_peer_access(second);
    }
    driver.set_peer_access(false);
    CHECK_ERROR(first.enable_peer_access(second), "device 0 cannot be a peer of device 1");
}

TEST_CASE_FIXTURE(WithRig, "borrowed handles are never destroyed, and their keep-alive outlasts their work") {
    const Buffer<float> owned{context, 4};
    const Event event{context};
    auto token = std::make_shared<int>();
    const std::weak_ptr<int> alive = token;
    driver.clear_records();
    driver.hold(stream.get(), Pace::until_waited);
    {
        const Context borrowed = Context::borrow(context.get());
        const Stream on = Stream::borrow(borrowed, stream.get());
        Module::borrow(borrowed, module.get())
            .launch("fill", {}, on, Buffer<float>::borrow(borrowed, owned.get(), 4, std::move(token)), 1.F,
                    owned.size());
        Event::borrow(borrowed, event.get()).record(on);
    }
    CHECK_FALSE(alive.expired());
    stream.synchronize();
    CHECK(alive.expired());
    for (const char* name : {"cuMemFree", "cuModuleUnload", "cuStreamDestroy", "cuDevicePrimaryCtxRelease"}) {
        CHECK(driver.count(name) == 0);
    }
    CHECK(event.done());
    CHECK(Stream::borrow(context, nullptr).get() == CU_STREAM_LEGACY);
    CHECK_ERROR(Context::borrow(nullptr), "null");
    CHECK_ERROR(Buffer<int>::borrow(context, 0, 1), "null");
}

TEST_CASE_FIXTURE(WithRig, "launches that nobody waits for need one event") {
    std::vector<Buffer<float>> buffers(50);
    for (auto& buffer : buffers) {
        buffer = {context, 4};
    }
    for (std::size_t i = 0; i < 2000; ++i) {
        launch_on(buffers[i % buffers.size()]);
    }
    CHECK(driver.launches().size() == 2000);
    CHECK(driver.count("cuEventCreate") == 1);
    CHECK(driver.count("cuEventQuery") == 0);
}

TEST_CASE_FIXTURE(WithRig, "a kept Launch is not held up by later ones, whatever was dropped between") {
    const Buffer<float> data{context, 4};
    launch_on(data);
    const Launch kept = launch_on(data);
    driver.hold(stream.get());
    launch_on(data);
    const Launch last = launch_on(data);
    CHECK(kept.done());
    CHECK_FALSE(last.done());
    driver.release(stream.get());
}

TEST_CASE_FIXTURE(OnFake, "memory that only queued work uses is waited for before an allocation fails") {
    driver.set_total_memory(0, 64 << 20);
    const Rig rig;
    driver.set_pace(Pace::until_waited);
    for (int i = 0; i < 3; ++i) {
        rig.launch_on(Buffer<float>{rig.context, 10 << 20});
    }
    CHECK_ERROR((Buffer<char>{rig.context, 65 << 20}), "OUT_OF_MEMORY", "68157440 bytes");
}

TEST_CASE_FIXTURE(WithRig, "another context's memory lasts until the work queued on it has finished") {
    const Context other = Context::create(Device{0});
    begin_counting(other);
    const Buffer<float> source{context, 4};
    const std::size_t room = context.memory_info().free;
    driver.hold(stream.get());
    Buffer<float>{other, 4}.copy_from_async(source, stream);
    source.copy_to_async(PinnedBuffer<float>{other, 4, {.portable = true}}, stream);
    Buffer<float>{other, 4}.fill_async(1, stream);
    stream.write_value(Buffer<int>{other, 1}, 1);
    fill({}, stream, ManagedBuffer<float>{other, 4}, 1, 4);
    const Stream theirs{other};
    theirs.synchronize();
    CHECK(frees() + driver.count("cuMemFreeHost") == 0);
    driver.release(stream.get());
    theirs.synchronize();
    CHECK(driver.count("cuMemFreeAsync") == 3);
    CHECK(driver.count("cuMemFreeHost") == 1);
    CHECK(context.memory_info().free == room);
}

TEST_CASE_FIXTURE(OnFake, "a callback that owns the last objects of its context lets go when a Context is next made") {
    driver.set_pace(Pace::until_waited);
    {
        const Stream stream{Context::create(Device{0})};
        stream.add_callback([stream, view = Buffer<float>{stream.context(), 4}.view()] {});
    }
    driver.set_pace(Pace::immediate);
    while (driver.pending() != 0) {
        std::this_thread::yield();
    }
    const Context next{Device{0}};
    CHECK(driver.count("cuCtxDestroy") == 1);
}

TEST_CASE_FIXTURE(WithRig, "stream-ordered memory is freed in order, with no wait") {
    driver.hold(stream.get());
    fill({}, stream, Buffer<float>::stream_ordered(stream, 4), 1, 4);
    CHECK(driver.count("cuMemFreeAsync") == 1);
    CHECK_FALSE(stream.done());
    driver.release(stream.get());
    stream.synchronize();
}

TEST_CASE_FIXTURE(WithRig, "a callback may drop objects and throw, but not call CUDA") {
    stream.add_callback([data = std::make_shared<Buffer<int>>(context, 1), same = stream]() mutable {
        data.reset();
        same.synchronize();
    });
    CHECK_ERROR(stream.synchronize(), "a stream callback must not call CUDA");
    stream.synchronize();
    CHECK(frees() == 1);
    CHECK_ERROR(stream.add_callback({}), "empty");
}

TEST_CASE_FIXTURE(WithRig, "a fault is an Error wherever it is waited for") {
    driver.set_pace(Pace::until_waited);
    driver.fault_next_launch();
    const Launch launch = launch_on(Buffer<float>{context, 4});
    CHECK_ERROR(launch.wait(), "ILLEGAL_ADDRESS");
    CHECK_ERROR(launch.done(), "ILLEGAL_ADDRESS");
    CHECK_ERROR(stream.synchronize(), "ILLEGAL_ADDRESS");
}

TEST_CASE_FIXTURE(WithRig, "a graph keeps what its nodes use, for as long as it can run them") {
    std::optional<Graph> graph{context};
    const GraphNode node = graph->add_kernel({}, fill, {}, Buffer<float>{context, 4}, 1, 4);
    std::optional exec = graph->instantiate();
    graph->set_kernel(node, module.function("fill"), {.grid = 3}, {Buffer<float>{context, 4}, 2.F, std::size_t{4}});
    driver.hold(stream.get());
    exec->launch(stream);
    exec->update(*graph);
    graph.reset();
    exec->launch(stream);
    exec.reset();
    CHECK(frees() == 0);
    driver.release(stream.get());
    stream.synchronize();
    CHECK(frees() == 2);
    CHECK(driver.launches().at(0).argument<float>(1) == 1);
    CHECK(driver.launches().at(1).argument<float>(1) == 2);
    CHECK(driver.launches().at(1).grid.x == 3);
}

TEST_CASE_FIXTURE(WithRig, "bad graphs are refused, and stay as they were") {
    Graph graph{context};
    const PitchedBuffer<double> plane{context, 3, 5};
    const GraphNode first = graph.add_empty({});
    GraphExec exec = graph.instantiate();
    CHECK_ERROR(graph.add_empty({Graph{context}.add_empty({})}), "another graph");
    CHECK_ERROR(graph.add_empty({GraphNode{}}), "a node is empty");
    CHECK_ERROR(graph.add_copy({}, plane, Buffer<double>{context, 14}), "past the end");
    CHECK_ERROR(graph.add_kernel({}, module.function("fill"), {}, {1}), "takes 3 arguments");
    driver.fail("cuGraphAddKernelNode", CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR(graph.add_fill({first}, plane, 0.1), "OUT_OF_MEMORY");
    CHECK(graph.nodes() == Graph::Nodes{first});

    const PinnedBuffer<double> host{context, 15};
    graph.add_copy({graph.add_fill({first, first}, plane, 0.1)}, host, plane);
    CHECK_ERROR(exec.update(graph), "nodes or their dependencies differ");
    graph.instantiate().launch(stream).wait();
    CHECK(std::vector(host.begin(), host.end()) == std::vector(15, 0.1));
}

TEST_CASE_FIXTURE(WithRig, "a capture keeps what it uses, and nothing else") {
    std::optional graph = Graph::capture(stream, [&] {
        const Stream joined{context};
        joined.wait(stream);
        use_and_drop(*this, joined);
        stream.wait(joined);
        CHECK(frees() == 0);
        use_and_drop(*this, Stream{context});
        CHECK(frees() == 1);
    });
    driver.clear_records();
    graph->instantiate().launch(stream).wait();
    CHECK(driver.launches().size() == 1);
    graph.reset();
    CHECK(frees() == 1);
    driver.clear_records();
    stream.synchronize();
    CHECK(driver.count("cuModuleUnload") == 1);
}

TEST_CASE_FIXTURE(WithRig, "on a capturing stream, what would wait throws and leaves the capture whole") {
    const Buffer<float> data{context, 4};
    std::vector<float> host(4);
    auto pooled = Buffer<float>::stream_ordered(stream, 4);
    stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK(stream.capturing());
    CHECK_ERROR(data.copy_from(host, stream), "capturing");
    CHECK_ERROR(data.copy_to(host, stream), "capturing");
    CHECK_ERROR(data.fill(0, stream), "capturing");
    CHECK_ERROR(stream.synchronize(), "capturing");
    CHECK_ERROR(stream.done(), "capturing");
    CHECK_ERROR(context.synchronize(), "capturing");
    CHECK_ERROR(stream.record().synchronize(), "capturing");
    CHECK_ERROR(launch_on(data).wait(), "captured");
    CHECK_ERROR(stream.begin_capture(), "already");
    CHECK_ERROR(fill({.block = 2000}, stream, data, 1, 4), "block");
    pooled = {};
    CHECK(stream.end_capture().nodes().size() == 1);
    CHECK_ERROR(stream.end_capture(), "no capture");
}

TEST_CASE_FIXTURE(WithRig, "an abandoned capture lets go") {
    CHECK_THROWS_AS(static_cast<void>(Graph::capture(stream, [] { throw std::range_error{""}; })), std::range_error);
    CHECK_FALSE(stream.capturing());
    {
        const Stream dropped{context};
        const auto pooled = Buffer<float>::stream_ordered(dropped, 4);
        dropped.begin_capture();
        pooled.fill_async(1, dropped);
    }
    context.synchronize();
}

TEST_CASE_FIXTURE(WithRig, "another library's capture survives everything being made and destroyed") {
    const auto scope = context.make_current();
    check(api::cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    {
        const Rig other;
        std::vector<float> host(4);
        const PinnedBuffer<float> pinned{context, 4};
        const RegisteredBuffer<float> registered{context, host};
        other.launch_on(Buffer<float>::from(host, other.stream)).wait();
    }
    CUgraph graph = nullptr;
    REQUIRE(api::cuStreamEndCapture(stream.get(), &graph) == CUDA_SUCCESS);
    check(api::cuGraphDestroy(graph));
}

TEST_CASE_FIXTURE(WithRig, "the caller's own memory is unlocked as soon as nothing uses it") {
    std::vector<float> mine(1024);
    const Stream busy{context};
    driver.set_pace(Pace::until_waited);
    module.launch("idle", {}, busy);
    launch_on(RegisteredBuffer<float>{context, mine, {.mapped = true}}.device_view());
    stream.synchronize();
    CHECK(driver.count("cuMemHostUnregister") == 1);
}

TEST_CASE_FIXTURE(WithRig, "pool memory is not freed on a stream that may be another queue, or gone") {
    driver.set_pace(Pace::until_waited);
    SUBCASE("the per-thread stream") {
        const Stream own = Stream::borrow(context, CU_STREAM_PER_THREAD);
        auto data = Buffer<float>::stream_ordered(own, 4);
        fill({}, own, data, 1, 4);
        std::thread{[&] { data = {}; }}.join();
    }
    SUBCASE("a borrowed stream that its owner destroys") {
        Stream theirs{context};
        const auto data = Buffer<float>::stream_ordered(Stream::borrow(context, theirs.get()), 4);
        theirs = {};
    }
    context.synchronize();
    CHECK(driver.count("cuMemFreeAsync") == 0);
}

TEST_CASE_FIXTURE(OnFake, "memory that another context's work uses is waited for before an allocation fails") {
    driver.set_device_count(2);
    driver.set_total_memory(1, 3U << 20U);
    driver.set_pace(Pace::until_waited);
    const Stream stream{Context{Device{0}}};
    const Context other{Device{1}};
    const Buffer<char> source{stream.context(), 2U << 20U};
    for (int round = 0; round < 2; ++round) {
        CHECK_NOTHROW(Buffer<char>(other, source.size()).copy_from_async(source, stream));
    }
}

TEST_CASE_FIXTURE(WithRig, "a context that was borrowed with a keep-alive still sees the other wrappers' work") {
    const Context borrowed = Context::borrow(context.get(), std::make_shared<int>());
    const Stream busy{context};
    driver.hold(busy.get(), Pace::until_waited);
    module.launch("idle", {}, busy);
    Launch launch = launch_on(Buffer<float>{borrowed, 4});
    launch.wait();
    launch = {};
    CHECK(driver.pending() != 0);
}

TEST_CASE_FIXTURE(WithRig, "a callback may drop a Launch") {
    auto launch = std::make_shared<Launch>(launch_on(Buffer<float>{context, 4}));
    stream.add_callback([launch] { *launch = {}; });
    launch.reset();
    context.synchronize();
    CHECK(frees() == 1);
}

TEST_CASE_FIXTURE(OnFake, "the primary context is not reset under objects that borrowed it") {
    const Device device{0};
    CUcontext theirs = nullptr;
    check(api::cuDevicePrimaryCtxRetain(&theirs, device.get()));
    {
        const Stream stream{Context::borrow(theirs)};
        CHECK_ERROR(device.reset_primary_context(), "still use the primary context");
    }
    check(api::cuDevicePrimaryCtxRelease_v2(device.get()));
}

TEST_CASE_FIXTURE(WithRig, "a borrowed executable graph runs, and is never destroyed") {
    const GraphExec theirs = Graph::capture(stream, [&] { module.launch("idle", {}, stream); }).instantiate();
    GraphExec::borrow(context, theirs.get()).launch(stream).wait();
    CHECK(driver.launches().size() == 1);
    CHECK(driver.count("cuGraphExecDestroy") == 0);
}

TEST_CASE_FIXTURE(OnFake, "an allocation that fails does not wait for work that holds nothing of its context") {
    driver.set_device_count(2);
    driver.set_total_memory(1, 1U << 20U);
    const Rig rig;
    const Context other{Device{1}};
    driver.hold(rig.stream.get(), Pace::until_waited);
    rig.module.launch("idle", {}, rig.stream);
    CHECK_ERROR(Buffer<char>(other, 2U << 20U), "asked for");
    CHECK(driver.pending() != 0);
}
