// The checks before a launch, which streams and graphs share.
#pragma once

#include "objects/launch/arguments.hpp"
#include "objects/launch/module_state.hpp"

#include <vector>

namespace cushim::detail {

/// Throws `Error` unless the device can run the kernel so, and opts it in for the shared memory. A launch
/// that the driver refuses would also break a capture.
void prepare_launch(FunctionState& function, const LaunchConfig& config);

/// Opts the kernel in for this much dynamic shared memory.
void allow_shared_memory(FunctionState& function, std::size_t bytes);

[[nodiscard]] inline bool is_empty(const Dim3& grid) noexcept {
    return grid.x == 0 || grid.y == 0 || grid.z == 0;
}

/// Whether a programmatic launch was asked for, and the kernel's code can wait for the work ahead of it. Code that was
/// compiled for an older GPU cannot, even where it runs on a newer one. The kernel's context must be current.
[[nodiscard]] bool starts_early(const FunctionState& function, const LaunchConfig& config);

/// In blocks. A kernel must be opted in for a larger cluster.
inline constexpr unsigned portable_cluster_size = 8;
/// The kernel's __cluster_dims__, or one block. Its context must be current.
[[nodiscard]] Dim3 own_cluster(CUfunction function);
[[nodiscard]] inline bool has_cluster(const LaunchConfig& config) noexcept {
    return config.cluster != Dim3{};
}
[[nodiscard]] CUlaunchAttribute cluster_attribute(const LaunchConfig& config) noexcept;
[[nodiscard]] CUlaunchAttribute cooperative_attribute(const LaunchConfig& config) noexcept;

[[nodiscard]] std::vector<Argument> as_arguments(std::span<const KernelArgument> arguments);

void launch_typed(FunctionState& function, const LaunchConfig& config, const Stream& stream, Arguments arguments);
[[nodiscard]] Launch launch_untyped(FunctionState& function, const LaunchConfig& config, const Stream& stream,
                                    Arguments arguments);

} // namespace cushim::detail
