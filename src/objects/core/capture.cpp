#include "objects/core/capture.hpp"

#include "platform/shared_library.hpp"

namespace cushim::detail {
namespace {

void CUDA_CB drop_graphs_shares(void* shares) noexcept {
    run_as_callback([](void* held) noexcept { delete static_cast<std::vector<Owner>*>(held); }, shares);
}

} // namespace

std::shared_ptr<Capture> Capture::begin(const Context& context, CUstream stream) {
    return find_or_add(context, stream, true);
}

std::shared_ptr<Capture> Capture::find(const Context& context, CUstream stream) {
    return find_or_add(context, stream, false);
}

std::shared_ptr<Capture> Capture::find_or_add(const Context& context, CUstream stream, bool is_own) {
    CUstreamCaptureStatus status{};
    cuuint64_t id = 0;
    CUgraph graph = nullptr;
    call_driver<&api::cuStreamGetCaptureInfo_v2>(stream, &status, &id, &graph, nullptr, nullptr);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        return make_resource<Capture>(context); // it is broken, and gives no graph
    }
    ContextState& state = state_of(context);
    std::shared_ptr<Capture> made; // outlives the lock, which its drop takes
    const std::scoped_lock lock{state.mutex};
    auto& known = state.captures[id];
    if (auto capture = known.lock()) {
        return capture;
    }
    made = make_resource<Capture>(context);
    made->id_ = id;
    made->foreign_graph_ = is_own ? nullptr : graph;
    known = made;
    return made;
}

void Capture::keep(Resource& resource, const Submission& work) {
    require_same_backend(context(), resource.context(), "cushim::Stream", "the stream and what its work uses");
    const Owner kept = resource.share_for_graph();
    // Holding what is merely borrowed would keep only the context's state, which its owner may want to end.
    if (!kept->cleanup.free && !kept->cleanup.keep_alive) {
        return;
    }
    const std::scoped_lock lock{mutex_};
    if (foreign_graph_ != nullptr) {
        give_to_graph(foreign_graph_, {share()});
        foreign_graph_ = nullptr;
    }
    kept_.insert(kept);
    temporaries_.before_use(*kept, work);
}

void Capture::after(const Submission& work) noexcept {
    const std::scoped_lock lock{mutex_};
    temporaries_.after_use(work);
}

Temporaries::Found Capture::reuse_temporary(CUstream stream, std::size_t bytes) {
    const std::scoped_lock lock{mutex_};
    return temporaries_.reuse(stream, bytes);
}

void Capture::add_temporary(const Owner& memory) {
    const std::scoped_lock lock{mutex_};
    kept_.insert(memory);
    temporaries_.add(memory);
}

std::vector<Owner> Capture::kept() {
    const std::scoped_lock lock{mutex_};
    return {kept_.begin(), kept_.end()};
}

void Capture::on_drop(Timelines& /*busy*/, bool /*context_exists*/) {
    const std::scoped_lock lock{context().mutex};
    if (const auto known = context().captures.find(id_); known != context().captures.end() && known->second.expired()) {
        context().captures.erase(known);
    }
}

CUuserObject give_to_graph(CUgraph graph, std::vector<Owner> resources) {
    if (resources.empty()) {
        return nullptr;
    }
    // The graph may outlive a plugin that holds this code.
    platform::keep_loaded(reinterpret_cast<platform::AnyFunction>(&drop_graphs_shares));
    auto shares = std::make_unique<std::vector<Owner>>(std::move(resources));
    CUuserObject object = nullptr;
    call_driver<&api::cuUserObjectCreate>(&object, shares.get(), &drop_graphs_shares, 1,
                                          CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    static_cast<void>(shares.release()); // NOLINT(bugprone-unused-return-value): the user object owns it
    const CUresult retained = driver<&api::cuGraphRetainUserObject>(graph, object, 1, 0);
    driver<&api::cuUserObjectRelease>(object, 1);
    check(retained, "cuGraphRetainUserObject");
    return object;
}

void abort_capture(CUstream stream) noexcept {
    CUgraph graph = nullptr;
    driver<&api::cuStreamEndCapture>(stream, &graph);
    if (graph != nullptr) {
        driver<&api::cuGraphDestroy>(graph);
    }
}

} // namespace cushim::detail
