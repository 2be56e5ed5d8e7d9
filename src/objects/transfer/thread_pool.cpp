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

class Crew {
public:
    /// It is never destroyed, so copies still work in static destructors. They find no helpers by then.
    static Crew& instance() noexcept {
        alignas(Crew) static constinit std::array<std::byte, sizeof(Crew)> storage{};
        static const std::unique_ptr<Crew, Close> closer{new (storage.data()) Crew};
        return *std::launder(reinterpret_cast<Crew*>(storage.data()));
    }

    bool hire(unsigned helpers, const platform::CpuSet& cpus) noexcept {
        const std::scoped_lock hiring{hiring_};
        if (closed_) {
            return false;
        }
        if (std::exchange(cpus_, cpus) != cpus) {
            for (unsigned i = 0; i < hired_; ++i) {
                helpers_[i].thread.confine_to(cpus);
            }
        }
        const auto run = [](void* helper) { static_cast<Helper*>(helper)->crew->serve(*static_cast<Helper*>(helper)); };
        for (; hired_ < helpers; ++hired_) {
            Helper& helper = helpers_[hired_];
            helper.crew = this;
            if (!helper.thread.start(run, &helper, "cushim-copy")) {
                break;
            }
            helper.thread.confine_to(cpus);
        }
        return hired_ != 0;
    }

    void begin(Task& task, unsigned helpers) noexcept {
        auto held = lock();
        task.wanted_ = helpers;
        task.link_ = std::exchange(tasks_, &task);
        reshuffles_.fetch_add(1, std::memory_order_relaxed);
        wake(helpers, std::move(held));
    }

    void end(Task& task) noexcept {
        const auto held = lock();
        task.ended_ = true;
        delete_ended();
    }

private:
    struct alignas(64) Helper {
        Crew* crew{};
        platform::Thread thread;
        /// Guarded by the crew's lock.
        bool idle{false};
        // A lock for each, so that helpers which wake together do not queue for one.
        std::mutex mutex;
        std::condition_variable bell;
        bool rung{false};
    };

    struct Close {
        void operator()(Crew* crew) const noexcept { crew->close(); }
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
        std::array<Helper*, max_task_threads> chosen{};
        unsigned found = 0;
        for (Helper& helper : helpers_) {
            if (found < count && std::exchange(helper.idle, false)) {
                chosen[found++] = &helper;
            }
        }
        held.unlock();
        for (unsigned i = 0; i < found; ++i) {
            {
                const std::scoped_lock own{chosen[i]->mutex};
                chosen[i]->rung = true;
            }
            chosen[i]->bell.notify_one();
        }
    }

    [[nodiscard]] Task* neediest() const noexcept {
        Task* best = nullptr;
        for (Task* task = tasks_; task != nullptr; task = task->link_) {
            if (task->has_pieces() && task->helpers_ < task->wanted_ &&
                (best == nullptr || task->helpers_ < best->helpers_)) {
                best = task;
            }
        }
        return best;
    }

    void serve(Helper& self) noexcept {
        for (Task* task = nullptr;;) {
            auto held = lock();
            if (task != nullptr) {
                --task->helpers_;
            }
            if (closed_) {
                return;
            }
            task = neediest();
            self.idle = task == nullptr;
            if (task != nullptr) {
                ++task->helpers_;
            }
            const unsigned seen = reshuffles_.load(std::memory_order_relaxed);
            held.unlock();

            if (task == nullptr) {
                std::unique_lock own{self.mutex};
                self.bell.wait(own, [&] { return std::exchange(self.rung, false); });
                continue;
            }
            for (Backoff backoff{100us}; task->has_pieces() && reshuffles_.load(std::memory_order_relaxed) == seen;) {
                if (task->step()) {
                    backoff.reset();
                } else {
                    backoff.wait();
                }
            }
        }
    }

    /// Helpers never do this: a thread's first use of the heap can reserve an arena for it.
    void delete_ended() noexcept {
        for (Task** link = &tasks_; *link != nullptr;) {
            if ((*link)->ended_ && (*link)->helpers_ == 0) {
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
        const std::scoped_lock hiring{hiring_};
        auto held = lock();
        closed_ = true;
        reshuffles_.fetch_add(1, std::memory_order_relaxed);
        wake(max_task_threads, std::move(held));
        for (unsigned i = 0; i < hired_; ++i) {
            helpers_[i].thread.join();
        }
        held = lock();
        delete_ended();
    }

    std::array<Helper, max_task_threads - 1> helpers_;
    /// When it changes, every helper chooses its task again.
    std::atomic<unsigned> reshuffles_{0};
    const unsigned generation_{platform::fork_generation()};

    /// Guards the two members below, and is taken before `mutex_`.
    std::mutex hiring_;
    platform::CpuSet cpus_{};
    unsigned hired_{};

    std::mutex mutex_;
    Task* tasks_{};
    /// Written under both locks.
    bool closed_{false};
};

bool hire(unsigned helpers, const platform::CpuSet& cpus) noexcept {
    return Crew::instance().hire(std::min(helpers, max_task_threads - 1), cpus);
}

Shift::Shift(std::unique_ptr<Task> task, unsigned helpers) noexcept : task_{*task.release()} {
    Crew::instance().begin(task_, helpers);
}

Shift::~Shift() {
    const std::size_t started = task_.next_.exchange(task_.pieces_, std::memory_order_relaxed);
    for (Backoff backoff; task_.finished_.load(std::memory_order_acquire) != started;) {
        backoff.wait();
    }
    Crew::instance().end(task_);
}

} // namespace cushim::detail
