// Threads that help a caller. One thread pool serves the copies of every context, and another the CPU's kernels. Their
// threads never call the driver, sleep when there is no task, and end at exit or when this binary is unloaded.
#pragma once

#include "platform/process.hpp"
#include "platform/threads.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <span>

namespace cushim::detail {

/// The most threads on one copy, its caller included.
inline constexpr unsigned max_copy_threads = 16;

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

/// For a mutex that is held so briefly that going to sleep for it would cost far more than waiting.
[[nodiscard]] std::unique_lock<std::mutex> lock_spinning(std::mutex& mutex, int attempts) noexcept;

/// Numbered pieces of work, handed out in order to whichever thread is free.
class Task { // NOLINT(clang-analyzer-optin.performance.Padding)
public:
    explicit Task(std::size_t pieces) noexcept : pieces_{pieces} {}
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    virtual ~Task() = default;

    [[nodiscard]] std::size_t pieces() const noexcept { return pieces_; }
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
    /// Those that hold it. It grows only under the thread pool's lock.
    std::atomic<unsigned> workers_{0};
    // That lock guards these.
    alignas(64) unsigned wanted_{};
    bool ended_{false};
    Task* link_{};
};

class ThreadPool {
public:
    static constexpr unsigned max_workers = 255;

    struct alignas(64) Worker {
        ThreadPool* pool{};
        platform::Thread thread;
        /// Guarded by the thread pool's lock.
        bool idle{false};
        /// While it lingers this is its own address. A new task is put here, so that workers do not queue for the
        /// pool's lock.
        std::atomic<void*> handed{nullptr};
        // A lock for each, so that workers which wake together do not queue for one.
        std::mutex mutex;
        std::condition_variable wake_up;
        bool woken{false};
    };

    /// How long a worker looks for another task before it sleeps, and for how much of that it keeps its CPU. One that
    /// has given its CPU to a busy thread comes back much later than one that is woken.
    struct Linger {
        std::chrono::microseconds total;
        std::chrono::microseconds busy;
    };

    ThreadPool(std::span<Worker> workers, const char* name, Linger linger) noexcept
        : workers_{workers}, name_{name}, linger_{linger} {}

    /// Starts threads until there are `workers`, and keeps them all to `cpus`. False if there is not even one.
    [[nodiscard]] bool start_workers(unsigned workers, const platform::CpuSet& cpus) noexcept;

    /// Ends the workers. A task that is under way on another thread goes on alone.
    void close() noexcept;

private:
    friend class RunningTask;

    void begin(Task& task, unsigned workers) noexcept;
    void add_workers(Task& task, unsigned more) noexcept;
    void end(Task& task) noexcept;
    std::unique_lock<std::mutex> lock() noexcept;
    void wake(unsigned count, std::unique_lock<std::mutex> held) noexcept;
    [[nodiscard]] Task* least_served() const noexcept;
    [[nodiscard]] Task* linger(Worker& self, unsigned seen) noexcept;
    void serve(Worker& self) noexcept;
    void delete_ended() noexcept;

    const std::span<Worker> workers_;
    const char* const name_;
    const Linger linger_;
    /// When it changes, every worker chooses its task again.
    std::atomic<unsigned> task_changes_{0};

    /// Guards the two members below, and is taken before `mutex_`.
    std::mutex start_mutex_;
    platform::CpuSet cpus_{};
    unsigned started_{};

    std::mutex mutex_;
    Task* tasks_{};
    unsigned idle_workers_{};
    /// Written under both locks.
    bool closed_{false};
};

template <unsigned Workers>
struct ThreadPoolOf {
    static_assert(Workers <= ThreadPool::max_workers);

    ThreadPoolOf(const char* name, ThreadPool::Linger linger) noexcept : pool{workers, name, linger} {}
    void close() noexcept { pool.close(); }

    std::array<ThreadPool::Worker, Workers> workers;
    ThreadPool pool;
};

/// The one object of a kind that has threads. It is closed but never destroyed, so it still serves static destructors,
/// without them. A forked child, which has none of the threads, begins with a new one.
template <class Kind>
[[nodiscard]] Kind& lasting() noexcept {
    alignas(Kind) static constinit std::array<std::byte, sizeof(Kind)> storage{};
    static const struct Closer {
        Closer() noexcept {
            new (storage.data()) Kind;
            platform::on_fork_in_child([] { new (storage.data()) Kind; });
        }
        ~Closer() { object().close(); }
        static Kind& object() noexcept { return *std::launder(reinterpret_cast<Kind*>(storage.data())); }
    } closer;
    return Closer::object();
}

[[nodiscard]] ThreadPool& copy_pool() noexcept;

/// While it lives, up to `workers` of the workers work on the task. They may come late or never, so the caller
/// takes steps too. Its end cancels the pieces that have not started, and waits for those that have.
///
/// The thread pool takes the task over, so that nobody waits for a worker that has nothing in hand but has lost its
/// CPU.
class RunningTask {
public:
    RunningTask(ThreadPool& pool, std::unique_ptr<Task> task, unsigned workers) noexcept;
    RunningTask(const RunningTask&) = delete;
    RunningTask& operator=(const RunningTask&) = delete;
    ~RunningTask();

    void add_workers(unsigned more) noexcept { pool_.add_workers(task_, more); }

private:
    ThreadPool& pool_;
    Task& task_;
};

} // namespace cushim::detail
