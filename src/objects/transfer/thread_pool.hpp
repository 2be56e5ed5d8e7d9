// The threads that help with copies. One thread pool serves every context. Its threads never call the driver, sleep
// when there is no task, and end at exit or when this binary is unloaded.
#pragma once

#include "platform/threads.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>

namespace cushim::detail {

/// The most threads on one task, its caller included.
inline constexpr unsigned max_task_threads = 16;

/// Waits for another thread: busily at first, and more politely the longer it takes.
class Backoff {
public:
    /// The default suits a caller, who would otherwise hand its CPU to some stranger for a whole time slice.
    explicit Backoff(std::chrono::microseconds busy_for = std::chrono::milliseconds{1}) noexcept
        : busy_for_{busy_for} {}

    void wait() noexcept;
    void reset() noexcept { since_ = {}; }

private:
    std::chrono::microseconds busy_for_;
    std::chrono::steady_clock::time_point since_;
};

/// Numbered pieces of work, handed out in order to whichever thread is free.
class Task { // NOLINT(clang-analyzer-optin.performance.Padding)
public:
    explicit Task(std::size_t pieces) noexcept : pieces_{pieces} {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    virtual ~Task() = default;

    /// Lets the pieces below `limit` start. At first none may.
    void allow(std::size_t limit) noexcept { limit_.store(limit, std::memory_order_release); }
    /// Does the next piece. False if none may start now.
    bool step() noexcept;

private:
    friend class ThreadPool;
    friend class RunningTask;

    virtual void run(std::size_t piece) noexcept = 0;
    [[nodiscard]] bool has_pieces() const noexcept { return next_.load(std::memory_order_relaxed) < pieces_; }

    const std::size_t pieces_;
    std::atomic<std::size_t> limit_{0};
    alignas(64) std::atomic<std::size_t> next_{0};
    std::atomic<std::size_t> finished_{0};
    // The thread pool's lock guards these.
    alignas(64) unsigned wanted_{};
    unsigned workers_{};
    bool ended_{false};
    Task* link_{};
};

/// Starts threads until there are `workers`, and keeps them all to `cpus`. False if there is not even one.
[[nodiscard]] bool start_workers(unsigned workers, const platform::CpuSet& cpus) noexcept;

/// While it lives, up to `workers` of the workers work on the task. They may come late or never, so the caller
/// takes steps too. Its end cancels the pieces that have not started, and waits for those that have.
///
/// The thread pool takes the task over, so that nobody waits for a worker that has nothing in hand but has lost its
/// CPU.
class RunningTask {
public:
    RunningTask(std::unique_ptr<Task> task, unsigned workers) noexcept;
    RunningTask(const RunningTask&) = delete;
    RunningTask& operator=(const RunningTask&) = delete;
    ~RunningTask();

private:
    Task& task_;
};

} // namespace cushim::detail
