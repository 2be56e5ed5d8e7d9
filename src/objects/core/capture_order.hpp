// What a capturing stream's next work will follow. It is read from the driver's graph, so raw forks and joins count.
#pragma once

#include <cushim/api/cuda.hpp>

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace cushim::detail {

/// Where a capturing stream stands.
struct CapturePoint {
    /// None if the driver does not tell. The caller is using the stream.
    [[nodiscard]] static std::optional<CapturePoint> of(CUstream stream);

    CUstream stream{};
    CUgraph graph{};
    /// What its next node will depend on.
    std::vector<CUgraphNode> nodes{};
};

/// For one capture. When in doubt, its answer is no.
class CaptureOrder {
public:
    /// Whether work that is captured at this point runs after all of these nodes.
    [[nodiscard]] bool follows(const CapturePoint& point, std::span<const CUgraphNode> nodes);
    /// The same for all nodes so far.
    [[nodiscard]] bool follows_all(const CapturePoint& point);

private:
    using Nodes = std::unordered_set<CUgraphNode>;

    /// A stream's last point and all nodes before it, so that the next question looks only at what is new.
    struct Past {
        std::vector<CUgraphNode> point;
        Nodes nodes;
    };

    [[nodiscard]] const Nodes& nodes_before(const CapturePoint& point);

    std::unordered_map<CUstream, Past> pasts_;
};

} // namespace cushim::detail
