// The kernel for the fills that the driver has no memset for. It is PTX text, so it needs no NVRTC.
#pragma once

#include "objects/core/context_state.hpp"
#include "objects/memory/block.hpp"

#include <array>
#include <functional>
#include <optional>

namespace cushim::detail {

/// The value travels in the kernel's parameters. A launch costs by their size, so there are entries of three sizes.
struct FillKernel {
    /// From the smallest to the largest, which is null before CUDA 12.1 and sm_70.
    std::array<CUfunction, 3> entries{};
    /// It stands for an empty grid in a graph. It has no parameters, and only waits for the work ahead of it.
    CUfunction nothing{};

    /// Gives the launches that fill `to`, which is not empty: one, unless the value is too long for that.
    void plan(const Block& to, const std::byte* value,
              const std::function<void(const CUDA_KERNEL_NODE_PARAMS&)>& launch) const;
};

/// Loads the kernel on first use in `context`, which must be current. The driver then waits for all the context's work,
/// which may itself be waiting for this thread. So for a fill on a `stream`, there is no kernel until cushim's streams
/// have been found idle, here or after a wait. There is none either if the driver cannot compile PTX.
[[nodiscard]] std::optional<FillKernel> find_fill_kernel(ContextState& context, CUstream stream);

} // namespace cushim::detail
