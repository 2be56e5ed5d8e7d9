// The sizes of grids.
#include "support/errors.hpp"

#include <cushim/cushim.hpp>

#include <vector_types.h>

#include <limits>

namespace cushim::test {

TEST_CASE("grid_for gives the smallest grid that covers the elements") {
    static_assert(grid_for(1000, 256) == Dim3{4});
    for (unsigned block = 1; block < 9; ++block) {
        for (short n = 0; n < 40; ++n) {
            const auto blocks = static_cast<int>(grid_for(n, block).x);
            CHECK(blocks * static_cast<int>(block) >= n);
            CHECK((blocks - 1) * static_cast<int>(block) < n);
        }
    }
    CHECK(grid_for({1920, std::size_t{1080}}, {16, 16}) == Dim3{120, 68});
    CHECK(grid_for({9, 9, std::int8_t{9}}, {2, 4, 8}) == Dim3{5, 3, 2});
    CHECK(grid_for(Extent{640, 480}, 256) == Dim3{3, 480});
    CHECK(grid_for(dim3{33, 0, 5}, dim3{32, 2}) == Dim3{2, 0, 5});
    CHECK(grid_for(std::numeric_limits<int>::max(), 1024) == Dim3{1 << 21});
    CHECK(grid_for(0xffffffffU, 2) == Dim3{1U << 31U});
    CHECK(grid_for(0xfffffffe00000001ULL, 0xffffffffU) == Dim3{0xffffffffU});
}

TEST_CASE("grid_for says why there is no grid") {
    CHECK_ERROR(grid_for(-1, 256), "grid_for", "negative");
    CHECK_ERROR(grid_for({1, std::numeric_limits<std::int64_t>::min()}, 256), "negative");
    CHECK_ERROR(grid_for(0, 0), "no threads along x");
    CHECK_ERROR(grid_for(8, {8, 8, 0}), "no threads along z");
    CHECK_ERROR(grid_for(8, -8), "-8");
    CHECK_ERROR(grid_for({1, 1ULL << 33U}, {1, 2}), "8589934592 elements along y need 4294967296 blocks of 2");
    CHECK_ERROR(grid_for(std::numeric_limits<std::uint64_t>::max(), 0xffffffffU), "4294967297 blocks");
}

TEST_CASE("CUDA's dim3 and uint3 are sizes") {
    const LaunchConfig config{.grid = dim3{2, 3}, .block = uint3{4, 5, 6}};
    CHECK(config.grid == Dim3{2, 3, 1});
    CHECK(config.block == Dim3{4, 5, 6});
    static_assert(!std::is_convertible_v<int3, Dim3> && !std::is_convertible_v<float3, Dim3> &&
                  !std::is_convertible_v<uint4, Dim3> && !std::is_convertible_v<uint2, Dim3>);
}

} // namespace cushim::test
