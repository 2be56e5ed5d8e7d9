#include "math/workspace.hpp"

#include "platform/shared_library.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

/// The driver allows no call of its own here, so a last share is released by the context's next collection.
void CUDA_CB drop_share(void* share) noexcept {
    const bool was_in_callback = std::exchange(in_callback(), true);
    delete static_cast<Hold*>(share);
    in_callback() = was_in_callback;
}

/// The driver holds the memory until the graph being captured, its clones, instances and launches are gone.
void give_to_graph(const Hold& memory, CUstream stream) {
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    call<&api::cuStreamGetCaptureInfo_v2>(stream, &status, nullptr, &graph, nullptr, nullptr);
    // The graph may outlive a plugin that holds this code.
    platform::keep_loaded(reinterpret_cast<platform::AnyFunction>(&drop_share));
    auto copy = std::make_unique<Hold>(memory);
    CUuserObject object = nullptr;
    call<&api::cuUserObjectCreate>(&object, copy.get(), &drop_share, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    static_cast<void>(copy.release()); // NOLINT(bugprone-unused-return-value): the user object owns it
    const CUresult retained = api::cuGraphRetainUserObject(graph, object, 1, 0);
    api::cuUserObjectRelease(object, 1);
    check(retained, "cuGraphRetainUserObject");
}

} // namespace

/// Unlike a `Buffer`, it is made and freed without running users' destructors, so a lock may be held.
struct Workspace::Scratch final : Resource {
    using Resource::Resource;
    void release() noexcept override { api::cuMemFree(address); }

    CUdeviceptr address{};
    std::size_t bytes{};
};

Workspace::Memory Workspace::allocate(std::size_t bytes, const MathScope& scope) {
    auto memory = make_resource<Scratch>(scope.context());
    if (const CUresult result = api::cuMemAlloc(&memory->address, bytes); is_error(result)) {
        fail(result, scope.call(), "its workspace of ", bytes, " bytes could not be allocated");
    }
    memory->disposal = Disposal::driver_waits;
    memory->bytes = bytes;
    return memory;
}

Workspace::Memory Workspace::take_idle(std::size_t bytes, const MathScope& scope) {
    const auto idle = [](const Memory& memory) { return memory.use_count() == 1; };
    for (const Memory& memory : captured_) {
        if (memory->bytes >= bytes && idle(memory)) {
            return memory;
        }
    }
    std::erase_if(captured_, idle);
    return captured_.emplace_back(allocate(bytes, scope));
}

CUdeviceptr Workspace::reserve(std::size_t bytes, const MathScope& scope) {
    if (bytes == 0) {
        return 0;
    }
    const std::optional<cuuint64_t> capture = scope.capture();
    if (!capture) {
        if (!direct_ || direct_->bytes < bytes) {
            direct_.reset();
            direct_ = allocate(bytes, scope);
        }
        return direct_->address;
    }
    if (capture != capture_ || latest_->bytes < bytes) {
        capture_.reset();
        const Memory memory = take_idle(bytes, scope);
        if (!scope.keep_for_graph(memory)) {
            give_to_graph(memory, scope.stream());
        }
        latest_ = memory.get();
        capture_ = capture;
    }
    return latest_->address;
}

} // namespace cushim::detail
