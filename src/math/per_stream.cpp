#include "math/per_stream.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

bool is_same_queue(const QueueKey& now, const QueueKey& kept) noexcept {
    if (now.timeline->owned || kept.timeline->owned) {
        return now.timeline == kept.timeline;
    }
    return now.timeline->handle == kept.timeline->handle && now.thread == kept.thread && (!now.id || now.id == kept.id);
}

bool is_unused(const Owner& resource) {
    if (resource.use_count() != 1 || resource->is_exposed()) {
        return false;
    }
    const Timelines busy = resource->busy_uses();
    return std::all_of(busy.begin(), busy.end(), [&](const auto& timeline) {
        Fence fence = timeline->fence();
        return Timeline::has_passed(fence, resource->context(), Waiting::no);
    });
}

} // namespace

QueueKey::QueueKey(const StreamState& stream, bool capturing)
    : timeline{&stream.timeline()}, thread{stream.is_one_queue() ? std::thread::id{} : std::this_thread::get_id()} {
    if (!timeline->owned && !capturing) {
        call_driver<&api::cuStreamGetId>(stream.handle, &id.emplace());
    }
}

Span* PerStream::find(const QueueKey& queue, const std::shared_ptr<Capture>& capture) {
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
        return is_same_queue(queue, entry.queue) && entry.capture.lock() == capture;
    });
    if (found == entries_.end()) {
        return nullptr;
    }
    // A stream that is borrowed anew has another timeline.
    if (found->queue.timeline != queue.timeline) {
        found->queue.timeline = queue.timeline;
        found->timeline = queue.timeline->share();
    }
    std::rotate(entries_.begin(), found, found + 1);
    return &entries_.front().held;
}

Span PerStream::take_unused() {
    for (auto entry = entries_.end(); entry != entries_.begin();) {
        --entry;
        if ((!entry->timeline->is_open() || entries_.size() >= usual_size) && is_unused(entry->held.owner)) {
            Span taken = std::move(entry->held);
            entries_.erase(entry);
            return taken;
        }
    }
    return {};
}

Span PerStream::put(const QueueKey& queue, Span held, const std::shared_ptr<Capture>& capture) {
    if (Span* known = find(queue, capture)) {
        return std::exchange(*known, std::move(held));
    }
    Span evicted;
    // A borrowed stream may come back after its timeline has closed.
    const auto destroyed = std::find_if(entries_.rbegin(), entries_.rend(), [](const Entry& entry) {
        return entry.timeline->owned && !entry.timeline->is_open();
    });
    if (const bool found = destroyed != entries_.rend(); entries_.size() >= (found ? usual_size : capacity)) {
        const auto oldest = found ? destroyed.base() - 1 : entries_.end() - 1;
        evicted = std::move(oldest->held);
        entries_.erase(oldest);
    }
    entries_.insert(entries_.begin(), {queue, queue.timeline->share(), capture, std::move(held)});
    return evicted;
}

} // namespace cushim::detail
