// Spreads a launch over the cores, if it is long enough to repay waking them.
#include "cpu/run/grid.hpp"

#include "cpu/run/spare_runners.hpp"
#include "objects/transfer/limits.hpp"
#include "objects/transfer/thread_pool.hpp"

#include <cushim/cpu.hpp>

#include <algorithm>
#include <vector>

namespace cushim::detail::cpu {
namespace {

using Clock = std::chrono::steady_clock;
using Nanoseconds = std::chrono::duration<double, std::nano>;

constexpr Nanoseconds repays_waking = std::chrono::microseconds{40};
/// Short pieces balance the load, and let a block that looks back at the one before it start early.
constexpr Nanoseconds piece_time = std::chrono::microseconds{30};
constexpr unsigned least_pieces_per_thread = 4;

constinit ThreadLimit kernel_limit{"CUSHIM_CPU_THREADS", ThreadPool::max_workers + 1};

ThreadPool& kernel_pool() noexcept {
    struct Kernels : ThreadPoolOf<ThreadPool::max_workers> {
        // Launches often come one after another.
        Kernels() noexcept
            : ThreadPoolOf{"cushim-cpu",
                           {.total = std::chrono::microseconds{200}, .busy = std::chrono::microseconds{20}}} {}
    };
    return lasting<Kernels>().pool;
}

/// What a thread of a kernel took in its last launch. It only guides, so kernels may push each other out.
class Pace {
public:
    explicit Pace(const Grid& grid) noexcept
        : code_{reinterpret_cast<std::uintptr_t>(grid.kernel->run)}, note_{notes[code_ / 16 % notes.size()]},
          threads_{static_cast<double>(grid.threads.x * grid.threads.y * grid.threads.z)} {
        if (note_.code.load(std::memory_order_relaxed) == code_) {
            per_thread_ = note_.per_thread.load(std::memory_order_relaxed);
            never_waits_ = note_.never_waits.load(std::memory_order_relaxed);
        }
    }

    [[nodiscard]] Nanoseconds time_for(std::uint64_t blocks) const noexcept {
        return Nanoseconds{per_thread_ * threads_ * static_cast<double>(blocks)};
    }

    [[nodiscard]] bool never_waits() const noexcept { return never_waits_; }

    void learn(std::uint64_t blocks, Nanoseconds time, const Runner& runner) noexcept {
        never_waits_ = runner.run_row != nullptr;
        note_.never_waits.store(never_waits_, std::memory_order_relaxed);
        per_thread_ = std::max(time.count() / threads_ / static_cast<double>(blocks), 0.01);
        note_.per_thread.store(per_thread_, std::memory_order_relaxed);
        note_.code.store(code_, std::memory_order_relaxed);
    }

private:
    struct Note {
        std::atomic<std::uintptr_t> code;
        std::atomic<double> per_thread;
        std::atomic<bool> never_waits;
    };
    static constinit inline std::array<Note, 251> notes{};

    std::uintptr_t code_;
    Note& note_;
    double threads_;
    double per_thread_{1};
    bool never_waits_{false};
};

/// The text is short enough to need none.
Fault no_memory() {
    return {CUDA_ERROR_LAUNCH_FAILED, "lacked memory"};
}

/// Blocks in one or more ranges. A thread takes pieces from the start of its own range, and then of the lowest that is
/// left. So a block that waits for an earlier one never waits for a thread that does not come.
class SharedBlocks final : public Task {
public:
    SharedBlocks(const Grid& grid, std::uint64_t first, std::uint64_t end, unsigned threads, const Pace& pace,
                 std::optional<Fault>& fault)
        : Task{threads - 1}, grid_{grid}, fault_{fault},
          piece_{std::max<std::uint64_t>(1, std::min((end - first) / threads / least_pieces_per_thread,
                                                     static_cast<std::uint64_t>(piece_time / pace.time_for(1))))},
          // With a range of its own, a thread finds its data in its cache from the last launch. Blocks that wait
          // for each other need one range, or they would run one at a time.
          ranges_(pace.never_waits() ? threads : 1) {
        const std::uint64_t each = (end - first) / ranges_.size();
        for (Range& range : ranges_) {
            range.next.store(first, std::memory_order_relaxed);
            range.end = first += each;
        }
        ranges_.back().end = end;
        allow(threads - 1);
    }

    /// Gives the number of blocks that it ran. The caller's range is 0.
    std::uint64_t work(Runner& runner, std::size_t own) noexcept {
        std::uint64_t done = drain(runner, ranges_[own % ranges_.size()]);
        for (Range& range : ranges_) {
            done += drain(runner, range);
        }
        return done;
    }

private:
    struct alignas(64) Range {
        std::atomic<std::uint64_t> next;
        std::uint64_t end;
    };

    void run(std::size_t /*piece*/) noexcept override {
        static constinit std::atomic<unsigned> workers_seen{0};
        static constinit thread_local unsigned own_range{0};
        own_range = own_range != 0 ? own_range : ++workers_seen;
        if (const TakenRunner runner = take_runner()) {
            work(*runner, own_range);
        }
    }

    std::uint64_t drain(Runner& runner, Range& range) noexcept {
        std::uint64_t done = 0;
        while (range.next.load(std::memory_order_relaxed) < range.end && !stopped_.load(std::memory_order_relaxed)) {
            const std::uint64_t first = std::min(range.next.fetch_add(piece_, std::memory_order_relaxed), range.end);
            const std::uint64_t count = std::min(piece_, range.end - first);
            if (auto fault = runner.run(grid_, first, count, stopped_); fault && !stopped_.exchange(true)) {
                fault_ = std::move(fault);
            }
            done += count;
        }
        return done;
    }

    const Grid& grid_;
    std::optional<Fault>& fault_;
    const std::uint64_t piece_;
    std::vector<Range> ranges_;
    std::atomic<bool> stopped_{false};
};

/// Gives the number of threads that will work, the caller included.
unsigned start_threads(std::uint64_t blocks) {
    const platform::CpuSet cpus = platform::allowed_cpus();
    const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(kernel_limit.threads_on(cpus), blocks));
    return threads > 1 && kernel_pool().start_workers(threads - 1, cpus) ? threads : 1;
}

std::optional<Fault> spread(Runner& runner, const Grid& grid, std::uint64_t first, std::uint64_t end, unsigned threads,
                            Pace& pace) {
    std::optional<Fault> fault;
    {
        auto owned = std::make_unique<SharedBlocks>(grid, first, end, threads, pace, fault);
        SharedBlocks& shared = *owned;
        const RunningTask running{kernel_pool(), std::move(owned), threads - 1};
        const auto start = Clock::now();
        if (const std::uint64_t done = shared.work(runner, 0); done != 0) {
            pace.learn(done, Clock::now() - start, runner);
        }
    }
    return fault;
}

} // namespace

std::optional<Fault> run_grid(const Grid& grid) noexcept try {
    const std::uint64_t blocks = std::uint64_t{grid.blocks.x} * grid.blocks.y * grid.blocks.z;
    const std::atomic<bool> never_stopped{false};
    const TakenRunner runner = take_runner();
    if (!runner) {
        return no_memory();
    }
    if (blocks <= 1) {
        return runner->run(grid, 0, blocks, never_stopped);
    }

    // A launch that is expected to be short runs here in ever larger pieces, until it has proved long.
    Pace pace{grid};
    Nanoseconds spent{};
    for (std::uint64_t done = 0; done < blocks;) {
        std::uint64_t count = blocks - done;
        if (pace.time_for(count) < repays_waking || (done != 0 && spent < repays_waking)) {
            count = std::min(count, std::max(blocks / 64, 3 * done + 1));
        } else if (const unsigned threads = start_threads(count); threads > 1) {
            return spread(*runner, grid, done, blocks, threads, pace);
        }
        const auto start = Clock::now();
        if (auto fault = runner->run(grid, done, count, never_stopped)) {
            return fault;
        }
        const Nanoseconds time = Clock::now() - start;
        pace.learn(count, time, *runner);
        spent += time;
        done += count;
    }
    return std::nullopt;
} catch (const std::bad_alloc&) {
    return no_memory();
}

} // namespace cushim::detail::cpu

void cushim::set_cpu_thread_limit(std::optional<unsigned> limit) noexcept {
    detail::cpu::kernel_limit.set(limit);
}

unsigned cushim::cpu_threads() {
    return detail::cpu::kernel_limit.threads_on(platform::allowed_cpus());
}
