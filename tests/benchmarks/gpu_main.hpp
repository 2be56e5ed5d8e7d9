// The main function of the benchmarks that need a GPU.
#pragma once

#include "support/support.hpp"

#include <cushim/init.hpp>

#include <cstdio>

namespace cushim::test {

/// The exit status of a benchmark that needs a GPU.
template <class Run>
int run_on_gpu(const Run& run) try {
    if (!available()) {
        std::puts(explain().c_str());
        return skipped_status;
    }
    run();
    return 0;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}

} // namespace cushim::test
