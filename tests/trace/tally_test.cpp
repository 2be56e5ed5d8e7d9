#include "trace/tally.hpp"

#include <doctest/doctest.h>

#include <random>
#include <vector>

namespace {

using cushim::trace::Histogram;

TEST_CASE("a histogram's median is within 4%, also of several added together, and the rest is exact") {
    std::mt19937_64 random{18}; // NOLINT(*-msc32-c, *-msc51-cpp, bugprone-random-generator-seed)
    for (unsigned round = 0; round < 500; ++round) {
        std::array<Histogram, 3> threads;
        std::vector<std::uint64_t> values(1 + (round % 40));
        std::uint64_t total = 0;
        for (std::uint64_t& value : values) {
            value = random() >> (10 + (round % 50)) >> (random() % 4);
            threads.at(random() % threads.size()).add(value);
            total += value;
        }
        Histogram all;
        for (const Histogram& thread : threads) {
            all.add(thread);
        }
        std::sort(values.begin(), values.end());
        const std::uint64_t median = values[(values.size() - 1) / 2];
        CHECK(all.count() == values.size());
        CHECK(all.total() == total);
        CHECK(all.most() == values.back());
        CHECK(std::max(all.median(), median) - std::min(all.median(), median) <=
              (values.size() == 1 ? 0 : median / 25));
    }
}

TEST_CASE("a histogram holds the least and the greatest duration") {
    for (const std::uint64_t value : {std::uint64_t{0}, UINT64_MAX}) {
        Histogram one;
        one.add(value);
        CHECK(one.median() == value);
    }
}

} // namespace
