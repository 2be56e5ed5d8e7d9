#include "cpu/device/scheduler.hpp"

#include "cpu/device/entry.hpp"
#include "objects/transfer/thread_pool.hpp"
#include "platform/processor.hpp"

#include <algorithm>
#include <chrono>

namespace cushim::detail::cpu {
namespace {

using namespace std::chrono_literals;

/// As many streams run at once, or sit in a callback.
constexpr std::size_t most_runners = 32;
/// Waking a thread costs its waker several launches. So a runner with nothing to do takes naps, after each of which it
/// looks for work unasked, until one passes with none queued. Spinning would take a core from the kernels.
constexpr auto nap_time = 50us;
/// A thread that waits stays awake this long.
constexpr auto stay_awake = 20us;
constexpr auto between_polls = 200us;

/// A thread that yielded would hand its CPU to some stranger for a whole time slice.
template <class Condition>
bool spin_until(std::chrono::microseconds longest, const Condition& condition) noexcept {
    for (const auto end = std::chrono::steady_clock::now() + longest; !condition(); platform::spin_once()) {
        if (std::chrono::steady_clock::now() >= end) {
            return false;
        }
    }
    return true;
}

} // namespace

Queue::Queue(std::shared_ptr<Health> of_context, bool blocking) : health{std::move(of_context)}, is_blocking{blocking} {
    node_ = waiters_.extract(waiters_.emplace(0, this));
}

void Queue::move_to(WaitList* list, std::uint64_t key) noexcept {
    if (list_ != nullptr) {
        node_ = list_->extract(place_);
    }
    list_ = list;
    if (list != nullptr) {
        node_.key() = key;
        place_ = list->insert(std::move(node_));
    }
}

const Queue::Entry& Queue::first() noexcept {
    if (next_ == batch_.size()) {
        batch_.clear();
        batch_.swap(incoming_);
        next_ = 0;
    }
    return batch_[next_];
}

Scheduler::Scheduler() {
    if (const Lock held = lock(); !start_runner()) {
        throw Refusal{CUDA_ERROR_OPERATING_SYSTEM, "the CPU device needs a thread, and the system starts none"};
    }
}

Scheduler::~Scheduler() {
    Lock held = lock();
    closing_ = true;
    held.unlock();
    nap_.notify_all();
    call_.notify_all();
    for (const platform::Thread& runner : runners_) {
        runner.join();
    }
}

Scheduler::Lock Scheduler::lock() noexcept {
    return lock_spinning(mutex_, 100);
}

void Scheduler::add(Queue& queue, SharedWork work, Point after) {
    if (after.queue.get() == &queue) {
        after = {};
    }
    if (queue.busy_index_ == Queue::not_busy) {
        queue.incoming_.reserve(1); // a busy queue must not stay without work
        busy_.push_back(queue.shared_from_this());
        queue.busy_index_ = busy_.size() - 1;
        queue.move_to(&ready_);
        call_runner();
    }
    queue.incoming_.push_back({std::move(after), std::move(work)});
    ++queue.added_;
}

std::vector<Point> Scheduler::ends_of(const Health& context) const {
    std::vector<Point> ends;
    for (const auto& queue : busy_) {
        if (queue->health.get() == &context) {
            ends.push_back(queue->end());
        }
    }
    return ends;
}

// `awaited_` is written before `finished_` is read here, and the other way round in `run`. So one sees the other.
bool Scheduler::watch(const Point& point) noexcept {
    if (point.has_passed()) {
        return true;
    }
    point.queue->awaited_ = std::min<std::uint64_t>(point.queue->awaited_, point.number);
    return point.has_passed();
}

bool Scheduler::can_start(const Queue& queue, const Queue::Entry& entry, bool on_app_thread) noexcept {
    return entry.after.has_passed() &&
           (!entry.work || (queue.health->faulted && !entry.work->runs_after_fault()) ||
            (entry.work->can_start() && !(on_app_thread && entry.work->type == CU_GRAPH_NODE_TYPE_HOST)));
}

Queue* Scheduler::find_startable() noexcept {
    while (!ready_.empty()) {
        Queue& queue = *ready_.begin()->second;
        if (const Queue::Entry& entry = queue.first(); !watch(entry.after)) {
            queue.move_to(&entry.after.queue->waiters_, entry.after.number);
        } else if (!can_start(queue, entry, false)) {
            queue.move_to(&polled_);
        } else {
            return &queue;
        }
    }
    for (auto next = polled_.begin(); next != polled_.end();) {
        if (Queue& queue = *next++->second; can_start(queue, queue.first(), false)) {
            queue.move_to(&ready_);
        }
    }
    return ready_.empty() ? nullptr : ready_.begin()->second;
}

void Scheduler::announce_progress(Queue& queue) noexcept {
    const Lock held = lock();
    WaitList& waiters = queue.waiters_;
    while (!waiters.empty() && waiters.begin()->first <= queue.finished_) {
        waiters.begin()->second->move_to(&ready_);
    }
    queue.awaited_ = waiters.empty() ? UINT64_MAX : waiters.begin()->first;
    progress_.notify_all();
    if (!ready_.empty()) {
        call_runner();
        nap_.notify_one();
    }
}

// What the entry holds goes before it counts as finished.
void Scheduler::run_entry(Queue& queue, Queue::Entry entry) noexcept { // NOLINT(performance-unnecessary-value-param)
    Health& health = *queue.health;
    if (health.faulted && !(entry.work && entry.work->runs_after_fault())) {
        return;
    }
    std::optional<Fault> fault;
    if (entry.after.queue && entry.after.queue->health->faulted) {
        fault = entry.after.queue->health->fault;
    } else if (entry.work) {
        fault = entry.work->run();
    }
    if (const Lock held = fault ? lock() : Lock{}; fault && !health.faulted) {
        health.fault = std::move(*fault);
        health.faulted = true;
    }
}

// The first entry can start. With `until`, the caller is one of the app's threads.
void Scheduler::run(Lock& held, Queue& queue, const Point* until) noexcept {
    queue.move_to(nullptr);
    queue.running_ = true;
    held.unlock();
    do {
        run_entry(queue, std::move(queue.batch_[queue.next_++]));
        if (++queue.finished_ >= queue.awaited_) {
            announce_progress(queue);
        }
    } while (queue.next_ != queue.batch_.size() && (until == nullptr || !until->has_passed()) &&
             can_start(queue, queue.batch_[queue.next_], until != nullptr));
    held = lock();
    queue.running_ = false;
    if (queue.backlog() != 0) {
        queue.move_to(&ready_);
        if (until != nullptr) {
            call_runner();
        }
        return;
    }
    const std::size_t index = queue.busy_index_;
    busy_.back()->busy_index_ = index;
    queue.busy_index_ = Queue::not_busy;
    busy_[index].swap(busy_.back());
    busy_.pop_back(); // this may end the queue
}

void Scheduler::wait(Lock& held, const Point& point) noexcept {
    for (bool has_spun = false; !point.has_passed();) {
        if (Queue& queue = *point.queue; !queue.running_ && can_start(queue, queue.first(), true)) {
            run(held, queue, &point);
        } else if (!std::exchange(has_spun, true)) {
            if (!ready_.empty()) {
                nap_.notify_one();
            }
            held.unlock();
            spin_until(stay_awake, [&] { return point.has_passed(); });
            held = lock();
        } else if (!watch(point)) {
            progress_.wait(held);
        }
    }
}

void Scheduler::call_runner() noexcept {
    ++calls_;
    if (searching_ != 0) {
        return;
    }
    if (sleeping_ != 0) {
        --sleeping_;
        ++called_;
        ++searching_;
        call_.notify_one();
    } else if (runners_.size() < most_runners && !closing_) {
        static_cast<void>(start_runner());
    }
}

bool Scheduler::start_runner() noexcept try {
    const auto serve_here = [](void* scheduler) { static_cast<Scheduler*>(scheduler)->serve(); };
    if (!runners_.emplace_back().start(serve_here, this, "cushim-stream")) {
        runners_.pop_back();
        return false;
    }
    ++searching_;
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

void Scheduler::serve() noexcept {
    Lock held = lock();
    for (bool is_quiet = false; !closing_;) {
        if (Queue* const queue = find_startable()) {
            --searching_;
            // Another queue may be startable or need polling, and this one's work can take any time.
            if (ready_.size() + polled_.size() > 1) {
                call_runner();
            }
            run(held, *queue, nullptr);
            ++searching_;
            is_quiet = false;
        } else if (searching_ == 1 && !is_quiet) {
            const unsigned seen = calls_;
            nap_.wait_for(held, nap_time);
            is_quiet = calls_ == seen;
        } else {
            --searching_;
            ++sleeping_;
            const auto is_called = [&] { return called_ != 0 || closing_; };
            if (searching_ == 0 && !polled_.empty()) {
                call_.wait_for(held, between_polls, is_called);
            } else {
                call_.wait(held, is_called);
            }
            is_quiet = called_ == 0;
            if (is_quiet) {
                --sleeping_;
                ++searching_;
            } else {
                --called_;
            }
        }
    }
}

} // namespace cushim::detail::cpu
