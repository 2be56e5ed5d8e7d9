#include "objects/launch/graph_launch.hpp"

#include "objects/launch/launch.hpp"
#include "objects/transfer/fill_kernel.hpp"

#include <cstring>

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

std::vector<Owner> named_by(const FunctionState& function, Arguments arguments) {
    std::vector<Owner> named{function.module->share()};
    std::vector<std::shared_ptr<ContextState>> contexts;
    std::vector<Owner> found;
    for (const Argument& argument : arguments) {
        if (argument.owner != nullptr) {
            named.push_back((*argument.owner)->share_for_graph());
            continue;
        }
        const std::size_t size = argument.type.size;
        constexpr std::size_t word_size = sizeof(std::uint64_t);
        // A struct whose size is no multiple of a pointer's can hold one only if it is packed.
        for (std::size_t at = 0; at + word_size <= size; at += size % word_size == 0 ? word_size : 1) {
            std::uint64_t word = 0;
            std::memcpy(&word, static_cast<const char*>(bytes_of(argument)) + at, word_size);
            if (word != 0 && contexts.empty()) {
                contexts = ContextState::all();
            }
            for (std::size_t index = 0; word != 0 && index < contexts.size(); ++index) {
                contexts[index]->addresses.find(word, found);
            }
        }
    }
    for (const Owner& resource : found) {
        named.push_back(resource->share_for_graph());
    }
    return named;
}

} // namespace cushim::detail
