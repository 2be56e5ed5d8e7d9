#include "objects/transfer/thread_pool.hpp"

#include "platform/processor.hpp"

#include <algorithm>
#include <array>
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

std::unique_lock<std::mutex> lock_spinning(std::mutex& mutex, int attempts) noexcept {
    for (int attempt = 0; attempt < attempts; ++attempt) {
        if (std::unique_lock held{mutex, std::try_to_lock}) {
            return held;
        }
        platform::spin_once();
    }
    return std::unique_lock{mutex};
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

bool ThreadPool::start_workers(unsigned workers, const platform::CpuSet& cpus) noexcept {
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
    for (; started_ < workers && started_ < workers_.size(); ++started_) {
        Worker& worker = workers_[started_];
        worker.pool = this;
        if (!worker.thread.start(run, &worker, name_)) {
            break;
        }
        worker.thread.confine_to(cpus);
    }
    return started_ != 0;
}

void ThreadPool::begin(Task& task, unsigned workers) noexcept {
    auto held = lock();
    task.wanted_ = workers;
    task.link_ = std::exchange(tasks_, &task);
    // Each one's share is counted before it can give that back.
    task.workers_ = workers;
    unsigned missing = workers;
    for (Worker& worker : workers_.first(std::min<std::size_t>(workers, workers_.size()))) {
        void* lingering = &worker;
        missing -= worker.handed.compare_exchange_strong(lingering, &task) ? 1 : 0;
    }
    if (missing != 0) {
        task.workers_ -= missing;
        task_changes_.fetch_add(1, std::memory_order_relaxed);
        wake(missing, std::move(held));
    }
}

void ThreadPool::add_workers(Task& task, unsigned more) noexcept {
    auto held = lock();
    task.wanted_ += more;
    task_changes_.fetch_add(1, std::memory_order_relaxed);
    wake(more, std::move(held));
}

void ThreadPool::end(Task& task) noexcept {
    const auto held = lock();
    task.ended_ = true;
    delete_ended();
}

std::unique_lock<std::mutex> ThreadPool::lock() noexcept {
    return lock_spinning(mutex_, 200);
}

void ThreadPool::wake(unsigned count, std::unique_lock<std::mutex> held) noexcept {
    std::array<Worker*, max_workers> chosen; // NOLINT(cppcoreguidelines-pro-type-member-init)
    unsigned found = 0;
    count = std::min(count, idle_workers_);
    idle_workers_ -= count;
    for (auto worker = workers_.begin(); found < count && worker != workers_.end(); ++worker) {
        if (std::exchange(worker->idle, false)) {
            chosen[found++] = &*worker;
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

Task* ThreadPool::least_served() const noexcept {
    Task* best = nullptr;
    for (Task* task = tasks_; task != nullptr; task = task->link_) {
        if (task->has_pieces() && task->workers_ < task->wanted_ &&
            (best == nullptr || task->workers_ < best->workers_)) {
            best = task;
        }
    }
    return best;
}

/// Gives the task that it was handed meanwhile, if any.
Task* ThreadPool::linger(Worker& self, unsigned seen) noexcept {
    self.handed = &self;
    const auto until = std::chrono::steady_clock::now() + linger_.total;
    for (Backoff backoff{linger_.busy}; self.handed.load(std::memory_order_relaxed) == &self &&
                                        task_changes_.load(std::memory_order_relaxed) == seen &&
                                        std::chrono::steady_clock::now() < until;) {
        backoff.wait();
    }
    void* const handed = self.handed.exchange(nullptr);
    return handed != &self ? static_cast<Task*>(handed) : nullptr;
}

void ThreadPool::serve(Worker& self) noexcept {
    for (;;) {
        auto held = lock();
        if (closed_) {
            return;
        }
        Task* task = least_served();
        const unsigned seen = task_changes_.load(std::memory_order_relaxed);
        if (task == nullptr) {
            self.idle = true;
            ++idle_workers_;
            held.unlock();
            std::unique_lock own{self.mutex};
            self.wake_up.wait(own, [&] { return std::exchange(self.woken, false); });
            continue;
        }
        ++task->workers_;
        held.unlock();
        do {
            for (Backoff backoff{100us}; task->has_pieces() && task_changes_.load(std::memory_order_relaxed) == seen;) {
                if (task->step()) {
                    backoff.reset();
                } else {
                    backoff.wait();
                }
            }
            --task->workers_;
            task = linger(self, seen);
        } while (task != nullptr);
    }
}

/// Workers never do this: a thread's first use of the heap can reserve an arena for it.
void ThreadPool::delete_ended() noexcept {
    for (Task** link = &tasks_; *link != nullptr;) {
        if ((*link)->ended_ && (*link)->workers_ == 0) {
            delete std::exchange(*link, (*link)->link_);
        } else {
            link = &(*link)->link_;
        }
    }
}

void ThreadPool::close() noexcept {
    const std::scoped_lock starting{start_mutex_};
    auto held = lock();
    closed_ = true;
    task_changes_.fetch_add(1, std::memory_order_relaxed);
    wake(max_workers, std::move(held));
    for (unsigned i = 0; i < started_; ++i) {
        workers_[i].thread.join();
    }
    held = lock();
    delete_ended();
}

ThreadPool& copy_pool() noexcept {
    struct Copies : ThreadPoolOf<max_copy_threads - 1> {
        Copies() noexcept : ThreadPoolOf{"cushim-copy", {.total = 200us, .busy = 200us}} {}
    };
    return lasting<Copies>().pool;
}

RunningTask::RunningTask(ThreadPool& pool, std::unique_ptr<Task> task, unsigned workers) noexcept
    : pool_{pool}, task_{*task.release()} {
    pool_.begin(task_, workers);
}

RunningTask::~RunningTask() {
    const std::size_t started = task_.next_.exchange(task_.pieces_, std::memory_order_relaxed);
    for (Backoff backoff; task_.finished_.load(std::memory_order_acquire) != started;) {
        backoff.wait();
    }
    pool_.end(task_);
}

} // namespace cushim::detail
