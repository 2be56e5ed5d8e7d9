#pragma once

#include "trace/description.hpp"

namespace cushim::trace {

struct KernelName;
class ThreadRecorder;

/// Memory that has not been freed.
struct Allocation {
    std::uint64_t address;
    std::uint64_t bytes;
    /// Null for none.
    const Traced* from;
    /// How many frees it takes beyond the first.
    std::uint64_t retained = 0;
};

/// A hash of a handle or an address. Those are aligned, and often a fixed step apart.
constexpr std::uint64_t spread(std::uint64_t address) noexcept {
    return address * 0x9E3779B97F4A7C15U >> 48U;
}

enum class Outcome : std::uint8_t { success, not_ready, failure };

/// One call in progress, on its wrapper's stack.
struct Call {
    Call(const Hook& hook, const void* const* argument_addresses) noexcept;
    /// `result_address` is null for a function that returns nothing.
    void end(const void* result_address) noexcept;

    const Traced& traced;
    const void* const* arguments;
    AnyFunction next;
    /// Null if the call is not recorded.
    ThreadRecorder* thread;
    /// The call that this one is inside of, as in a callback.
    Call* outer{};
    /// Nanoseconds of the steady clock.
    std::int64_t start{};
    std::int64_t duration{};
    const void* result{};
    /// The result as a number, if it can tell a failure.
    int code{};
    Outcome outcome{};
    /// What a launch runs.
    std::uint64_t kernel_handle{};
    const KernelName* kernel{};
    /// What a free has taken off the list, to go back if it fails.
    Allocation freed{};
};

} // namespace cushim::trace
