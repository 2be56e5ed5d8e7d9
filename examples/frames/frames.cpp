// A video loop on one thread. Frames in ordinary vectors go up, through a kernel and down, three at a time, so the
// GPU works on one while the others are on the link, and the thread is free to decode and encode meanwhile.
#include "frames_kernels.hpp"

#include <cushim/cpu.hpp>
#include <cushim/cushim.hpp>

#include <algorithm>
#include <iostream>
#include <vector>

namespace {

constexpr int pixel_count = 1280 * 720;
constexpr unsigned frame_count = 12;
constexpr unsigned frames_in_flight = 3;

using Frame = std::vector<unsigned>;

/// What one frame needs while it is in flight.
struct Slot {
    explicit Slot(const cushim::Context& context) : stream{context}, pixels{context, pixel_count} {}

    cushim::Stream stream;
    cushim::Buffer<unsigned> pixels;
    Frame in = Frame(pixel_count);
    Frame out = Frame(pixel_count);
    // These come after the frames, so that they are destroyed first. That waits until the frames are not in use.
    cushim::Transfer up;
    cushim::Transfer down;
};

// These two stand for a decoder and an encoder.
void decode(unsigned number, Frame& frame) {
    std::fill(frame.begin(), frame.end(), 0xff000000U + number);
}
bool encode(unsigned number, const Frame& frame) {
    return std::count(frame.begin(), frame.end(), 0xffffffffU - number) == pixel_count;
}

} // namespace

int main() try {
    const cushim::Context context{cushim::gpu_or_cpu(frames_kernels())};
    const auto negative = cushim::Module::load(context, frames_kernels()).kernel<unsigned*, int>("negative");
    std::vector<Slot> slots;
    while (slots.size() < frames_in_flight) {
        slots.emplace_back(context);
    }

    unsigned right = 0;
    for (unsigned number = 0; number < frame_count + frames_in_flight; ++number) {
        Slot& slot = slots[number % frames_in_flight];
        if (number >= frames_in_flight) {
            slot.down.wait();
            right += encode(number - frames_in_flight, slot.out) ? 1 : 0;
        }
        if (number < frame_count) {
            decode(number, slot.in);
            slot.up = slot.pixels.upload(slot.in, slot.stream);
            negative({.grid = cushim::grid_for(pixel_count, 256), .block = 256}, slot.stream, slot.pixels, pixel_count);
            slot.down = slot.pixels.download(slot.out, slot.stream);
        }
    }
    std::cout << "frames on the " << (context.device().is_cpu() ? "CPU" : "GPU") << ": " << right << " of "
              << frame_count << " are right\n";
    return right == frame_count ? 0 : 1;
} catch (const cushim::Error& error) {
    std::cout << error.what() << '\n';
    return 1;
}
