#include "objects/launch/graph_launch.hpp"

#include "objects/launch/launch.hpp"
#include "objects/transfer/fill_kernel.hpp"

namespace cushim::detail {

bool has_programmatic_edges() {
    int version = 0;
#if CUDA_VERSION >= 12030
    if (driver_has<&api::cuGraphNodeGetDependencies_v2>()) {
        call_driver<&api::cuDriverGetVersion>(&version);
    }
#endif
    return version >= 12030;
}

std::optional<GraphLaunch> graph_launch(const FunctionState& function, const LaunchConfig& config, void** arguments) {
    const bool programmatic = starts_early(function, config) && has_programmatic_edges();
    if (!is_empty(config.grid)) {
        GraphLaunch launch{function.handle, config, arguments};
        launch.config.programmatic_launch = programmatic;
        return launch;
    }
    ContextState& context = function.module->context();
    if (context.device.is_cpu()) {
        static constinit BackendFill no_fill{};
        static constinit void* no_fill_argument = &no_fill;
        return GraphLaunch{.arguments = &no_fill_argument};
    }
    const auto kernel = find_fill_kernel(context, nullptr);
    if (!kernel) {
        return std::nullopt;
    }
    const bool may_have_own = !has_cluster(config) && context.device.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0;
    const Dim3 cluster = may_have_own ? own_cluster(function.handle) : config.cluster;
    if (std::uint64_t{cluster.x} * cluster.y * cluster.z > portable_cluster_size) {
        call_driver<&api::cuFuncSetAttribute>(kernel->nothing, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    }
    return GraphLaunch{
        kernel->nothing,
        {.grid = cluster, .cluster = cluster, .cooperative = config.cooperative, .programmatic_launch = programmatic}};
}

} // namespace cushim::detail
