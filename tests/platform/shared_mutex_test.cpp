#include "platform/shared_mutex.hpp"
#include "support/test.hpp"

#include <array>
#include <atomic>
#include <thread>

TEST_CASE("a new shared mutex keeps apart the threads that reach it together") {
    for (int round = 0; round < 50; ++round) {
        cushim::platform::SharedMutex mutex;
        std::array<std::thread, 4> threads;
        std::atomic<std::size_t> started{0};
        std::atomic<int> inside{0};
        std::atomic<int> overlaps{0};
        for (std::thread& thread : threads) {
            thread = std::thread{[&] {
                for (++started; started < threads.size();) {
                    std::this_thread::yield();
                }
                const std::scoped_lock lock{mutex};
                overlaps += inside++;
                std::this_thread::yield();
                --inside;
            }};
        }
        for (std::thread& thread : threads) {
            thread.join();
        }
        REQUIRE(overlaps == 0);
    }
}
