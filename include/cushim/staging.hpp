#pragma once

#include <cushim/context.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

/// Transfers and large blocking copies of ordinary host memory are staged: several threads move the data through
/// page-locked memory while the device transfers it.
namespace cushim {

/// The most threads that one copy may use, the calling thread included. 0 and 1 leave blocking copies to the driver and
/// a transfer to one thread, and `std::nullopt` lifts the limit. Where CUSHIM_COPY_THREADS is set too, the lower holds.
/// It applies to copies that start later, from any thread, in this binary's copy of cushim.
void set_copy_thread_limit(std::optional<unsigned> limit) noexcept;

/// The most threads that a copy from the calling thread would use, given the limits, that thread's CPU affinity and
/// the process's CPU quota. With 1, the driver makes every blocking copy. Needs no driver and starts nothing.
[[nodiscard]] unsigned copy_threads();

struct StagingInfo {
    /// The page-locked memory that is held: at most 64 MiB for blocking copies, and the buffers of transfers.
    std::size_t pinned_bytes{};
    /// The copies and transfers that have been staged.
    std::uint64_t copies{};
};

[[nodiscard]] StagingInfo staging_info(const Context& context);

} // namespace cushim
