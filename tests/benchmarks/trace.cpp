// What tracing adds to a call, to a process's memory and to a program.
// usage: trace-bench STAND_IN [PROGRAM TRACED_PROGRAM]
#include "benchmarks/spin.hpp"
#include "support/bench.hpp"
#include "support/support.hpp"

#include "loader/state.hpp"
#include "platform/shared_library.hpp"

#include <cushim/error.hpp>
#include <cushim/init.hpp>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <numeric>
#include <sstream>
#include <thread>

using namespace cushim;
using namespace cushim::test;

namespace {

using Clock = std::chrono::steady_clock;

struct Driver {
    decltype(&cuCtxGetCurrent) get_current = cuCtxGetCurrent;
    decltype(&cuLaunchKernel) launch = cuLaunchKernel;
    decltype(&cuMemAllocAsync) allocate = cuMemAllocAsync;
    decltype(&cuMemFreeAsync) free = cuMemFreeAsync;
};

/// The baseline, in the same process: the driver's own functions, which no trace sees.
Driver direct_driver() {
    Driver driver;
    const auto find = []<class Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(platform::find_function(detail::handle_of(LibraryId::cuda), symbol));
    };
    find(driver.get_current, "cuCtxGetCurrent");
    find(driver.launch, "cuLaunchKernel");
    find(driver.allocate, "cuMemAllocAsync");
    find(driver.free, "cuMemFreeAsync");
    return driver;
}

CUcontext gpu = nullptr;
CUfunction empty_kernel = nullptr;

// Each of these gives the mean seconds of one thread's calls.
double tight_loop(const Driver& driver, CUstream /*stream*/, int calls) {
    CUcontext current = nullptr;
    return seconds_per_call(calls, [&] { check(driver.get_current(&current)); });
}

double amid_work(const Driver& driver, CUstream stream, int calls) {
    double total = 0;
    for (int call = 0; call < calls; ++call) {
        for (const auto end = Clock::now() + std::chrono::microseconds{10}; Clock::now() < end;) {
        }
        total += tight_loop(driver, stream, 1);
    }
    return total / calls;
}

double launches(const Driver& driver, CUstream stream, int calls) {
    return seconds_per_call(calls,
                            [&] { check(driver.launch(empty_kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr)); });
}

double allocations(const Driver& driver, CUstream stream, int calls) {
    const double pair = seconds_per_call(calls / 2, [&] {
        CUdeviceptr memory = 0;
        check(driver.allocate(&memory, 256, stream));
        check(driver.free(memory, stream));
    });
    return pair / 2;
}

struct Work {
    const char* title;
    double (*measure)(const Driver&, CUstream, int);
    /// Of one thread in one round.
    int calls;
    int rounds;
    bool needs_gpu;
};

// The tight loop outlasts the timeline's period, so that a writer that cannot keep up shows.
constexpr Work works[] = {
    {"cuCtxGetCurrent in a tight loop", tight_loop, 150'000, 3, false},
    {"cuCtxGetCurrent after 10 us of other work", amid_work, 1000, 15, false},
    {"cuLaunchKernel of an empty kernel", launches, 50, 151, true},
    {"cuMemAllocAsync and cuMemFreeAsync", allocations, 100, 41, true},
};

/// More threads than processors would measure the scheduler.
std::vector<unsigned> thread_counts() {
    return {1, std::clamp(std::thread::hardware_concurrency(), 2U, 16U)};
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/// Prints the nanoseconds of a direct call, and those that cushim adds. The two take turns on the same threads.
void time_work(const Work& work, unsigned threads, int calls) {
    const Driver drivers[] = {direct_driver(), {}};
    const std::size_t turns = 2 * static_cast<std::size_t>(work.rounds + 1);
    std::atomic<std::size_t> arrived{0};
    const auto take_turns = [&] {
        CUstream stream = nullptr;
        if (work.needs_gpu) {
            check(cuCtxSetCurrent(gpu));
            check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        }
        std::vector<double> times;
        for (std::size_t turn = 0; turn < turns; ++turn) {
            for (++arrived; arrived < (turn + 1) * threads;) {
                std::this_thread::yield();
            }
            times.push_back(work.measure(drivers[turn % 2], stream, turn < 2 ? std::min(calls, 200) : calls));
            if (work.needs_gpu) {
                check(cuStreamSynchronize(stream));
            }
        }
        return times;
    };
    std::vector<std::vector<double>> times(threads);
    {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (std::vector<double>& own : times) {
            running.emplace_back([&] { own = take_turns(); });
        }
    }
    const auto mean = [&](std::size_t turn) {
        const auto add = [&](double sum, const std::vector<double>& own) { return sum + own[turn]; };
        return 1e9 * std::accumulate(times.begin(), times.end(), 0.0, add) / threads;
    };
    std::vector<double> direct;
    std::vector<double> added;
    for (std::size_t turn = 2; turn < turns; turn += 2) {
        direct.push_back(mean(turn));
        added.push_back(mean(turn + 1) - mean(turn));
    }
    std::printf("%f %f\n", median(direct), median(added));
}

void time_all(bool on_gpu, int most_calls) {
    check(cuInit(0));
    if (on_gpu) {
        CUmodule module = nullptr;
        check(cuDevicePrimaryCtxRetain(&gpu, 0));
        check(cuCtxSetCurrent(gpu));
        check(cuModuleLoadData(&module, std::string{spin_ptx}.c_str()));
        check(cuModuleGetFunction(&empty_kernel, module, "empty"));
    }
    for (const Work& work : works) {
        for (const unsigned threads : on_gpu || !work.needs_gpu ? thread_counts() : std::vector<unsigned>{}) {
            time_work(work, threads, std::min(work.calls, most_calls));
        }
    }
}

/// Prints the process's peak in MiB after a tenth of the calls, and after all.
void print_peaks(int calls) {
    const unsigned threads = std::min(thread_counts().back(), 4U);
    for (const int part : {calls / 10, calls - (calls / 10)}) {
        {
            std::vector<std::jthread> running;
            while (running.size() < threads) {
                running.emplace_back(tight_loop, Driver{}, nullptr, part / static_cast<int>(threads));
            }
        }
        const std::string status = read_file("/proc/self/status");
        std::printf("%f\n", std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024);
    }
}

/// What a command prints. A complaint would mean that it ran untraced.
std::istringstream output_of(const std::vector<std::string>& command, const Variables& variables = {}) {
    const Finished done = run(command, variables);
    if (done.status != 0 || !done.err.empty()) {
        throw std::runtime_error{command.back() + " gave " + std::to_string(done.status) + ": " + done.out + done.err};
    }
    return std::istringstream{done.out};
}

void report_times(const std::string& stand_in) {
    struct Mode {
        const char* title;
        const char* value;
        bool to_file;
        double target;
    };
    constexpr Mode modes[] = {
        {"off", "", false, 0},
        {"summary", "summary", true, 100},
        {"timeline, to a file", "timeline", true, 100},
        {"timeline, to /dev/null", "timeline", false, 100},
        {"errors", "errors", true, 0},
        {"calls, to a file", "calls", true, 0},
    };
    const bool on_gpu = available();
    std::vector<std::istringstream> outputs;
    for (const Mode& mode : modes) {
        const TempFolder folder;
        Variables variables{{"CUSHIM_TRACE", mode.value},
                            {"CUSHIM_TRACE_FILE", mode.to_file ? folder / "trace" : "/dev/null"}};
        if (!on_gpu) {
            variables["CUSHIM_CUDA_LIBRARY"] = stand_in;
        }
        const char* most_calls = mode.value == std::string_view{"calls"} ? "1000" : "1000000";
        outputs.push_back(output_of({own_path(), on_gpu ? "--gpu" : "--stand-in", most_calls}, variables));
    }
    for (const Work& work : works) {
        if (work.needs_gpu && !on_gpu) {
            std::printf("SKIP %s: no GPU\n", work.title);
            continue;
        }
        for (const unsigned threads : thread_counts()) {
            std::printf("%s, %u thread%s, on %s (ns a call on each thread: direct, and added)\n", work.title, threads,
                        threads == 1 ? "" : "s", on_gpu ? "the driver" : "a stand-in");
            for (std::size_t index = 0; index < outputs.size(); ++index) {
                double direct = 0;
                double added = 0;
                outputs[index] >> direct >> added;
                std::printf("  %-24s %8.1f %+9.1f", modes[index].title, direct, added);
                if (const double target = modes[index].target; target > 0) {
                    std::printf("  target %g: %s", target, added <= target ? "met" : "MISSED");
                }
                std::putchar('\n');
            }
        }
    }
    std::fflush(stdout);
}

/// On the stand-in, which has no memory of its own.
void report_memory(const std::string& stand_in) {
    constexpr std::pair<const char*, int> modes[] = {
        {"off", 100'000'000}, {"summary", 100'000'000}, {"timeline", 100'000'000}, {"calls", 1'000'000}};
    std::vector<std::future<std::istringstream>> outputs;
    for (const auto& mode : modes) {
        outputs.push_back(std::async(std::launch::async, [&] {
            return output_of(
                {own_path(), "--peaks", std::to_string(mode.second)},
                {{"CUSHIM_TRACE", mode.first}, {"CUSHIM_TRACE_FILE", "/dev/null"}, {"CUSHIM_CUDA_LIBRARY", stand_in}});
        }));
    }
    std::puts("Peak memory (MiB)");
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        double early = 0;
        double late = 0;
        outputs[index].get() >> early >> late;
        const double millions = modes[index].second / 1e6;
        std::printf("  %-10s %7.1f after %g million calls, %7.1f after %g million\n", modes[index].first, early,
                    millions / 10, late, millions);
    }
}

double stripped_kb(const std::string& program) {
    const TempFolder folder;
    output_of({"/usr/bin/env", "strip", "-o", folder / "stripped", program});
    return static_cast<double>(std::filesystem::file_size(folder / "stripped")) / 1000;
}

} // namespace

int main(int count, char** words) try {
    const std::vector<std::string> arguments(words + 1, words + count);
    const std::string& first = arguments.at(0);
    if (first == "--peaks") {
        print_peaks(std::stoi(arguments.at(1)));
    } else if (first == "--gpu" || first == "--stand-in") {
        time_all(first == "--gpu", std::stoi(arguments.at(1)));
    } else {
        const std::string stand_in = std::filesystem::absolute(first);
        report_times(stand_in);
        report_memory(stand_in);
        if (arguments.size() == 3) {
            const double without = stripped_kb(arguments[1]);
            std::printf("Added to a stripped program of %.0f KB that calls the driver: %.0f KB\n", without,
                        stripped_kb(arguments[2]) - without);
        }
    }
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
