// What a wait costs in time and in CPU, beside the driver's, which spins.
#include "benchmarks/gpu_main.hpp"
#include "benchmarks/spin.hpp"
#include "support/bench.hpp"

#include <cushim/cushim.hpp>

#include <algorithm>
#include <ctime>
#include <future>
#include <thread>

using namespace cushim;

namespace {

struct Cost {
    double microseconds;
    /// Of all threads, in percent of one core.
    double cpu;
};

template <class Work>
Cost cost_of(const Work& work) {
    const std::clock_t start = std::clock();
    const double seconds = test::seconds_per_call(1, work);
    return {seconds * 1e6, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / seconds * 100};
}

template <class Work>
Cost median_cost_of(const Work& work) {
    const std::array costs{cost_of(work), cost_of(work), cost_of(work)};
    const auto median = [&](double Cost::* part) {
        return std::clamp(costs[0].*part, std::min(costs[1].*part, costs[2].*part),
                          std::max(costs[1].*part, costs[2].*part));
    };
    return {median(&Cost::microseconds), median(&Cost::cpu)};
}

struct Bench {
    void raw_wait() const { check(api::cuStreamSynchronize(raw)); }
    void raw_spin(std::uint64_t nanoseconds) const {
        std::array<void*, 1> arguments{&nanoseconds};
        check(api::cuLaunchKernel(raw_spinner, 1, 1, 1, 1, 1, 1, 0, raw, arguments.data(), nullptr));
    }

    Context gpu{Device{0}};
    ContextScope scope{gpu};
    Stream stream{gpu};
    Stream lent{gpu};
    CUstream raw = lent.get();
    Module module = Module::load(gpu, test::spin_ptx);
    Kernel<std::uint64_t> spin = module.kernel<std::uint64_t>("spin");
    CUfunction raw_spinner = module.function("spin").get();
};

void compare_empty(const Bench& b) {
    const auto empty = b.module.kernel<>("empty");
    CUfunction function = b.module.function("empty").get();
    const auto launch = [&] { check(api::cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, b.raw, nullptr, nullptr)); };
    const auto each = [](auto work) { return [work] { return test::seconds_per_call(200, work) * 1e6; }; };
    test::compare("Launch and wait of an empty kernel", "us", 41,
                  {{"cuLaunchKernel, cuStreamSynchronize", each([&] { launch(), b.raw_wait(); })},
                   {"a typed launch, synchronize", each([&] { empty({}, b.stream), b.stream.synchronize(); }), 1.05},
                   {"the same on a shared stream", each([&] { empty({}, b.lent), b.lent.synchronize(); }), 1.05},
                   {"an untyped launch, wait", each([&] { b.module.launch("empty", {}, b.stream).wait(); })},
                   {"a typed launch, Context::synchronize", each([&] { empty({}, b.stream), b.gpu.synchronize(); })}});
    test::compare(
        "A wait for an idle stream", "us", 11,
        {{"cuStreamSynchronize", each([&] { b.raw_wait(); })}, {"synchronize", each([&] { b.stream.synchronize(); })}});
}

void compare_middling(const Bench& b) {
    for (const std::uint64_t microseconds : {50U, 110U, 500U, 1500U, 5000U}) {
        // Kernels of one length would always end at the same point between two polls.
        const auto mean = [&](auto work) {
            return [=] {
                std::uint64_t round = 0;
                return test::seconds_per_call(8, [&] { work(microseconds * (965 + 10 * round++)); }) * 1e6;
            };
        };
        test::compare(
            "Launch and wait of a " + std::to_string(microseconds) + " us kernel", "us", 5,
            {{"raw", mean([&](std::uint64_t time) { b.raw_spin(time), b.raw_wait(); })},
             {"cushim", mean([&](std::uint64_t time) { b.spin({}, b.stream, time), b.stream.synchronize(); }), 1.05}});
    }
}

void compare_long(const Bench& b) {
    constexpr std::uint64_t time = 500'000'000;
    const Cost raw = median_cost_of([&] { b.raw_spin(time), b.raw_wait(); });
    std::printf("A raw wait for a 500 ms kernel takes %.0f us and %.0f%% of a core\n", raw.microseconds, raw.cpu);
    const auto report = [&](const std::string& name, const auto& work) {
        const Cost cost = median_cost_of(work);
        test::report_limit(name + ": CPU", "%", cost.cpu, 5);
        test::report_limit(name + ": lateness", "us", cost.microseconds - raw.microseconds, 200);
    };
    const Buffer<int> word{b.gpu, 1};
    static_cast<void>(word.to_vector(b.stream));
    report("Stream::synchronize", [&] { b.spin({}, b.stream, time), b.stream.synchronize(); });
    report("Stream::wait_for", [&] { b.spin({}, b.stream, time), b.stream.wait_for(std::chrono::seconds{9}); });
    report("Event::synchronize", [&] { b.spin({}, b.stream, time), b.stream.record().synchronize(); });
    report("Launch::wait", [&] { b.module.launch("spin", {}, b.stream, time).wait(); });
    report("Context::synchronize, after a raw launch", [&] { b.raw_spin(time), b.gpu.synchronize(); });
    report("to_vector", [&] { b.spin({}, b.stream, time), static_cast<void>(word.to_vector(b.stream)); });
    std::array<int, 1> host{};
    word.download(host, b.stream).wait();
    report("Transfer::wait", [&] { b.spin({}, b.stream, time), word.download(host, b.stream).wait(); });
}

void compare_crowd(const Bench& b) {
    const auto empty = b.module.kernel<>("empty");
    const auto beside = [&](const char* name, const auto& wait) {
        b.spin({}, b.lent, 300'000'000);
        const Event event = b.lent.record();
        double launch = 0;
        const Cost cost = cost_of([&] {
            std::vector<std::future<void>> waiters(16);
            std::generate(waiters.begin(), waiters.end(), [&] { return std::async(std::launch::async, wait, event); });
            std::this_thread::sleep_for(std::chrono::milliseconds{50});
            launch = test::seconds_per_call(500, [&] { empty({}, b.stream), b.stream.synchronize(); });
        });
        std::printf("16 threads in %s for 300 ms: %.0f%% of a core; another's launch and wait takes %.1f us\n", name,
                    cost.cpu, launch * 1e6);
    };
    beside("cuEventSynchronize", [&](const Event& event) {
        const auto scope = b.gpu.make_current();
        check(api::cuEventSynchronize(event.get()));
    });
    beside("Event::synchronize", [](const Event& event) { event.synchronize(); });
}

} // namespace

int main() {
    return test::run_on_gpu([] {
        const Bench bench;
        compare_empty(bench);
        compare_middling(bench);
        compare_long(bench);
        compare_crowd(bench);
    });
}
