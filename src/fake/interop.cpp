#include "fake/interop.hpp"

#include "fake/memory.hpp"

namespace cushim::fake {
namespace {

struct ExternalMemory : Resource {
    static constexpr std::string_view kind = "external memory";
    std::shared_ptr<std::byte> storage{};
    std::size_t size = 0;
};

/// While it is mapped, its one part is the buffer's memory or the image's mipmapped array.
struct GraphicsResource : Resource {
    static constexpr std::string_view kind = "graphics resource";
    GlObject object{};
    bool is_image = false;
};

/// A file descriptor passes to the driver. Any other handle only has to be there.
template <class Handle>
void take_handle(bool is_descriptor, const Handle& handle) {
    if (!is_descriptor) {
        return require((handle.win32.handle == nullptr) != (handle.win32.name == nullptr));
    }
    require(is_open_descriptor(handle.fd), CUDA_ERROR_OPERATING_SYSTEM);
    close_descriptor(handle.fd);
}

void import_memory(CUexternalMemory* handle, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC* description) {
    const auto context = current();
    require(handle != nullptr && deref(description).size != 0 && description->type != 0);
    require(description->size <= device_at(context->device).memory, CUDA_ERROR_OUT_OF_MEMORY);
    auto storage = new_storage(description->size);
    take_handle(description->type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, description->handle);
    const auto memory = create<ExternalMemory>(context);
    memory->size = description->size;
    memory->storage = std::move(storage);
    *handle = handle_of<CUexternalMemory>(memory->id);
}

std::shared_ptr<std::byte> external_range(CUexternalMemory handle, std::size_t offset, std::size_t bytes) {
    const auto memory = find<ExternalMemory>(handle);
    require(bytes != 0 && sum(offset, bytes) <= memory->size);
    return {memory->storage, memory->storage.get() + offset};
}

void map_external_buffer(CUdeviceptr* address, CUexternalMemory memory, const CUDA_EXTERNAL_MEMORY_BUFFER_DESC* range) {
    require(address != nullptr && deref(range).flags == 0);
    auto storage = external_range(memory, range->offset, range->size);
    *address = add_allocation(MemoryKind::external, std::move(storage), range->size, current())->address;
}

void map_external_mipmap(CUmipmappedArray* handle, CUexternalMemory memory,
                         const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC* layout) {
    require(handle != nullptr);
    auto storage = external_range(memory, deref(layout).offset, array_bytes(deref(layout).arrayDesc));
    const auto mipmap = create_mipmap(layout->arrayDesc, layout->numLevels);
    find<Array>(mipmap->parts.front())->storage = std::move(storage);
    *handle = handle_of<CUmipmappedArray>(mipmap->id);
}

void import_semaphore(CUexternalSemaphore* handle, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC* description) {
    const auto context = current();
    const auto type = deref(description).type;
    require(handle != nullptr && type != 0);
    take_handle(type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD ||
                    type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                description->handle);
    const auto semaphore = create<Semaphore>(context);
    semaphore->timeline = type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD ||
                          type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32 ||
                          type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE ||
                          type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_FENCE;
    *handle = handle_of<CUexternalSemaphore>(semaphore->id);
}

template <class Params>
void queue_semaphores(const CUexternalSemaphore* handles, const Params* params, unsigned count, CUstream on) {
    const auto stream = find_stream(on);
    for (unsigned index = 0; index < count; ++index) {
        const auto semaphore = find<Semaphore>(items(handles, count)[index]);
        const unsigned long long value = semaphore->timeline ? items(params, count)[index].params.fence.value : 1;
        Work work{.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, .uses = {semaphore}};
        if constexpr (std::is_same_v<Params, CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>) {
            work.run = [semaphore, value] { semaphore->value = value; };
        } else {
            work.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT;
            work.ready = [semaphore, value] { return semaphore->value >= value; };
            if (!semaphore->timeline) {
                work.run = [semaphore] { semaphore->value = 0; };
            }
        }
        submit(stream, std::move(work));
    }
}

void register_gl(CUgraphicsResource* handle, unsigned name, bool is_image) {
    const auto context = current();
    require(!world().gl_buffers.empty() || !world().gl_images.empty(), CUDA_ERROR_INVALID_GRAPHICS_CONTEXT);
    const auto& known = is_image ? world().gl_images : world().gl_buffers;
    require(handle != nullptr && known.contains(name));
    const auto resource = create<GraphicsResource>(context);
    resource->object = known.at(name);
    resource->is_image = is_image;
    *handle = handle_of<CUgraphicsResource>(resource->id);
}

std::shared_ptr<Resource> map_gl_object(const GraphicsResource& resource) {
    const GlObject& object = resource.object;
    if (!resource.is_image) {
        return add_allocation(MemoryKind::graphics, object.storage, object.width, resource.context);
    }
    auto mipmap = create_mipmap({object.width, object.height, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, 0}, 1);
    find<Array>(mipmap->parts.front())->storage = object.storage;
    return mipmap;
}

void map_graphics(unsigned count, CUgraphicsResource* handles, CUstream stream) {
    check_not_capturing(*find_stream(stream));
    for (CUgraphicsResource handle : items(handles, count)) {
        require(find<GraphicsResource>(handle)->parts.empty(), CUDA_ERROR_ALREADY_MAPPED);
    }
    for (CUgraphicsResource handle : items(handles, count)) {
        const auto resource = find<GraphicsResource>(handle);
        const auto mapping = map_gl_object(*resource);
        mapping->owned = false;
        resource->parts = {mapping->id};
    }
}

void unmap_graphics(unsigned count, CUgraphicsResource* handles, CUstream on) {
    const auto stream = find_stream(on);
    check_not_capturing(*stream);
    for (CUgraphicsResource handle : items(handles, count)) {
        auto& parts = find<GraphicsResource>(handle)->parts;
        require(!parts.empty(), CUDA_ERROR_NOT_MAPPED);
        destroy_in_order(stream, parts.front());
        parts.clear();
    }
}

Id mapping_of(CUgraphicsResource handle, bool as_image) {
    const auto resource = find<GraphicsResource>(handle);
    require(!resource->parts.empty(), CUDA_ERROR_NOT_MAPPED);
    require(resource->is_image == as_image,
            as_image ? CUDA_ERROR_NOT_MAPPED_AS_ARRAY : CUDA_ERROR_NOT_MAPPED_AS_POINTER);
    return resource->parts.front();
}

void define_graphics() {
    define("cuGraphicsGLRegisterBuffer?",
           [](CUgraphicsResource* resource, unsigned name, unsigned) { register_gl(resource, name, false); });
    define("cuGraphicsGLRegisterImage?",
           [](CUgraphicsResource* resource, unsigned name, unsigned, unsigned) { register_gl(resource, name, true); });
    define("cuGraphicsUnregisterResource", destroy_handle<GraphicsResource, CUgraphicsResource>, Role::frees);
    define("cuGraphicsMapResources", map_graphics);
    define("cuGraphicsUnmapResources", unmap_graphics, Role::frees);
    define("cuGraphicsResourceSetMapFlags cuGraphicsResourceSetMapFlags_v2",
           [](CUgraphicsResource resource, unsigned flags) {
               require(flags <= CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD);
               require(find<GraphicsResource>(resource)->parts.empty(), CUDA_ERROR_ALREADY_MAPPED);
           });
    define("cuGraphicsResourceGetMappedPointer_v2", [](CUdeviceptr* address, std::size_t* size, CUgraphicsResource of) {
        const auto allocation = find<Allocation>(mapping_of(of, false));
        set_if(address, allocation->address);
        set_if(size, allocation->size);
    });
    define("cuGraphicsResourceGetMappedMipmappedArray", [](CUmipmappedArray* mipmap, CUgraphicsResource of) {
        deref(mipmap) = handle_of<CUmipmappedArray>(mapping_of(of, true));
    });
    define("cuGraphicsSubResourceGetMappedArray",
           [](CUarray* array, CUgraphicsResource of, unsigned layer, unsigned level) {
               const auto mipmap = find<MipmappedArray>(mapping_of(of, true));
               require(layer == 0 && level == 0);
               deref(array) = handle_of<CUarray>(mipmap->parts.front());
           });
}

} // namespace

void define_interop() {
    define("cuImportExternalMemory", import_memory);
    define("cuExternalMemoryGetMappedBuffer", map_external_buffer);
    define("cuExternalMemoryGetMappedMipmappedArray", map_external_mipmap);
    define("cuDestroyExternalMemory", destroy_handle<ExternalMemory, CUexternalMemory>, Role::frees);
    define("cuImportExternalSemaphore", import_semaphore);
    define("cuSignalExternalSemaphoresAsync", queue_semaphores<CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>);
    define("cuWaitExternalSemaphoresAsync", queue_semaphores<CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>);
    define("cuDestroyExternalSemaphore", destroy_handle<Semaphore, CUexternalSemaphore>, Role::frees);
    define_graphics();
}

} // namespace cushim::fake
