// A fill is one memset where the driver can do that, and otherwise the fill kernel. Where that cannot run, the first
// elements are set and then doubled by copies.
#include "objects/transfer/fill.hpp"

#include "objects/core/submission.hpp"
#include "objects/transfer/fill_kernel.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <cstring>

namespace cushim::detail {
namespace {

template <class Word>
unsigned read_word(const std::byte* bytes) noexcept {
    Word word{};
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

unsigned read_word(const std::byte* bytes, unsigned size) noexcept {
    if (size == 4) {
        return read_word<std::uint32_t>(bytes);
    }
    return size == 2 ? read_word<std::uint16_t>(bytes) : read_word<std::uint8_t>(bytes);
}

/// The widest word that every element starts on and is made of.
unsigned word_size(const Block& block) noexcept {
    const std::uint64_t bits = block.span.address | block.element_size | block.layout.pitch;
    if (bits % 4 == 0) {
        return 4;
    }
    return bits % 2 == 0 ? 2 : 1;
}

std::optional<CUDA_MEMSET_NODE_PARAMS> as_memset(const Block& to, const std::byte* value, bool in_graph) {
    const unsigned word = word_size(to);
    if (in_graph ? to.element_size != word : std::memcmp(value, value + word, to.element_size - word) != 0) {
        return std::nullopt;
    }
    const unsigned pattern = read_word(value, word);
    if (is_packed(to)) {
        return CUDA_MEMSET_NODE_PARAMS{to.span.address, to.span.bytes, pattern, word, to.span.bytes / word, 1};
    }
    // Older drivers cannot update a 2D memset node.
    const Extent& size = to.extent;
    if (in_graph || (size.depth > 1 && to.layout.slice_height != size.height)) {
        return std::nullopt;
    }
    return CUDA_MEMSET_NODE_PARAMS{to.span.address,       to.layout.pitch,         pattern, word,
                                   to.row_bytes() / word, size.height * size.depth};
}

void plan_doubling(Block to, const std::byte* value, const FillSteps& steps) {
    if (is_packed(to)) {
        to = as_block(to.span, to.side, to.element_size);
    }
    const auto [width, height, depth] = to.extent;
    // Each word of the value is a column of its own, which the driver sets slowly.
    constexpr std::size_t seed_bytes = 32768;
    const std::size_t seed = std::clamp<std::size_t>(seed_bytes / to.element_size, 1, width);
    const unsigned word = word_size(to);
    for (std::size_t at = 0; at < to.element_size; at += word) {
        steps.set({to.span.address + at, to.element_size, read_word(value + at, word), word, 1, seed});
    }
    const auto repeat = [&](const Offset& at, const Extent& size) { steps.copy(to.part(at, size), to.part({}, size)); };
    for (std::size_t full = seed; full < width; full *= 2) {
        repeat({.x = full}, {std::min(full, width - full)});
    }
    for (std::size_t full = 1; full < height; full *= 2) {
        repeat({.y = full}, {width, std::min(full, height - full)});
    }
    for (std::size_t full = 1; full < depth; full *= 2) {
        repeat({.z = full}, {width, height, std::min(full, depth - full)});
    }
}

void plan_backend_fill(const Block& to, const std::byte* value, const FillSteps& steps) {
    const auto [width, height, depth] = to.extent;
    BackendFill fill{to.span.address, value, to.element_size, width,
                     height,          depth, to.layout.pitch, to.layout.slice_height};
    void* argument = &fill;
    CUDA_KERNEL_NODE_PARAMS launch{};
    launch.kernelParams = &argument;
    steps.launch(launch);
}

void queue_set(const CUDA_MEMSET_NODE_PARAMS& set, CUstream stream) {
    const auto byte = static_cast<unsigned char>(set.value);
    const auto half = static_cast<unsigned short>(set.value);
    if (set.height == 1) {
        if (set.elementSize == 4) {
            call_driver<&api::cuMemsetD32Async>(set.dst, set.value, set.width, stream);
        } else if (set.elementSize == 2) {
            call_driver<&api::cuMemsetD16Async>(set.dst, half, set.width, stream);
        } else {
            call_driver<&api::cuMemsetD8Async>(set.dst, byte, set.width, stream);
        }
    } else if (set.elementSize == 4) {
        call_driver<&api::cuMemsetD2D32Async>(set.dst, set.pitch, set.value, set.width, set.height, stream);
    } else if (set.elementSize == 2) {
        call_driver<&api::cuMemsetD2D16Async>(set.dst, set.pitch, half, set.width, set.height, stream);
    } else {
        call_driver<&api::cuMemsetD2D8Async>(set.dst, set.pitch, byte, set.width, set.height, stream);
    }
}

void queue_launch(const CUDA_KERNEL_NODE_PARAMS& launch, CUstream stream) {
    call_driver<&api::cuLaunchKernel>(launch.func, launch.gridDimX, launch.gridDimY, launch.gridDimZ, launch.blockDimX,
                                      launch.blockDimY, launch.blockDimZ, launch.sharedMemBytes, stream,
                                      launch.kernelParams, nullptr);
}

} // namespace

void plan_fill(const Block& to, const void* value, ContextState& context, CUstream stream, const FillSteps& steps) {
    if (is_empty(to.extent)) {
        return;
    }
    const auto* bytes = static_cast<const std::byte*>(value);
    if (const auto set = as_memset(to, bytes, stream == nullptr)) {
        steps.set(*set);
        return;
    }
    if (backend_of(context.device) != nullptr) {
        plan_backend_fill(to, bytes, steps);
        return;
    }
    // A kernel may not reach another context's memory.
    const bool reachable = &to.span.owner->context() == &context;
    if (const auto kernel = reachable ? find_fill_kernel(context, stream) : std::nullopt) {
        kernel->plan(to, bytes, steps.launch);
    } else {
        plan_doubling(to, bytes, steps);
    }
}

void fill(const Block& to, const void* value, const Stream& stream, Until until) {
    StreamState& on = state_of(stream);
    Submission submission{on, until, "Buffer::fill"};
    submission.check_target(to.span.owner.get(), "Buffer::fill");
    submission.use(*to.span.owner);
    plan_fill(to, value, on.context(), submission.capture() ? nullptr : on.handle,
              {.set = [&](const CUDA_MEMSET_NODE_PARAMS& set) { queue_set(set, on.handle); },
               .copy = [&](const Block& target, const Block& source) { queue_copy(target, source, on); },
               .launch = [&](const CUDA_KERNEL_NODE_PARAMS& launch) { queue_launch(launch, on.handle); }});
    submission.finish();
}

void fill(const Span& to, const void* value, std::size_t element_size, const Stream& stream, Until until) {
    fill(as_block(to, Side::device, element_size), value, stream, until);
}

} // namespace cushim::detail
