// What a Blas is made of.
#pragma once

#include "math/workspace.hpp"

#include <cushim/blas.hpp>

namespace cushim::detail {

/// What `Blas::on` passes on. The defaults are those of a new or a spare handle.
struct BlasSettings {
    cublasMath_t math_mode{CUBLAS_DEFAULT_MATH};
    cublasAtomicsMode_t atomics{CUBLAS_ATOMICS_NOT_ALLOWED};
    int sm_count_target{0};

    friend bool operator==(const BlasSettings&, const BlasSettings&) = default;
};

struct BlasState final : MathState {
    explicit BlasState(const Context& context) : MathState{context, LibraryId::cublas} { has_own_workspace = true; }

    [[nodiscard]] std::uint64_t raw() const noexcept override { return reinterpret_cast<std::uintptr_t>(handle); }

    cublasHandle_t handle{};
    bool borrowed{false};
    /// As it was made. Whoever has the raw handle may have changed them.
    BlasSettings settings;
    /// For copies of operands.
    std::array<Workspace, 2> workspaces;
    /// For cuBLAS itself, in captures. It would record allocation nodes, and a graph with those has only one instance.
    Workspace for_graphs;

    /// The states that `Blas::on` has made. They have a lock of their own, since a call may hold the other while it
    /// waits for its stream.
    std::mutex others_mutex;
    PerStream others;
};

} // namespace cushim::detail
