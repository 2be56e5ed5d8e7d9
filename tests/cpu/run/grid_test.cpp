// run_grid: the loops, faults, the stack and the threads.
#include "cpu/run/launch.hpp"
#include "support/test.hpp"

#include <cushim/cpu.hpp>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <climits>
#include <thread>

#ifndef _WIN32
#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cushim/detail/cpu/thread.hpp>

namespace {

using namespace cushim_cuda;

namespace cpu = cushim::detail::cpu;
using cushim::test::launch_grid;

template <auto Function, class... Arguments>
std::string fault_of(cushim::Dim3 blocks, cushim::Dim3 threads, Arguments... arguments) {
    return launch_grid(cpu::run_blocks<Function>, blocks, threads, arguments...).value_or(cpu::Fault{}).text;
}

enum class Mistake { none, lane_at_barrier, other_mask, other_call, own_lane, width, counting, assertion };

void makes(Mistake mistake) {
    __syncthreads();
    const bool odd_one = blockIdx.x == 2 && threadIdx.x == 37;
    if (mistake == Mistake::counting && odd_one) {
        __syncthreads_count(1);
    } else if (mistake == Mistake::assertion && odd_one) {
        cpu::fail_assertion("n > 0", "scan.cu", 12);
    } else if (mistake == Mistake::other_call && odd_one) {
        __ballot_sync(~0U, 1);
    } else if (mistake != Mistake::lane_at_barrier || !odd_one) {
        const unsigned mask = mistake == Mistake::other_mask ? 0x3F : mistake == Mistake::own_lane ? 1 : ~0U;
        __shfl_sync(odd_one ? mask : ~0U, 1, 0, odd_one && mistake == Mistake::width ? 3 : 32);
    }
    __syncthreads();
}

void counts_at_one_place() {
    threadIdx.x == 3 ? static_cast<void>(__syncthreads_count(1)) : __syncthreads();
}

/// The flag is set only after the barrier, or by the host.
void polls_before_barrier(std::atomic<int>* flag, unsigned polling) {
    while (threadIdx.x < polling && *flag == 0) {
        __nanosleep(1);
    }
    __syncthreads();
    *flag = 1;
}

/// All poll, until the middle thread has worked for a while in that turn. Those after it are first at the barrier.
void ends_polling_late(int* flag, unsigned last_turn) {
    for (unsigned turn = 1; *flag == 0; ++turn) {
        if (threadIdx.x == blockDim.x / 2 && turn == last_turn) {
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
            *flag = 1;
        } else {
            __nanosleep(1);
        }
    }
    __syncthreads();
}

/// Each block waits for the one before it, unless that traps.
void looks_back(std::atomic<unsigned>* done, unsigned trapping) {
    while (done->load() < blockIdx.x) {
        __nanosleep(1);
    }
    __syncthreads();
    if (blockIdx.x == trapping) {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
        __trap();
    }
    if (threadIdx.x == 0) {
        ++*done;
    }
}

/// The first block goes on when a block has run on another thread.
void meets_helper(std::atomic<int>* helped) {
    static thread_local bool has_first;
    has_first = has_first || blockIdx.x == 0;
    *helped |= has_first ? 0 : 1;
    for (int wait = 0; blockIdx.x == 0 && *helped == 0 && wait < 10000; ++wait) {
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    has_first = has_first && blockIdx.x != 0;
}

bool gets_help() {
    std::atomic<int> helped{0};
    return fault_of<meets_helper>(128, 512, &helped).empty() && helped == 1;
}

void leaves_caller(std::thread::id caller, std::atomic<int>* strays) {
    *strays += threadIdx.x == 0 && std::this_thread::get_id() != caller ? 1 : 0;
}

void divides(float* out, float one) {
    __syncthreads();
    *out = one / 3;
}

void fills_locals(unsigned* out) {
    std::array<volatile unsigned char, std::size_t{512} * 1024> locals;
    locals.front() = static_cast<unsigned char>(threadIdx.x);
    locals.back() = static_cast<unsigned char>(threadIdx.x);
    __syncthreads();
    out[threadIdx.x] = locals.front() + locals.back();
}

#ifndef _WIN32
int descend(int depth) {
    std::array<volatile char, 100'000> locals;
    locals[0] = 1;
    return (depth == 0 ? 0 : descend(depth - 1)) + locals[0];
}

void descends(int depth) {
    __syncthreads();
    static_cast<void>(descend(depth));
}

void writes_local(int place) {
    std::array<int, 4> locals{};
    int* volatile first = locals.data();
    __syncthreads();
    first[threadIdx.x == 1 ? place : 0] = 1;
}

void writes_shared(int place) {
    static_cast<volatile char*>(cpu::dynamic_shared())[place] = 1;
}

/// The wait status of a child that does this. What it writes to stderr goes to the file.
template <class Work>
int status_of_child(Work work, const std::string& errors = "/dev/null") {
    static_cast<void>(std::fflush(nullptr));
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        // Or doctest would report the child's end as a failure.
        static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
        static_cast<void>(std::signal(SIGABRT, SIG_DFL));
        alarm(30);
        std::_Exit(std::freopen(errors.c_str(), "w", stderr) != nullptr && work() ? 0 : 2);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}
#endif

} // namespace

TEST_SUITE_BEGIN("grid");

TEST_CASE("the loops over rows run each thread once, with its own indices") {
    for (const cushim::Dim3 block : {cushim::Dim3{16, 16}, cushim::Dim3{2, 3, 2}, cushim::Dim3{12, 5}}) {
        for (const unsigned width : {30U, 700U}) {
            constexpr unsigned height = 90;
            const cushim::Dim3 grid{(width + block.x - 1) / block.x, (height + block.y - 1) / block.y, 2};
            std::vector<unsigned> out(std::size_t{width} * height * block.z * grid.z);
            REQUIRE(!launch_grid(cushim::test::marks_pixels, grid, block, out.data(), width, height));
            unsigned wrong = 0;
            for (unsigned at = 0; at < out.size(); ++at) {
                const unsigned x = at % width;
                const unsigned y = at / width % height;
                const bool edge = x == 0 || x == width - 1 || y == 0 || y == height - 1;
                wrong += out[at] != (edge ? 0 : 1 + x % block.x + 100 * (y % block.y) + 10000 * (x / block.x)) ? 1 : 0;
            }
            CHECK(wrong == 0);
        }
    }
}

TEST_CASE("an optimised kernel may wait on one path alone") {
    std::vector<int> out(640);
    REQUIRE(!launch_grid(cushim::test::waits_rarely, 10, 64, out.data(), 300));
    std::vector<int> expected(640, 1);
    expected[300] = 2;
    CHECK(out == expected);
}

TEST_CASE("only the lane that is read from needs to set what it shuffles") {
    std::vector<unsigned> out(33);
    REQUIRE(!launch_grid(cushim::test::broadcasts, 1, 32, out.data()));
    CHECK(out == std::vector<unsigned>(33, 1));
}

TEST_CASE("a kernel may write memory as one type and read it as another") {
    std::array<int, 2> words{};
    REQUIRE(!launch_grid(cushim::test::puns, 1, 1, words.data(), words.data()));
    CHECK(words[1] == 0x40000000);
}

TEST_CASE("a barrier gives up on a thread that polls for what never comes, and a whole block may poll on") {
    std::atomic<int> flag{0};
    const auto run = [&](unsigned polling) {
        cpu::Kernel kernel{};
        kernel.run = cpu::run_blocks<polls_before_barrier>;
        std::atomic<int>* address = &flag;
        const std::array<void*, 2> arguments{static_cast<void*>(&address), &polling};
        return cpu::run_grid({&kernel, 1, 64, 0, arguments.data(), nullptr, std::chrono::milliseconds{5}});
    };
    CHECK(run(1).value_or(cpu::Fault{}).text == "has a barrier or warp call that does not complete: it has waited 5 ms "
                                                "for a thread that polls in a loop, in block (0, 0, 0)");
    std::thread host{[&] {
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
        flag = 1;
    }};
    CHECK(!run(64));
    host.join();
}

TEST_CASE("the time in which a whole block polled does not count against its barrier") {
    cpu::Kernel kernel{};
    kernel.run = cpu::run_blocks<ends_polling_late>;
    for (unsigned last_turn = 1; last_turn < 140; ++last_turn) {
        int flag = 0;
        int* address = &flag;
        const std::array<void*, 2> arguments{static_cast<void*>(&address), &last_turn};
        INFO(last_turn);
        REQUIRE(!cpu::run_grid({&kernel, 1, 4, 0, arguments.data(), nullptr, std::chrono::milliseconds{1}}));
    }
}

TEST_CASE("a trap names its block and thread") {
    const auto fault = launch_grid(cushim::test::traps_once, 5000, {16, 16}, 4321U, 200U);
    REQUIRE(fault);
    CHECK(fault->result == CUDA_ERROR_LAUNCH_FAILED);
    CHECK(fault->text == "called __trap in block (4321, 0, 0), thread (8, 12, 0)");
}

TEST_CASE("a wait that cannot end, or that is misused, is a fault, and the next launch works") {
    const auto says = [](Mistake mistake, const char* piece) {
        const std::string text = fault_of<makes>(4, 64, mistake);
        INFO(text);
        CHECK(cushim::test::contains(text, piece));
        CHECK(cushim::test::contains(text, "in block (2, 0, 0)"));
        CHECK(fault_of<makes>(4, 64, Mistake::none).empty());
    };
    says(Mistake::lane_at_barrier,
         "thread (32, 0, 0) waits in a warp call for thread (37, 0, 0), which waits at __sync");
    says(Mistake::other_mask, "with another mask");
    says(Mistake::other_call, "another kind of call");
    says(Mistake::own_lane, "lacks the calling lane");
    says(Mistake::width, "a width that is not");
    says(Mistake::counting, "can never complete");
    says(Mistake::assertion, "failed the assertion `n > 0` at scan.cu:12 in block (2, 0, 0), thread (37, 0, 0)");
    CHECK(cushim::test::contains(fault_of<counts_at_one_place>(1, 8), "others at a counting form"));
}

TEST_CASE("blocks start in order, from several callers at once") {
    std::array<std::atomic<unsigned>, 3> done{};
    {
        std::vector<std::jthread> callers;
        callers.reserve(done.size());
        for (std::atomic<unsigned>& each : done) {
            callers.emplace_back([&each] { fault_of<looks_back>(200, 8, &each, UINT_MAX); });
        }
    }
    for (const std::atomic<unsigned>& each : done) {
        CHECK(each == 200);
    }
}

TEST_CASE("a fault ends the blocks that wait for its block, and starts no more") {
    std::atomic<unsigned> done{0};
    CHECK(fault_of<looks_back>(INT_MAX, 8, &done, 3U) == "called __trap in block (3, 0, 0), thread (0, 0, 0)");
    CHECK(done == 3);
}

TEST_CASE("a large launch gets help, within the app's and the user's limits") {
    SKIP_UNLESS(cushim::cpu_threads() > 1, "one CPU");
    CHECK(gets_help());

    cushim::test::set_variable("CUSHIM_CPU_THREADS", "1");
    CHECK(cushim::cpu_threads() == 1);
    cushim::test::set_variable("CUSHIM_CPU_THREADS", std::nullopt);
    cushim::set_cpu_thread_limit(1);
    std::atomic<int> strays{0};
    CHECK(fault_of<leaves_caller>(1000, 128, std::this_thread::get_id(), &strays).empty());
    CHECK(strays == 0);
    cushim::set_cpu_thread_limit(std::nullopt);
    CHECK(cushim::cpu_threads() > 1);
}

TEST_CASE("a kernel rounds to nearest, and its caller keeps its own mode") {
    float third = 0;
    REQUIRE(std::fesetround(FE_DOWNWARD) == 0);
    const std::string fault = fault_of<divides>(1, 2, &third, 1.0F);
    const int mode = std::fegetround();
    std::fesetround(FE_TONEAREST);
    CHECK(fault.empty());
    CHECK(third == 0x1.555556p-2F);
    CHECK(mode == FE_DOWNWARD);
}

TEST_CASE("a thread has room for as many locals as on a GPU") {
    std::array<unsigned, 4> out{};
    CHECK(fault_of<fills_locals>(1, 4, out.data()).empty());
    CHECK(out == std::array<unsigned, 4>{0, 2, 4, 6});
}

#ifndef _WIN32
TEST_CASE("a forked child has workers of its own") {
    SKIP_UNLESS(cushim::cpu_threads() > 1, "one CPU");
    // Neither the sanitizers nor qemu can start a thread in the child of a process with threads.
    SKIP_UNLESS(std::string_view{SANITIZERS} == "none" && !IS_EMULATED, "no threads after a fork");
    REQUIRE(gets_help());
    CHECK(status_of_child(gets_help) == 0);
}

TEST_CASE("a stack's overflow ends at its guard") {
    SKIP_UNLESS(std::string_view{SANITIZERS} == "none", "a sanitizer handles it");
    CHECK(status_of_child([] { return fault_of<descends>(1, 2, 15).empty(); }) == 0);
    const int status = status_of_child([] { return fault_of<descends>(1, 2, 25).empty(); });
    CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
}

TEST_CASE("AddressSanitizer guards a fiber's locals and dynamic shared memory") {
    SKIP_UNLESS(cushim::test::contains(SANITIZERS, "address"), "no AddressSanitizer");
    const cushim::test::TempFolder folder;
    CHECK(fault_of<writes_local>(1, 4, 3).empty());
    CHECK(status_of_child([] { return fault_of<writes_local>(1, 4, 4).empty(); }, folder / "local") != 0);
    CHECK(cushim::test::contains(cushim::test::read_file(folder / "local"), "stack-buffer-overflow"));
    CHECK(fault_of<writes_shared>(1, 1, 63).empty());
    CHECK(status_of_child([] { return fault_of<writes_shared>(1, 1, 64).empty(); }, folder / "shared") != 0);
    CHECK(cushim::test::contains(cushim::test::read_file(folder / "shared"), "writes_shared"));
}
#endif

TEST_SUITE_END();
