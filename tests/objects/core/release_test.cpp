// When what was dropped is freed, and that nobody waits for it.
#include "objects/core/submission.hpp"
#include "objects/fixture.hpp"

#include <cushim/array.hpp>
#include <cushim/graphics.hpp>
#include <cushim/texture.hpp>

#include <future>
#include <thread>
#include <unordered_set>

using namespace cushim;
using fake::Pace;
using test::OnFake;
using test::Rig;
using test::WithRig;

namespace {

constexpr std::size_t mib = std::size_t{1} << 20U;

/// A stream that is not cushim's.
struct RawStream {
    explicit RawStream(const Context& context) {
        const auto scope = context.make_current();
        check(api::cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING));
    }
    RawStream(const RawStream&) = delete;
    RawStream& operator=(const RawStream&) = delete;
    ~RawStream() { api::cuStreamDestroy(handle); }

    CUstream handle{};
};

} // namespace

TEST_CASE_FIXTURE(WithRig, "no drop waits, whether the work uses the object or not") {
    const Stream other{context};
    driver.set_pace(Pace::until_waited);
    const auto drop = [&](auto object, const auto& use) {
        module.launch("idle", {}, other);
        use(object);
        driver.clear_records();
        object = {};
        CHECK(blocked_call() == "");
        context.synchronize();
    };
    const Buffer<float> data{context, 4};
    const auto filled = [&](const auto& memory) { memory.fill_async(0, stream); };
    const auto uploaded = [&](const auto& host) { data.copy_from_async(host, stream); };
    const auto host = std::make_shared<std::vector<float>>(4);
    drop(Buffer<float>{context, 4}, filled);
    drop(Buffer<float>{context, 4}, [](const auto& memory) { CHECK(memory.get() != 0); });
    drop(Buffer<float>::stream_ordered(other, 4), filled);
    drop(ManagedBuffer<float>{context, 4}, filled);
    drop(PitchedBuffer<float>{context, 4, 4}, filled);
    drop(PinnedBuffer<float>{context, 4}, uploaded);
    drop(RegisteredBuffer<float>{context, *host, {}, host}, uploaded);
    drop(Array<float>{context, 4}, [&](const auto& array) { array.copy_from_async(data, stream); });
    drop(Texture{Array<float>{context, 4}},
         [&](const auto& texture) { module.launch("fill", {}, stream, texture, 1.F, data.size()); });
    drop(Module::load(context, test::sample_ptx), [&](const auto& code) { code.launch("idle", {}, stream); });
    drop(launch_on(Buffer<float>{context, 4}), [](const auto&) {});
    drop(Stream{context}, [&](const auto& on) { data.fill_async(0, on); });
    drop(Graph::capture(stream, [&] { launch_on(Buffer<float>{context, 4}); }).instantiate(),
         [&](const auto& exec) { exec.launch(stream); });
}

TEST_CASE_FIXTURE(WithRig, "an idle buffer goes back at its drop, beside busy streams") {
    const Stream busy{context};
    driver.hold(busy.get());
    module.launch("idle", {}, busy);
    const std::size_t room = context.memory_info().free;
    launch_on(Buffer<float>{context, mib});
    CHECK(context.memory_info().free == room);
    CHECK(driver.count("cuMemFree") == 0);
    driver.release(busy.get());
}

TEST_CASE_FIXTURE(WithRig, "memory is freed after every stream that used it, and needs no Launch") {
    const Stream other{context};
    for (const bool pooled : {false, true}) {
        driver.clear_records();
        driver.hold(stream.get());
        driver.hold(other.get());
        {
            const auto data = pooled ? Buffer<float>::stream_ordered(stream, 4) : Buffer<float>{context, 4};
            fill({}, stream, data, 1, 4);
            other.wait(stream);
            fill({}, other, data, 1, 4);
        }
        driver.release(stream.get());
        stream.synchronize();
        CHECK(frees() == 0);
        driver.release(other.get());
        CHECK(other.done());
        CHECK(frees() == 1);
    }
}

TEST_CASE_FIXTURE(WithRig, "one collection frees what many streams have finished with, in any order") {
    const Buffer<float> memory{context, 4};
    auto owner = std::make_shared<int>();
    const std::weak_ptr<int> kept = owner;
    auto lent = Buffer<float>::borrow(context, memory.get(), 4, std::move(owner));
    std::vector<Stream> streams(16);
    driver.set_pace(Pace::until_waited);
    for (Stream& on : streams) {
        lent.fill_async(0, on = Stream{context});
    }
    lent = {};
    CHECK_FALSE(kept.expired());
    driver.set_pace(Pace::immediate);
    const Context again{Device{0}};
    CHECK(kept.expired());
}

TEST_CASE_FIXTURE(WithRig, "a fence does not wait for what was queued after the drop") {
    driver.hold(stream.get(), Pace::until_waited);
    fill({}, stream, Buffer<float>{context, 4}, 1, 4);
    const Event passed = stream.record();
    module.launch("idle", {}, stream);
    passed.synchronize();
    CHECK(frees() == 1);
    CHECK(driver.pending() != 0);
}

TEST_CASE_FIXTURE(WithRig, "memory waits for work on a per-thread stream that was queued beside many other uses") {
    const Stream per_thread = Stream::borrow(context, CU_STREAM_PER_THREAD);
    Buffer<float> data{context, 4};
    {
        detail::Submission slow{detail::state_of(per_thread), detail::Until::queued, "slow"};
        const detail::Span& span = detail::Access::span(data);
        slow.use(*span.owner);
        std::async(std::launch::async, [&] {
            for (int use = 0; use < 100; ++use) {
                data.fill(0, per_thread);
            }
        }).get();
        driver.hold(CU_STREAM_PER_THREAD);
        check(api::cuMemsetD32Async(span.address, 1, 4, slow.stream()));
    }
    data = {};
    CHECK(frees() == 0);
    const auto scope = context.make_current();
    driver.release(CU_STREAM_PER_THREAD);
    per_thread.synchronize();
    CHECK(frees() == 1);
}

TEST_CASE_FIXTURE(WithRig, "a thread that only drops does not queue on a stream that another may be capturing") {
    auto first = Buffer<float>::stream_ordered(stream, 4);
    auto second = Buffer<float>::stream_ordered(stream, 4);
    std::async(std::launch::async, [&] {
        first = {};
        CHECK(driver.count("cuMemFreeAsync") == 1);
        static_cast<void>(stream.get());
        second = {};
        CHECK(driver.count("cuMemFreeAsync") == 1);
    }).get();
    stream.synchronize();
    CHECK(frees() == 2);
}

TEST_CASE_FIXTURE(OnFake, "the driver's allocator is set up by the first allocation, and not by the first drop") {
    const Context context{Device{0}};
    std::array buffers{Buffer<float>{context, 4}, Buffer<float>{context, 4}};
    CHECK(driver.count("cuMemAllocFromPoolAsync") == 1);
    CHECK(driver.count("cuMemAlloc") == 2);
    driver.clear_records();
    buffers = {};
    CHECK(driver.count("cuStreamCreate") == 0);
    CHECK(driver.count("cuMemFreeAsync") == 2);
}

TEST_CASE_FIXTURE(WithRig, "frees that can block are left to a wait that finds the context idle") {
    const Stream busy{context};
    driver.hold(busy.get());
    module.launch("idle", {}, busy);
    static_cast<void>(PinnedBuffer<float>{context, 4});
    stream.synchronize();
    driver.release(busy.get());
    CHECK(stream.done());
    CHECK(driver.count("cuMemFreeHost") == 0);
    stream.synchronize();
    CHECK(driver.count("cuMemFreeHost") == 1);
}

TEST_CASE_FIXTURE(WithRig, "what was given out outlasts raw work, and launches that name it by its address") {
    const RawStream theirs{context};
    const auto scope = context.make_current();
    driver.set_pace(Pace::until_waited);
    for (const bool pooled : {false, true}) {
        {
            const Stream other{context};
            const auto data = pooled ? Buffer<float>::stream_ordered(stream, 4) : Buffer<float>{context, 4};
            fill({}, other, data.device_pointer(), 1, 4);
            check(api::cuMemsetD8Async(data.get(), 0, 4, pooled ? stream.get() : theirs.handle));
        }
        static_cast<void>(Buffer<float>{context, 4});
        Stream{context}.synchronize();
        context.synchronize();
    }
    CHECK(driver.problems().empty());
}

TEST_CASE_FIXTURE(WithRig, "a keep-alive outlasts typed launches, copies and fills") {
    const Buffer<float> owned{context, 4};
    driver.set_pace(Pace::until_waited);
    std::optional<std::size_t> pending;
    {
        const KeepAlive owner{&owned, [&](const void*) { pending = driver.pending(); }};
        const auto borrowed = Buffer<float>::borrow(context, owned.get(), 4, owner);
        fill({}, stream, borrowed, 1, 4);
        borrowed.fill_async(0, stream);
    }
    CHECK(!pending);
    stream.synchronize();
    CHECK(pending == 0);
}

TEST_CASE_FIXTURE(WithRig, "a context's keep-alive goes with the objects made through that borrow") {
    auto token = std::make_shared<int>();
    const std::weak_ptr<int> alive = token;
    Stream made{Context::borrow(context.get(), std::move(token))};
    module.launch("idle", {}, made);
    CHECK(!alive.expired());
    made = {};
    CHECK(alive.expired());
}

TEST_CASE_FIXTURE(WithRig, "a borrowed stream may be destroyed before its wrapper and all that it used") {
    driver.add_gl_buffer(1, 64);
    driver.set_pace(Pace::until_waited);
    const Buffer<float> data{context, 4};
    const auto resource = GraphicsResource::from_gl_buffer(context, 1);
    GraphicsMapping mapping;
    Stream borrowed;
    {
        const RawStream theirs{context};
        mapping = resource.map(Stream::borrow(context, theirs.handle));
        borrowed = Stream::borrow(context, theirs.handle);
        fill({}, borrowed, data, 1, 4);
    }
}

TEST_CASE_FIXTURE(WithRig, "a mapping is unmapped after its uses on other streams") {
    driver.add_gl_buffer(1, 64);
    const Stream other{context};
    const auto resource = GraphicsResource::from_gl_buffer(context, 1);
    driver.hold(other.get());
    resource.map(stream).buffer<float>().fill_async(0, other);
    CHECK(!stream.done());
    driver.release(other.get());
    CHECK(stream.done());
}

TEST_CASE_FIXTURE(WithRig, "a loop that allocates, launches and drops runs in bounded memory") {
    driver.set_pace(Pace::until_waited);
    const std::size_t room = context.memory_info().free;
    for (const bool given_out : {false, true}) {
        for (int round = 0; round < 40; ++round) {
            const Buffer<float> data{context, 16 * mib};
            fill({}, stream, data, 1, given_out ? data.get() : 4);
            CHECK(room - context.memory_info().free <= (512 + 64) * mib);
            if (round == 7) {
                CHECK(blocked_call() == "");
            }
        }
        context.synchronize();
        driver.clear_records();
    }
}

TEST_CASE_FIXTURE(OnFake, "an allocation frees all that is queued before it reports that memory is short") {
    driver.set_total_memory(0, 8 * mib);
    const Rig rig;
    const Context other = Context::create(Device{0});
    driver.set_pace(Pace::until_waited);
    rig.launch_on(ManagedBuffer<float>{rig.context, mib / 2});
    rig.launch_on(Buffer<float>{rig.context, mib / 2});
    static_cast<void>(ManagedBuffer<char>{other, 2 * mib});
    CHECK(Buffer<char>(rig.context, 7 * mib).size() == 7 * mib);
}

TEST_CASE_FIXTURE(WithRig, "memory can be registered again while its last registration is queued") {
    const auto host = std::make_shared<std::vector<float>>(4);
    for (int twice = 0; twice < 2; ++twice) {
        CHECK_NOTHROW(RegisteredBuffer<float>(context, *host, {}, host));
    }
}

TEST_CASE_FIXTURE(OnFake, "the last owner of a context waits for what is queued, and for nothing else") {
    driver.set_pace(Pace::until_waited);
    CUcontext theirs = nullptr;
    check(api::cuDevicePrimaryCtxRetain(&theirs, 0));
    {
        const Launch last = Rig{}.launch_on(Buffer<float>{Context::borrow(theirs), 4});
        CHECK(driver.pending() != 0);
    }
    CHECK(driver.pending() == 0);
    CHECK(driver.count("cuModuleUnload") == 1);
    Stream{Context::borrow(theirs)}.wait(Stream{Context::borrow(theirs)});
    CHECK(driver.pending() != 0);
    check(api::cuDevicePrimaryCtxRelease(0));
}

TEST_CASE_FIXTURE(WithRig, "a launch, a drop and a wait make as many calls among a thousand idle streams and buffers") {
    const auto calls = [&] {
        driver.clear_records();
        for (int round = 0; round < 20; ++round) {
            launch_on(Buffer<float>{context, 4});
            launch_on(ManagedBuffer<float>{context, 4});
            stream.synchronize();
        }
        return driver.count(fake::any_call);
    };
    calls();
    const std::size_t few = calls();
    std::vector<std::pair<Stream, Buffer<float>>> idle;
    while (idle.size() < 1000) {
        const auto& [on, data] = idle.emplace_back(Stream{context}, Buffer<float>{context, 4});
        fill({}, on, data, 1, 4);
    }
    calls();
    CHECK(calls() == few);
}

TEST_CASE_FIXTURE(WithRig, "streams that come and go leave nothing behind") {
    for (int round = 0; round < 1000; ++round) {
        module.kernel<>("idle")({}, Stream{context});
    }
    CHECK(driver.count("cuEventCreate") < 100);
}

TEST_CASE_FIXTURE(OnFake, "a device without pools or concurrent managed access runs the same program") {
    driver.set_attribute(0, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0);
    driver.set_attribute(0, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 0);
    driver.set_pace(Pace::until_waited);
    const Rig rig;
    const ManagedBuffer<int> managed{rig.context, 2};
    managed.advise(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, rig.context.device());
    managed.prefetch_async(rig.context.device(), rig.stream);
    {
        const auto pooled = Buffer<int>::stream_ordered(rig.stream, 2);
        pooled.fill_async(7, rig.stream);
        managed.copy_from_async(pooled, rig.stream);
    }
    CHECK(blocked_call() == "");
    rig.stream.synchronize();
    CHECK(managed[1] == 7);
    CHECK(driver.count("cuMemFree") == 1);
}

TEST_CASE_FIXTURE(WithRig, "constant memory is registered as read-only only where the driver asks for that") {
    const std::array<int, 4> table{7};
    driver.fail("cuMemHostRegister", CUDA_ERROR_INVALID_VALUE);
    for (const bool read_only : {true, false}) {
        const RegisteredBuffer<const int> locked{context, table};
        const auto scope = context.make_current();
        unsigned flags = 0;
        check(api::cuMemHostGetFlags(&flags, const_cast<int*>(table.data())));
        CHECK(((flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0) == read_only);
    }
}

TEST_CASE_FIXTURE(WithRig, "handles are equal, and hash alike, if the driver's are") {
    const std::unordered_set<Stream> streams{stream, Stream::borrow(context, stream.get()), Stream{context}, Stream{}};
    CHECK(streams.size() == 3);
    CHECK(module == fill.module());
    CHECK(module != Module{});
    CHECK(std::unordered_set<Context>{context, Context::borrow(context.get())}.size() == 1);
}

TEST_CASE_FIXTURE(WithRig, "releasing callbacks that own objects does not nest") {
    driver.set_pace(Pace::until_waited);
    std::size_t depth = 0;
    std::size_t deepest = 0;
    for (int round = 0; round < 20; ++round) {
        const auto drop = [&](const Buffer<float>* data) {
            deepest = std::max(deepest, ++depth);
            delete data;
            --depth;
        };
        stream.add_callback([owned = std::shared_ptr<Buffer<float>>{new Buffer<float>{context, 4}, drop}] {});
    }
    stream.synchronize();
    CHECK(deepest == 1);
}

TEST_CASE_FIXTURE(WithRig, "the keep-alive of what was given out outlasts raw work") {
    const Buffer<float> owned{context, 4};
    const auto scope = context.make_current();
    driver.set_pace(Pace::until_waited);
    std::optional<std::size_t> pending;
    check(api::cuMemsetD8Async(
        Buffer<float>::borrow(context, owned.get(), 4, {&owned, [&](const void*) { pending = driver.pending(); }})
            .get(),
        0, 4, stream.get()));
    Stream{context}.synchronize();
    CHECK(pending == 0);
}

TEST_CASE_FIXTURE(OnFake, "a context may end while another one's end releases its last object") {
    driver.set_pace(Pace::until_waited);
    const Stream stream{Context::create(Device{0})};
    const auto data = Buffer<float>{Context::create(Device{0}), 4}.view();
    stream.add_callback([data] {});
    data.fill_async(0, stream);
    CHECK(driver.pending() != 0);
}

TEST_CASE_FIXTURE(OnFake, "other threads' drops do not end an allocation's wait for memory") {
    driver.set_total_memory(0, 8 * mib);
    const Rig rig;
    const std::array streams{Stream{rig.context}, Stream{rig.context}, Stream{rig.context}};
    for (const Stream& stream : streams) {
        driver.hold(stream.get());
        Buffer<char>{rig.context, 2 * mib}.fill_async(0, stream);
    }
    auto allocating = std::async(std::launch::async, [&] { return Buffer<char>{rig.context, 7 * mib}.size(); });
    for (const Stream& stream : streams) {
        while (driver.waiting() == 0 && allocating.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
            std::this_thread::yield();
        }
        for (int drops = 0; drops < 5; ++drops) {
            static_cast<void>(Buffer<char>{rig.context, 4});
        }
        driver.release(stream.get());
    }
    CHECK(allocating.get() == 7 * mib);
}

TEST_CASE_FIXTURE(WithRig, "another thread's finished stream does not keep the context busy") {
    const Stream theirs{context};
    CHECK(theirs.get() != nullptr);
    std::async(std::launch::async, [&] { module.kernel<>("idle")({}, theirs); }).get();
    static_cast<void>(PinnedBuffer<float>{context, 4});
    stream.synchronize();
    CHECK(driver.count("cuMemFreeHost") == 1);
}
