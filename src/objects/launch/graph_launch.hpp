// What a launch becomes in a graph, whether it is captured or added.
#pragma once

#include "objects/launch/module_state.hpp"

#include <optional>

namespace cushim::detail {

struct GraphLaunch {
    CUfunction function{};
    LaunchConfig config{};
    void** arguments{};
};

/// Whether graphs can have programmatic edges, and cushim can tell them from others.
[[nodiscard]] bool has_programmatic_edges();

/// For a launch that has been checked. The driver refuses an empty grid, so a kernel that does nothing stands for it,
/// with the same attributes: the graph keeps its shape, and can be updated. None if there is no such kernel, which is
/// where the driver cannot compile PTX. The kernel's context must be current.
[[nodiscard]] std::optional<GraphLaunch> graph_launch(const FunctionState& function, const LaunchConfig& config,
                                                      void** arguments);

/// What a graph keeps for the launch: the module, and whatever the arguments name, also by an address in a number or
/// inside a struct.
[[nodiscard]] std::vector<Owner> named_by(const FunctionState& function, Arguments arguments);

} // namespace cushim::detail
