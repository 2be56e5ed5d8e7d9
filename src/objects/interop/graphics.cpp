#include "objects/core/borrow.hpp"
#include "objects/core/stream_state.hpp"
#include "objects/texture/array_shape.hpp"
#include "status/reject.hpp"

#include <cushim/graphics.hpp>

namespace cushim {
namespace {

using detail::fail;
using detail::reject;

constexpr const char* needs_graphics_context =
    "this thread needs a current OpenGL context on the same GPU, the one that the object belongs to";

struct Registration final : detail::Resource {
    using Resource::Resource;
    void release() noexcept override { api::cuGraphicsUnregisterResource(handle); }

    CUgraphicsResource handle{};
    bool surface{false};
    std::atomic<bool> mapped{false};
};

/// It ends with its last user and not its last lease: unmapping is ordered on the stream, the graphics API needs it
/// done by a known point, and only the user's thread is sure to have the OpenGL context.
struct Mapping final : detail::Resource {
    using Resource::Resource;

    void on_dropped() noexcept override {
        if (const detail::ReleaseScope scope{context()}) {
            release();
        }
    }

    void release() noexcept override {
        if (!registration) {
            return;
        }
        CUstreamCaptureStatus status{};
        const CUresult asked = api::cuStreamIsCapturing(stream->handle, &status);
        if (asked == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE) {
            unmap(stream->handle);
        } else {
            unmap_beside_capture();
        }
    }

    /// Unmapping on a capturing stream would break the capture.
    void unmap_beside_capture() noexcept {
        detail::wait_for_work(context());
        CUstream other = nullptr;
        const bool made = api::cuStreamCreate(&other, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
        unmap(made ? other : stream->handle);
        if (made) {
            api::cuStreamDestroy(other);
        }
    }

    void unmap(CUstream on) noexcept {
        api::cuGraphicsUnmapResources(1, &registration->handle, on);
        forget();
    }

    void forget() noexcept {
        registration->mapped = false;
        registration.reset();
        stream.reset();
    }

    /// Both are null unless it is mapped.
    std::shared_ptr<Registration> registration;
    std::shared_ptr<detail::StreamState> stream;
};

Registration& state_of(const GraphicsResource& resource) {
    return detail::state_as<Registration>(detail::Access::owner(resource), "GraphicsResource");
}

Mapping& state_of(const GraphicsMapping& mapping) {
    return detail::state_as<Mapping>(detail::Access::owner(mapping), "GraphicsMapping");
}

void check_graphics(CUresult result, const char* symbol) {
    if (result == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT || result == CUDA_ERROR_OPERATING_SYSTEM ||
        result == CUDA_ERROR_UNKNOWN) {
        fail(result, symbol, needs_graphics_context);
    }
    if (result == CUDA_ERROR_NOT_MAPPED_AS_POINTER) {
        fail(result, symbol, "the resource is an image: use array() or mipmapped_array()");
    }
    if (result == CUDA_ERROR_NOT_MAPPED_AS_ARRAY) {
        fail(result, symbol, "the resource is a buffer: use buffer()");
    }
    check(result, symbol);
}

unsigned register_flags(const GraphicsOptions& options, const char* caller) {
    const unsigned uses = (options.surface ? unsigned{CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST} : 0U) |
                          (options.gather ? unsigned{CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER} : 0U);
    switch (options.access) {
    case GraphicsAccess::read_write:
        return uses;
    case GraphicsAccess::read_only:
        return uses | CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY;
    case GraphicsAccess::write_discard:
        return uses | CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD;
    }
    reject(caller, "there is no GraphicsAccess with the value ", static_cast<int>(options.access));
}

/// `enrol(handle)` calls `symbol`. `expected` says what the name must be.
template <class Enrol>
detail::Owner register_gl(const Context& context, unsigned name, bool surface, const char* symbol,
                          const std::string& expected, const Enrol& enrol) {
    const detail::AllocationScope scope{context};
    const auto state = detail::make_resource<Registration>(context);
    const CUresult result = name == 0 ? CUDA_ERROR_INVALID_VALUE : enrol(&state->handle);
    if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_HANDLE) {
        fail(result, symbol, "the name ", name, " is no ", expected, ", or else ", needs_graphics_context);
    }
    check_graphics(result, symbol);
    state->disposal = detail::Disposal::wait_first;
    state->surface = surface;
    return detail::publish(state, context);
}

void refuse_capture(const detail::StreamState& stream, const char* caller) {
    if (stream.capturing()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, caller,
             "the stream is capturing, and a graph cannot map or unmap a graphics resource");
    }
}

unsigned surface_flag(const Mapping& mapping) noexcept {
    return mapping.registration->surface ? CUDA_ARRAY3D_SURFACE_LDST : 0;
}

} // namespace

GraphicsResource GraphicsResource::from_gl_buffer(const Context& context, unsigned name,
                                                  const GraphicsOptions& options) {
    constexpr const char* caller = "GraphicsResource::from_gl_buffer";
    if (options.surface || options.gather) {
        reject(caller, "the options surface and gather are for images");
    }
    const unsigned flags = register_flags(options, caller);
    return GraphicsResource{
        register_gl(context, name, false, "cuGraphicsGLRegisterBuffer", "buffer with storage",
                    [&](CUgraphicsResource* handle) { return api::cuGraphicsGLRegisterBuffer(handle, name, flags); })};
}

GraphicsResource GraphicsResource::from_gl_image(const Context& context, unsigned name, unsigned target,
                                                 const GraphicsOptions& options) {
    const unsigned flags = register_flags(options, "GraphicsResource::from_gl_image");
    return GraphicsResource{register_gl(
        context, name, options.surface, "cuGraphicsGLRegisterImage",
        detail::concat("image of target ", target, " with storage in a format of 1, 2 or 4 colour channels"),
        [&](CUgraphicsResource* handle) { return api::cuGraphicsGLRegisterImage(handle, name, target, flags); })};
}

GraphicsResource GraphicsResource::borrow(const Context& context, CUgraphicsResource handle, KeepAlive keep_alive) {
    const auto state =
        detail::borrow_resource<Registration>(context, handle, std::move(keep_alive), "GraphicsResource::borrow");
    state->surface = true; // only the driver knows
    return GraphicsResource{detail::publish(state, context)};
}

CUgraphicsResource GraphicsResource::get() const noexcept {
    return owner_ ? static_cast<const Registration&>(*owner_).handle : nullptr;
}

const Context& GraphicsResource::context() const {
    return state_of(*this).user_context();
}

bool GraphicsResource::mapped() const {
    return state_of(*this).mapped;
}

GraphicsMapping GraphicsResource::map(const Stream& stream) const {
    constexpr const char* caller = "GraphicsResource::map";
    Registration& registration = state_of(*this);
    detail::StreamState& on = detail::state_of(stream);
    detail::require_same_context(registration.context(), on.context(), caller, "the resource and the stream");
    const detail::DriverScope scope{on.context()};
    refuse_capture(on, caller);
    // A mapping that a stream callback dropped is unmapped only now.
    if (registration.mapped) {
        detail::collect(on.context(), detail::Collect::retired);
    }
    const auto state = detail::make_resource<Mapping>(on.context());
    if (registration.mapped.exchange(true)) {
        fail(CUDA_ERROR_ALREADY_MAPPED, caller, "it is mapped already: the former mapping, or a view, array, texture ",
             "or surface made from it, is still alive");
    }
    const CUresult result = api::cuGraphicsMapResources(1, &registration.handle, on.handle);
    registration.mapped = result == CUDA_SUCCESS;
    check_graphics(result, "cuGraphicsMapResources");
    state->registration = std::static_pointer_cast<Registration>(registration.hold());
    state->stream = std::static_pointer_cast<detail::StreamState>(on.hold());
    state->disposal = detail::Disposal::prompt;
    return detail::Access::make<GraphicsMapping>(detail::publish(state, context()));
}

detail::Span GraphicsMapping::find_buffer() const {
    const Mapping& mapping = state_of(*this);
    const detail::DriverScope scope{mapping.context()};
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    check_graphics(api::cuGraphicsResourceGetMappedPointer(&address, &bytes, mapping.registration->handle),
                   "cuGraphicsResourceGetMappedPointer_v2");
    return {owner_, address, bytes};
}

detail::ArrayBox GraphicsMapping::find_array(detail::Element element, unsigned layer, unsigned level) const {
    constexpr const char* symbol = "cuGraphicsSubResourceGetMappedArray";
    const Mapping& mapping = state_of(*this);
    const detail::DriverScope scope{mapping.context()};
    CUarray array = nullptr;
    const CUresult result =
        api::cuGraphicsSubResourceGetMappedArray(&array, mapping.registration->handle, layer, level);
    if (result == CUDA_ERROR_INVALID_VALUE) {
        reject(symbol, "the image has no level ", level, " of layer ", layer);
    }
    check_graphics(result, symbol);
    detail::ArrayBox box = detail::inspect_array(owner_, array, element, "GraphicsMapping::array");
    box.shape.Flags |= surface_flag(mapping);
    return box;
}

detail::Mipmap GraphicsMapping::find_mipmap(detail::Element element) const {
    const Mapping& mapping = state_of(*this);
    const detail::DriverScope scope{mapping.context()};
    CUmipmappedArray handle = nullptr;
    check_graphics(api::cuGraphicsResourceGetMappedMipmappedArray(&handle, mapping.registration->handle),
                   "cuGraphicsResourceGetMappedMipmappedArray");
    detail::Mipmap mipmap = detail::inspect_mipmap(owner_, handle, element, "GraphicsMapping::mipmapped_array");
    mipmap.shape.Flags |= surface_flag(mapping);
    return mipmap;
}

void GraphicsMapping::unmap() {
    constexpr const char* caller = "GraphicsMapping::unmap";
    Mapping& mapping = state_of(*this);
    if (owner_.use_count() > 1) {
        reject(caller, "a view, array, texture or surface made from the mapping is still alive, and would dangle");
    }
    {
        const detail::DriverScope scope{mapping.context()};
        refuse_capture(*mapping.stream, caller);
        check_graphics(api::cuGraphicsUnmapResources(1, &mapping.registration->handle, mapping.stream->handle),
                       "cuGraphicsUnmapResources");
    }
    mapping.forget();
    owner_.reset();
}

} // namespace cushim
