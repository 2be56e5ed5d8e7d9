// What a launch of a graph tells the launch log and the order of callbacks.
#pragma once

#include "objects/core/callback.hpp"
#include "objects/core/launch_log.hpp"

namespace cushim::detail {

class GraphNotes {
public:
    /// `graph` is null for a borrowed executable graph. The caller holds the graph's lock.
    void read(ContextState& context, CUgraph graph, std::span<const Owner> held);

    /// The caller holds the executable graph's lock.
    [[nodiscard]] CUresult launch(CUgraphExec graph, StreamState& stream) const;

private:
    LaunchName name_;
    std::vector<Callback*> callbacks_;
};

} // namespace cushim::detail
