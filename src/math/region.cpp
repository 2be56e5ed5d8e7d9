#include "math/region.hpp"

#include "math/element.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <numeric>

namespace cushim::detail {
namespace {

void require_room(const Span& memory, std::size_t element_size, const Shape& shape, const char* call,
                  const char* what) {
    const std::size_t size = live(memory, "Buffer").bytes / element_size;
    if (shape.footprint() > size) {
        reject(call, what, ", ", to_string(shape), ", takes ", shape.footprint(), " elements, but its buffer has ",
               size);
    }
    require_aligned(memory.address, element_size, call, what, "the size of an element");
}

} // namespace

void require_aligned(std::uint64_t address, std::size_t alignment, const char* call, const char* what,
                     const char* why) {
    if (const std::uint64_t past = address & (alignment - 1); past != 0) {
        reject(call, what, " starts ", past, " bytes past a multiple of ", alignment, ", ", why);
    }
}

void require_distinct(const Shape& shape, const char* call, const char* what) {
    if (overlaps_itself(shape)) {
        reject(call, what, ", ", to_string(shape), ", overlaps itself, so it cannot be written");
    }
}

Span cover(const Span& memory, std::size_t element_size, const Shape& shape, const char* call, const char* what) {
    require_room(memory, element_size, shape, call, what);
    return {memory.owner, memory.address, shape.footprint() * element_size};
}

Region region_of(const Planned& operand, const Shape& planned, cudaDataType type, const char* call, const char* what) {
    const Span& memory = live(*operand.span, operand.shape != nullptr ? "TensorView" : "Buffer");
    const NumberType& element = number_type(type);
    if (operand.type != type) {
        reject(call, what, " holds ", number_type(operand.type).name, ", but the plan is for ", element.name);
    }
    if (operand.shape == nullptr) {
        require_room(memory, element.size, planned, call, what);
    } else if (*operand.shape != planned) {
        reject(call, what, " is ", to_string(*operand.shape), ", but the plan is for ", to_string(planned));
    }
    return {memory.address, element.size, planned};
}

// Of two with one stride, a packed layout makes that of extent 1 faster.
std::vector<std::size_t> axes_in_memory_order(const Shape& shape) {
    std::vector<std::size_t> axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    const auto key = [&](std::size_t axis) { return std::pair{shape.stride(axis), shape.extent(axis) > 1}; };
    std::stable_sort(axes.begin(), axes.end(), [&](std::size_t a, std::size_t b) { return key(a) > key(b); });
    return axes;
}

Shape packed_like(const Shape& model, Shape::Sizes extents) {
    std::vector<std::size_t> strides(model.rank());
    const std::vector<std::size_t> order = axes_in_memory_order(model);
    std::size_t stride = 1;
    std::for_each(order.rbegin(), order.rend(),
                  [&](std::size_t axis) { strides[axis] = std::exchange(stride, stride * extents[axis]); });
    return Shape::strided(extents, strides);
}

} // namespace cushim::detail
