// Runs blocks on the calling thread. A block is a loop over its threads until one waits; the rest are then fibers.
// runner.cpp has the loops, and scheduler.cpp the fibers.
#pragma once

#include "cpu/run/grid.hpp"
#include "cpu/run/warp.hpp"
#include "platform/call_paths.hpp"

#include <atomic>
#include <initializer_list>
#include <memory>
#include <span>

namespace cushim::detail::cpu {

class Runner : public Blocks { // NOLINT(clang-analyzer-optin.performance.Padding)
public:
    /// Throws `std::bad_alloc`.
    Runner();
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner();

    /// Runs `count` blocks from number `first`, where x counts fastest. Gives up without a fault once `stopped` is set.
    [[nodiscard]] std::optional<Fault> run(const Grid& grid, std::uint64_t first, std::uint64_t count,
                                           const std::atomic<bool>& stopped) noexcept;

    // For the running thread.
    void barrier();
    void counting_barrier(bool predicate);
    void warp_call(WarpCall kind, unsigned mask, std::uint64_t value, unsigned source);
    void active_mask(const void* return_address);
    void yield();
    /// Adds the block and the thread to the text.
    [[noreturn]] void fail(CUresult code, std::initializer_list<const char*> text);

private:
    using Next = platform::Registers*;

    /// A `platform::ChooseFiber` that calls a member.
    template <Next (Runner::*Choose)()>
    static CUSHIM_FIBER_CALL Next choose(void* blocks) {
        return (static_cast<Runner*>(static_cast<Blocks*>(blocks))->*Choose)();
    }

    void loop();
    void number_lanes() noexcept;
    void run_rows(unsigned end);
    void advance(unsigned blocks) noexcept;
    Next start_loop();
    Next abandon() { return stack_.abandon(); }
    [[noreturn]] void stop_for_good();
    Next fail_block(const std::string& text);
    [[nodiscard]] std::string describe_deadlock() const;

    [[nodiscard]] Lane& lane(unsigned number) noexcept {
        return warps_[number / warp_lanes].lanes[number % warp_lanes];
    }
    [[nodiscard]] Lane& own_lane() const noexcept { return *static_cast<Lane*>(thread); }
    void become_fibers();
    void wait();
    static CUSHIM_FIBER_CALL void stop_for_chosen(void* blocks);
    Next after_wait();
    Next after_choice();
    Next after_return();
    Lane& choose_lane() noexcept;
    Next go_on();
    Next out_of_room();
    Next next_in_block();
    [[nodiscard]] bool release_barrier() noexcept;
    [[nodiscard]] bool release_yielded() noexcept;
    [[nodiscard]] bool has_waited_too_long() noexcept;
    [[nodiscard]] std::span<Warp> warps() noexcept { return {warps_.data(), warp_count_}; }

    platform::FiberStack stack_;
    void (*kernel_)(Blocks&){};
    const std::atomic<bool>* stopped_{};
    /// With the one that is running.
    std::uint64_t blocks_left_{};
    unsigned block_threads_{};
    /// Stands for the threads of a row.
    Thread row_{};
    std::optional<Fault> fault_;

    // The block that has become fibers.
    bool in_fibers_{false};
    bool has_had_fibers_{false};
    Warp* warp_{};
    /// The one before the chosen lane, until it is saved.
    Lane* stopping_{};
    unsigned lane_{};
    unsigned warp_count_{};
    /// The threads at a counting barrier, and those of them that gave true.
    unsigned counting_{};
    unsigned counted_{};
    /// Since a barrier, or since all threads polled: the turns of those that poll, and how long others have waited.
    unsigned idle_turns_{};
    std::chrono::steady_clock::duration waited_{};
    std::chrono::steady_clock::time_point last_look_;
    std::chrono::milliseconds patience_{};
    /// The block size for which the lanes have their indices.
    Index numbered_for_{};
    platform::CallPaths paths_;
    std::array<Warp, max_block_threads / warp_lanes> warps_;
    alignas(1024) std::array<std::byte, max_shared_bytes> shared_;
};

} // namespace cushim::detail::cpu
