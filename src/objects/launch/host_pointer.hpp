// Tells host memory that a kernel would fault on from all other addresses.
#pragma once

#include "objects/core/resource.hpp"

#include <cushim/detail/argument.hpp>

#include <array>
#include <atomic>

namespace cushim::detail {

/// Addresses that were found not to be the host's, so that the driver is asked once for each. They are whole
/// addresses, not ranges, since the host may take over a range that the driver has given up.
extern constinit std::array<std::atomic<std::uint64_t>, 1024> device_addresses;

[[nodiscard]] inline std::atomic<std::uint64_t>& slot_of(std::uint64_t address) noexcept {
    return device_addresses[address * 0x9e3779b97f4a7c15U >> 54U];
}

/// Whether the pointer is null, lies in memory that cushim allocated, or has passed `is_out_of_reach` before.
[[nodiscard]] inline bool is_known_reachable(const Argument& pointer) noexcept {
    return (pointer.owner != nullptr && (*pointer.owner)->cleanup.free) || pointer.handle == 0 ||
           slot_of(pointer.handle).load(std::memory_order_relaxed) == pointer.handle;
}

/// Whether this is host memory that the context's device cannot use at this address. An address that is nobody's, such
/// as the base of an array that is indexed from 1, is not.
[[nodiscard]] bool is_out_of_reach(const ContextState& context, std::uint64_t address);

} // namespace cushim::detail
