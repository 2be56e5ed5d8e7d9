// The loop of examples/frames, for the benchmarks.
#pragma once

#include <cushim/cushim.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace cushim::test {

/// 1080p in NV12 and in RGBA, and 2160p in RGBA.
inline constexpr std::array<std::size_t, 3> frame_sizes{3'110'400, 8'294'400, 33'177'600};
inline constexpr int frame_count = 60;
inline constexpr std::size_t frames_in_flight = 3;
/// The loop takes its input from these in turn, and has as many for its output.
inline constexpr std::size_t host_frames = 6;

template <class Frame>
struct HostFrames {
    template <class... Allocator>
    explicit HostFrames(std::size_t bytes, Allocator... allocator) {
        for (std::size_t frame = 0; frame < host_frames; ++frame) {
            std::ranges::generate(in.emplace_back(bytes, allocator...), [x = frame + 1]() mutable {
                return static_cast<char>((x *= 0x9E3779B97F4A7C15U) >> 56U);
            });
            out.emplace_back(bytes, allocator...);
        }
    }

    void check() const {
        for (std::size_t frame = 0; frame < host_frames; ++frame) {
            if (!std::ranges::equal(in[frame], out[frame], [](char a, char b) { return a == static_cast<char>(~b); })) {
                throw std::runtime_error{"a frame came back wrong"};
            }
        }
    }

    std::vector<Frame> in;
    std::vector<Frame> out;
};

struct FrameLoop {
    static constexpr const char* source = R"(
extern "C" __global__ void invert(uint4* pixels, size_t n) {
    const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    if (i < n) { const uint4 p = pixels[i]; pixels[i] = {~p.x, ~p.y, ~p.z, ~p.w}; }
})";

    FrameLoop(const Context& context, std::size_t bytes) : gpu{context} {
        for (std::size_t slot = 0; slot < frames_in_flight; ++slot) {
            streams.emplace_back(gpu);
            pixels.emplace_back(gpu, bytes);
        }
    }

    template <class Frame>
    void run(HostFrames<Frame>& host, std::size_t frames) const {
        std::array<Transfer, frames_in_flight> ups;
        std::array<Transfer, frames_in_flight> downs;
        for (std::size_t frame = 0; frame < frames; ++frame) {
            const std::size_t slot = frame % frames_in_flight;
            const std::size_t count = pixels[slot].size() / 16;
            downs[slot].wait();
            ups[slot] = pixels[slot].upload(host.in[frame % host_frames], streams[slot]);
            invert({.grid = grid_for(count, 256), .block = 256}, streams[slot], pixels[slot], count);
            downs[slot] = pixels[slot].download(host.out[frame % host_frames], streams[slot]);
        }
        for (const Transfer& down : downs) {
            down.wait();
        }
    }

    Context gpu;
    Module module = Module::load(gpu, compile(source, {.arch = gpu.device().arch()}));
    Kernel<void*, std::size_t> invert = module.kernel<void*, std::size_t>("invert");
    std::vector<Stream> streams;
    std::vector<Buffer<char>> pixels;
};

} // namespace cushim::test
