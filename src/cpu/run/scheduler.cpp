// The threads of a block as fibers. A warp runs until none of its lanes can, and then the next one does.
#include "cpu/run/runner.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

namespace cushim::detail::cpu {

/// The threads before the running one have returned, and those after it have not started.
CUSHIM_NOINLINE void Runner::become_fibers() {
    if (run_row != nullptr) {
        fault_ = {CUDA_ERROR_LAUNCH_FAILED, "met a barrier or warp call after which it can only trap or run forever"};
        stop_for_good();
    }
    if (!platform::can_save_fibers) {
        fail(CUDA_ERROR_LAUNCH_FAILED, {"met a barrier or warp call, which cushim runs only on x86-64 and 64-bit Arm, "
                                        "built with GCC or Clang,"});
    }
    const unsigned own = thread->index.x + block_size.x * (thread->index.y + block_size.y * thread->index.z);
    // A lane's room serves it in the later blocks too.
    if (!std::exchange(has_had_fibers_, true)) {
        stack_.reuse_room();
        for (unsigned number = 0; number < block_threads_; ++number) {
            lane(number).fiber.room = 0;
        }
    }
    for (unsigned number = own; number < block_threads_; ++number) {
        lane(number).fiber.stack = nullptr;
    }
    warp_count_ = (block_threads_ + warp_lanes - 1) / warp_lanes;
    for (unsigned start = 0; Warp& warp : warps()) {
        const auto below = [&](unsigned number) {
            return static_cast<unsigned>((std::uint64_t{1} << (std::clamp(number, start, start + warp_lanes) - start)) -
                                         1);
        };
        warp.live = below(block_threads_) & ~below(own);
        warp.ready = below(block_threads_) & ~below(own + 1);
        warp.yielded = warp.at_call = warp.at_active_mask = 0;
        start += warp_lanes;
    }
    in_fibers_ = true;
    warp_ = &warps_[own / warp_lanes];
    lane_ = own % warp_lanes;
    counting_ = counted_ = idle_turns_ = 0;
}

inline Lane& Runner::choose_lane() noexcept {
    const unsigned ready = warp_->ready;
    const auto first = static_cast<unsigned>(std::countr_zero(ready));
    Lane& chosen = warp_->lanes[first];
    warp_->ready = ready & (ready - 1);
    lane_ = first;
    thread = &chosen;
    return chosen;
}

inline Runner::Next Runner::go_on() {
    platform::Fiber& fiber = own_lane().fiber;
    return fiber.stack != nullptr ? stack_.restore(fiber)
                                  : stack_.start<Blocks>(*this, kernel_, choose<&Runner::after_return>);
}

CUSHIM_NOINLINE Runner::Next Runner::out_of_room() {
    return fail_block("found no memory for the locals of its waiting threads");
}

Runner::Next Runner::after_choice() {
    return stack_.save_inline(stopping_->fiber) || stack_.save(stopping_->fiber) ? go_on() : out_of_room();
}

Runner::Next Runner::after_wait() {
    return stack_.save_inline(own_lane().fiber) || stack_.save(own_lane().fiber) ? next_in_block() : out_of_room();
}

Runner::Next Runner::after_return() {
    if (!in_fibers_) {
        return stack_.caller();
    }
    warp_->live &= ~(1U << lane_);
    if (warp_->ready == 0) {
        return next_in_block();
    }
    choose_lane();
    return go_on();
}

CUSHIM_NOINLINE Runner::Next Runner::next_in_block() {
    if ((warp_->at_call | warp_->at_active_mask) != 0) {
        warp_->settle();
    }
    for (;; warp_ = warps_.data()) {
        for (; warp_ != warps_.data() + warp_count_; ++warp_) {
            if (warp_->ready != 0) {
                choose_lane();
                return go_on();
            }
        }
        if (std::all_of(warps().begin(), warps().end(), [](const Warp& warp) { return warp.live == 0; })) {
            advance(1);
            return start_loop();
        }
        if (stopped_->load(std::memory_order_relaxed)) {
            return abandon();
        }
        if (!release_yielded()) {
            if (!release_barrier()) {
                return fail_block(describe_deadlock());
            }
        } else if (has_waited_too_long()) {
            return fail_block(concat("has a barrier or warp call that does not complete: it has waited ",
                                     patience_.count(), " ms for a thread that polls in a loop,"));
        }
    }
}

bool Runner::release_yielded() noexcept {
    unsigned any = 0;
    for (Warp& warp : warps()) {
        warp.ready = std::exchange(warp.yielded, 0);
        any |= warp.ready;
    }
    return any != 0;
}

/// For each turn of the threads that poll, which are the ready ones.
bool Runner::has_waited_too_long() noexcept {
    constexpr unsigned turns_between_looks = 64;
    // A longer gap is a debugger's, or that of a thread which did real work.
    constexpr std::chrono::steady_clock::duration longest_gap = std::chrono::milliseconds{50};
    if (++idle_turns_ % turns_between_looks != 0) {
        return false;
    }
    // What they poll for may come from a block whose thread has lost its CPU.
    std::this_thread::yield();
    if (std::all_of(warps().begin(), warps().end(), [](const Warp& warp) { return warp.live == warp.ready; })) {
        idle_turns_ = 0;
        return false;
    }
    const auto now = std::chrono::steady_clock::now();
    const auto gap = std::min(now - std::exchange(last_look_, now), longest_gap);
    waited_ = idle_turns_ != turns_between_looks ? waited_ + gap : decltype(waited_){};
    return waited_ > patience_;
}

/// As on a GPU, the threads may have come to different `__syncthreads` of the source.
bool Runner::release_barrier() noexcept {
    unsigned must_count = 0;
    for (const Warp& warp : warps()) {
        if (warp.at_call != 0) {
            return false;
        }
        must_count += counting_ != 0 ? static_cast<unsigned>(std::popcount(warp.live)) : 0;
    }
    if (counting_ != must_count) {
        return false;
    }
    for (Warp& warp : warps()) {
        warp.ready = warp.live;
        for (unsigned each = 0; counting_ != 0 && each < warp_lanes; ++each) {
            warp.lanes[each].result = counted_;
        }
    }
    counting_ = counted_ = idle_turns_ = 0;
    return true;
}

CUSHIM_FIBER_CALL void Runner::stop_for_chosen(void* blocks) {
    Runner& self = *static_cast<Runner*>(static_cast<Blocks*>(blocks));
    self.stack_.stop(self.stopping_->fiber, blocks, choose<&Runner::after_choice>);
}

inline void Runner::wait() {
    Lane& own = own_lane();
    if (warp_->ready == 0) [[unlikely]] {
        stack_.stop(own.fiber, static_cast<Blocks*>(this), choose<&Runner::after_wait>);
        return;
    }
    Lane& chosen = choose_lane();
    stopping_ = &own;
    stack_.swap(own.fiber, chosen.fiber, static_cast<Blocks*>(this), stop_for_chosen);
}

inline void Runner::barrier() {
    if (!in_fibers_) [[unlikely]] {
        become_fibers();
    }
    wait();
}

inline void Runner::counting_barrier(bool predicate) {
    if (!in_fibers_) [[unlikely]] {
        become_fibers();
    }
    ++counting_;
    counted_ += predicate ? 1 : 0;
    wait();
}

inline void Runner::warp_call(WarpCall kind, unsigned mask, std::uint64_t value, unsigned source) {
    if (!in_fibers_) [[unlikely]] {
        become_fibers();
    }
    if ((mask >> lane_ & 1U) == 0) [[unlikely]] {
        fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, {"made a warp call with a mask that lacks the calling lane"});
    }
    warp_->calls[lane_] = {value, mask, kind, static_cast<unsigned char>(source)};
    warp_->at_call |= 1U << lane_;
    wait();
}

inline void Runner::active_mask(const void* return_address) {
    if (!in_fibers_) {
        become_fibers();
    }
    warp_->calls[lane_].value = paths_.path(return_address, reinterpret_cast<std::uintptr_t>(kernel_));
    warp_->at_active_mask |= 1U << lane_;
    wait();
}

inline void Runner::yield() {
    if (!in_fibers_) {
        become_fibers();
    }
    warp_->yielded |= 1U << lane_;
    wait();
}

void wait_at_barrier(Blocks& blocks) {
    static_cast<Runner&>(blocks).barrier();
}

void wait_at_counting_barrier(Blocks& blocks, bool predicate) {
    static_cast<Runner&>(blocks).counting_barrier(predicate);
}

void wait_for_lanes(Blocks& blocks, WarpCall call, unsigned mask, std::uint64_t value, unsigned source) {
    static_cast<Runner&>(blocks).warp_call(call, mask, value, source);
}

CUSHIM_NOINLINE void wait_for_active_lanes(Blocks& blocks) {
    static_cast<Runner&>(blocks).active_mask(CUSHIM_RETURN_ADDRESS());
}

void wait_a_turn(Blocks& blocks) {
    static_cast<Runner&>(blocks).yield();
}

} // namespace cushim::detail::cpu
