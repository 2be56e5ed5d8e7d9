// What the staging tests and their child programs share. It works with the fake driver and with a real one.
#pragma once

#include <cushim/memory.hpp>
#include <cushim/staging.hpp>
#include <cushim/stream.hpp>

#include <cstring>
#include <vector>

namespace cushim::test {

inline constexpr std::size_t mib = std::size_t{1} << 20U;
inline constexpr std::size_t smallest_staged = 4 * mib;

/// Bytes with no period that is a power of two, so that a misplaced slice shows. Each seed gives others.
inline std::vector<char> pattern(std::size_t bytes, std::uint64_t seed) {
    std::vector<char> data(bytes);
    std::size_t filled = std::min<std::size_t>(bytes, 4099);
    for (std::size_t i = 0; i < filled; ++i) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        data[i] = static_cast<char>(seed >> 56U);
    }
    for (; filled < bytes; filled *= 2) {
        std::memcpy(&data[filled], data.data(), std::min(filled, bytes - filled));
    }
    return data;
}

struct Link {
    Context context{Device{0}};
    Stream stream{context};

    [[nodiscard]] std::uint64_t staged() const { return staging_info(context).copies; }
    [[nodiscard]] std::size_t pinned() const { return staging_info(context).pinned_bytes; }

    /// Whether the bytes come back as they went.
    [[nodiscard]] bool round_trip(std::size_t bytes, std::uint64_t seed = 1) const {
        const std::vector<char> data = pattern(bytes, seed);
        return Buffer<char>::from(data, stream).to_vector(stream) == data;
    }

    [[nodiscard]] bool round_trip_by_transfers(std::size_t bytes, std::uint64_t seed = 1) const {
        const std::vector<char> data = pattern(bytes, seed);
        std::vector<char> back(bytes);
        const Buffer<char> device{context, bytes};
        const Transfer up = device.upload(data, stream);
        device.download(back, stream).wait();
        return back == data;
    }

    /// Copies until staging has been set up. False if it never is.
    [[nodiscard]] bool warm_up() const {
        const std::vector<char> data(smallest_staged);
        const Buffer<char> buffer{context, data.size()};
        for (int copy = 0; copy < 8 && staged() == 0; ++copy) {
            buffer.copy_from(data, stream);
        }
        return staged() != 0;
    }
};

} // namespace cushim::test
