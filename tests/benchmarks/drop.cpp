// What a drop costs beside a long kernel, and whether idle streams and live objects make anything slower.
#include "benchmarks/gpu_main.hpp"
#include "benchmarks/spin.hpp"
#include "support/bench.hpp"

#include <cushim/cushim.hpp>
#include <cushim/texture.hpp>

#include <algorithm>

using namespace cushim;

namespace {

void compare_drops(const Context& gpu, const Module& module) {
    const Stream busy{gpu};
    const auto spin = module.kernel<std::uint64_t>("spin");
    const auto beside_kernel = [&](const auto& drop) {
        spin({}, busy, 300'000'000);
        const double seconds = test::seconds_per_call(1, drop);
        gpu.synchronize();
        return seconds * 1e3;
    };
    const auto dropping = [&](auto make) {
        return [&, make] {
            auto object = make();
            return beside_kernel([&] { object = {}; });
        };
    };
    const auto raw = [&] {
        const auto scope = gpu.make_current();
        CUdeviceptr address = 0;
        check(api::cuMemAlloc(&address, 4U << 20U));
        return beside_kernel([&] { check(api::cuMemFree(address)); });
    };
    const auto buffer = dropping([&] { return Buffer<char>{gpu, 4U << 20U}; });
    test::report_limit("The process's first drop of a 4 MiB buffer beside a 300 ms kernel", "ms", buffer(), 0.1);
    const auto medians = test::compare("A drop beside a 300 ms kernel on another stream", "ms", 3,
                                       {{"cuMemFree of 4 MiB", raw},
                                        {"Buffer of 4 MiB", buffer},
                                        {"PinnedBuffer", dropping([&] { return PinnedBuffer<char>{gpu, 4096}; })},
                                        {"Array", dropping([&] { return Array<float>{gpu, 64, 64}; })},
                                        {"Texture", dropping([&] { return Texture{Buffer<float>{gpu, 64}}; })},
                                        {"Module", dropping([&] { return Module::load(gpu, test::spin_ptx); })}});
    test::report_limit("The slowest of cushim's", "ms", *std::max_element(medians.begin() + 1, medians.end()), 0.1);
}

/// A context of its own, with streams and buffers that were each used once.
struct Crowd {
    explicit Crowd(std::size_t count) {
        while (idle.size() < count) {
            const auto& [on, data] = idle.emplace_back(Stream{gpu}, Buffer<char>{gpu, 1});
            module.launch("touch", {}, on, data);
        }
    }

    Context gpu = Context::create(Device{0});
    Stream stream{gpu};
    Module module = Module::load(gpu, test::spin_ptx);
    Buffer<char> kept{gpu, 1};
    std::vector<std::pair<Stream, Buffer<char>>> idle;
};

void compare_crowds() {
    const std::array crowds{Crowd{10}, Crowd{1000}, Crowd{10'000}};
    const auto compare = [&](const char* title, const auto& step) {
        std::vector<test::Contender> contenders;
        for (const Crowd& crowd : crowds) {
            const auto measure = [&] {
                const double seconds = test::seconds_per_call(100, [&] { step(crowd); });
                crowd.stream.synchronize();
                return seconds * 1e6;
            };
            contenders.push_back({std::to_string(crowd.idle.size()) + " idle streams and buffers", measure, 1.5});
        }
        test::compare(title, "us", 21, contenders);
    };
    compare("A launch", [](const Crowd& c) { c.module.launch("touch", {}, c.stream, c.kept); });
    compare("A launch and a wait", [](const Crowd& c) { c.module.launch("touch", {}, c.stream, c.kept).wait(); });
    compare("A launch with a temporary buffer",
            [](const Crowd& c) { c.module.launch("touch", {}, c.stream, Buffer<char>{c.gpu, 1}); });
    compare("A launch with a stream-ordered temporary",
            [](const Crowd& c) { c.module.launch("touch", {}, c.stream, Buffer<char>::stream_ordered(c.stream, 1)); });
}

} // namespace

int main() {
    return test::run_on_gpu([] {
        const Context gpu{Device{0}};
        compare_drops(gpu, Module::load(gpu, test::spin_ptx));
        compare_crowds();
    });
}
