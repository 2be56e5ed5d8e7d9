#include "objects/robustness.hpp"

#include <array>
#include <atomic>
#include <numeric>

namespace cushim::test {
namespace {

using Floats = std::vector<float>;

void expect(bool right, const char* what) {
    if (!right) {
        throw std::logic_error{what};
    }
}

Floats counting(std::size_t count) {
    Floats values(count);
    std::iota(values.begin(), values.end(), 1.F);
    return values;
}

auto fill_kernel(const Context& context) {
    return Module::load(context, sample_ptx).kernel<float*, float, std::size_t>("fill");
}

void devices(const Context& context) {
    const Device device = context.device();
    expect(device.name() == "cushim fake H200", "name");
    expect(device.arch() == Arch{90}, "architecture");
    expect(device.total_memory() == context.memory_info().total, "total memory");
    expect(device.properties().name == device.name(), "properties");
}

void contexts(const Context& context) {
    const Context own = Context::create(context.device(), CU_CTX_SCHED_BLOCKING_SYNC);
    const Context peer{Device{1}};
    own.enable_peer_access(peer);
    own.set_limit(CU_LIMIT_STACK_SIZE, 4096);
    expect(own.limit(CU_LIMIT_STACK_SIZE) == 4096, "limit");
    const ProfilerScope profiled{own};
    const ContextScope scope = own.make_current();
    expect(Context::current() == own, "current context");
    expect(Context{Device{1}} == peer, "primary context");
    own.disable_peer_access(peer);
    own.synchronize();
}

void streams_and_events(const Context& context) {
    const Stream first{context, {.priority = -1}};
    const Stream second{context, {.blocking = true}};
    const Event start = first.record();
    second.wait(start);
    first.wait(second);
    expect(Event::elapsed_ms(start, first.record()) > 0, "elapsed time");
    first.synchronize();
    expect(first.done() && start.done() && first.priority() == -1, "finished stream");
}

void callbacks(const Context& context) {
    const Stream stream{context};
    const auto calls = std::make_shared<std::atomic<int>>(0);
    const auto owned = std::make_shared<Buffer<float>>(context, 4);
    stream.add_callback([calls, owned] { ++*calls; });
    stream.synchronize();
    expect(*calls == 1, "callback");
    stream.add_callback([calls, buffer = owned->view()]() mutable { buffer = {}; });
}

void stream_values(const Context& context) {
    const Stream stream{context};
    const Buffer<unsigned> words{context, 2};
    stream.write_value(words, 5U);
    stream.batch({StreamOperation::wait(words, 5U), StreamOperation::write(words.view(1), 6U)});
    expect(words.to_vector(stream) == std::vector{5U, 6U}, "written values");
}

void copies_and_fills(const Context& context) {
    const Stream stream{context};
    const auto source = Buffer<float>::from(counting(4), stream);
    const Buffer<float> far{Context{Device{1}}, 4};
    const Buffer<float> target{context, 4};
    far.copy_from_async(source, stream);
    target.copy_from(far, stream);
    target.view(3).fill_async(9, stream);
    expect(target.to_vector(stream) == Floats{1, 2, 3, 9}, "copy");
    const Buffer<double> wide{context, 3};
    wide.fill(0.1, stream);
    expect(wide.to_vector(stream) == std::vector(3, 0.1), "wide fill");
    far.copy_from_async(source, stream);
}

void host_memory(const Context& context) {
    const Stream stream{context};
    const auto kept = std::make_shared<Floats>(counting(4));
    const RegisteredBuffer<float> registered{context, *kept, {.mapped = true}, kept};
    const PinnedBuffer<float> pinned{context, 4, {.mapped = true}};
    const ManagedBuffer<float> managed{context, 4};
    managed.advise(CU_MEM_ADVISE_SET_READ_MOSTLY);
    managed.copy_from_async(registered, stream);
    managed.prefetch_to_host_async(stream);
    managed.copy_to_async(pinned, stream);
    stream.synchronize();
    expect(pinned[3] == 4 && managed[3] == 4, "host memory");
    pinned.device_view().copy_from_async(registered.device_view(), stream);
}

void pitched_memory(const Context& context) {
    const Stream stream{context};
    const PitchedBuffer<float> volume{context, 2, 2, 2};
    const PitchedBuffer<float> plane{context, 2, 2};
    volume.copy_from(counting(8), stream);
    plane.copy_from_async(volume.view({.z = 1}, {2, 2}), stream);
    plane.view({.x = 1}, {1, 2}).fill(0, stream);
    expect(plane.to_vector(stream) == Floats{5, 0, 7, 0}, "pitched copy");
    volume.fill_async(1, stream);
}

void ordered_memory(const Context& context) {
    const Stream stream{context};
    const auto fill = fill_kernel(context);
    const auto buffer = Buffer<float>::stream_ordered(stream, 4);
    buffer.fill_async(2, stream);
    expect(buffer.to_vector(stream) == Floats(4, 2), "stream-ordered memory");
    fill({}, stream, buffer, 1, 4);
    fill.launch({}, Stream{context}, Buffer<float>{context, 1}, 1.F, std::size_t{1});
}

void pooled_memory(const Context& context) {
    const Stream stream{context};
    const MemoryPool pool{context, {.keep_bytes = 0}};
    const Buffer<float> result{pool, stream, 4};
    const Graph graph = Graph::capture(stream, [&] {
        for (const float value : {1.F, 2.F}) {
            const Buffer<float> temporary{pool, stream, 4};
            temporary.fill_async(value, stream);
            result.copy_from_async(temporary, stream);
        }
    });
    graph.instantiate().launch(stream);
    static_cast<void>(Buffer<float>{pool, stream, 4});
    expect(result.to_vector(stream) == Floats(4, 2), "temporaries of a capture");
    pool.trim();
    expect(pool.info().used_bytes >= 32, "statistics");
}

void modules(const Context& context) {
    const Module module = Module::load(context, sample_ptx, {.max_registers = 24, .verbose = true});
    expect(contains(module.info_log(), "idle"), "log");
    expect(module.global<int>("table").size() == 4, "global");
    const Function function = module.function("idle");
    expect(function.attributes().registers == 24, "attributes");
    expect(function.max_active_blocks(1024) == 2 && function.suggest_block_size().block_size == 1024, "occupancy");
    expect(Module::load(1, sample_ptx).device() == Device{1}, "module on a device");
}

void typed_launches(const Context& context) {
    const Stream stream{context};
    const Buffer<float> data{context, 4};
    const auto fill = fill_kernel(context);
    fill({.grid = 2, .shared_bytes = 64 << 10}, stream, data, 1, 4);
    fill({.grid = 2, .cluster = 2}, stream, data, 1, 4);
    fill({.grid = 2, .cooperative = true}, Stream::borrow(context, nullptr), data, 1, 4);
}

void untyped_launches(const Context& context) {
    const auto launch = [&](const Stream& stream) {
        return Module::load(context, sample_ptx)
            .launch("fill", {}, stream, Buffer<float>{context, 4}, 1.F, std::size_t{4});
    };
    const Launch waited = launch(Stream{context});
    waited.wait();
    expect(waited.done(), "finished launch");
    const Stream stream{context};
    launch(stream);
    launch(stream);
    const Buffer<float> collects{context, 1};
    launch(Stream::borrow(context, CU_STREAM_PER_THREAD));
}

void explicit_graphs(const Context& context) {
    const Stream stream{context};
    const PinnedBuffer<float> result{context, 4};
    Graph graph{context};
    GraphNode kernel;
    {
        const Buffer<float> data{context, 4};
        kernel = graph.add_kernel({}, fill_kernel(context), {.cooperative = true}, data, 1, 4);
        graph.add_copy({graph.add_empty({graph.add_fill({kernel}, data, 3)})}, result, data);
    }
    GraphExec executable = graph.instantiate();
    executable.launch(stream).wait();
    expect(result[3] == 3 && graph.nodes().size() == 4, "graph");
    executable.launch(stream);
    graph.set_kernel(kernel, fill_kernel(context), {.cooperative = true}, Buffer<float>{context, 1}, 2, 1);
    executable.update(graph);
    executable.launch(stream);
}

void captured_graphs(const Context& context) {
    const Stream stream{context};
    const Stream side{context};
    const PinnedBuffer<float> result{context, 4};
    const auto work = [&] {
        const Buffer<float> data{context, 4};
        fill_kernel(context)({}, stream, data, 1, 4);
        side.wait(stream);
        data.fill_async(7, side);
        stream.wait(side);
        data.copy_to_async(result, stream);
        stream.add_callback([] {});
    };
    const GraphExec executable = Graph::capture(stream, work).instantiate();
    executable.launch(stream).wait();
    expect(result[0] == 7, "captured graph");
    executable.launch(side);
    // Left open.
    stream.begin_capture();
    work();
}

} // namespace

std::span<const Operation> operations() {
#define OPERATION(function)                                                                                            \
    Operation {                                                                                                        \
        #function, function                                                                                            \
    }
    static constexpr std::array all{
        OPERATION(devices),          OPERATION(contexts),        OPERATION(streams_and_events),
        OPERATION(callbacks),        OPERATION(stream_values),   OPERATION(copies_and_fills),
        OPERATION(host_memory),      OPERATION(pitched_memory),  OPERATION(ordered_memory),
        OPERATION(pooled_memory),    OPERATION(modules),         OPERATION(typed_launches),
        OPERATION(untyped_launches), OPERATION(explicit_graphs), OPERATION(captured_graphs),
    };
#undef OPERATION
    return all;
}

std::string thread_state() {
    CUcontext current = nullptr;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    check(api::cuCtxGetCurrent(&current));
    check(api::cuThreadExchangeStreamCaptureMode(&mode));
    const std::string state =
        "context " + std::to_string(reinterpret_cast<std::uintptr_t>(current)) + ", mode " + std::to_string(mode);
    check(api::cuThreadExchangeStreamCaptureMode(&mode));
    return state;
}

} // namespace cushim::test
