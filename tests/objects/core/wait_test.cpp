// Waits with a time-out, long waits and on_done. These cases run on any device.
#include "objects/device.hpp"
#include "support/errors.hpp"

#include <cushim/cushim.hpp>

#include <atomic>
#include <future>
#include <limits>
#include <map>
#include <thread>

using namespace cushim;
using namespace cushim::test;
using namespace std::chrono_literals;

namespace {

/// A stream whose work waits at numbered gates, which the host opens in order.
struct GatedStream {
    GatedStream() {
        open(0);
        exec.launch(stream).wait();
    }
    GatedStream(const GatedStream&) = delete;
    GatedStream& operator=(const GatedStream&) = delete;
    ~GatedStream() { open(1'000'000); }

    void add_gate(unsigned number) const { stream.wait_value(word.device_view(), number); }
    void open(unsigned number) const { std::atomic_ref{word[0]} = number; }

    Context context{test_device()};
    Stream stream{context};
    PinnedBuffer<unsigned> word{context, 1, {.mapped = true}};
    Buffer<int> data{context, 1};
    GraphExec exec = Graph::capture(stream, [&] { data.fill_async(7, stream); }).instantiate();
};

/// Checks a thing whose work is behind gate 1.
template <class Waitable>
void check_time_outs(const GatedStream& rig, const Waitable& waitable) {
    CHECK(!waitable.wait_for(0s));
    CHECK(!waitable.wait_for(-1ms));
    CHECK(!waitable.wait_for(std::chrono::hours::min()));
    CHECK(!waitable.wait_for(std::chrono::duration<float, std::pico>{1}));
    const auto start = std::chrono::steady_clock::now();
    CHECK(!waitable.wait_for(5ms));
    CHECK(std::chrono::steady_clock::now() - start >= 5ms);
    CHECK_ERROR(waitable.wait_for(std::chrono::duration<double>{std::numeric_limits<double>::quiet_NaN()}),
                "::wait_for", "not a number");

    const auto opener = std::async(std::launch::async, [&] {
        std::this_thread::sleep_for(5ms);
        rig.open(1);
    });
    CHECK(waitable.wait_for(std::chrono::hours::max()));
    CHECK(waitable.done());
    CHECK(waitable.wait_for(-1s));
    CHECK(waitable.wait_for(std::chrono::nanoseconds::max()));
    CHECK(waitable.wait_for(std::chrono::duration<double>{std::numeric_limits<double>::infinity()}));
}

/// What an `on_done` was told: "" for success.
std::future<std::string> outcome_on(const Stream& stream) {
    const auto told = std::make_shared<std::promise<std::string>>();
    stream.on_done([told](const Error* failure) { told->set_value(failure != nullptr ? failure->what() : ""); });
    return told->get_future();
}

} // namespace

TEST_CASE("wait_for takes any duration, and is false until the work is done") {
    NEED_DEVICE();
    const GatedStream rig;
    rig.add_gate(1);
    SUBCASE("a stream") {
        check_time_outs(rig, rig.stream);
    }
    SUBCASE("an event") {
        check_time_outs(rig, rig.stream.record());
    }
    SUBCASE("an event that blocks") {
        check_time_outs(rig, rig.stream.record({.blocking_sync = true}));
    }
    SUBCASE("a launch") {
        check_time_outs(rig, rig.exec.launch(rig.stream));
    }
}

TEST_CASE("wait_for rethrows a callback's exception only when it succeeds, and refuses what was captured") {
    NEED_DEVICE();
    const GatedStream rig;
    const auto check_once = [&](unsigned gate, const auto& waitable) {
        CHECK(!waitable.wait_for(1ms));
        rig.open(gate);
        CHECK_THROWS_AS(waitable.wait_for(20s), std::range_error);
        CHECK(waitable.wait_for(20s));
    };
    const auto fail_before = [&](unsigned gate) {
        rig.stream.add_callback([] { throw std::range_error{"failed"}; });
        rig.add_gate(gate);
    };
    fail_before(1);
    check_once(1, rig.stream);
    fail_before(2);
    check_once(2, rig.stream.record());
    fail_before(3);
    check_once(3, rig.exec.launch(rig.stream));

    const Graph graph = Graph::capture(rig.stream, [&] {
        rig.data.fill_async(8, rig.stream);
        CHECK_ERROR(rig.stream.wait_for(1s), "Stream::wait_for", "capturing");
        CHECK_ERROR(rig.stream.record().wait_for(1s), "Event::wait_for", "capturing");
        CHECK_ERROR(outcome_on(rig.stream), "Stream::on_done", "capturing", "add_callback");
    });
    CHECK(graph.instantiate().launch(rig.stream).wait_for(20s));
    CHECK(rig.data.to_vector(rig.stream).front() == 8);

    CHECK_ERROR(Stream{}.wait_for(1s), "empty");
    CHECK_ERROR(Event{}.wait_for(1s), "empty");
    CHECK_ERROR(Launch{}.wait_for(1s), "empty");
}

TEST_CASE("a loop of time-outs does not fill the stream's queue") {
    NEED_DEVICE();
    const GatedStream rig;
    rig.add_gate(1);
    int finished = 0;
    for (int i = 0; i < 1100; ++i) {
        finished += rig.stream.wait_for(120us) ? 1 : 0;
    }
    CHECK(finished == 0);
}

TEST_CASE("a wait ends though another thread keeps the stream busy") {
    NEED_DEVICE();
    const std::map<std::string, std::function<bool(const Stream&, const Event&)>> waits{
        {"wait_for", [](const Stream& stream, const Event&) { return stream.wait_for(20s); }},
        {"synchronize", [](const Stream& stream, const Event&) { return stream.synchronize(), true; }},
        {"event", [](const Stream&, const Event& event) { return event.synchronize(), true; }},
    };
    for (const auto& each : waits) {
        CAPTURE(each.first);
        const GatedStream rig;
        rig.add_gate(1);
        const Event event = rig.stream.record();
        auto waiter = std::async(std::launch::async, each.second, rig.stream, event);
        unsigned gate = 1;
        for (; gate < 2000 && waiter.wait_for(2ms) == std::future_status::timeout; ++gate) {
            rig.add_gate(gate + 1);
            event.record(rig.stream);
            rig.open(gate);
        }
        rig.open(gate);
        CHECK(gate < 2000);
        CHECK(waiter.get());
    }
}

TEST_CASE("a wait leaves a capture intact that another thread begins on its stream") {
    NEED_DEVICE();
    const GatedStream rig;
    rig.add_gate(1);
    auto waiter = std::async(std::launch::async, [&] { return attempt([&] { return rig.stream.wait_for(20s); }); });
    CHECK(waiter.wait_for(20ms) == std::future_status::timeout);
    const Graph graph = Graph::capture(rig.stream, [&] {
        rig.data.fill_async(9, rig.stream);
        std::this_thread::sleep_for(2ms);
        rig.open(1);
        waiter.wait();
    });
    // It is refused if it came after the capture's beginning.
    const auto waited = waiter.get();
    CHECK((waited ? *waited : waited.error().code() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    graph.instantiate().launch(rig.stream);
    CHECK(rig.data.to_vector(rig.stream).front() == 9);
}

TEST_CASE("long waits of every kind end after the work, on many threads at once") {
    NEED_DEVICE();
    const GatedStream rig;
    rig.add_gate(1);
    const Launch launch = rig.exec.launch(rig.stream);
    const Event event = rig.stream.record();
    const std::vector<std::function<void()>> waits{
        [&] { rig.stream.synchronize(); },  [&] { event.synchronize(); },          [&] { launch.wait(); },
        [&] { rig.context.synchronize(); }, [&] { rig.data.fill(7, rig.stream); },
    };
    std::atomic<int> ended{0};
    std::vector<std::future<void>> waiters;
    waiters.reserve(2 * waits.size());
    for (std::size_t i = 0; i < 2 * waits.size(); ++i) {
        waiters.push_back(std::async(std::launch::async, [&, i] {
            waits[i % waits.size()]();
            ++ended;
        }));
    }
    std::this_thread::sleep_for(30ms);
    CHECK(ended == 0);
    rig.open(1);
    for (auto& waiter : waiters) {
        CHECK_NOTHROW(waiter.get());
    }
}

TEST_CASE("on_done runs in the stream's order, though nobody waits") {
    NEED_DEVICE();
    const GatedStream rig;
    const PinnedBuffer<int> result{rig.context, 1};
    result[0] = 0;
    rig.add_gate(1);
    rig.data.copy_to_async(result, rig.stream);
    std::vector<int> seen;
    rig.stream.on_done([&](const Error* failure) { seen.push_back(failure == nullptr ? result[0] : -1); });
    rig.stream.add_callback([&] { seen.push_back(1); });
    auto last = outcome_on(rig.stream);
    CHECK(last.wait_for(5ms) == std::future_status::timeout);
    rig.open(1);
    CHECK(last.get() == "");
    CHECK(seen == std::vector{7, 1});
    rig.stream.synchronize();
    CHECK(seen.size() == 2);
    CHECK_ERROR(rig.stream.on_done({}), "Stream::on_done", "empty");
}

TEST_CASE("on_done takes the exceptions before it, and no others") {
    NEED_DEVICE();
    const GatedStream rig;
    const Stream other{rig.context};
    rig.stream.add_callback([] { throw std::range_error{"first"}; });
    rig.stream.add_callback([] { throw 2; }); // NOLINT(hicpp-exception-baseclass)
    rig.stream.add_callback([] {});
    CHECK(outcome_on(other).get() == "");
    CHECK(contains(outcome_on(rig.stream).get(), "an earlier callback threw: first"));
    CHECK(outcome_on(rig.stream).get() == "");
    CHECK_NOTHROW(rig.context.synchronize());

    const Error own{CUDA_ERROR_OUT_OF_MEMORY, "decode"};
    rig.stream.add_callback([&] { throw Error{own}; });
    other.wait(rig.stream);
    CHECK(outcome_on(other).get() == own.what());
}

TEST_CASE("what on_done throws goes to the next wait or on_done") {
    NEED_DEVICE();
    const GatedStream rig;
    rig.stream.on_done([](const Error*) { throw std::range_error{"handler"}; });
    CHECK_THROWS_AS(rig.stream.synchronize(), std::range_error);
    rig.stream.on_done([&](const Error*) { rig.stream.on_done([](const Error*) {}); });
    CHECK(contains(outcome_on(rig.stream).get(), "must not call CUDA"));
    CHECK_NOTHROW(rig.stream.synchronize());
}

TEST_CASE("each on_done of several threads runs once, by the context's end, and is then released") {
    NEED_DEVICE();
    std::atomic<int> successes{0};
    const auto owned = std::make_shared<int>();
    {
        const Context context{test_device()};
        const auto serve = [&] {
            const Stream stream{context};
            for (int i = 0; i < 50; ++i) {
                stream.on_done([&, owned](const Error* failure) { successes += failure == nullptr ? 1 : 0; });
            }
        };
        const std::array threads{std::async(std::launch::async, serve), std::async(std::launch::async, serve)};
        serve();
    }
    CHECK(successes == 150);
    CHECK(owned.use_count() == 1);
}
