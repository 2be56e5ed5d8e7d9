// What the tests of fills, copies and graphs share, on the fake driver and on a GPU.
#pragma once

#include "objects/images.hpp"

#include <cushim/fake.hpp>

#include <algorithm>
#include <random>
#include <thread>

namespace cushim::test {

using Bytes = std::vector<std::uint8_t>;

/// Null on a real driver.
inline fake::Driver* fake_in_use() {
    try {
        return &fake::driver();
    } catch (const std::runtime_error&) {
        return nullptr;
    }
}

class Random {
public:
    explicit Random(unsigned seed) : engine_{seed} {}

    /// From `least` to `most`, the same on every platform.
    std::size_t between(std::size_t least, std::size_t most) { return least + engine_() % (most - least + 1); }

    Bytes bytes(std::size_t count) {
        Bytes values(count);
        std::generate(values.begin(), values.end(), [&] { return static_cast<std::uint8_t>(engine_() >> 8U); });
        return values;
    }

private:
    std::mt19937 engine_;
};

/// Where a box lies in flat memory, in bytes.
struct Placement {
    std::size_t first{};
    PitchedLayout layout{};
    /// Of all the memory, with guard bytes at both ends.
    std::size_t bytes{};

    /// Often packed, and otherwise with gaps between rows or slices. All is a multiple of `alignment`.
    static Placement any(Random& random, const Extent& extent, std::size_t element_size, std::size_t alignment) {
        const auto gap = [&](std::size_t most) { return random.between(0, 1) * random.between(1, most); };
        const PitchedLayout layout{extent.width * element_size + gap(40) * alignment, extent.height + gap(3)};
        const std::size_t first = random.between(1, 40) * alignment;
        return {first, layout, first + layout.pitch * layout.slice_height * extent.depth + 32 * element_size};
    }

    [[nodiscard]] std::size_t row(std::size_t y, std::size_t z) const {
        return first + (z * layout.slice_height + y) * layout.pitch;
    }

    /// From the first element on.
    template <class T>
    [[nodiscard]] BufferView<T> in(const BufferView<std::uint8_t>& memory) const {
        return memory.view(first, (bytes - first) / sizeof(T) * sizeof(T)).template as<T>();
    }
};

/// Runs `work(seed)` on a few threads at once, each with its own seed.
template <class Work>
void on_threads(const Work& work) {
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= 3; ++seed) {
#ifdef __MINGW32__
        // MinGW frees a thread's variables before it destroys them, which crashes after doctest's INFO.
        work(seed);
#else
        threads.emplace_back([&work, seed] { CHECK_NOTHROW(work(seed)); });
#endif
    }
}

} // namespace cushim::test
