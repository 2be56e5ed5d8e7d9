// out = a * x + y: on the GPU where there is one, and otherwise on the CPU, with the same kernel and the same calls.
#include "saxpy_kernels.hpp"

#include <cushim/cpu.hpp>
#include <cushim/cushim.hpp>

#include <cstddef>
#include <iostream>
#include <vector>

int main() try {
    constexpr std::size_t n = 1'000'000;
    std::vector<float> host_x(n);
    std::vector<float> host_y(n);
    for (std::size_t i = 0; i < n; ++i) {
        host_x[i] = static_cast<float>(i);
        host_y[i] = static_cast<float>(i) / 2;
    }

    const cushim::Context context{cushim::gpu_or_cpu(saxpy_kernels())};
    const cushim::Stream stream{context};
    const auto module = cushim::Module::load(context, saxpy_kernels());
    const auto saxpy = module.kernel<float, const float*, const float*, float*, std::size_t>("saxpy");

    const auto x = cushim::Buffer<float>::from(host_x, stream);
    const auto y = cushim::Buffer<float>::from(host_y, stream);
    const cushim::Buffer<float> out{context, n};
    saxpy({.grid = cushim::grid_for(n, 256), .block = 256}, stream, 2.5F, x, y, out, n);
    const std::vector<float> results = out.to_vector(stream);

    const bool on_cpu = context.device().is_cpu();
    if (on_cpu) {
        std::cout << (cushim::available() ? "The GPU is too old for this program's kernels" : cushim::explain())
                  << '\n';
    }
    std::cout << "saxpy on the " << (on_cpu ? "CPU" : "GPU") << ": ";
    // Every value here is exact in a float.
    for (std::size_t i = 0; i < n; ++i) {
        if (results[i] != static_cast<float>(3 * i)) {
            std::cout << "element " << i << " is " << results[i] << ", not " << 3 * i << '\n';
            return 1;
        }
    }
    std::cout << "all " << n << " results are right\n";
} catch (const cushim::Error& error) {
    std::cout << error.what() << '\n';
    return 1;
}
