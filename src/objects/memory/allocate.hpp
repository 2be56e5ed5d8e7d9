// What the kinds of linear memory share.
#pragma once

#include "objects/core/resource.hpp"

#include <cushim/detail/memory.hpp>

namespace cushim::detail {

using Memory = HandleState<CUdeviceptr>;

/// Throws the `Error` for a call to `symbol` that did not give `bytes`.
[[noreturn]] void reject_allocation(const ContextState& context, CUresult result, const char* symbol, std::size_t bytes,
                                    Side side);

/// `obtain(address)` calls `symbol`. For this and the next two, the context must be current.
template <class Obtain>
void obtain_memory(Memory& memory, std::size_t bytes, Side side, const char* symbol, const Obtain& obtain) {
    memory.context().allocating([&] {
        if (const CUresult result = obtain(memory.handle); result != CUDA_SUCCESS) [[unlikely]] {
            reject_allocation(memory.context(), result, symbol, bytes, side);
        }
    });
}

/// These make `memory` the owner of a new allocation.
void obtain_device_memory(Memory& memory, std::size_t bytes);
void obtain_pinned_memory(Memory& memory, std::size_t bytes, unsigned flags);

/// `bytes` and at most a quarter more, so that sizes which differ a little can use the same memory.
[[nodiscard]] std::size_t with_headroom(std::size_t bytes) noexcept;

} // namespace cushim::detail
