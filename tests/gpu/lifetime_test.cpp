// Drops, allocations and captures beside other work. Some cases take most of the device's memory, so this runs alone.
#include "gpu/objects.hpp"

#include <cushim/blas.hpp>
#include <cushim/fft.hpp>
#include <cushim/texture.hpp>

#include <future>
#include <thread>

using namespace cushim;
using test::Gate;

namespace {

/// A stream whose kernel runs until the gate is opened.
struct Blocked {
    void block() const {
        gate.words[0] = 0;
        module.launch("gated_sum", {}, busy, gate.words.device_view(), Gate::patience, nullptr, 0);
    }

    Context context{Device{0}};
    Stream stream{context};
    Stream busy{context};
    Module module = Module::load(context, compile(test::kernel_source, {.arch = context.device().arch()}));
    Gate gate{context};
};

using Complex = std::complex<float>;

} // namespace

TEST_CASE("no drop waits for a kernel on another stream, and none stalls later work") {
    NEED_GPU();
    const Blocked gpu;
    const Buffer<float> data{gpu.context, 1024};
    const auto drop = [&](const char* what, auto object, const auto& use) {
        INFO(std::string{what});
        use(object);
        gpu.context.synchronize();
        gpu.block();
        use(object);
        object = {};
        data.fill(0, gpu.stream);
        CHECK_FALSE(gpu.busy.done());
        gpu.gate.open();
        gpu.context.synchronize();
    };
    const auto unused = [](const auto&) {};
    const auto filled = [&](const auto& memory) { memory.fill_async(0, gpu.stream); };
    drop("buffer", Buffer<float>{gpu.context, 1 << 20}, filled);
    drop("given out", Buffer<float>{gpu.context, 1 << 20}, [](const auto& memory) { CHECK(memory.get() != 0); });
    drop("pool", Buffer<float>::stream_ordered(gpu.stream, 1 << 20), filled);
    drop("pitched", PitchedBuffer<float>{gpu.context, 640, 480}, filled);
    drop("managed", ManagedBuffer<float>{gpu.context, 4}, unused);
    drop("pinned", PinnedBuffer<float>{gpu.context, 1024},
         [&](const auto& host) { data.copy_to_async(host, gpu.stream); });
    drop("array", Array<float>{gpu.context, 1024}, [&](const auto& array) { array.copy_from_async(data, gpu.stream); });
    drop("texture", Texture{Buffer<float>{gpu.context, 64}}, unused);
    drop("module", Module::load(gpu.context, compile("__global__ void k() {}", {.arch = gpu.context.device().arch()})),
         unused);
    drop("Blas", Blas{gpu.stream}, [&](const auto& blas) { blas.scal(1.F, data); });
    const auto signal = data.as<Complex>();
    drop("FftPlan", FftPlan<Complex>{gpu.stream, Shape::row_major({512})},
         [&](const auto& plan) { plan.forward(signal, signal); });
}

TEST_CASE("an idle buffer's memory is the driver's again when its drop returns") {
    NEED_GPU();
    const Blocked gpu;
    Buffer<char> large{gpu.context, 1 << 30};
    large.fill(0, gpu.stream);
    gpu.block();
    const std::size_t before = gpu.context.memory_info().free;
    large = {};
    CHECK(gpu.context.memory_info().free >= before + (1 << 29));
    CHECK_FALSE(gpu.busy.done());
    gpu.gate.open();
}

TEST_CASE("an allocation gets the memory of queued pool frees and of spare math handles") {
    NEED_GPU();
    const Blocked gpu;
    const Buffer<float> one{gpu.context, 1};
    const auto use_handles = [&](std::size_t count) {
        std::vector<Blas> all;
        while (all.size() < count) {
            all.emplace_back(gpu.stream).scal(1.F, one);
        }
        gpu.stream.synchronize();
    };
    use_handles(1);
    const std::size_t room = gpu.context.memory_info().free - (256 << 20);
    use_handles(32);
    CHECK_NOTHROW(Buffer<char>(gpu.context, room));
    {
        const auto pooled = Buffer<char>::stream_ordered(gpu.stream, room / 4 * 3);
        gpu.gate.words[0] = 0;
        gpu.module.launch("gated_sum", {}, gpu.stream, gpu.gate.words.device_view(), 100'000'000ULL, nullptr, 0);
    }
    CHECK_NOTHROW(Buffer<char>(gpu.context, room / 4 * 3));
}

TEST_CASE("captures survive another thread's context-wide calls and drops, and make none of them fail") {
    NEED_GPU();
    const Blocked gpu;
    const Stream joined{gpu.context};
    const Buffer<int> word{gpu.context, 1};
    std::mutex mutex;
    std::vector<Buffer<int>> to_drop;
    auto other = std::async(std::launch::async, [&] {
        for (std::size_t round = 0; round < 2000; ++round) {
            if (round % 200 == 0) {
                // Planning a size with a large prime factor touches the whole context.
                const FftPlan<Complex> plan{gpu.busy, Shape::row_major({10'007 * (1 + round / 200)})};
                const Blas blas{gpu.busy};
            }
            gpu.context.synchronize();
            std::unique_lock lock{mutex};
            const auto dropped = std::exchange(to_drop, {});
            lock.unlock();
        }
    });
    do {
        {
            const std::scoped_lock lock{mutex};
            to_drop.push_back(Buffer<int>::stream_ordered(joined, 1));
        }
        const Graph graph = Graph::capture(gpu.stream, [&] {
            joined.wait(gpu.stream);
            gpu.module.launch("add", {}, joined, word, 1);
            gpu.stream.wait(joined);
        });
        REQUIRE(graph.nodes().size() == 1);
    } while (other.wait_for(std::chrono::seconds{0}) != std::future_status::ready);
    CHECK_NOTHROW(other.get());
}

TEST_CASE("planning an FFT is refused where it would break a blocking stream's capture") {
    NEED_GPU();
    const Blocked gpu;
    const Stream blocking{gpu.context, {.blocking = true}};
    const Buffer<int> word{gpu.context, 1};
    const Graph graph = Graph::capture(blocking, [&] {
        CHECK_ERROR((FftPlan<Complex>{gpu.stream, Shape::row_major({512})}), "blocking stream", "make the plan first");
        gpu.module.launch("add", {}, blocking, word, 1);
    });
    CHECK(graph.nodes().size() == 1);
}

// Only when contexts and engines compete for the GPU does a new plan's kernel overtake the upload of its tables, in
// about one plan of a hundred.
TEST_CASE("a new FFT plan works at once on a crowded GPU") {
    NEED_GPU();
    const Blocked gpu;
    const Blocked rival{.context = Context::create(Device{0})};
    const PinnedBuffer<char> host{gpu.context, 64 << 20};
    const Buffer<char> uploaded{gpu.context, host.size()};
    const Buffer<Complex> memory{gpu.context, 2048};
    std::vector<Stream> streams(9);
    for (Stream& stream : streams) {
        stream = Stream{gpu.context};
    }
    const auto spin = [](const Blocked& on, const Stream& stream, unsigned long long nanoseconds) {
        return on.module.launch("gated_sum", {}, stream, on.gate.words.device_view(), nanoseconds, nullptr, 0);
    };
    std::atomic<bool> enough{false};
    std::vector<std::future<void>> crowd;
    const std::shared_ptr<void> stops_crowd_first{nullptr, [&](void* /*nothing*/) { enough = true; }};
    const auto repeat = [&](const auto& work) {
        crowd.push_back(std::async(std::launch::async, [&enough, work] {
            while (!enough) {
                work();
            }
        }));
    };
    for (int copy = 0; copy < 4; ++copy) {
        for (const Stream& stream : {Stream::borrow(gpu.context, CU_STREAM_LEGACY),
                                     Stream::borrow(gpu.context, CU_STREAM_PER_THREAD), Stream{gpu.context}}) {
            repeat([&, stream] {
                spin(gpu, stream, 250'000).wait();
                std::this_thread::sleep_for(std::chrono::microseconds{100});
            });
        }
    }
    repeat([&] {
        const Launch first = spin(rival, rival.busy, 3'000'000);
        spin(rival, rival.busy, 3'000'000);
        first.wait();
    });
    repeat([&] {
        uploaded.copy_from_async(host, gpu.busy);
        uploaded.copy_from(host, gpu.busy);
    });

    const auto transform_with_new_plans = [&] {
        for (std::size_t round = 0; round < 500; ++round) {
            const std::size_t count = std::size_t{128} << round % 5;
            const Stream& stream = streams[round % streams.size()];
            const auto signal = memory.view(0, count);
            signal.fill(1, stream);
            FftPlan<Complex>{stream, Shape::row_major({count})}.forward(signal, signal);
            CHECK(signal.view(0, 1).to_vector(stream).front().real() == static_cast<float>(count));
            gpu.context.synchronize();
        }
    };
    CHECK_NOTHROW(transform_with_new_plans());
    enough = true;
    for (auto& thread : crowd) {
        CHECK_NOTHROW(thread.get());
    }
}

TEST_CASE("read-only memory can be registered and uploaded") {
    NEED_GPU();
    static const std::array<int, 1 << 16> table{7};
    const Stream stream{Context{Device{0}}};
    const Buffer<int> copy{stream.context(), table.size()};
    copy.copy_from_async(RegisteredBuffer<const int>{stream.context(), table}, stream);
    CHECK(copy.to_vector(stream).front() == 7);
}
