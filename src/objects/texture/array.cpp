#include "objects/core/borrow.hpp"
#include "objects/memory/block.hpp"
#include "objects/texture/array_shape.hpp"
#include "status/reject.hpp"

namespace cushim::detail {
namespace {

struct ArrayState final : Resource {
    using Resource::Resource;
    void release() noexcept override { api::cuArrayDestroy(handle); }

    CUarray handle{};
};

/// `create()` calls `symbol`. Memory that only unfinished leases hold is waited for before giving up.
template <class Create>
void create_array(Resource& state, const CUDA_ARRAY3D_DESCRIPTOR& shape, const char* symbol, const Create& create) {
    CUresult result = create();
    if (result == CUDA_ERROR_OUT_OF_MEMORY && reclaim_memory(state.context())) {
        result = create();
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        fail(result, symbol, "there is no room for ", to_text(shape));
    }
    if (result == CUDA_ERROR_INVALID_VALUE) {
        fail(result, symbol, "the device cannot make ", to_text(shape),
             "; its limits are lower for surfaces and for mipmapped arrays");
    }
    check(result, symbol);
    state.disposal = Disposal::driver_waits;
}

} // namespace

ArrayBox allocate_array(const Context& context, Element element, const Extent& extent, const ArrayOptions& options,
                        unsigned sizes_given) {
    const AllocationScope scope{context};
    const auto shape = make_shape(context.device(), element, extent, options, sizes_given, "cushim::Array");
    const auto state = make_resource<ArrayState>(context);
    create_array(*state, shape, "cuArray3DCreate_v2", [&] { return api::cuArray3DCreate(&state->handle, &shape); });
    return {publish(state, context), state->handle, shape, element.size, {}, extent};
}

Mipmap allocate_mipmap(const Context& context, Element element, const Extent& extent, unsigned levels,
                       const ArrayOptions& options) {
    constexpr const char* caller = "cushim::MipmappedArray";
    const AllocationScope scope{context};
    const auto shape = make_shape(context.device(), element, extent, options, 0, caller);
    levels = count_levels(shape, levels, caller);
    const auto state = make_resource<MipmapState>(context);
    create_array(*state, shape, "cuMipmappedArrayCreate",
                 [&] { return api::cuMipmappedArrayCreate(&state->handle, &shape, levels); });
    return {publish(state, context), state->handle, shape, element.size, levels};
}

ArrayBox borrow_array(const Context& context, CUarray handle, Element element, KeepAlive keep_alive) {
    constexpr const char* caller = "Array::borrow";
    const DriverScope scope{context};
    const auto state = borrow_resource<ArrayState>(context, handle, std::move(keep_alive), caller);
    return inspect_array(publish(state, context), handle, element, caller);
}

Mipmap borrow_mipmap(const Context& context, CUmipmappedArray handle, Element element, KeepAlive keep_alive) {
    constexpr const char* caller = "MipmappedArray::borrow";
    const DriverScope scope{context};
    const auto state = borrow_resource<MipmapState>(context, handle, std::move(keep_alive), caller);
    return inspect_mipmap(publish(state, context), handle, element, caller);
}

ArrayBox Mipmap::level(unsigned index) const {
    constexpr const char* caller = "MipmappedArray::level";
    const DriverScope scope{state_as(owner, "MipmappedArray").context()};
    if (index >= levels) {
        reject(caller, "there is no level ", index, ": the levels are 0 to ", levels - 1);
    }
    CUarray array = nullptr;
    call<&api::cuMipmappedArrayGetLevel>(&array, handle, index);
    ArrayBox box = inspect_array(owner, array, {format_of(shape), element_size}, caller);
    box.shape.Flags |= shape.Flags & CUDA_ARRAY3D_SURFACE_LDST;
    return box;
}

ArrayBox ArrayBox::part(const Offset& at, const Extent& size) const {
    check_inside(at, size, extent, "Array::view");
    return {owner, handle, shape, element_size, {offset.x + at.x, offset.y + at.y, offset.z + at.z}, size};
}

} // namespace cushim::detail
