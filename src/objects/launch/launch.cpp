#include "objects/launch/launch.hpp"

#include "objects/core/submission.hpp"
#include "objects/launch/graph_launch.hpp"
#include "objects/launch/host_pointer.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

std::string dim_text(const Dim3& size) {
    return concat(size.x, " x ", size.y, " x ", size.z);
}

/// Zero wraps round, and so is outside too.
bool within(const Dim3& size, const Dim3& limit) noexcept {
    return size.x - 1 < limit.x && size.y - 1 < limit.y && size.z - 1 < limit.z;
}

void check_size(const FunctionState& function, const char* what, const Dim3& size, const Dim3& limit) {
    if (!within(size, limit)) [[unlikely]] {
        reject(kernel_caller, subject(function), " cannot run with a ", what, " of ", dim_text(size),
               ": this device takes from 1 x 1 x 1 to ", dim_text(limit));
    }
}

void check_cluster(const FunctionState& function, const LaunchConfig& config) {
    const Device& device = function.module->context().device;
    const auto [x, y, z] = config.cluster;
    const Dim3& grid = config.grid;
    if (is_empty(config.cluster) || (!is_empty(grid) && (grid.x % x != 0 || grid.y % y != 0 || grid.z % z != 0))) {
        fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, kernel_caller, "a cluster of ", dim_text(config.cluster),
             " does not divide the grid of ", dim_text(config.grid), " for ", subject(function));
    }
    if (device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0) {
        require_gpu(device, kernel_caller, "clusters");
        fail(CUDA_ERROR_NOT_SUPPORTED, kernel_caller, "clusters need sm_90 or later, and this device is ",
             device.arch().name());
    }
    if (std::uint64_t{x} * y * z > portable_cluster_size) {
        const CurrentContext scope{function.module->context()};
        if (function_attribute(function.handle, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) == 0) {
            fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, kernel_caller, subject(function), " cannot run with a cluster of ",
                 dim_text(config.cluster), ": it takes at most ", portable_cluster_size,
                 " blocks unless CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED is set");
        }
    }
}

void check_cooperative(const FunctionState& function, const LaunchConfig& config, std::uint64_t threads) {
    const ContextState& context = function.module->context();
    require_gpu(context.device, kernel_caller, "cooperative launches");
    const CurrentContext scope{context};
    int each = 0;
    call_driver<&api::cuOccupancyMaxActiveBlocksPerMultiprocessor>(&each, function.handle, static_cast<int>(threads),
                                                                   config.shared_bytes);
    const int most = each * context.device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    if (std::cmp_greater(std::uint64_t{config.grid.x} * config.grid.y * config.grid.z, most)) {
        fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, kernel_caller, subject(function),
             " cannot run with a cooperative grid of ", dim_text(config.grid), ": this device holds at most ", most,
             " such blocks at once");
    }
}

[[noreturn]] void launch_failed(CUresult result, const char* symbol, const FunctionState& function,
                                const LaunchConfig& config) {
    fail(result, symbol, "while launching ", subject(function), " with grid ", dim_text(config.grid), ", block ",
         dim_text(config.block), has_cluster(config) ? concat(", cluster ", dim_text(config.cluster)) : "", " and ",
         config.shared_bytes, " bytes of dynamic shared memory");
}

inline bool has_attributes(const LaunchConfig& config) noexcept {
    return has_cluster(config) || config.cooperative || config.programmatic_launch;
}

CUresult launch_extended(CUfunction function, const LaunchConfig& config, CUstream stream, void** arguments) noexcept {
    std::array<CUlaunchAttribute, 3> attributes{cooperative_attribute(config)};
    unsigned count = 1;
    if (has_cluster(config)) {
        attributes[count++] = cluster_attribute(config);
    }
    if (config.programmatic_launch) {
        attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attributes[count++].value.programmaticStreamSerializationAllowed = 1;
    }
    const Dim3& grid = config.grid;
    const Dim3& block = config.block;
    const CUlaunchConfig extended{grid.x,
                                  grid.y,
                                  grid.z,
                                  block.x,
                                  block.y,
                                  block.z,
                                  static_cast<unsigned>(config.shared_bytes),
                                  stream,
                                  attributes.data(),
                                  count};
    return driver<&api::cuLaunchKernelEx>(&extended, function, arguments, nullptr);
}

inline CUresult launch_ordinary(CUfunction function, const LaunchConfig& config, CUstream stream,
                                void** arguments) noexcept {
    const Dim3& grid = config.grid;
    const Dim3& block = config.block;
    return driver<&api::cuLaunchKernel>(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                        static_cast<unsigned>(config.shared_bytes), stream, arguments, nullptr);
}

void retry_or_fail(CUresult result, const FunctionState& function, const LaunchConfig& config, CUstream stream,
                   void** arguments) {
    if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_INVALID_HANDLE) {
        // A driver, or a tool in front of it, that does want the context current.
        const CurrentContext scope{function.module->context()};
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

/// The context must be current. `handle` is the kernel's, or that of what stands for it.
void queue_as(const FunctionState& function, CUfunction handle, const LaunchConfig& config, CUstream stream,
              void** arguments) {
    const bool extended = has_attributes(config);
    if (const CUresult result = (extended ? launch_extended : launch_ordinary)(handle, config, stream, arguments)) {
        launch_failed(result, extended ? "cuLaunchKernelEx" : "cuLaunchKernel", function, config);
    }
    if (handle == function.handle) {
        function.launch_name.launched();
    }
}

void queue_kernel(const FunctionState& function, const LaunchConfig& config, const Submission& submission,
                  void** arguments) {
    if (!has_attributes(config) && !is_empty(config.grid)) [[likely]] {
        queue_ordinary(function, config, submission.stream(), arguments);
        return;
    }
    const CurrentContext scope{function.module->context()};
    if (submission.capture()) {
        if (const auto launch = graph_launch(function, config, arguments)) {
            queue_as(function, launch->function, launch->config, submission.stream(), launch->arguments);
        }
    } else if (!is_empty(config.grid)) {
        LaunchConfig possible = config;
        possible.programmatic_launch = starts_early(function, config);
        queue_as(function, function.handle, possible, submission.stream(), arguments);
    }
}

/// Whether the device is known to run the kernel so, with nothing to set or to ask first.
inline bool is_ordinary_launch(const FunctionState& function, const DeviceLimits& limits,
                               const LaunchConfig& config) noexcept {
    const Dim3& block = config.block;
    return within(config.grid, limits.grid) && within(block, limits.block) &&
           std::uint64_t{block.x} * block.y * block.z <= function.max_threads && !has_attributes(config) &&
           config.shared_bytes <= function.shared_allowed.load(std::memory_order_acquire);
}

StreamState& stream_for(const FunctionState& function, const Stream& stream) {
    StreamState& on = state_of(stream);
    require_same_context(function.module->context(), on.context(), kernel_caller, "the kernel and the stream");
    return on;
}

void submit_kernel(Submission& submission, FunctionState& function, const LaunchConfig& config, Arguments arguments) {
    CheckedArguments checked{function, arguments};
    prepare_launch(function, config);
    if (submission.capture()) [[unlikely]] {
        for (const Owner& resource : named_by(function, arguments)) {
            submission.use(*resource);
        }
    } else {
        submission.use(*function.module);
        for (const Argument& argument : arguments) {
            if (argument.owner != nullptr) {
                submission.use(**argument.owner);
            }
        }
    }
    queue_kernel(function, config, submission, checked.data());
}

} // namespace

void allow_shared_memory(FunctionState& function, std::size_t bytes) {
    const CurrentContext scope{function.module->context()};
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
        call_driver<&api::cuFuncSetAttribute>(function.handle, attribute, static_cast<int>(bytes));
    }
    function.shared_allowed.store(std::max(bytes, allowed), std::memory_order_release);
}

void prepare_launch(FunctionState& function, const LaunchConfig& config) {
    const DeviceLimits& limits = function.module->context().limits;
    if (is_ordinary_launch(function, limits, config)) [[likely]] {
        return;
    }
    if (!is_empty(config.grid)) {
        check_size(function, "grid", config.grid, limits.grid);
    }
    check_size(function, "block", config.block, limits.block);
    const std::uint64_t threads = std::uint64_t{config.block.x} * config.block.y * config.block.z;
    if (threads > function.max_threads) [[unlikely]] {
        reject(kernel_caller, subject(function), " cannot run with a block of ", dim_text(config.block), ", which is ",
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

bool starts_early(const FunctionState& function, const LaunchConfig& config) {
    return config.programmatic_launch && function_attribute(function.handle, CU_FUNC_ATTRIBUTE_PTX_VERSION) >= 90;
}

Dim3 own_cluster(CUfunction function) {
    const int width = function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    if (width == 0) {
        return {};
    }
    return {width, function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
            function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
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

void launch_typed(FunctionState& function, const LaunchConfig& config, const Stream& stream, Arguments arguments) {
    Submission submission{stream_for(function, stream)};
    submit_kernel(submission, function, config, arguments);
}

Launch launch_untyped(FunctionState& function, const LaunchConfig& config, const Stream& stream, Arguments arguments) {
    Submission submission{stream_for(function, stream)};
    submit_kernel(submission, function, config, arguments);
    return submission.launch();
}

} // namespace cushim::detail

// What a `Submission` does, for the usual case and in the fewest instructions.
bool cushim::Function::enqueue_at_once(const LaunchConfig& config, const Stream& stream, void** arguments,
                                       std::span<const detail::Argument* const> pointers) const {
    const auto* on = static_cast<const detail::StreamState*>(detail::Access::owner(stream).get());
    if (!owner_ || on == nullptr) [[unlikely]] {
        return false;
    }
    const detail::ContextState& context = on->context();
    bool usual = on->launches_anywhere && &owner_->context() == &context;
    for (const detail::Argument* pointer : pointers) {
        usual = usual && detail::is_known_reachable(*pointer);
    }
    detail::require_callable(context);
    detail::Timeline& timeline = on->timeline();
    if (!usual || !detail::is_ordinary_launch(*state_, context.limits, config) || timeline.capturing()) [[unlikely]] {
        return false;
    }
    owner_->note_use(timeline);
    for (const detail::Argument* pointer : pointers) {
        if (pointer->owner != nullptr) {
            (*pointer->owner)->note_use(timeline);
        }
    }
    const detail::BackendScope route = context.route();
    detail::queue_ordinary(*state_, config, on->handle, arguments);
    timeline.count_work();
    timeline.record_if_wanted();
    return true;
}
