#include "platform/thread_clock.hpp"

#include <doctest/doctest.h>

#include <thread>

TEST_CASE("a thread's clock never goes back, and keeps to the steady clock across sleeps") {
    using cushim::platform::steady_nanoseconds;
    constexpr std::int64_t tolerance = 20'000;
    cushim::platform::ThreadClock clock;
    std::int64_t last = 0;
    std::int64_t worst = 0;
    bool went_back = false;
    for (int round = 0; round < 6; ++round) {
        for (const std::int64_t end = steady_nanoseconds() + 4'000'000; last < end;) {
            const std::int64_t before = steady_nanoseconds();
            const std::int64_t now = clock.now();
            worst = std::max({worst, before - now, now - steady_nanoseconds()});
            went_back = went_back || now < last;
            last = now;
        }
        std::this_thread::sleep_for(std::chrono::microseconds{700 * round});
    }
    CHECK(!went_back);
    CHECK(worst <= tolerance);
}
