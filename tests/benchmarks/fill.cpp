// Fills with a value that does not repeat, beside the driver's memset of the same bytes.
#include "support/bench.hpp"
#include "support/support.hpp"

#include <cushim/cushim.hpp>

#include <array>
#include <cstdio>
#include <numeric>

using namespace cushim;

namespace {

constexpr std::size_t mebibyte = 1 << 20;
constexpr int rounds = 11;

struct Bench {
    /// The time of each of many in a row, until all are done.
    template <class Work>
    [[nodiscard]] std::function<double()> timed(std::size_t bytes, Work work) const {
        const int repeats = bytes > 64 * mebibyte ? 4 : 100;
        return [this, work, repeats] {
            const auto all = [&] {
                for (int i = 0; i < repeats; ++i) {
                    work();
                }
                stream.synchronize();
            };
            return test::seconds_per_call(1, all) * 1e6 / repeats;
        };
    }

    /// `bytes` has the width of a row in bytes.
    template <std::size_t Size>
    void add(std::vector<test::Contender>& contenders, std::size_t offset, const Extent& bytes,
             const PitchedLayout& layout) const {
        using Value = std::array<std::uint8_t, Size>;
        if (Size > bytes.width) {
            return;
        }
        Value value{};
        std::iota(value.begin(), value.end(), std::uint8_t{1});
        const auto view = memory.view(offset, (memory.size() - offset) / Size * Size)
                              .as<Value>()
                              .as_pitched({bytes.width / Size, bytes.height, bytes.depth}, layout);
        contenders.push_back(
            {std::to_string(Size) + "-byte elements",
             timed(bytes.width * bytes.height * bytes.depth, [this, view, value] { view.fill_async(value, stream); }),
             3});
    }

    void compare(const char* title, std::size_t offset, const Extent& bytes, const PitchedLayout& layout) const {
        const auto memset = [this, offset, bytes, layout, on = stream.get()] {
            for (std::size_t z = 0; z < bytes.depth; ++z) {
                const CUdeviceptr first = memory.get() + offset + z * layout.pitch * layout.slice_height;
                check(bytes.height == 1
                          ? api::cuMemsetD8Async(first, 0, bytes.width, on)
                          : api::cuMemsetD2D8Async(first, layout.pitch, 0, bytes.width, bytes.height, on));
            }
        };
        std::vector<test::Contender> contenders{{"memset", timed(bytes.width * bytes.height * bytes.depth, memset)}};
        [&]<std::size_t... Sizes>(std::index_sequence<Sizes...>) {
            (add<Sizes>(contenders, offset, bytes, layout), ...);
        }(std::index_sequence<1, 2, 3, 4, 8, 12, 16, 100, 3000, 10'000, 50'000>{});
        test::compare(title, "us", rounds, contenders);
    }

    void line(const char* title, std::size_t offset, std::size_t bytes) const {
        compare(title, offset, {bytes}, {bytes, 1});
    }

    Context gpu{Device{0}};
    Stream stream{gpu};
    Buffer<std::uint8_t> memory{gpu, 1025 * mebibyte};
};

} // namespace

int main() try {
    if (!available()) {
        std::puts(explain().c_str());
        return test::skipped_status;
    }
    const Bench bench;
    const ContextScope scope{bench.gpu};
    const auto first = [&] { bench.memory.view(0, 8).as<double>().fill(0.1, bench.stream); };
    std::printf("The first fill that needs the kernel: %.2f ms\n", test::seconds_per_call(1, first) * 1e3);
    bench.line("Fill of 16 KiB", 0, 16384);
    bench.line("Fill of 1 MiB", 0, mebibyte);
    bench.line("Fill of 16 MiB", 0, 16 * mebibyte);
    bench.line("Fill of 1 GiB", 0, 1024 * mebibyte);
    bench.line("Fill of 1 GiB from an odd address", 1, 1024 * mebibyte);
    bench.compare("Fill of 16384 rows of 30,000 bytes", 0, {30'000, 16384}, {30'208, 16384});
    bench.compare("Fill of 100,000 rows of 5000 bytes", 0, {5000, 100'000}, {5120, 100'000});
    bench.compare("Fill of 2160 rows of 11,520 bytes", 0, {11'520, 2160}, {11'776, 2160});
    bench.compare("Fill of a million rows of 48 bytes", 0, {48, 1'000'000}, {512, 1'000'000});
    bench.compare("Fill of 64 slices of 1000 rows of 1200 bytes, with an odd pitch", 0, {1200, 1000, 64}, {1301, 1024});
    return 0;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
