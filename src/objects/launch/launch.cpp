#include "objects/launch/launch.hpp"

#include "objects/core/stream_state.hpp"
#include "objects/launch/host_pointer.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

std::string to_text(const Dim3& size) {
    return concat(size.x, " x ", size.y, " x ", size.z);
}

/// Zero wraps round, and so is outside too.
bool within(const Dim3& size, const Dim3& limit) noexcept {
    return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

void check_size(const FunctionState& function, const char* what, const Dim3& size, const Dim3& limit) {
    if (!within(size, limit)) [[unlikely]] {
        reject(kernel_caller, subject(function), " cannot run with a ", what, " of ", to_text(size),
               ": this device takes from 1 x 1 x 1 to ", to_text(limit));
    }
}

void check_cluster(const FunctionState& function, const LaunchConfig& config) {
    const Device& device = function.module->context().device;
    const auto [x, y, z] = config.cluster;
    if (x == 0 || y == 0 || z == 0 || config.grid.x % x != 0 || config.grid.y % y != 0 || config.grid.z % z != 0) {
        fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, kernel_caller, "a cluster of ", to_text(config.cluster),
             " does not divide the grid of ", to_text(config.grid), " for ", subject(function));
    }
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) {
        fail(CUDA_ERROR_NOT_SUPPORTED, kernel_caller, "clusters need sm_90 or later, and this device is ",
             device.arch().name());
    }
    constexpr unsigned portable = 8;
    if (std::uint64_t{x} * y * z > portable) {
        const DriverScope scope{function.module->context()};
        if (function_attribute(function.handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) == 0) {
            fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, kernel_caller, subject(function), " cannot run with a cluster of ",
                 to_text(config.cluster), ": it takes at most ", portable,
                 " blocks unless CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED is set");
        }
    }
}

void check_cooperative(const FunctionState& function, const LaunchConfig& config, std::uint64_t threads) {
    const ContextState& context = function.module->context();
    const DriverScope scope{context};
    int each = 0;
    call<&api::cuOccupancyMaxActiveBlocksPerMultiprocessor>(&each, function.handle, static_cast<int>(threads),
                                                            config.shared_bytes);
    const int most = each * context.device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    if (std::cmp_greater(std::uint64_t{config.grid.x} * config.grid.y * config.grid.z, most)) {
        fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, kernel_caller, subject(function),
             " cannot run with a cooperative grid of ", to_text(config.grid), ": this device holds at most ", most,
             " such blocks at once");
    }
}

[[noreturn]] void launch_failed(CUresult result, const char* symbol, const FunctionState& function,
                                const LaunchConfig& config) {
    fail(result, symbol, "while launching ", subject(function), " with grid ", to_text(config.grid), ", block ",
         to_text(config.block), has_cluster(config) ? concat(", cluster ", to_text(config.cluster)) : "", " and ",
         config.shared_bytes, " bytes of dynamic shared memory");
}

CUresult launch_extended(CUfunction function, const LaunchConfig& config, CUstream stream, void** arguments) noexcept {
    std::array attributes{cooperative_attribute(config), cluster_attribute(config)};
    const auto [grid, block, shared, cluster, cooperative] = config;
    const CUlaunchConfig extended{grid.x,
                                  grid.y,
                                  grid.z,
                                  block.x,
                                  block.y,
                                  block.z,
                                  static_cast<unsigned>(shared),
                                  stream,
                                  attributes.data(),
                                  has_cluster(config) ? 2U : 1U};
    return api::cuLaunchKernelEx(&extended, function, arguments, nullptr);
}

inline CUresult launch_ordinary(CUfunction function, const LaunchConfig& config, CUstream stream,
                                void** arguments) noexcept {
    const Dim3& grid = config.grid;
    const Dim3& block = config.block;
    return api::cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                               static_cast<unsigned>(config.shared_bytes), stream, arguments, nullptr);
}

void retry_or_fail(CUresult result, const FunctionState& function, const LaunchConfig& config, CUstream stream,
                   void** arguments) {
    if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_INVALID_HANDLE) {
        // A driver, or a tool in front of it, that does want the context current.
        const QueueScope scope{function.module->context()};
        result = launch_ordinary(function.handle, config, stream, arguments);
    }
    if (result != CUDA_SUCCESS) {
        launch_failed(result, "cuLaunchKernel", function, config);
    }
}

inline void queue_ordinary(const FunctionState& function, const LaunchConfig& config, CUstream stream,
                           void** arguments) {
    if (const CUresult result = launch_ordinary(function.handle, config, stream, arguments)) [[unlikely]] {
        retry_or_fail(result, function, config, stream, arguments);
    }
    function.launch_name.launched();
}

void queue_kernel(const FunctionState& function, const LaunchConfig& config, CUstream stream, void** arguments) {
    if (!has_cluster(config) && !config.cooperative) [[likely]] {
        queue_ordinary(function, config, stream, arguments);
        return;
    }
    const QueueScope scope{function.module->context()};
    if (const CUresult result = launch_extended(function.handle, config, stream, arguments)) {
        launch_failed(result, "cuLaunchKernelEx", function, config);
    }
    function.launch_name.launched();
}

/// Whether the device is known to run the kernel so, with nothing to set or to ask first.
inline bool is_ordinary_launch(const FunctionState& function, const DeviceLimits& limits,
                               const LaunchConfig& config) noexcept {
    const Dim3& block = config.block;
    return within(config.grid, limits.grid) && within(block, limits.block) &&
           std::uint64_t{block.x} * block.y * block.z <= function.max_threads && !has_cluster(config) &&
           !config.cooperative && config.shared_bytes <= function.shared_allowed.load(std::memory_order_acquire);
}

/// Makes the context current only where the driver needs it.
class LaunchScope {
public:
    explicit LaunchScope(const StreamState& stream) {
        if (stream.launches_anywhere) [[likely]] {
            require_callable(stream.context());
        } else {
            current_.emplace(stream.context());
        }
    }

private:
    std::optional<QueueScope> current_;
};

StreamState& stream_for(const FunctionState& function, const Stream& stream) {
    StreamState& on = state_of(stream);
    require_same_context(function.module->context(), on.context(), kernel_caller, "the kernel and the stream");
    return on;
}

} // namespace

void reject_dimension(std::uint64_t magnitude, bool negative) {
    reject("cushim::Dim3", "a grid, block or cluster cannot have the size ", negative ? "-" : "", magnitude,
           ": it is out of the range 0 to 4294967295");
}

void allow_shared_memory(FunctionState& function, std::size_t bytes) {
    const DriverScope scope{function.module->context()};
    const std::scoped_lock lock{function.module->mutex};
    constexpr auto attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    const auto allowed = static_cast<std::size_t>(function_attribute(function.handle, attribute));
    if (bytes > allowed) {
        const Device& device = function.module->context().device;
        const int most = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                         function_attribute(function.handle, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        if (std::cmp_greater(bytes, most)) {
            reject(kernel_caller, subject(function), " cannot run with ", bytes,
                   " bytes of dynamic shared memory: this device leaves it at most ", most);
        }
        call<&api::cuFuncSetAttribute>(function.handle, attribute, static_cast<int>(bytes));
    }
    function.shared_allowed.store(std::max(bytes, allowed), std::memory_order_release);
}

void prepare_launch(FunctionState& function, const LaunchConfig& config) {
    const DeviceLimits& limits = function.module->context().limits;
    if (is_ordinary_launch(function, limits, config)) [[likely]] {
        return;
    }
    check_size(function, "grid", config.grid, limits.grid);
    check_size(function, "block", config.block, limits.block);
    const std::uint64_t threads = std::uint64_t{config.block.x} * config.block.y * config.block.z;
    if (threads > function.max_threads) [[unlikely]] {
        reject(kernel_caller, subject(function), " cannot run with a block of ", to_text(config.block), ", which is ",
               threads, " threads: on this device it takes at most ", function.max_threads);
    }
    if (has_cluster(config)) [[unlikely]] {
        check_cluster(function, config);
    }
    if (config.shared_bytes > function.shared_allowed.load(std::memory_order_acquire)) [[unlikely]] {
        allow_shared_memory(function, config.shared_bytes);
    }
    if (config.cooperative) [[unlikely]] {
        check_cooperative(function, config, threads);
    }
}

CUlaunchAttribute cluster_attribute(const LaunchConfig& config) noexcept {
    CUlaunchAttribute attribute{};
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {config.cluster.x, config.cluster.y, config.cluster.z};
    return attribute;
}

CUlaunchAttribute cooperative_attribute(const LaunchConfig& config) noexcept {
    CUlaunchAttribute attribute{};
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = config.cooperative ? 1 : 0;
    return attribute;
}

std::vector<Argument> as_arguments(std::span<const KernelArgument> arguments) {
    std::vector<Argument> described;
    described.reserve(arguments.size());
    for (const KernelArgument& argument : arguments) {
        described.push_back(as_argument(argument));
    }
    return described;
}

std::vector<Hold> holds_for(const FunctionState& function, Arguments arguments) {
    std::vector<Hold> holds{function.module->hold()};
    for (const Argument& argument : arguments) {
        if (argument.owner != nullptr) {
            holds.push_back((*argument.owner)->hold());
        }
    }
    return holds;
}

void launch_plain(FunctionState& function, const LaunchConfig& config, const Stream& stream, Arguments arguments) {
    const StreamState& on = stream_for(function, stream);
    for (const Argument& argument : arguments) {
        // Freeing another context's memory would not wait for this kernel.
        if (argument.owner != nullptr && (*argument.owner)->context().handle != on.context().handle) [[unlikely]] {
            static_cast<void>(launch_leased(function, config, stream, arguments));
            return;
        }
    }
    CheckedArguments checked{function, arguments};
    const LaunchScope scope{on};
    prepare_launch(function, config);
    if (open_captures.load(std::memory_order_relaxed) != 0 && on.capturing()) [[unlikely]] {
        keep_for_capture(on, holds_for(function, arguments));
    }
    queue_kernel(function, config, on.handle, checked.data());
}

Launch launch_leased(FunctionState& function, const LaunchConfig& config, const Stream& stream, Arguments arguments) {
    StreamState& on = stream_for(function, stream);
    CheckedArguments checked{function, arguments};
    const LaunchScope scope{on};
    prepare_launch(function, config);
    SmallArray<Resource*> resources{arguments.size() + 1};
    Resource** next = resources.data();
    *next++ = function.module;
    for (const Argument& argument : arguments) {
        if (argument.owner != nullptr) {
            *next++ = argument.owner->get();
        }
    }
    NewLease lease{on, {resources.data(), next}};
    queue_kernel(function, config, on.handle, checked.data());
    return lease.commit();
}

} // namespace cushim::detail

bool cushim::Function::enqueue_at_once(const LaunchConfig& config, const Stream& stream, void** arguments,
                                       std::span<const detail::Argument* const> pointers) const {
    const auto* on = static_cast<const detail::StreamState*>(detail::Access::owner(stream).get());
    if (!owner_ || on == nullptr) [[unlikely]] {
        return false;
    }
    const detail::ContextState& context = on->context();
    bool usual = on->launches_anywhere && &owner_->context() == &context;
    for (const detail::Argument* pointer : pointers) {
        usual = usual && (pointer->owner == nullptr || &(*pointer->owner)->context() == &context) &&
                detail::is_known_reachable(*pointer);
    }
    if (!usual || !detail::is_ordinary_launch(*state_, context.limits, config) ||
        detail::open_captures.load(std::memory_order_relaxed) != 0) [[unlikely]] {
        return false;
    }
    detail::require_callable(context);
    detail::queue_ordinary(*state_, config, on->handle, arguments);
    return true;
}
