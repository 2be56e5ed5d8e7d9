#include "fake/graph.hpp"
#include "fake/host_code.hpp"

#include <algorithm>

namespace cushim::fake {
namespace {

constexpr std::size_t portable_cluster_blocks = 8;
constexpr std::size_t most_cluster_blocks = 16;

std::size_t volume(const Extent& extent) {
    return product(std::size_t{extent.x} * extent.y, extent.z);
}

/// The limits for y and z follow the one for x.
void check_extent(const Function& function, const Extent& extent, CUdevice_attribute limit_of_x) {
    int limit = limit_of_x;
    for (const unsigned size : {extent.x, extent.y, extent.z}) {
        require(size >= 1 && size <= device_limit(function, static_cast<CUdevice_attribute>(limit++)));
    }
}

std::size_t largest_cluster(const Function& function) {
    require(device_limit(function, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0, CUDA_ERROR_NOT_SUPPORTED);
    const bool beyond_portable = function.get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
    return beyond_portable ? most_cluster_blocks : portable_cluster_blocks;
}

std::size_t resident_on_device(const Function& function, std::size_t threads, std::size_t shared_bytes) {
    return resident_blocks(function, threads, shared_bytes) *
           device_limit(function, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

void check_launch_shape(const Function& function, const Launch& launch) {
    check_extent(function, launch.grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
    check_extent(function, launch.block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
    require(volume(launch.block) <= function.get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    require(launch.shared_bytes <= function.get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
    if (const Extent& cluster = launch.cluster; cluster != Extent{}) {
        require(volume(cluster) != 0 && volume(cluster) <= largest_cluster(function) &&
                    launch.grid.x % cluster.x == 0 && launch.grid.y % cluster.y == 0 && launch.grid.z % cluster.z == 0,
                CUDA_ERROR_INVALID_CLUSTER_SIZE);
    }
    if (launch.cooperative) {
        require(device_limit(function, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0, CUDA_ERROR_NOT_SUPPORTED);
        require(volume(launch.grid) <= resident_on_device(function, volume(launch.block), launch.shared_bytes),
                CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    }
}

/// The cluster that the function runs with. One that has its own takes no other.
Extent resolve_cluster(const Function& function, const std::optional<Extent>& given) {
    const auto size = [&](CUfunction_attribute which) { return static_cast<unsigned>(function.get(which)); };
    const Extent own{size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                     size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    if (own.x == 0) {
        return given.value_or(Extent{});
    }
    require(given.value_or(own) == own, CUDA_ERROR_INVALID_CLUSTER_SIZE);
    return own;
}

std::optional<Extent> unless_single(const Extent& cluster) {
    return cluster == Extent{} ? std::nullopt : std::optional{cluster};
}

std::span<const std::byte> packed_arguments(void** extra) {
    const void* buffer = nullptr;
    std::size_t size = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            buffer = extra[1];
        } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
            size = deref(static_cast<std::size_t*>(extra[1]));
        } else {
            throw Failure{CUDA_ERROR_INVALID_VALUE};
        }
    }
    return items(static_cast<const std::byte*>(buffer), size);
}

/// Takes each aligned 64-bit word of an argument that is an address or a texture as a use of it.
void add_uses(std::span<const std::byte> argument, Work& work) {
    for (; argument.size() >= sizeof(Id); argument = argument.subspan(sizeof(Id))) {
        Id word = 0;
        std::memcpy(&word, argument.data(), sizeof word);
        // One past the end is a fair pointer too.
        const auto allocation = allocation_at(word) ? allocation_at(word) : allocation_at(word - 1);
        if (allocation) {
            work.uses.push_back(allocation);
        } else if (was_device_address(word)) {
            world().problems.push_back(std::string{this_thread().symbol->name} + ": kernel " + work.launch->kernel +
                                       " was given the stale or out-of-bounds device address " + hex(word));
            if (!is_beside_allocation(word)) {
                work.hazard = {CUDA_ERROR_ILLEGAL_ADDRESS,
                               "was given " + hex(word) + ", in memory that has been freed"};
            }
        } else {
            add_sampled(word, work);
        }
    }
}

void launch_kernel(CUfunction function, CUstream handle, const Launch& launch, void** arguments, void** extra) {
    const auto stream = find_stream(handle);
    // Only for CUDA 13.0 is it known that the stream's context need not be current.
    if (world().version < 13000) {
        require_current(*stream);
    }
    if (find<Function>(function)->context != stream->context) {
        misuse(CUDA_ERROR_INVALID_HANDLE, "the function and the stream are of different contexts");
    }
    try {
        submit(stream, kernel_work(function, launch, arguments, extra));
    } catch (const Failure&) {
        if (stream->capture) {
            stream->capture->invalidated = true;
        }
        throw;
    }
}

Launch launch_from(const CUlaunchConfig* pointer) {
    const CUlaunchConfig& config = deref(pointer);
    Launch launch{.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                  .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                  .shared_bytes = config.sharedMemBytes};
    for (const CUlaunchAttribute& each : items(config.attrs, config.numAttrs)) {
        if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
            launch.cooperative = each.value.cooperative != 0;
        }
        if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
            launch.programmatic = each.value.programmaticStreamSerializationAllowed != 0;
        }
        if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            launch.cluster = {each.value.clusterDim.x, each.value.clusterDim.y, each.value.clusterDim.z};
        }
    }
    return launch;
}

void active_blocks(int* blocks, CUfunction function, int threads, std::size_t shared_bytes, unsigned /*flags*/) {
    require(threads > 0);
    deref(blocks) =
        static_cast<int>(resident_blocks(*find<Function>(function), static_cast<std::size_t>(threads), shared_bytes));
}

void best_block_size(int* grid, int* block, CUfunction handle, CUoccupancyB2DSize shared_for, std::size_t shared_bytes,
                     int limit, unsigned /*flags*/) {
    const auto function = find<Function>(handle);
    require(limit >= 0);
    deref(grid) = 0;
    deref(block) = 0;
    const auto warp = static_cast<int>(device_limit(*function, CU_DEVICE_ATTRIBUTE_WARP_SIZE));
    const auto most = static_cast<int>(function->get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    for (int threads = limit == 0 ? most : std::min(limit, most); threads > 0; threads = (threads - 1) / warp * warp) {
        const std::size_t shared = shared_for == nullptr ? shared_bytes : shared_for(threads);
        const auto blocks = static_cast<int>(resident_on_device(*function, static_cast<std::size_t>(threads), shared));
        if (blocks * threads > *grid * *block) {
            *grid = blocks;
            *block = threads;
        }
    }
}

void available_shared(std::size_t* bytes, CUfunction handle, int blocks, int threads) {
    const auto function = find<Function>(handle);
    require(blocks > 0 && threads > 0);
    const auto wanted = static_cast<std::size_t>(blocks);
    require(resident_blocks(*function, static_cast<std::size_t>(threads), 0) >= wanted);
    const std::size_t share =
        device_limit(*function, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / wanted;
    const std::size_t taken =
        function->info.shared_bytes + device_limit(*function, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    deref(bytes) = std::min(share - taken, function->get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
}

void define_occupancy() {
    define("cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", active_blocks);
    define("cuOccupancyMaxActiveBlocksPerMultiprocessor",
           [](int* blocks, CUfunction function, int threads, std::size_t shared_bytes) {
               active_blocks(blocks, function, threads, shared_bytes, 0);
           });
    define("cuOccupancyMaxPotentialBlockSizeWithFlags", best_block_size);
    define("cuOccupancyMaxPotentialBlockSize",
           [](int* grid, int* block, CUfunction function, CUoccupancyB2DSize shared_for, std::size_t shared_bytes,
              int limit) { best_block_size(grid, block, function, shared_for, shared_bytes, limit, 0); });
    define("cuOccupancyAvailableDynamicSMemPerBlock", available_shared);
    define("cuOccupancyMaxPotentialClusterSize", [](int* blocks, CUfunction function, const CUlaunchConfig* config) {
        require(config != nullptr);
        deref(blocks) = static_cast<int>(largest_cluster(*find<Function>(function)));
    });
    define("cuOccupancyMaxActiveClusters", [](int* clusters, CUfunction handle, const CUlaunchConfig* config) {
        const auto function = find<Function>(handle);
        const Launch launch = launch_from(config);
        check_launch_shape(*function, launch);
        deref(clusters) = static_cast<int>(resident_on_device(*function, volume(launch.block), launch.shared_bytes) /
                                           volume(launch.cluster));
    });
}

} // namespace

std::size_t resident_blocks(const Function& function, std::size_t threads, std::size_t dynamic_shared_bytes) {
    if (threads > function.get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
        dynamic_shared_bytes > function.get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
        return 0;
    }
    const auto fit = [&](CUdevice_attribute capacity, std::size_t each) {
        return device_limit(function, capacity) / std::max<std::size_t>(each, 1);
    };
    const std::size_t warp = device_limit(function, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    threads = (threads + warp - 1) / warp * warp;
    return std::min({
        fit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 1),
        fit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, threads),
        fit(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, threads * function.get(CU_FUNC_ATTRIBUTE_NUM_REGS)),
        fit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            function.info.shared_bytes + dynamic_shared_bytes +
                device_limit(function, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)),
    });
}

void set_launch_attributes(Work& work, const std::optional<Extent>& cluster, bool cooperative) {
    require(work.launch.has_value());
    const auto function = find<Function>(work.uses.front()->id);
    Launch launch = *work.launch;
    launch.cluster = resolve_cluster(*function, cluster);
    launch.cooperative = cooperative;
    check_launch_shape(*function, launch);
    work.launch = std::move(launch);
    work.cluster = cluster;
}

Work kernel_work(CUfunction handle, Launch launch, void** arguments, void** extra) {
    const auto function = find<Function>(handle);
    launch.cluster = resolve_cluster(*function, unless_single(launch.cluster));
    check_launch_shape(*function, launch);
    require(arguments == nullptr || extra == nullptr);
    require_runnable(*function);
    launch.kernel = function->info.name;
    launch.context = handle_of<CUcontext>(function->context->id);
    Work work{.type = CU_GRAPH_NODE_TYPE_KERNEL, .launch = std::move(launch), .uses = {function}};
    work.cluster = unless_single(work.launch->cluster);
    const bool fills = is_fill_kernel(function->info);

    const auto packed = extra != nullptr ? packed_arguments(extra) : std::span<const std::byte>{};
    for (const ParameterDeclaration& parameter : function->info.parameters) {
        require(arguments != nullptr || parameter.offset + parameter.size <= packed.size());
        const auto bytes = arguments != nullptr ? items(static_cast<const std::byte*>(*arguments++), parameter.size)
                                                : packed.subspan(parameter.offset, parameter.size);
        work.launch->arguments.emplace_back(bytes.begin(), bytes.end());
        if (!fills) {
            add_uses(bytes, work);
        }
    }
    if (fills) {
        imitate_fill_kernel(work, *work.launch);
    }
    return work;
}

void define_launches() {
    define("cuLaunchKernel", [](CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                unsigned bz, unsigned shared, CUstream stream, void** arguments, void** extra) {
        launch_kernel(function, stream, {.grid = {gx, gy, gz}, .block = {bx, by, bz}, .shared_bytes = shared},
                      arguments, extra);
    });
    define("cuLaunchCooperativeKernel", [](CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                           unsigned by, unsigned bz, unsigned shared, CUstream stream, void** values) {
        const Launch launch{.grid = {gx, gy, gz}, .block = {bx, by, bz}, .shared_bytes = shared, .cooperative = true};
        launch_kernel(function, stream, launch, values, nullptr);
    });
    define("cuLaunchKernelEx", [](const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
        launch_kernel(function, deref(config).hStream, launch_from(config), arguments, extra);
    });
    define_occupancy();
}

} // namespace cushim::fake
