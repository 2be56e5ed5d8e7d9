#include "objects/core/capture_guard.hpp"

#include "platform/process.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {

bool CaptureGuard::may_enter(const Member& member) const noexcept {
    // Those who wait may be waiting for this thread, so one that has a turn does not queue for another.
    const bool queues = std::none_of(members_.begin(), members_.end(), [&](const Member& other) {
        return other.inside && other.thread == member.thread;
    });
    bool is_earlier = true;
    for (const Member& other : members_) {
        is_earlier = is_earlier && &other != &member;
        if (other.captures != member.captures && other.thread != member.thread &&
            (other.inside || (queues && is_earlier))) {
            return false;
        }
    }
    return true;
}

CaptureGuard::Turn CaptureGuard::enter(bool captures) {
    std::unique_lock lock{mutex_};
    const auto member = members_.insert(members_.end(), {std::this_thread::get_id(), captures, false});
    lock.unlock();
    Turn turn{this, [this, member, generation = platform::fork_generation()](void* /*guard*/) {
                  if (generation == platform::fork_generation()) {
                      const std::scoped_lock held{mutex_};
                      members_.erase(member);
                      changed_.notify_all();
                  }
              }};
    const auto ready = [&] { return may_enter(*member); };
    lock.lock();
    while (!changed_.wait_for(lock, patience, ready) && captures) {
    }
    const bool entered = member->inside = ready();
    lock.unlock();
    return entered ? turn : nullptr;
}

CaptureGuard::Turn CaptureGuard::enter_context_wide(const char* call) {
    Turn turn = enter(false);
    if (!turn) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, call, "it would break another thread's capture, which has not ",
             "ended in ", patience.count(), " seconds");
    }
    return turn;
}

bool CaptureGuard::this_thread_is_capturing() {
    const std::scoped_lock lock{mutex_};
    return std::any_of(members_.begin(), members_.end(), [](const Member& member) {
        return member.captures && member.thread == std::this_thread::get_id();
    });
}

} // namespace cushim::detail
