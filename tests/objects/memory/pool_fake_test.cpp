// Pools where it takes a scripted driver: short memory, peers, faults, and a device that has none.
#include "objects/fixture.hpp"

#include <thread>

namespace cushim::test {
namespace {

constexpr std::size_t pool_mib = std::size_t{1} << 20U;

bool is_open_to(const MemoryPool& pool, int device) {
    CUmemLocation location{};
    location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    location.id = device;
    CUmemAccess_flags flags{};
    check(api::cuMemPoolGetAccess(&flags, pool.get(), &location));
    return flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

TEST_CASE_FIXTURE(OnFake, "what pools keep goes to any allocation on the device that would fail") {
    driver.set_total_memory(0, 8 * pool_mib);
    driver.set_pace(fake::Pace::until_waited);
    const Rig rig;
    const Stream other{Context::create(Device{0})};
    const MemoryPool pool{rig.context};
    const std::array<std::function<void()>, 4> allocations{
        [&] { static_cast<void>(Buffer<char>{rig.context, 7 * pool_mib}); },
        [&] { static_cast<void>(ManagedBuffer<char>{other.context(), 7 * pool_mib}); },
        [&] { static_cast<void>(Buffer<char>{MemoryPool{rig.context}, rig.stream, 7 * pool_mib}); },
        [&] { static_cast<void>(Buffer<char>::stream_ordered(rig.stream, 7 * pool_mib)); },
    };
    for (const auto& allocate : allocations) {
        Buffer<char>{pool, rig.stream, 3 * pool_mib}.fill_async(0, rig.stream);
        Buffer<char>::stream_ordered(other, 3 * pool_mib).fill_async(0, other);
        other.synchronize();
        CHECK(rig.context.memory_info().free <= 2 * pool_mib);
        CHECK_NOTHROW(allocate());
        CHECK(pool.info().reserved_bytes == 0);
    }
}

TEST_CASE_FIXTURE(OnFake, "the same holds for memory whose free was seen only by a query") {
    driver.set_total_memory(0, 8 * pool_mib);
    const Rig rig;
    for (int round = 0; round < 100; ++round) {
        const Stream stream = round % 2 == 0 ? rig.stream : Stream{rig.context};
        static_cast<void>(Buffer<char>::stream_ordered(stream, 3 * pool_mib));
        CHECK(stream.done());
    }
    CHECK(driver.count("cuEventCreate") < 25);
    CHECK_NOTHROW(Buffer<char>(rig.context, 7 * pool_mib));
}

TEST_CASE_FIXTURE(OnFake, "the same holds for frees on a stream on which this thread may record no event") {
    driver.set_total_memory(0, 64 * pool_mib);
    driver.set_pace(fake::Pace::until_waited);
    for (const std::size_t parts : {1U, 10U}) {
        const Context context = Context::create(Device{0});
        const Stream stream{context};
        static_cast<void>(stream.get());
        std::vector<Buffer<char>> temporaries(parts);
        for (Buffer<char>& part : temporaries) {
            part = Buffer<char>::stream_ordered(stream, 40 * pool_mib / parts);
        }
        temporaries.clear();
        Buffer<char>::stream_ordered(stream, 1).fill_async(0, stream);
        bool allocated = false;
        std::thread{[&] {
            allocated = static_cast<bool>(attempt([&] { return Buffer<char>{context, 40 * pool_mib}; }));
        }}.join();
        CHECK(allocated);
    }
}

TEST_CASE_FIXTURE(WithRig, "a pool that has ended, or stays beyond its bound, does not burden later waits") {
    const Stream busy{context};
    const auto queries_in_wait = [&](const std::function<void()>& before) {
        const Stream gate{context};
        driver.hold(gate.get());
        module.launch("idle", {}, gate);
        busy.wait(gate);
        Buffer<char>::stream_ordered(busy, 4).fill_async(0, busy);
        before();
        driver.clear_records();
        stream.synchronize();
        const std::size_t queries = driver.count("cuEventQuery") + driver.count("cuEventRecord");
        driver.release(gate.get());
        // No wait of cushim's sees the work end.
        while (driver.pending() != 0) {
            std::this_thread::yield();
        }
        return queries;
    };
    const std::size_t usual = queries_in_wait([] {});
    const MemoryPool bounded{context, {.keep_bytes = 0}};
    const std::array<std::function<void()>, 2> causes{
        [&] { static_cast<void>(MemoryPool{context}); },
        [&] { static_cast<void>(Buffer<char>{bounded, busy, pool_mib}); },
    };
    for (const auto& cause : causes) {
        CHECK(queries_in_wait(cause) <= usual + 4);
        CHECK(queries_in_wait([] {}) <= usual + 4);
        CHECK(queries_in_wait([] {}) == usual);
    }
    CHECK(bounded.info().reserved_bytes == 0);
}

TEST_CASE_FIXTURE(WithRig, "a kernel may use a dropped temporary's memory outside the graph only after a launch") {
    for (const bool launched : {true, false}) {
        Buffer<float> data;
        const Graph graph = Graph::capture(stream, [&] {
            launch_on(Buffer<float>::stream_ordered(stream, 4));
            data = Buffer<float>::stream_ordered(stream, 4);
            launch_on(data);
        });
        if (launched) {
            graph.instantiate().launch(stream);
        }
        fill({}, stream, data, 1.F, data.size());
        if (launched) {
            CHECK_NOTHROW(graph.instantiate().launch(stream));
        } else {
            CHECK_ERROR(graph.instantiate().launch(stream), "shares memory with a temporary");
        }
    }
}

TEST_CASE_FIXTURE(OnFake, "peer access reaches the pools that exist and those that come, while any context has it") {
    driver.set_device_count(2);
    const Context owner{Device{0}};
    const std::array peers{Context{Device{1}}, Context::create(Device{1})};
    const MemoryPool before{owner};
    const MemoryPool theirs{peers[0]};
    CHECK_FALSE(is_open_to(before, 1));
    for (const Context& peer : peers) {
        peer.enable_peer_access(owner);
    }
    const MemoryPool after{owner};
    CHECK_FALSE(is_open_to(theirs, 0));
    for (const Context& peer : peers) {
        CHECK((is_open_to(before, 1) && is_open_to(after, 1) && is_open_to(MemoryPool::of(owner), 1)));
        peer.disable_peer_access(owner);
    }
    CHECK_FALSE((is_open_to(before, 1) || is_open_to(after, 1) || is_open_to(MemoryPool::of(owner), 1)));
}

TEST_CASE_FIXTURE(OnFake, "on a device without pools, a pool's buffers are ordinary memory, and are counted") {
    driver.set_attribute(0, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0);
    const Rig rig;
    const MemoryPool pool{rig.context};
    CHECK(pool.get() == nullptr);
    CHECK(pool != MemoryPool{rig.context});
    CHECK(MemoryPool::of(rig.context) == MemoryPool::of(rig.context));
    {
        const Buffer<int> data{pool, rig.stream, 2};
        data.fill_async(7, rig.stream);
        CHECK(data.to_vector(rig.stream) == std::vector{7, 7});
        pool.trim();
        CHECK(pool.info().used_bytes == 8);
        CHECK(pool.info().reserved_bytes == 8);
    }
    CHECK(pool.info().reserved_bytes == 0);
    const Graph graph = Graph::capture(rig.stream, [&] {
        for (int round = 0; round < 10; ++round) {
            Buffer<int>{pool, rig.stream, 4}.fill_async(round, rig.stream);
        }
    });
    CHECK(pool.info().peak_used_bytes == 16);
}

TEST_CASE_FIXTURE(WithRig, "a temporary in a loop costs the driver one allocation and one free") {
    const auto round = [&] {
        static_cast<void>(Buffer<char>::stream_ordered(stream, pool_mib));
        stream.synchronize();
    };
    round();
    driver.clear_records();
    round();
    for (const fake::Call& call : driver.calls()) {
        CHECK_MESSAGE(!call.function.starts_with("cuMemPool"), call.function);
    }
    CHECK(driver.count("cuMemAllocFromPoolAsync") == 1);
    CHECK(driver.count("cuMemFreeAsync") == 1);
    CHECK(driver.count("cuEventRecord") == 0);
    static_cast<void>(stream.get());
    driver.clear_records();
    for (int again = 0; again < 40; ++again) {
        round();
    }
    CHECK(driver.count("cuEventRecord") == 0);
}

TEST_CASE_FIXTURE(WithRig, "making, trimming and dropping a pool wait for nothing, and break no capture") {
    driver.hold(stream.get());
    const Stream capturing{context};
    capturing.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL);
    {
        const MemoryPool pool{context};
        Buffer<int>{pool, stream, 4}.fill_async(1, stream);
        pool.trim();
    }
    CHECK(capturing.end_capture().nodes().empty());
    CHECK(blocked_call() == "");
    driver.release(stream.get());
}

TEST_CASE_FIXTURE(WithRig, "a pool and its buffers may be dropped in a callback, and after a fault") {
    const MemoryPool pool{context};
    const Buffer<float> data{pool, stream, 4};
    {
        const MemoryPool brief{context};
        driver.hold(stream.get());
        stream.add_callback([held = brief, view = Buffer<int>{brief, stream, 1}.view()]() mutable {
            held = {};
            view = {};
        });
    }
    driver.release(stream.get());
    context.synchronize();
    CHECK(driver.count("cuMemPoolDestroy") == 1);

    driver.fault_next_launch();
    CHECK_ERROR(launch_on(data).wait(), "ILLEGAL_ADDRESS");
    CHECK_ERROR((Buffer<float>{pool, stream, 4}), "ILLEGAL_ADDRESS");
}

} // namespace
} // namespace cushim::test
