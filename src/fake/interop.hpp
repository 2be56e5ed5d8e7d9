#pragma once

#include "fake/state.hpp"

namespace cushim::fake {

struct Semaphore : Resource {
    static constexpr std::string_view kind = "external semaphore";
    bool timeline = false;
    unsigned long long value = 0; ///< 0 or 1 for a binary semaphore.
};

} // namespace cushim::fake
