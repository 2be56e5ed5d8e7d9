// What streams and graphs are made of.
#pragma once

#include "cpu/run/grid.hpp"
#include "status/backend.hpp"

#include <memory>

namespace cushim::detail::cpu {

/// One operation. Graphs and their launches share it.
class Work {
public:
    /// `type` is that of a node that holds it. Work of a host node runs on none of the app's threads.
    explicit Work(CUgraphNodeType node_type) noexcept : type{node_type} {}
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    virtual ~Work() = default;

    /// Nothing signals a change of this answer, so it is asked over and over.
    [[nodiscard]] virtual bool can_start() const noexcept { return true; }
    /// Other work is refused and skipped once its context has faulted.
    [[nodiscard]] virtual bool runs_after_fault() const noexcept { return false; }
    /// A fault's text is a whole sentence.
    [[nodiscard]] virtual std::optional<Fault> run() const noexcept { return std::nullopt; }

    const CUgraphNodeType type;
};

using SharedWork = std::shared_ptr<const Work>;

/// Work that calls `function`, which cannot fail.
template <class Function>
[[nodiscard]] SharedWork make_work(CUgraphNodeType type, Function function) {
    struct Call final : Work {
        Call(CUgraphNodeType node_type, Function&& what) : Work{node_type}, body{std::move(what)} {}
        [[nodiscard]] std::optional<Fault> run() const noexcept override {
            body();
            return std::nullopt;
        }
        Function body;
    };
    return std::make_shared<Call>(type, std::move(function));
}

/// Work that only keeps something until its turn has come.
[[nodiscard]] inline SharedWork keep_until_run(std::shared_ptr<const void> kept) {
    return make_work(CU_GRAPH_NODE_TYPE_EMPTY, [kept = std::move(kept)] {});
}

[[nodiscard]] SharedWork copy_work(const CUDA_MEMCPY3D& copy);
[[nodiscard]] SharedWork fill_work(const CUDA_MEMSET_NODE_PARAMS& fill);
/// It copies the value.
[[nodiscard]] SharedWork fill_work(const BackendFill& fill);
/// It copies the arguments.
[[nodiscard]] SharedWork kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch);

} // namespace cushim::detail::cpu
