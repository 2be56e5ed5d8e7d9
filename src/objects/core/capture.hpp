// What the graph of an open capture must keep alive, whoever began that capture.
#pragma once

#include "objects/core/resource.hpp"

namespace cushim::detail {

class Capture final : public Resource {
public:
    using Resource::Resource;

    /// For a capture that cushim has just begun on the stream.
    [[nodiscard]] static std::shared_ptr<Capture> begin(const Context& context, CUstream stream);
    /// The one that a capturing stream is part of. If cushim did not begin it, the driver's graph holds it from
    /// the first thing that it keeps.
    [[nodiscard]] static std::shared_ptr<Capture> find(const Context& context, CUstream stream);

    void keep(Resource& resource);
    [[nodiscard]] std::vector<Owner> kept();

private:
    [[nodiscard]] static std::shared_ptr<Capture> find_or_add(const Context& context, CUstream stream, bool is_own);
    void on_drop(Timelines& busy, bool context_exists) override;

    cuuint64_t id_{};
    /// Guards the two below.
    std::mutex mutex_;
    /// Someone else's graph, until that holds this.
    CUgraph foreign_graph_{};
    std::unordered_set<Owner> kept_;
};

/// Has the driver hold these until the graph, its clones, its instances and their launches are gone. The graph has
/// the one reference to the result, which is null if there was nothing to hold.
CUuserObject give_to_graph(CUgraph graph, std::vector<Owner> resources);

/// Ends the stream's capture in the driver, and destroys the graph.
void abort_capture(CUstream stream) noexcept;

} // namespace cushim::detail
