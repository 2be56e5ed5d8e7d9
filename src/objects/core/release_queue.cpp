#include "objects/core/release_queue.hpp"

#include "objects/core/context_state.hpp"
#include "objects/core/pacer.hpp"
#include "objects/core/wait.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

/// Set while this thread runs a keep-alive's destructor. Its drops do not collect, or each entry would nest in the
/// last.
constinit thread_local bool releasing = false;

} // namespace

ReleaseQueue::Key ReleaseQueue::key_of(const Fence& fence) noexcept {
    return {reinterpret_cast<std::uintptr_t>(fence.timeline.get()), fence.number};
}

void ReleaseQueue::add(Cleanup cleanup, const Timelines& timelines) {
    const Waiting waiting = cleanup.freeing == Freeing::drop_waits ? Waiting::yes : Waiting::no;
    if (cleanup.exposed && !cleanup.free) {
        cleanup.free = [] {}; // its keep-alive, too, has to outlast raw work
    }
    cleanup.bytes = cleanup.free ? std::max(cleanup.bytes, least_bytes) : 0;
    Entries entry(1);
    for (const auto& timeline : timelines) {
        if (Fence fence = timeline->fence(); !Timeline::has_passed(fence, context_, waiting)) {
            entry.front().fences.push_back(std::move(fence));
        }
    }
    {
        const std::scoped_lock lock{mutex_};
        unfinished_.insert(entry.front().serial = ++last_serial_);
    }
    bytes_ += cleanup.bytes;
    entry.front().cleanup = std::move(cleanup);
    advance(std::move(entry));
}

void ReleaseQueue::advance(Entries entry) noexcept {
    auto& [cleanup, fences, serial] = entry.front();
    if (!fences.empty()) {
        const std::scoped_lock lock{mutex_};
        by_fence_.emplace(key_of(fences.back()), entry.begin());
        waiting_.splice(waiting_.end(), entry);
        any_waiting_ = true;
        return;
    }
    if (const CurrentContext scope{context_, std::nothrow}; scope && cleanup.free) {
        const bool is_prompt = cleanup.freeing == Freeing::after_fence && !cleanup.exposed;
        if (is_prompt || cleanup.freeing == Freeing::drop_waits) {
            if (!is_prompt) {
                sleep_while_busy(context_);
            }
            cleanup.free();
        } else if (cleanup.exposed || !cleanup.try_free || !cleanup.try_free()) {
            const std::scoped_lock lock{mutex_};
            deferred_bytes_ += cleanup.bytes;
            deferred_.splice(deferred_.end(), entry);
            return;
        }
    }
    finish(std::move(entry));
}

// The counts change before any keep-alive goes: its destructor may allocate, and so wait for them.
void ReleaseQueue::finish(Entries entries) noexcept {
    std::unique_lock lock{mutex_};
    for (const Entry& entry : entries) {
        bytes_ -= entry.cleanup.bytes;
        unfinished_.erase(entry.serial);
    }
    lock.unlock();
    const bool was_releasing = std::exchange(releasing, true);
    entries.clear();
    releasing = was_releasing;
}

void ReleaseQueue::collect_on(std::uintptr_t timeline) noexcept {
    for (;;) {
        std::unique_lock lock{mutex_};
        auto first = by_fence_.lower_bound({timeline, 0});
        if (first == by_fence_.end() || first->first.first != timeline) {
            return;
        }
        Fence fence = first->second->fences.back();
        lock.unlock();
        const bool passed = Timeline::has_passed(fence, context_, Waiting::no);

        lock.lock();
        first = by_fence_.find(key_of(fence));
        if (first == by_fence_.end()) {
            continue;
        }
        if (!passed) {
            // It may have got its event only now.
            if (auto& event = first->second->fences.back().event; !event) {
                event = fence.event;
            }
            return;
        }
        Entries entry;
        entry.splice(entry.end(), waiting_, first->second);
        by_fence_.erase(first);
        any_waiting_ = !waiting_.empty();
        lock.unlock();
        // A collection may already have been past the next fence's timeline.
        auto& fences = entry.front().fences;
        while (!fences.empty() && Timeline::has_passed(fences.back(), context_, Waiting::no)) {
            fences.pop_back();
        }
        advance(std::move(entry));
    }
}

void ReleaseQueue::collect_in_turn(std::size_t most) noexcept {
    std::unique_lock lock{mutex_};
    const std::uintptr_t start = last_asked_;
    // From after the timeline that was asked about last, round to that one.
    std::uintptr_t at = start;
    for (bool wrapped = false; most != 0;) {
        const auto next = by_fence_.lower_bound({at + 1, 0});
        if (wrapped && (next == by_fence_.end() || next->first.first > start)) {
            return;
        }
        if (next == by_fence_.end()) {
            wrapped = true;
            at = 0;
            continue;
        }
        last_asked_ = at = next->first.first;
        --most;
        lock.unlock();
        collect_on(at);
        lock.lock();
    }
}

void ReleaseQueue::collect(const Timeline* first) noexcept {
    Droppable::end_left_by_callbacks();
    if (any_waiting_ && !releasing) {
        collect_on(reinterpret_cast<std::uintptr_t>(first));
        collect_in_turn(4);
    }
}

void ReleaseQueue::collect_all() noexcept {
    Droppable::end_left_by_callbacks();
    collect_in_turn(SIZE_MAX);
}

void ReleaseQueue::free_deferred() noexcept {
    if (!has_deferred()) {
        return;
    }
    std::unique_lock lock{mutex_};
    Entries entries = std::exchange(deferred_, {});
    deferred_bytes_ = 0;
    lock.unlock();
    if (const CurrentContext scope{context_, std::nothrow}) {
        sleep_while_busy(context_);
        // Not every plain free waits for the raw work that may use it.
        if (std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return entry.cleanup.exposed; })) {
            wait_as_plain_free();
        }
        for (const Entry& entry : entries) {
            entry.cleanup.free();
        }
    }
    finish(std::move(entries));
}

bool ReleaseQueue::wait_for_oldest(std::size_t least_bytes_held, std::uint64_t last_serial) noexcept {
    std::unique_lock lock{mutex_};
    const auto oldest = std::find_if(waiting_.begin(), waiting_.end(), [&](const Entry& entry) {
        return entry.cleanup.bytes >= least_bytes_held && entry.serial <= last_serial;
    });
    if (oldest == waiting_.end()) {
        return false;
    }
    Fence fence = oldest->fences.back();
    lock.unlock();
    static_cast<void>(Timeline::has_passed(fence, context_, Waiting::yes));
    collect_on(key_of(fence).first);
    return true;
}

void ReleaseQueue::make_room() noexcept {
    collect();
    if (bytes_ > most_bytes) {
        collect_all();
    }
    for (Pacer pacer; bytes_ > most_bytes;) {
        // Waiting stalls only this thread, so it comes first, unless most of the bytes need the other way.
        if (2 * deferred_bytes_ >= most_bytes || !wait_for_oldest(1, UINT64_MAX)) {
            free_deferred();
            pacer.pause(); // another thread may have the rest in hand
        }
    }
}

void ReleaseQueue::drain() noexcept {
    Droppable::end_left_by_callbacks();
    std::unique_lock lock{mutex_};
    Pacer pacer;
    // Other threads may go on adding.
    for (const std::uint64_t last = last_serial_; !unfinished_.empty() && *unfinished_.begin() <= last; lock.lock()) {
        lock.unlock();
        if (!wait_for_oldest(0, last)) {
            free_deferred();
            pacer.pause();
        }
    }
}

} // namespace cushim::detail
