// Frames that go up, through a kernel and down, from one thread; and blocking copies of frames.
#include "copies.hpp"
#include "frame_loop.hpp"

using namespace cushim;
using namespace cushim::test;

namespace {

/// The same loop in the driver's own calls, from pinned memory.
class RawLoop {
public:
    RawLoop(const FrameLoop& like, std::size_t bytes) : function_{like.module.function("invert").get()}, bytes_{bytes} {
        for (std::size_t slot = 0; slot < frames_in_flight; ++slot) {
            streams_.emplace_back(like.gpu);
            devices_.emplace_back(like.gpu, bytes);
        }
        for (std::size_t frame = 0; frame < 2 * host_frames; ++frame) {
            hosts_.emplace_back(like.gpu, bytes);
        }
    }

    void run() const {
        for (std::size_t frame = 0; frame < frame_count; ++frame) {
            CUstream stream = streams_[frame % frames_in_flight].get();
            CUdeviceptr pixels = devices_[frame % frames_in_flight].get();
            std::size_t count = bytes_ / 16;
            std::array<void*, 2> arguments{&pixels, &count};
            check(api::cuStreamSynchronize(stream));
            check(api::cuMemcpyHtoDAsync(pixels, hosts_[frame % host_frames].data(), bytes_, stream));
            check(api::cuLaunchKernel(function_, grid_for(count, 256).x, 1, 1, 256, 1, 1, 0, stream, arguments.data(),
                                      nullptr));
            check(api::cuMemcpyDtoHAsync(hosts_[host_frames + frame % host_frames].data(), pixels, bytes_, stream));
        }
        for (const Stream& stream : streams_) {
            check(api::cuStreamSynchronize(stream.get()));
        }
    }

private:
    CUfunction function_;
    std::size_t bytes_;
    std::vector<Stream> streams_;
    std::vector<Buffer<char>> devices_;
    std::vector<PinnedBuffer<char>> hosts_;
};

template <class Work>
std::function<double()> microseconds(int repeats, int each, Work work) {
    return [=] { return 1e6 * seconds_per_call(repeats, work) / each; };
}

void measure_loop(const Context& gpu, std::size_t bytes, double share) {
    const FrameLoop loop{gpu, bytes};
    const RawLoop raw{loop, bytes};
    HostFrames<std::vector<char>> ordinary{bytes};
    PinnedResource resource{gpu};
    HostFrames<std::pmr::vector<char>> pinned{bytes, &resource};
    const std::vector<double> times = compare(
        "A frame of " + std::to_string(bytes) + " bytes up, through a kernel and down", "us", 7,
        {{"raw calls, pinned memory", microseconds(1, frame_count, [&] { raw.run(); })},
         {"cushim, std::vector", microseconds(1, frame_count, [&] { loop.run(ordinary, frame_count); }), 1 / share},
         {"cushim, PinnedResource", microseconds(1, frame_count, [&] { loop.run(pinned, frame_count); }), 1 / 0.95}});
    std::printf("  as a share of the pinned rate: %.0f%%, %.0f%%\n", 100 * times[0] / times[1],
                100 * times[0] / times[2]);
    ordinary.check();
    pinned.check();
}

void measure_blocking(const Context& gpu) {
    const Stream stream{gpu};
    constexpr std::size_t bytes = 16 * mib;
    const Ordinary host{bytes};
    const PinnedBuffer<char> pinned{gpu, bytes};
    const Buffer<char> device{gpu, bytes};
    for (const bool up : {true, false}) {
        const auto transfer = [&] {
            (up ? device.upload(host.all(), stream) : device.download(host.all(), stream)).wait();
        };
        // Between single copies the threads fall asleep.
        for (const int repeats : {1, 10}) {
            const auto after_pause = [&](auto copy) {
                return [=] {
                    std::this_thread::sleep_for(std::chrono::microseconds{500});
                    return 1e6 * seconds_per_call(repeats, copy);
                };
            };
            compare(copy_title(repeats == 1 ? "One copy" : "Each of 10 copies in a row", up, bytes), "us", 31,
                    {{"driver, pinned memory", after_pause([&] { copy_by_driver(up, pinned, device.get(), stream); })},
                     {"blocking", after_pause([&] { copy_by_cushim(up, host.all(), device, stream); }), 1 / 0.8},
                     {"a transfer and its wait", after_pause(transfer)}});
        }
    }
}

void measure_small(const Context& gpu) {
    const Stream stream{gpu};
    std::vector<char> host(4 * kib);
    const Buffer<char> device{gpu, host.size()};
    const auto blocking = [&] {
        device.copy_from(host, stream);
        device.copy_to(host, stream);
    };
    const auto transfers = [&] {
        const Transfer up = device.upload(host, stream);
        device.download(host, stream).wait();
    };
    compare("4 KiB up and down", "us", 21,
            {{"blocking", microseconds(20, 1, blocking)}, {"transfers", microseconds(20, 1, transfers)}});
}

void measure_padded(const Context& gpu) {
    const Stream stream{gpu};
    constexpr Extent frame{3840, 2160};
    constexpr PitchedLayout padded{.pitch = 4 * frame.width + 200};
    const Ordinary memory{padded.pitch * frame.height};
    const std::span<char> flat_host = memory.all().first(4 * frame.width * frame.height);
    const Buffer<char> flat{gpu, flat_host.size()};
    // Its rows are padded too.
    const auto image = PitchedBuffer<std::uint32_t>{gpu, frame.width + 100, frame.height}.view({}, frame);
    const auto measure = [](const char* what, auto flat_copy, auto padded_copy) {
        compare(std::string{"A 33 MB frame, "} + what, "us", 21,
                {{"flat", microseconds(1, 1, flat_copy)}, {"padded rows", microseconds(1, 1, padded_copy), 1.15}});
    };
    measure(
        "copy_from", [&] { flat.copy_from(flat_host, stream); },
        [&] { image.copy_from(memory.all(), stream, padded); });
    measure("copy_to", [&] { flat.copy_to(flat_host, stream); }, [&] { image.copy_to(memory.all(), stream, padded); });
    measure(
        "upload", [&] { flat.upload(flat_host, stream).wait(); },
        [&] { image.upload(memory.all(), stream, padded).wait(); });
    measure(
        "download", [&] { flat.download(flat_host, stream).wait(); },
        [&] { image.download(memory.all(), stream, padded).wait(); });
}

} // namespace

int main() {
    return with_gpu([] {
        const Context gpu{Device{0}};
        const ContextScope current{gpu};
        measure_loop(gpu, frame_sizes[0], 0.35);
        measure_loop(gpu, frame_sizes[1], 0.45);
        measure_loop(gpu, frame_sizes[2], 0.55);
        measure_blocking(gpu);
        measure_small(gpu);
        measure_padded(gpu);
    });
}
