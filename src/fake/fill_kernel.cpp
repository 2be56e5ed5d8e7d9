// cushim's own fill kernel, which the fake imitates.
#include "fake/module.hpp"

#include <algorithm>

namespace cushim::fake {

bool is_fill_kernel(const KernelDeclaration& kernel) {
    return kernel.name.starts_with("cushim_fill_v1_");
}

void imitate_fill_kernel(Work& work, const Launch& launch) {
    work.hidden = true;
    if (launch.arguments.empty()) { // the entry that stands for an empty grid
        return;
    }
    const auto number = [&](std::size_t index) { return static_cast<std::size_t>(launch.argument<Id>(index)); };
    const auto period = launch.argument<std::uint32_t>(8);
    const std::vector<std::byte>& pattern = launch.arguments.at(9);
    const std::size_t length = number(1);
    const std::size_t runs = number(2);
    require(period != 0 && period <= pattern.size() && runs != 0 && number(3) != 0 && number(5) != 0);
    const auto start_of = [count0 = number(3), stride0 = number(4), count1 = number(5), stride1 = number(6),
                           stride2 = number(7)](std::size_t run) {
        return run % count0 * stride0 + run / count0 % count1 * stride1 + run / count0 / count1 * stride2;
    };
    const Place place = locate(launch.argument<Id>(0), sum(start_of(runs - 1), length));
    work.uses.push_back(place.owner);
    work.run = [=] {
        std::byte* const first = place.data();
        std::memcpy(first, pattern.data(), std::min<std::size_t>(period, length));
        for (std::size_t done = period; done < length; done *= 2) {
            std::memcpy(first + done, first, std::min(done, length - done));
        }
        for (std::size_t run = 1; run < runs; ++run) {
            std::memcpy(first + start_of(run), first, length);
        }
    };
}

} // namespace cushim::fake
