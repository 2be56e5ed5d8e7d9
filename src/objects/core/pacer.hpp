// The pauses of a thread that polls.
//
//     for (Pacer pacer{timeout}; !ready() && pacer.pause();) {}
#pragma once

#include "platform/threads.hpp"

#include <cushim/detail/timeout.hpp>

#include <chrono>

namespace cushim::detail {

/// Spins at first, and then sleeps. Each pause is a small part of the time so far, so a wait ends late by about a
/// fiftieth of its length at most. It calls no driver.
class Pacer {
public:
    /// By then, half of the shortest sleep is that small a part.
    static constexpr Timeout usual_spin = 20 * platform::shortest_sleep;

    explicit Pacer(Timeout timeout = no_timeout, Timeout spin = usual_spin) noexcept : timeout_{timeout}, spin_{spin} {}

    /// False, at once, if the time is up. No pause reaches beyond that, so the last poll is made at the deadline.
    bool pause() noexcept;
    /// From the first pause to the start of the last.
    [[nodiscard]] Timeout elapsed() const noexcept { return elapsed_; }
    /// Begins another wait.
    void reset() noexcept { *this = Pacer{timeout_, spin_}; }

private:
    Timeout timeout_;
    Timeout spin_;
    std::chrono::steady_clock::time_point start_{};
    Timeout elapsed_{};
};

} // namespace cushim::detail
