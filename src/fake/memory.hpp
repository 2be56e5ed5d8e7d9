#pragma once

#include "fake/addresses.hpp"
#include "fake/queue.hpp"

namespace cushim::fake {

enum class MemoryKind { device, stream_ordered, managed, pinned, registered, global, external, graphics };

struct Allocation : Resource {
    static constexpr std::string_view kind = "memory";
    ~Allocation() override { process().elsewhere.erase(address); }
    void on_destroy() override;
    [[nodiscard]] std::string details() const override;
    [[nodiscard]] bool on_host() const { return type == MemoryKind::pinned || type == MemoryKind::registered; }
    [[nodiscard]] bool is_at_its_address() const { return id_of(storage.get()) == address; }

    MemoryKind type = MemoryKind::device;
    CUdeviceptr address = 0;
    std::size_t size = 0;
    std::shared_ptr<std::byte> storage{};
    unsigned flags = 0;
    bool in_graph = false;
    bool is_shared = false;  ///< Others point at the storage, so it cannot move.
    std::size_t touched = 0; ///< Unless a kernel has run, the storage is zero beyond this many bytes.
    std::shared_ptr<std::byte> mirror{};
    std::shared_ptr<Pool> pool{};
    Mark freed_at{}; ///< If it is freed in a stream's order.
};

/// Host RAM behind an address. An allocation's may move while work is queued.
struct Place {
    [[nodiscard]] std::byte* data() const {
        return owner ? owner->storage.get() + offset : handle_of<std::byte*>(offset);
    }

    Id offset = 0; ///< The address itself if there is no owner.
    std::shared_ptr<Allocation> owner{};
};

std::shared_ptr<std::byte> new_storage(std::size_t bytes);
/// Memory that the host can reach has the address of its storage, and any other a new device address. `shared` is
/// storage that exists already; without it, the memory gets its own.
std::shared_ptr<Allocation> add_allocation(MemoryKind type, std::shared_ptr<std::byte> shared, std::size_t bytes,
                                           std::shared_ptr<Context> context);
/// The allocation that holds the address, or null.
std::shared_ptr<Allocation> allocation_at(CUdeviceptr address);
/// Whether the address is in a live allocation, or in the gap on either side of one.
bool is_beside_allocation(CUdeviceptr address);
/// Checks the bounds of an access.
Place locate(CUdeviceptr address, std::size_t bytes, CUmemorytype type = CU_MEMORYTYPE_DEVICE);

void return_to_pool(Pool& pool, std::size_t bytes, const Mark& freed_at);
void define_pools();

/// Moves all the memory that can move to its address. New memory is made there.
void begin_to_run_kernels();
/// Before and after a kernel, for the memory that could not move.
void fill_mirrors();
void read_back_mirrors();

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
/// Adds a texture or surface object, and what it reads, to the work's uses. Does nothing for any other number.
void add_sampled(Id id, Work& work);

Work copy_work(const CUDA_MEMCPY3D& params);
Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill);

} // namespace cushim::fake
