// The sticky fault, after which the driver gives a process no context.
#pragma once

#include <cushim/api/cuda.hpp>

#include <atomic>
#include <string>
#include <string_view>

namespace cushim::detail {

/// Whether the driver, or the CUDA runtime, gives this result for work that crashed and for every call after it.
[[nodiscard]] bool is_sticky(int result) noexcept;

/// Asks the current context whether it has faulted. Never waits.
[[nodiscard]] CUresult fault_of_current_context() noexcept;

/// Makes `sticky_fault` this result, if it is sticky and the first. `kernels` names those last launched, or is empty.
void record_fault(CUresult result, std::string_view kernels = {}) noexcept;

/// Set by the objects, to a function that asks each of their contexts and records the fault that it finds.
extern std::atomic<void (*)() noexcept> ask_contexts_for_fault;

/// Looks for a fault that is not recorded yet, and returns `sticky_fault`. A result alone proves none: a program can
/// make an `Error` of any.
CUresult find_fault() noexcept;

/// What happened, which kernels were last launched, and how to recover.
[[nodiscard]] std::string describe_fault(CUresult result);

} // namespace cushim::detail
