// What the graph of an open capture must keep alive, whoever began that capture.
#pragma once

#include "objects/core/resource.hpp"
#include "objects/core/temporaries.hpp"

#include <unordered_set>

namespace cushim::detail {

class Capture final : public Resource {
public:
    using Resource::Resource;

    /// For a capture that cushim has just begun on the stream.
    [[nodiscard]] static std::shared_ptr<Capture> begin(const Context& context, CUstream stream);
    /// The one that a capturing stream is part of. If cushim did not begin it, the driver's graph holds it from
    /// the first thing that it keeps.
    [[nodiscard]] static std::shared_ptr<Capture> find(const Context& context, CUstream stream);

    /// For what `work` is about to use. `after` follows, once that is captured.
    void keep(Resource& resource, const Submission& work);
    void after(const Submission& work) noexcept;
    [[nodiscard]] std::vector<Owner> kept();

    /// For stream-ordered memory, which the caller goes on to `keep`.
    [[nodiscard]] Temporaries::Found reuse_temporary(CUstream stream, std::size_t bytes);
    void add_temporary(const Owner& memory);

private:
    [[nodiscard]] static std::shared_ptr<Capture> find_or_add(const Context& context, CUstream stream, bool is_own);
    void on_drop(Timelines& busy, bool context_exists) override;

    cuuint64_t id_{};
    /// Guards what follows.
    std::mutex mutex_;
    /// Someone else's graph, until that holds this.
    CUgraph foreign_graph_{};
    std::unordered_set<Owner> kept_;
    Temporaries temporaries_;
};

/// Has the driver hold these until the graph, its clones, its instances and their launches are gone. The graph has
/// the one reference to the result, which is null if there was nothing to hold.
CUuserObject give_to_graph(CUgraph graph, std::vector<Owner> resources);

/// Ends the stream's capture in the driver, and destroys the graph.
void abort_capture(CUstream stream) noexcept;

} // namespace cushim::detail
