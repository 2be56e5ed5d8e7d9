#include "objects/stress/stress.hpp"

#include <cushim/fake.hpp>
#if STRESS_HAS_MATH
#include <cushim/blas.hpp>
#include <cushim/fft.hpp>
#endif
#if STRESS_HAS_CPU
#include "stress_kernels.hpp"
#endif

#include <algorithm>

namespace cushim::test {
namespace {

constexpr std::string_view stress_ptx = R"(.version 7.0
.target sm_70
.address_size 64
.func pause(.param .u32 p_time) {
    .reg .u64 end, now; .reg .pred early;
    ld.param.u32 end, [p_time];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
again:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, end;
    @early bra again;
    ret;
}
.visible .entry delay(.param .u32 p_time) {
    .reg .u32 time;
    ld.param.u32 time, [p_time];
    { .param .u32 passed; st.param.u32 [passed], time; call pause, (passed); }
    ret;
}
.visible .entry read(.param .u64 p_to, .param .u64 p_from) {
    .reg .u64 to, from; .reg .u32 value;
    ld.param.u64 to, [p_to]; ld.param.u64 from, [p_from];
    ld.u32 value, [from]; st.u32 [to], value;
    ret;
}
.visible .entry read_job(.param .align 8 .b8 job[16]) {
    .reg .u64 to, from; .reg .u32 value;
    ld.param.u64 to, [job]; ld.param.u64 from, [job+8];
    ld.u32 value, [from]; st.u32 [to], value;
    ret;
}
.visible .entry sample(.param .u64 p_to, .param .u64 p_from) {
    .reg .u64 to, from; .reg .u32 value, a, b, c, zero;
    ld.param.u64 to, [p_to]; ld.param.u64 from, [p_from];
    mov.u32 zero, 0;
    tex.1d.v4.u32.s32 {value, a, b, c}, [from, {zero}];
    st.u32 [to], value;
    ret;
})";

struct ReadJob {
    unsigned* to;
    const unsigned* from;
};

/// For a wait that an injected failure may hit.
template <class Wait>
void until_it_works(const Wait& wait) {
    for (auto result = attempt(wait); !result; result = attempt(wait)) {
        require(result.error().kind() == ErrorKind::out_of_memory, result.error().what());
    }
}

} // namespace

StressThread::StressThread(StressWorld& world, unsigned seed)
    : world_{world}, context_{Context::borrow(world.context.get(), world.token)}, random_{seed}, own_{context_},
      slots_{context_, all_slots, {.mapped = true}} {}

template <class T, std::size_t N, class Make>
T StressThread::shared(std::array<T, N>& all, const Make& make) {
    T& place = all.at(below(N));
    const unsigned fate = below(std::is_same_v<T, Module> ? 200 : 8);
    std::unique_lock lock{world_.mutex};
    T found = fate == 0 ? std::exchange(place, {}) : place;
    if (found && fate != 1) {
        return found;
    }
    lock.unlock();
    T made = make();
    T replaced = made;
    lock.lock();
    std::swap(place, replaced);
    lock.unlock();
    return made;
}

Module StressThread::some_module() {
#if STRESS_HAS_CPU
    if (on_cpu()) {
        return shared(world_.modules, [&] { return Module::load(context_, stress_kernels()); });
    }
#endif
    return shared(world_.modules, [&] { return Module::load(context_, stress_ptx); });
}

Stream StressThread::new_stream(bool for_capture) {
    switch (below(for_capture ? 3 : 4)) {
    case 0: {
        if (on_cpu()) {
            const auto owner = std::make_shared<Stream>(context_, StreamOptions{});
            return Stream::borrow(context_, owner->get(), owner);
        }
        const auto scope = context_.make_current();
        CUstream raw = nullptr;
        check(api::cuStreamCreate(&raw, CU_STREAM_NON_BLOCKING));
        const auto destroy = [token = world_.token](CUstream handle) { api::cuStreamDestroy(handle); };
        return Stream::borrow(context_, raw, std::shared_ptr<CUstream_st>{raw, destroy});
    }
    case 1: {
        const Stream stream{context_};
        static_cast<void>(stream.get());
        return stream;
    }
    case 2:
        return Stream{context_};
    default:
        return Stream::borrow(context_, below(2) == 0 ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD);
    }
}

Stream StressThread::some_stream() {
    return below(2) == 0 ? own_ : shared(world_.streams, [&] { return new_stream(false); });
}

BufferView<unsigned> StressThread::new_buffer(std::size_t count) {
    switch (below(24)) {
    case 0:
        return ManagedBuffer<unsigned>{context_, count}.view();
    case 1:
        return PinnedBuffer<unsigned>{context_, count, {.mapped = true}}.device_view();
    case 2: {
        // Pages of its own, since the driver locks whole ones.
        constexpr std::size_t margin = 1024;
        const auto host = std::make_shared<std::vector<unsigned>>(3 * margin);
        const RegisteredBuffer<unsigned> locked{
            context_, std::span{*host}.subspan(margin, margin), {.mapped = true}, host};
        return locked.device_view();
    }
    case 3:
    case 4: {
        const auto owner =
            std::make_shared<std::pair<Buffer<unsigned>, KeepAlive>>(Buffer<unsigned>{context_, count}, world_.token);
        // Not through `get`, after which the owner itself would outlast all work.
        return Buffer<unsigned>::borrow(context_, detail::Access::span(owner->first).address, count, owner).view();
    }
    default:
        return (below(2) == 0 ? Buffer<unsigned>::stream_ordered(own_, count) : Buffer<unsigned>{context_, count})
            .view();
    }
}

Source StressThread::new_source() {
    const unsigned value = world_.next_value++;
    const std::size_t count = std::size_t{1} << below(world_.on_fake || on_cpu() ? 8 : 22);
    switch (below(10)) {
    case 0: {
        const PitchedBuffer<unsigned> plane{context_, 1 + count % 100, 3};
        plane.fill(value, own_);
        return {plane.view({}, {1, 1}), value};
    }
    case 1: {
        const Array<unsigned> array{context_, 4};
        array.copy_from(std::vector(4, value), own_);
        return {array.view({}, {1}), value};
    }
    case 2:
        return {Texture{Buffer<unsigned>::from(std::vector(64, value), own_)}, value};
    default:
        const BufferView<unsigned> memory = new_buffer(count);
        memory.fill(value, own_);
        return {memory.view(0, 1), value};
    }
}

Source StressThread::some_source() {
    return shared(world_.sources, [&] { return std::optional{new_source()}; }).value();
}

StressThread::Reading StressThread::read(const Source& source, std::size_t slot, const Stream& stream) {
    const Module module = some_module();
    const PinnedView<unsigned> host = slots_.view(slot, 1);
    const BufferView<unsigned> to = host.device_view();
    module.kernel<unsigned>("delay")({}, stream, below(4) == 0 ? below(300'000) : 0);
    const auto* buffer = std::get_if<BufferView<unsigned>>(&source.memory);
    const unsigned way = below(8);
    if (const auto* texture = std::get_if<Texture>(&source.memory)) {
        module.launch("sample", {}, stream, to, *texture);
    } else if (buffer != nullptr && way == 0) {
        module.launch("read_job", {}, stream, ReadJob{to.device_pointer(), buffer->device_pointer()});
    } else if (buffer != nullptr && way == 1) {
        module.kernel<unsigned*, const unsigned*>("read")({}, stream, to, buffer->device_pointer());
    } else if (buffer != nullptr && way <= 3) {
        module.kernel<unsigned*, const unsigned*>("read")({}, stream, to, *buffer);
    } else if (buffer != nullptr && way <= 5) {
        module.launch("read", {}, stream, to, *buffer);
    } else {
        std::visit(
            [&](const auto& memory) {
                if constexpr (requires { memory.copy_to_async(host, stream); }) {
                    memory.copy_to_async(host, stream);
                }
            },
            source.memory);
        return {slot, source.value, false};
    }
    return {slot, source.value, true};
}

void StressThread::expect(const Reading& reading, const Stream& stream) {
    until_it_works([&] { pending_.emplace_back(reading, stream.record({.timing = false})); });
}

void StressThread::check_all() {
    for (const auto& [reading, event] : std::exchange(pending_, {})) {
        until_it_works([&waited = event] { waited.synchronize(); });
        const unsigned found = std::exchange(slots_[reading.slot], 0);
        if (!reading.by_kernel || !world_.on_fake) {
            require(found == reading.value, "read " + std::to_string(found) + " for " + std::to_string(reading.value));
            ++world_.checked;
        }
    }
    used_slots_ = graph_slots;
    while (!round_trips_.empty()) {
        check_round_trip();
    }
}

std::size_t StressThread::next_slot() {
    if (used_slots_ == all_slots) {
        check_all();
    }
    return used_slots_++;
}

void StressThread::read_directly() {
    const Stream stream = some_stream();
    const std::size_t slot = next_slot();
    const Reading reading = read(some_source(), slot, stream);
    expect(reading, stream);
}

void StressThread::read_through_pool() {
    const Stream home = some_stream();
    const Stream stream = below(2) == 0 ? home : some_stream();
    const std::size_t slot = next_slot();
    Source source{Buffer<unsigned>::stream_ordered(home, 1).view(), world_.next_value++};
    std::get<BufferView<unsigned>>(source.memory).fill_async(source.value, home);
    stream.wait(home);
    const Reading reading = read(std::exchange(source, {}), slot, stream);
    expect(reading, stream);
}

void StressThread::read_in_callback() {
    const Stream stream = some_stream();
    const Reading reading{next_slot(), world_.next_value++, false};
    stream.add_callback([to = &slots_[reading.slot], value = reading.value, token = world_.token, owned = some_source(),
                         drops = below(2) == 0]() mutable {
        *to = value;
        if (drops) {
            owned = {};
        }
    });
    expect(reading, stream);
}

void StressThread::capture() {
    check_all();
    const std::size_t slot = below(graph_slots);
    const Source source = some_source();
    const Stream joined = below(2) == 0 ? own_ : new_stream(true);
    Reading reading{};
    const auto work = [&] {
        joined.wait(own_);
        reading = read(source, slot, joined);
        own_.wait(joined);
    };
    Graph graph;
    if (below(3) != 0 || on_cpu()) {
        graph = Graph::capture(own_, work);
    } else {
        const std::shared_lock lock{world_.raw_captures};
        const auto scope = context_.make_current();
        check(api::cuStreamBeginCapture(own_.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        const auto result = attempt(work);
        CUgraph raw = nullptr;
        const CUresult ended = api::cuStreamEndCapture(own_.get(), &raw);
        const std::shared_ptr<CUgraph_st> owner{
            raw, [](CUgraph made) { made != nullptr ? api::cuGraphDestroy(made) : CUDA_SUCCESS; }};
        result.value();
        check(ended);
        graph = Graph::borrow(context_, raw, owner);
    }
    graphs_.at(slot) = Replay{graph.instantiate(), reading};
}

void StressThread::replay() {
    std::optional<Replay>& graph = graphs_.at(below(graph_slots));
    const auto is_running = [&](const auto& pending) { return pending.first.slot == graph->reading.slot; };
    if (!graph || std::any_of(pending_.begin(), pending_.end(), is_running)) {
        return;
    }
    const Stream stream = some_stream();
    const Reading reading = graph->reading;
    try {
        graph->exec.launch(stream);
    } catch (const Error&) {
        // It may be running all the same.
        until_it_works([&] { stream.synchronize(); });
        throw;
    }
    if (below(4) == 0) {
        graph.reset();
    }
    expect(reading, stream);
}

void StressThread::use_math() {
#if STRESS_HAS_MATH
    if (world_.on_fake || on_cpu()) {
        return;
    }
    // Sums of ones are exact, and a float's bits are compared.
    const std::size_t count = below(8) == 0 ? 10'007 : std::size_t{64} << below(8);
    const Reading reading{next_slot(), std::bit_cast<unsigned>(static_cast<float>(count)), true};
    const Stream stream = some_stream();
    const auto to = slots_.view(reading.slot, 1).device_view().as<float>();
    if (count != 10'007 && below(2) == 0) {
        const Buffer<float> ones{context_, count};
        ones.fill_async(1, stream);
        Blas{stream}.dot_async(ones, ones, to);
    } else {
        const std::scoped_lock lock{world_.raw_captures};
        const Buffer<std::complex<float>> signal{context_, count};
        signal.fill_async({1, 0}, stream);
        FftPlan<std::complex<float>>{stream, Shape::row_major({count})}.forward(signal, signal);
        if (count == 10'007) { // a prime, whose planning touches the whole context, and whose sum is rounded
            require(std::abs(signal.view(0, 1).to_vector(stream)[0].real() - 10'007.F) < 0.1F, "a wrong transform");
            return;
        }
        to.copy_from_async(signal.as<float>().view(0, 1), stream);
    }
    expect(reading, stream);
#endif
}

void StressThread::provoke() {
    if (world_.on_fake) {
        constexpr std::array calls{"cuMemAlloc",          "cuMemAllocFromPoolAsync", "cuMemHostAlloc",
                                   "cuEventCreate",       "cuEventRecord",           "cuEventQuery",
                                   "cuEventSynchronize",  "cuStreamCreate",          "cuLaunchKernel",
                                   "cuStreamSynchronize", "cuUserObjectCreate",      "cuGraphLaunch",
                                   "cuStreamBatchMemOp",  "cuMemcpyDtoHAsync",       "cuMemHostRegister"};
        fake::driver().fail(calls.at(below(calls.size())), CUDA_ERROR_OUT_OF_MEMORY, {.nth = 1 + below(3)});
    }
    const std::scoped_lock lock{world_.raw_captures};
    if (below(4) != 0) {
        context_.synchronize();
        return;
    }
    const auto huge = attempt([&] { return Buffer<char>{context_, std::size_t{1} << 44U}; });
    require(!huge && huge.error().kind() == ErrorKind::out_of_memory, "16 TiB were not refused");
    const Source source = some_source();
    const auto abandoned = attempt([&] {
        return Graph::capture(own_, [&] {
            static_cast<void>(read(source, 0, own_));
            check(CUDA_ERROR_OUT_OF_MEMORY);
        });
    });
    require(!abandoned && !own_.capturing(), "a capture was not abandoned");
}

void StressThread::step() try {
    const unsigned choice = below(100);
    if (choice < 37) {
        read_directly();
    } else if (choice < 45) {
        read_by_transfer();
    } else if (choice < 60) {
        read_through_pool();
    } else if (choice < 68) {
        read_in_callback();
    } else if (choice < 74) {
        capture();
    } else if (choice < 90) {
        replay();
    } else if (choice < 93) {
        own_ = new_stream(true);
    } else if (choice < 96) {
        some_stream().synchronize();
    } else if (choice < 98) {
        use_math();
    } else {
        provoke();
    }
} catch (const Error& error) {
    if (!world_.on_fake || error.kind() != ErrorKind::out_of_memory) {
        throw;
    }
    // Work may be queued that no event follows.
    const std::scoped_lock lock{world_.raw_captures};
    until_it_works([&] { context_.synchronize(); });
}

} // namespace cushim::test
