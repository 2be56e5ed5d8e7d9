#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace cushim::platform {

inline std::int64_t steady_nanoseconds() noexcept {
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds{1};
}

/// `steady_nanoseconds` for one thread, at half the cost on x86-64. It asks that about once a millisecond, and between
/// goes by the processor's counter, at the rate that it last saw. So a counter that jumps does no lasting harm.
class ThreadClock {
public:
    /// Never less than before.
    std::int64_t now() noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
        const std::uint64_t ticks = __builtin_ia32_rdtsc();
        const std::uint64_t passed = ticks - anchor_ticks_;
        last_ = std::max(last_, passed < period && rate_ != 0
                                    ? anchor_ + static_cast<std::int64_t>(passed * rate_ >> rate_bits)
                                    : ask(ticks));
        return last_;
    }

private:
    static constexpr std::uint64_t period = std::uint64_t{1} << 21U;
    static constexpr unsigned rate_bits = 32;

    [[gnu::noinline]] std::int64_t ask(std::uint64_t before) noexcept {
        // More than this, and the thread was interrupted between the two readings.
        constexpr std::uint64_t longest_reading = 1024;
        const std::int64_t time = steady_nanoseconds();
        const std::uint64_t reading = __builtin_ia32_rdtsc() - before;
        if (const std::uint64_t ticks = before + (reading / 2);
            reading < longest_reading && ticks - anchor_ticks_ >= period) {
            const double rate = static_cast<double>(time - anchor_) / static_cast<double>(ticks - anchor_ticks_);
            // No counter is so slow, unless it has stood still.
            rate_ = anchor_ != 0 && rate < 2 ? static_cast<std::uint64_t>(rate * (std::uint64_t{1} << rate_bits)) : 0;
            anchor_ticks_ = ticks;
            anchor_ = time;
        }
        return time;
    }

    std::uint64_t anchor_ticks_ = 0;
    std::int64_t anchor_ = 0;
    /// Nanoseconds for each tick, in fixed point; 0 until there have been two anchors.
    std::uint64_t rate_ = 0;
    std::int64_t last_ = 0;
#else
        return steady_nanoseconds();
    }
#endif
};

} // namespace cushim::platform
