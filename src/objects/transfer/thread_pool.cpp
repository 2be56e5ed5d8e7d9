#include "objects/transfer/thread_pool.hpp"

#include "platform/process.hpp"
#include "platform/processor.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

namespace cushim::detail {

using namespace std::chrono_literals;

void Backoff::wait() noexcept {
    const auto now = std::chrono::steady_clock::now();
    if (since_ == decltype(since_){}) {
        since_ = now;
    }
    if (now - since_ < busy_for_) {
        platform::spin_once();
    } else if (now - since_ < 2ms) {
        std::this_thread::yield();
    } else {
        std::this_thread::sleep_for(500us);
    }
}

bool Task::step() noexcept {
    std::size_t piece = next_.load(std::memory_order_relaxed);
    do {
        if (piece >= limit_.load(std::memory_order_acquire)) {
            return false;
        }
    } while (!next_.compare_exchange_weak(piece, piece + 1, std::memory_order_relaxed));
    run(piece);
    finished_.fetch_add(1, std::memory_order_release);
    return true;
}

class ThreadPool {
public:
    /// It is never destroyed, so copies still work in static destructors. They find no workers by then.
    static ThreadPool& instance() noexcept {
        alignas(ThreadPool) static constinit std::array<std::byte, sizeof(ThreadPool)> storage{};
        static const std::unique_ptr<ThreadPool, Close> closer{new (storage.data()) ThreadPool};
        return *std::launder(reinterpret_cast<ThreadPool*>(storage.data()));
    }

    bool start_workers(unsigned workers, const platform::CpuSet& cpus) noexcept {
        const std::scoped_lock starting{start_mutex_};
        if (closed_) {
            return false;
        }
        if (std::exchange(cpus_, cpus) != cpus) {
            for (unsigned i = 0; i < started_; ++i) {
                workers_[i].thread.confine_to(cpus);
            }
        }
        const auto run = [](void* worker) { static_cast<Worker*>(worker)->pool->serve(*static_cast<Worker*>(worker)); };
        for (; started_ < workers; ++started_) {
            Worker& worker = workers_[started_];
            worker.pool = this;
            if (!worker.thread.start(run, &worker, "cushim-copy")) {
                break;
            }
            worker.thread.confine_to(cpus);
        }
        return started_ != 0;
    }

    void begin(Task& task, unsigned workers) noexcept {
        auto held = lock();
        task.wanted_ = workers;
        task.link_ = std::exchange(tasks_, &task);
        task_changes_.fetch_add(1, std::memory_order_relaxed);
        wake(workers, std::move(held));
    }

    void end(Task& task) noexcept {
        const auto held = lock();
        task.ended_ = true;
        delete_ended();
    }

private:
    struct alignas(64) Worker {
        ThreadPool* pool{};
        platform::Thread thread;
        /// Guarded by the thread pool's lock.
        bool idle{false};
        // A lock for each, so that workers which wake together do not queue for one.
        std::mutex mutex;
        std::condition_variable wake_up;
        bool woken{false};
    };

    struct Close {
        void operator()(ThreadPool* pool) const noexcept { pool->close(); }
    };

    /// It is held so briefly that going to sleep for it would cost far more than waiting.
    std::unique_lock<std::mutex> lock() noexcept {
        for (int attempt = 0; attempt < 200; ++attempt) {
            if (std::unique_lock held{mutex_, std::try_to_lock}) {
                return held;
            }
            platform::spin_once();
        }
        return std::unique_lock{mutex_};
    }

    void wake(unsigned count, std::unique_lock<std::mutex> held) noexcept {
        std::array<Worker*, max_task_threads> chosen{};
        unsigned found = 0;
        for (Worker& worker : workers_) {
            if (found < count && std::exchange(worker.idle, false)) {
                chosen[found++] = &worker;
            }
        }
        held.unlock();
        for (unsigned i = 0; i < found; ++i) {
            {
                const std::scoped_lock own{chosen[i]->mutex};
                chosen[i]->woken = true;
            }
            chosen[i]->wake_up.notify_one();
        }
    }

    [[nodiscard]] Task* least_served() const noexcept {
        Task* best = nullptr;
        for (Task* task = tasks_; task != nullptr; task = task->link_) {
            if (task->has_pieces() && task->workers_ < task->wanted_ &&
                (best == nullptr || task->workers_ < best->workers_)) {
                best = task;
            }
        }
        return best;
    }

    void serve(Worker& self) noexcept {
        for (Task* task = nullptr;;) {
            auto held = lock();
            if (task != nullptr) {
                --task->workers_;
            }
            if (closed_) {
                return;
            }
            task = least_served();
            self.idle = task == nullptr;
            if (task != nullptr) {
                ++task->workers_;
            }
            const unsigned seen = task_changes_.load(std::memory_order_relaxed);
            held.unlock();

            if (task == nullptr) {
                std::unique_lock own{self.mutex};
                self.wake_up.wait(own, [&] { return std::exchange(self.woken, false); });
                continue;
            }
            for (Backoff backoff{100us}; task->has_pieces() && task_changes_.load(std::memory_order_relaxed) == seen;) {
                if (task->step()) {
                    backoff.reset();
                } else {
                    backoff.wait();
                }
            }
        }
    }

    /// Workers never do this: a thread's first use of the heap can reserve an arena for it.
    void delete_ended() noexcept {
        for (Task** link = &tasks_; *link != nullptr;) {
            if ((*link)->ended_ && (*link)->workers_ == 0) {
                delete std::exchange(*link, (*link)->link_);
            } else {
                link = &(*link)->link_;
            }
        }
    }

    /// A copy that is under way on another thread goes on alone.
    void close() noexcept {
        if (generation_ != platform::fork_generation()) {
            return;
        }
        const std::scoped_lock starting{start_mutex_};
        auto held = lock();
        closed_ = true;
        task_changes_.fetch_add(1, std::memory_order_relaxed);
        wake(max_task_threads, std::move(held));
        for (unsigned i = 0; i < started_; ++i) {
            workers_[i].thread.join();
        }
        held = lock();
        delete_ended();
    }

    std::array<Worker, max_task_threads - 1> workers_;
    /// When it changes, every worker chooses its task again.
    std::atomic<unsigned> task_changes_{0};
    const unsigned generation_{platform::fork_generation()};

    /// Guards the two members below, and is taken before `mutex_`.
    std::mutex start_mutex_;
    platform::CpuSet cpus_{};
    unsigned started_{};

    std::mutex mutex_;
    Task* tasks_{};
    /// Written under both locks.
    bool closed_{false};
};

bool start_workers(unsigned workers, const platform::CpuSet& cpus) noexcept {
    return ThreadPool::instance().start_workers(std::min(workers, max_task_threads - 1), cpus);
}

RunningTask::RunningTask(std::unique_ptr<Task> task, unsigned workers) noexcept : task_{*task.release()} {
    ThreadPool::instance().begin(task_, workers);
}

RunningTask::~RunningTask() {
    const std::size_t started = task_.next_.exchange(task_.pieces_, std::memory_order_relaxed);
    for (Backoff backoff; task_.finished_.load(std::memory_order_acquire) != started;) {
        backoff.wait();
    }
    ThreadPool::instance().end(task_);
}

} // namespace cushim::detail
