// Uses all three ways in.
#include <cushim/cushim.hpp>
#include <cushim/log.hpp>

extern "C" int plugin_run() {
    cushim::set_log_callback({});
    int count = 0;
    if (cuInit(0) != CUDA_SUCCESS || !cushim::has<&cushim::api::cuDeviceGetCount>()) {
        return -1;
    }
    cushim::ensure_init();
    cushim::check(cushim::api::cuDeviceGetCount(&count));
    const cushim::Context context{cushim::Device{0}};
    return static_cast<int>(cushim::Buffer<int>{context, static_cast<std::size_t>(count)}.size());
}
