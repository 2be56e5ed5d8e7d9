// The errors of Dim3 and grid_for.
#include "status/reject.hpp"

#include <cushim/launch.hpp>

namespace cushim::detail {

void reject_dimension(std::uint64_t magnitude, bool negative) {
    reject("cushim::Dim3", "a grid, block or cluster cannot have the size ", negative ? "-" : "", magnitude,
           ": it is out of the range 0 to 4294967295");
}

void reject_count(bool negative) {
    reject("cushim::grid_for", "the number of elements ", negative ? "is negative" : "needs more than 64 bits");
}

void reject_grid(char axis, std::uint64_t elements, unsigned block) {
    const std::string_view name{&axis, 1};
    if (block == 0) {
        reject("cushim::grid_for", "the block has no threads along ", name);
    }
    reject("cushim::grid_for", elements, " elements along ", name, " need ", (elements - 1) / block + 1, " blocks of ",
           block, ", and a grid has at most 4294967295");
}

} // namespace cushim::detail
