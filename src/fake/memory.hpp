#pragma once

#include "fake/queue.hpp"

namespace cushim::fake {

enum class MemoryKind { device, stream_ordered, managed, pinned, registered, global, external, graphics };

struct Allocation : Resource {
    static constexpr std::string_view kind = "memory";
    void on_destroy() override;
    [[nodiscard]] std::string details() const override;
    [[nodiscard]] bool on_host() const { return type == MemoryKind::pinned || type == MemoryKind::registered; }

    MemoryKind type = MemoryKind::device;
    CUdeviceptr address = 0;
    std::size_t size = 0;
    std::shared_ptr<std::byte> storage{};
    unsigned flags = 0;
    bool in_graph = false;
};

/// Host RAM behind an address. `owner` is null for pageable host memory.
struct Place {
    std::byte* data = nullptr;
    std::shared_ptr<Allocation> owner{};
};

std::shared_ptr<std::byte> new_storage(std::size_t bytes);
/// Gives `storage` an address: its own if the host can reach this kind of memory, and otherwise
/// one that the host cannot follow and that is never used again.
std::shared_ptr<Allocation> add_allocation(MemoryKind type, std::shared_ptr<std::byte> storage, std::size_t bytes,
                                           std::shared_ptr<Context> context);
/// The allocation that holds the address, or null.
std::shared_ptr<Allocation> allocation_at(CUdeviceptr address);
/// Whether the address is device memory's, now or in the past.
bool was_device_address(CUdeviceptr address);
/// Checks the bounds of an access.
Place locate(CUdeviceptr address, std::size_t bytes, CUmemorytype type = CU_MEMORYTYPE_DEVICE);

struct Array : Resource {
    static constexpr std::string_view kind = "array";
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    std::shared_ptr<std::byte> storage{};
};

struct MipmappedArray : Resource {
    static constexpr std::string_view kind = "mipmapped array";
};

std::size_t element_bytes(CUarray_format format, unsigned channels);
std::size_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape);
/// Its `parts` are the levels.
std::shared_ptr<MipmappedArray> create_mipmap(CUDA_ARRAY3D_DESCRIPTOR shape, unsigned levels);
/// Adds a texture or surface object, and what it reads, to `uses`. Does nothing for any other number.
void add_sampled(Id id, std::vector<std::shared_ptr<Resource>>& uses);

Work copy_work(const CUDA_MEMCPY3D& params);
Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill);

} // namespace cushim::fake
