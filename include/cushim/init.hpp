// Initialising the driver once. Everything here is thread-safe and works before and after main.
#pragma once

#include <cushim/api/cuda.hpp>
#include <cushim/diagnosis.hpp>
#include <cushim/error.hpp>

#include <atomic>

namespace cushim {
namespace detail {

/// Whether cuInit has succeeded in this very process.
CUSHIM_HIDDEN extern std::atomic<bool> driver_initialised;

/// The result of the first sticky fault seen in this process, or success.
CUSHIM_HIDDEN extern std::atomic<CUresult> sticky_fault;

/// The oldest driver that the objects run on, as cuDriverGetVersion counts.
inline constexpr int oldest_driver = 12000;

CUSHIM_HIDDEN CUresult initialise() noexcept;
CUSHIM_HIDDEN void initialise_or_throw(const char* file, int line);

/// Throws `Error` with `explain()`'s sentence unless `available()`.
CUSHIM_HIDDEN void require_available(SourceLocation where = SourceLocation::current());

} // namespace detail

/// Loads the driver and calls cuInit, the first time. The result stands until `retry`. In a child forked after
/// that it is CUDA_ERROR_NOT_INITIALIZED.
[[nodiscard]] CUSHIM_HIDDEN inline CUresult try_ensure_init() noexcept {
    if (detail::driver_initialised.load(std::memory_order_acquire)) [[likely]] {
        return CUDA_SUCCESS;
    }
    return detail::initialise();
}

/// As `try_ensure_init`, but throws `Error` with `explain()`'s sentence.
CUSHIM_HIDDEN inline void ensure_init(SourceLocation where = SourceLocation::current()) {
    if (!detail::driver_initialised.load(std::memory_order_acquire)) [[unlikely]] {
        detail::initialise_or_throw(where.file, where.line);
    }
}

/// Whether CUDA can be used: the driver initialises, runs CUDA 12.0 or later and has at least one device, and no
/// context that cushim knows has a sticky fault.
[[nodiscard]] CUSHIM_HIDDEN bool available() noexcept;

/// Forgets every failed load and a failed cuInit, and returns the new result of `try_ensure_init`. Other threads may
/// call meanwhile. A library that was accepted stays.
CUSHIM_HIDDEN CUresult retry() noexcept;

} // namespace cushim
