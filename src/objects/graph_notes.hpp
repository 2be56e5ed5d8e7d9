// What a launch of a graph tells the launch log and the order of callbacks.
#pragma once

#include "objects/callback.hpp"
#include "objects/launch_log.hpp"

namespace cushim::detail {

class GraphNotes {
public:
    /// `graph` is null for a borrowed executable graph. The caller holds the graph's lock.
    void read(ContextState& context, CUgraph graph, std::span<const Hold> held);

    /// Call it before the launch's lease is committed.
    void launched(StreamState& stream) const;

private:
    LaunchName name_;
    EarlierCallbacks callbacks_;
};

} // namespace cushim::detail
