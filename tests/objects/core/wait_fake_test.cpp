// Waits and on_done, where the fake scripts a failure or counts the calls.
#include "objects/fixture.hpp"

#include "objects/core/pacer.hpp"
#include "objects/core/stream_state.hpp"

#include <future>
#include <mutex>
#include <thread>

using namespace cushim;
using namespace cushim::test;
using namespace std::chrono_literals;

TEST_CASE_FIXTURE(WithRig, "on the fake a wait is one blocking call, and a wait with a time-out is none") {
    driver.set_pace(fake::Pace::until_waited);
    const Launch launch = module.launch("idle", {}, stream);
    CHECK(!launch.wait_for(1ms));
    CHECK(!stream.wait_for(1ms));
    CHECK(blocked_call() == "");
    driver.clear_records();
    stream.synchronize();
    CHECK(blocked_call() == "cuStreamSynchronize");
    CHECK(driver.count("cuStreamQuery") == 0);
}

TEST_CASE_FIXTURE(WithRig, "an exception put into a stream's order reaches the next wait that follows, once") {
    const Launch before = module.launch("idle", {}, stream);
    detail::fail_next_wait(detail::state_of(stream), std::make_exception_ptr(std::range_error{"lost"}));
    const Launch after = module.launch("idle", {}, stream);
    CHECK_NOTHROW(before.wait());
    CHECK_NOTHROW(Stream{context}.synchronize());
    CHECK_THROWS_AS(after.wait(), std::range_error);
    CHECK_NOTHROW(stream.synchronize());
}

TEST_CASE_FIXTURE(OnFake, "on_done is told of a fault once, whether that comes before or after the call") {
    std::mutex mutex;
    std::vector<Error> told;
    const auto note = [&](const Error* failure) {
        const std::scoped_lock lock{mutex};
        told.push_back(failure != nullptr ? *failure : Error{CUDA_SUCCESS, "none"});
    };
    {
        const Rig rig;
        driver.set_pace(fake::Pace::until_released);
        driver.fault_next_launch();
        rig.module.launch("idle", {}, rig.stream);
        std::promise<void> reached;
        rig.stream.on_done([&](const Error* failure) {
            note(failure);
            reached.set_value();
        });
        rig.stream.on_done(note);
        driver.set_pace(fake::Pace::immediate);
        reached.get_future().wait();
        CHECK_ERROR(rig.stream.wait_for(1s), "CUDA_ERROR_ILLEGAL_ADDRESS");
        // The function does not run inside the call.
        const std::scoped_lock lock{mutex};
        for (int i = 0; i < 3; ++i) {
            rig.stream.on_done(note);
        }
    }
    CHECK(told.size() == 5);
    for (const Error& error : told) {
        CHECK(error.kind() == ErrorKind::device_fault);
        CHECK(contains(error.what(), "newest first: \"idle\""));
    }
}

TEST_CASE_FIXTURE(WithRig, "an on_done that throws does not run its function or keep it") {
    const auto runs = std::make_shared<int>();
    driver.fail("cuStreamAddCallback", CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR(stream.on_done([runs](const Error*) { ++*runs; }), "cuStreamAddCallback", "OUT_OF_MEMORY");
    stream.synchronize();
    CHECK(*runs == 0);
    CHECK(runs.use_count() == 1);
}

TEST_CASE("a pacer pauses until its time is up, ever less often") {
    const auto start = std::chrono::steady_clock::now();
    detail::Pacer pacer{30ms, 1ms};
    int late_pauses = 0;
    while (pacer.pause()) {
        late_pauses += pacer.elapsed() > 20ms ? 1 : 0;
    }
    CHECK(std::chrono::steady_clock::now() - start >= 30ms);
    // One that spun would pause thousands of times.
    CHECK(late_pauses < 1000);
    pacer.reset();
    CHECK(pacer.pause());
}
