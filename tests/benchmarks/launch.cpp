// What a typed and an untyped launch cost beside the driver's own call.
#include "benchmarks/gpu_main.hpp"
#include "objects/core/stream_state.hpp"
#include "support/bench.hpp"

#include <cushim/cushim.hpp>

#include <cstdlib>
#include <future>
#include <new>

using namespace cushim;

namespace {

thread_local std::size_t allocations = 0;

constexpr std::string_view ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry saxpy(.param .f32 a, .param .u64 x, .param .u64 y, .param .u64 out, .param .u64 n) { ret; })";

/// Few enough that the driver's queue never fills, so that the host's cost is what is measured.
constexpr int launches = 256;
constexpr int rounds = 401;

/// Launching two kernels in turn is the worst case for noting which was last, and more so from several threads.
void compare_in_turn(const Context& gpu, std::size_t threads) {
    const auto load = [&] {
        return Module::load(gpu, ptx).kernel<float, const float*, const float*, float*, std::size_t>("saxpy");
    };
    const std::array kernels{load(), load()};
    const std::array functions{kernels[0].get(), kernels[1].get()};
    std::size_t n = 256;
    float a = 2.5F;
    const Buffer<float> x{gpu, n};
    CUdeviceptr address = x.get();
    std::array<void*, 5> arguments{&a, &address, &address, &address, &n};
    std::vector<Stream> streams(threads);
    for (Stream& stream : streams) {
        stream = Stream{gpu};
    }
    const auto timed = [&](auto launch) {
        const auto one_thread = [&, launch](const Stream& stream) {
            const ContextScope scope{gpu};
            std::size_t turn = 0;
            const double seconds = test::seconds_per_call(launches, [&] { launch(stream, ++turn % 2); });
            stream.synchronize();
            return seconds * 1e9;
        };
        return [&, one_thread] {
            std::vector<std::future<double>> running;
            running.reserve(threads);
            for (const Stream& stream : streams) {
                running.push_back(std::async(std::launch::async, one_thread, std::cref(stream)));
            }
            double sum = 0;
            for (auto& thread : running) {
                sum += thread.get();
            }
            return sum / static_cast<double>(threads);
        };
    };
    const auto raw = [&](const Stream& stream, std::size_t which) {
        check(api::cuLaunchKernel(functions[which], 1, 1, 1, 256, 1, 1, 0, detail::state_of(stream).handle,
                                  arguments.data(), nullptr));
    };
    const auto typed = [&](const Stream& stream, std::size_t which) {
        kernels[which]({.block = 256}, stream, a, x, x, x, n);
    };
    test::compare("Typed launch of two kernels in turn, threads: " + std::to_string(threads), "ns", rounds / 4,
                  {{"cuLaunchKernel", timed(raw)}, {"typed", timed(typed), 1.02}});
}

void run() {
    const Context gpu{Device{0}};
    const Stream stream{gpu};
    const Module module = Module::load(gpu, ptx);
    const auto saxpy = module.kernel<float, const float*, const float*, float*, std::size_t>("saxpy");
    std::size_t n = 256;
    float a = 2.5F;
    const Buffer<float> x{gpu, n};
    const Buffer<float> y{gpu, n};
    const Buffer<float> out{gpu, n};
    const Event event{gpu, {.timing = false}};

    // Not through `get`, after which each launch must ask the driver whether someone has begun a capture.
    CUstream handle = detail::state_of(stream).handle;
    std::array addresses{x.get(), y.get(), out.get()};
    std::array<void*, 5> arguments{&a, addresses.data(), &addresses[1], &addresses[2], &n};
    const auto raw = [&, function = saxpy.get(), on = handle] {
        check(api::cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, on, arguments.data(), nullptr));
    };
    const auto recorded = [&, marker = event.get(), on = handle] {
        raw();
        check(api::cuEventRecord(marker, on));
    };
    const auto typed = [&] { saxpy({.block = 256}, stream, a, x, y, out, n); };
    const auto pointers = [&, a_x = x.device_pointer(), a_y = y.device_pointer(), a_out = out.device_pointer()] {
        saxpy({.block = 256}, stream, a, a_x, a_y, a_out, n);
    };
    const auto untyped = [&] { module.launch("saxpy", {.block = 256}, stream, a, x, y, out, n); };

    std::vector<Buffer<float>> others(32);
    for (auto& other : others) {
        other = {gpu, n};
    }
    std::size_t turn = 0;
    const auto rotating = [&] {
        module.launch("saxpy", {.block = 256}, stream, a, x, y, others[++turn % others.size()], n);
    };

    const auto timed = [&](auto launch, bool current = true) {
        return [&, launch, current] {
            std::optional<ContextScope> scope;
            if (current) {
                scope.emplace(gpu);
            }
            const double seconds = test::seconds_per_call(launches, launch);
            stream.synchronize();
            return seconds * 1e9;
        };
    };
    test::compare("Typed launch", "ns", rounds,
                  {{"cuLaunchKernel", timed(raw)},
                   {"typed", timed(typed), 1.02},
                   {"typed, raw pointers", timed(pointers), 1.02},
                   {"typed, no context current", timed(typed, false), 1.02}});
    compare_in_turn(gpu, 1);
    compare_in_turn(gpu, 8);
    test::compare("Untyped launch", "ns", rounds,
                  {{"cuLaunchKernel and cuEventRecord", timed(recorded)},
                   {"untyped", timed(untyped), 1.05},
                   {"untyped, no context current", timed(untyped, false), 1.05},
                   {"untyped, 32 buffers in turn", timed(rotating), 1.05}});
    static_cast<void>(stream.get());
    test::compare("Typed launch, once the stream's handle has been given out", "ns", rounds,
                  {{"cuLaunchKernel", timed(raw)}, {"typed", timed(typed), 1.02}});
    test::compare("Untyped launch, once the stream's handle has been given out", "ns", rounds,
                  {{"cuLaunchKernel and cuEventRecord", timed(recorded)}, {"untyped", timed(untyped), 1.05}});
    const Stream legacy = Stream::borrow(gpu, nullptr);
    const auto raw_legacy = [&, function = saxpy.get()] {
        check(api::cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, CU_STREAM_LEGACY, arguments.data(), nullptr));
    };
    const auto on_legacy = [&](auto launch) {
        return [&, measure = timed(launch)] {
            const double time = measure();
            legacy.synchronize();
            return time;
        };
    };
    test::compare("Typed launch on a borrowed stream", "ns", rounds,
                  {{"cuLaunchKernel", on_legacy(raw_legacy)},
                   {"typed", on_legacy([&] { saxpy({.block = 256}, legacy, a, x, y, out, n); }), 1.02}});

    const std::size_t before = allocations;
    timed(typed)();
    test::report_limit("Allocations in typed launches", "calls", static_cast<double>(allocations - before), 0);
}

} // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
    ++allocations;
    if (void* memory = std::malloc(size == 0 ? 1 : size)) {
        return memory;
    }
    throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*size*/) noexcept {
    operator delete(memory);
}

int main() {
    return test::run_on_gpu(run);
}
