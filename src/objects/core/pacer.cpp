#include "objects/core/pacer.hpp"

#include "platform/processor.hpp"

#include <algorithm>
#include <thread>

namespace cushim::detail {

bool Pacer::pause() noexcept {
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    const Clock::time_point now = Clock::now();
    if (start_ == Clock::time_point{}) {
        start_ = now;
    }
    elapsed_ = now - start_;
    const Timeout left = timeout_ - elapsed_;
    if (left <= 0s) {
        return false;
    }
    if (elapsed_ < spin_) {
        // With more threads than CPUs, the work may be waiting for one that needs this CPU.
        if (elapsed_ > 50us) {
            std::this_thread::yield();
        }
        // The gaps leave the driver's locks to threads that launch.
        const Timeout gap = std::min(elapsed_ / 128, left);
        while (Clock::now() - now < gap) {
            platform::spin_once();
        }
        return true;
    }
    // Waking takes 5 to 8 us of CPU time, so a poll every 180 us takes under a twentieth of a core.
    const Timeout period = std::clamp<Timeout>(elapsed_ / 8192, std::min<Timeout>(elapsed_ / 32, 180us), 1ms);
    const Timeout asked = std::clamp<Timeout>(std::min(period, left) - platform::shortest_sleep, 1us, 1ms);
    platform::sleep_for(std::chrono::duration_cast<std::chrono::nanoseconds>(asked));
    return true;
}

} // namespace cushim::detail
