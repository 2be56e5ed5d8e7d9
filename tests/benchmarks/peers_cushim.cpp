// cushim's side of peers.py. It prints the kernel's source and a line "ready", and then answers each request
// ("launch COUNT", "load 0", "up BYTES", "down BYTES", "frames BYTES") with the seconds that one operation took.
#include "copies.hpp"
#include "frame_loop.hpp"

#include <iostream>

using namespace cushim;
using namespace cushim::test;

namespace {

void serve() {
    const Context gpu{Device{0}};
    const Stream stream{gpu};
    const auto saxpy = load_saxpy(gpu);
    const Ordinary host{gib};
    const Buffer<char> device{gpu, gib};
    constexpr std::size_t n = 256;
    const Buffer<float> small{gpu, n};
    std::cout << saxpy_source << "\nready\n" << std::flush;

    std::optional<FrameLoop> loop;
    std::optional<HostFrames<std::vector<char>>> frames;

    std::string request;
    for (std::size_t number = 0; std::cin >> request >> number;) {
        double seconds = 0;
        if (request == "launch") {
            seconds = seconds_per_call(static_cast<int>(number),
                                       [&] { saxpy({.block = n}, stream, 2.5F, small, small, small, n); });
            stream.synchronize();
        } else if (request == "load") {
            std::optional<std::remove_const_t<decltype(saxpy)>> loaded;
            seconds = seconds_per_call(1, [&] { loaded = load_saxpy(gpu); });
        } else if (request == "frames") {
            if (!frames || frames->in[0].size() != number) {
                loop.emplace(gpu, number);
                frames.emplace(number);
            }
            seconds = seconds_per_call(1, [&] { loop->run(*frames, frame_count); }) / frame_count;
            frames->check();
        } else {
            const auto part = device.view(0, number);
            seconds =
                seconds_per_call(1, [&] { copy_by_cushim(request == "up", host.all().first(number), part, stream); });
        }
        std::cout << seconds << '\n' << std::flush;
    }
}

} // namespace

int main() {
    if (available() && !loadable(LibraryId::nvrtc)) {
        std::puts("NVRTC is not installed");
        return skipped_status;
    }
    return with_gpu(serve);
}
