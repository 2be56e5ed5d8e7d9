// What a call costs before it reaches the driver. usage: calls LINKED DROP_IN API TRACEABLE
#include "support/bench.hpp"
#include "support/support.hpp"

using namespace cushim::test;

int main(int count, char** words) {
    const std::vector<std::string> programs(words + 1, words + count);
    const auto steps = [&](std::size_t program, const char* which) {
        return [=] { return std::stod(run({programs.at(program), which}).out); };
    };
    for (const auto& [which, function] :
         {std::pair{"small", "cuCtxGetCurrent"}, std::pair{"launch", "cuLaunchKernel"}}) {
        compare(std::string{"From a caller to "} + function, "instructions", 1,
                {{"linked", steps(0, which)},
                 {"drop-in", steps(1, which), 1},
                 {"cushim::api", steps(2, which), 1},
                 {"drop-in, with the trace linked and off", steps(3, which), 1}});
    }
    // A load, a test and a branch.
    report_limit("ensure_init() after the first", "instructions", steps(2, "init")() - steps(1, "init")(), 3);
}
