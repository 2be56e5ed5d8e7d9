// The objects under failing calls, random lifetimes, threads, forks and the end of the process.
#include "objects/robustness.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <set>
#include <thread>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace cushim;
using namespace cushim::test;
using fake::Pace;

namespace {

constexpr unsigned seeds = SANITIZED ? 30 : 100;

fake::Driver& fresh_fake(Pace pace) {
    fake::Driver& driver = fake::driver();
    driver.reset();
    driver.set_device_count(2);
    driver.set_pace(pace);
    ensure_init();
    return driver;
}

/// An unfinished `Launch` or a callback that has the last objects leaves them to the next use of a context.
std::string final_report(fake::Driver& driver) {
    driver.set_pace(Pace::immediate);
    while (driver.pending() != 0) {
        std::this_thread::yield();
    }
    static_cast<void>(attempt([] { return Context{Device{0}}; }));
    return driver.report();
}

struct Outcome {
    std::string failed_call{}; ///< Empty if the operation made fewer calls than `when.nth`.
    std::string wrong{};
    bool threw = false;
};

/// Runs the operation, from the start of its context to the end, with calls failing.
Outcome run_failing(const Operation& operation, CUresult error, fake::When when) {
    fake::Driver& driver = fake::driver();
    driver.clear_records();
    driver.fail(fake::any_call, error, when);
    Outcome outcome;
    try {
        operation.run(Context{Device{0}});
    } catch (const Error&) {
        outcome.threw = true;
    } catch (const std::logic_error& wrong) {
        outcome.wrong = wrong.what();
    }
    driver.clear_failures();
    for (const fake::Call& call : driver.calls()) {
        if (call.scripted && outcome.failed_call.empty()) {
            outcome.failed_call = call.function;
        }
    }
    return outcome;
}

template <class Work>
void on_threads(unsigned count, const Work& work) {
    std::vector<std::future<void>> threads;
    threads.reserve(count);
    for (unsigned index = 0; index < count; ++index) {
        threads.push_back(std::async(std::launch::async, work, index));
    }
    for (auto& thread : threads) {
        CHECK_NOTHROW(thread.get());
    }
}

} // namespace

TEST_CASE("whichever one call fails, the result is right or an Error, and nothing leaks or is misused" *
          doctest::test_suite("long-and-serial")) {
    for (const Operation& operation : operations()) {
        for (const Pace pace : {Pace::immediate, Pace::until_waited}) {
            std::size_t errors = 0;
            for (std::size_t nth = 1;; ++nth) {
                fake::Driver& driver = fresh_fake(pace);
                const std::string before = thread_state();
                const Outcome outcome = run_failing(operation, CUDA_ERROR_OUT_OF_MEMORY, {.nth = nth});
                INFO(std::string{operation.name}, ", pace ", static_cast<int>(pace), ", call ", nth, ": ",
                     outcome.failed_call);
                CHECK(outcome.wrong == "");
                CHECK(thread_state() == before);
                CHECK(final_report(driver) == "");
                errors += outcome.threw ? 1 : 0;
                if (outcome.failed_call.empty()) {
                    CHECK(!outcome.threw);
                    break;
                }
            }
            CHECK(errors > 10);
        }
    }
}

TEST_CASE("a driver that shuts down at any point gives an Error, and nothing is freed twice") {
    for (const Operation& operation : operations()) {
        for (std::size_t nth = 1;; ++nth) {
            fake::Driver& driver = fresh_fake(Pace::until_waited);
            const Outcome outcome = run_failing(operation, CUDA_ERROR_DEINITIALIZED, {.nth = nth, .onwards = true});
            INFO(std::string{operation.name}, ", from call ", nth, ": ", outcome.failed_call);
            CHECK(outcome.wrong == "");
            for (const std::string& problem : driver.problems()) {
                CHECK_MESSAGE(!contains(problem, "double free"), problem);
            }
            final_report(driver);
            if (outcome.failed_call.empty()) {
                break;
            }
        }
    }
}

TEST_CASE("after a kernel faults, operations throw and everything is still released") {
    std::size_t faults = 0;
    for (const Operation& operation : operations()) {
        for (const Pace pace : {Pace::immediate, Pace::until_waited}) {
            INFO(std::string{operation.name}, ", pace ", static_cast<int>(pace));
            fake::Driver& driver = fresh_fake(pace);
            driver.fault_next_launch();
            const auto result = attempt([&] { operation.run(Context{Device{0}}); });
            if (!result) {
                ++faults;
                CHECK(result.error().code() == CUDA_ERROR_ILLEGAL_ADDRESS);
            }
            CHECK(final_report(driver) == "");
        }
    }
    CHECK(faults >= 8);
}

TEST_CASE("no operation needs a symbol that CUDA 12.0 lacks") {
    fake::Driver& driver = fresh_fake(Pace::until_waited);
    driver.set_version(12000);
    for (const Operation& operation : operations()) {
        INFO(std::string{operation.name});
        CHECK_NOTHROW(operation.run(Context{Device{0}}));
    }
    CHECK(final_report(driver) == "");
}

TEST_CASE("no operation disturbs the context or the capture of its caller") {
    for (const Operation& operation : operations()) {
        INFO(std::string{operation.name});
        fake::Driver& driver = fresh_fake(Pace::until_waited);
        {
            const Context context{Device{0}};
            const Stream theirs{context};
            const ContextScope scope = Context::create(Device{1}).make_current();
            check(api::cuStreamBeginCapture(theirs.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
            const std::string before = thread_state();
            CHECK_NOTHROW(operation.run(context));
            CHECK(thread_state() == before);
            CHECK(api::cuStreamEndCapture(theirs.get(), nullptr) == CUDA_SUCCESS);
        }
        CHECK(final_report(driver) == "");
    }
}

TEST_CASE("random programs on two devices drop their objects in any order") {
    for (unsigned seed = 0; seed < seeds; ++seed) {
        CAPTURE(seed);
        fake::Driver& driver = fresh_fake(seed % 4 == 0 ? Pace::immediate : Pace::until_waited);
        const std::string before = thread_state();
        CHECK_NOTHROW(RandomProgram{seed}.run(60));
        CHECK(thread_state() == before);
        CHECK(final_report(driver) == "");
    }
}

TEST_CASE("many threads run every operation on two devices") {
    for (const Pace pace : {Pace::immediate, Pace::until_waited}) {
        fake::Driver& driver = fresh_fake(pace);
        on_threads(8, [](unsigned thread) {
            const auto all = operations();
            for (std::size_t index = 0; index < all.size(); ++index) {
                all[(index + thread / 2) % all.size()].run(Context{Device{0}});
            }
        });
        CHECK(final_report(driver) == "");
    }
}

TEST_CASE("many threads use and drop the same objects") {
    for (unsigned seed = 0; seed < seeds / 10; ++seed) {
        CAPTURE(seed);
        fake::Driver& driver = fresh_fake(seed % 2 == 0 ? Pace::immediate : Pace::until_waited);
        std::vector<std::unique_ptr<RandomProgram>> programs;
        {
            RandomProgram first{seed};
            first.run(40);
            for (unsigned thread = 1; thread <= 6; ++thread) {
                programs.emplace_back(std::make_unique<RandomProgram>(seed * 100 + thread))->share(first);
            }
        }
        on_threads(6, [&](unsigned thread) { std::exchange(programs[thread], nullptr)->run(40); });
        CHECK(final_report(driver) == "");
    }
}

TEST_CASE("child: random programs after main" * doctest::skip()) {
    // Constructed before cushim or the fake has done anything, and so destroyed after all that they registered.
    static struct Late {
        ~Late() { // NOLINT(bugprone-exception-escape): that would fail the test
            program->run(30);
            program.reset();
            final_report(fake::driver());
        }
        std::optional<RandomProgram> program{1};
    } late;
    thread_local RandomProgram with_the_thread{2};
    fresh_fake(Pace::until_waited);
    late.program->run(60);
    with_the_thread.share(*late.program);
    with_the_thread.run(30);
    CHECK(late.program->objects() > 10);
}

TEST_CASE("objects are made, used and destroyed after main") {
    const Finished child =
        run({own_path(), "--no-skip", "--test-case=child: random programs after main"}, {{"CUSHIM_FAKE_CHECK", "1"}});
    CHECK(child.err == "");
    CHECK(child.status == 0);
}

#ifndef _WIN32
TEST_CASE("a child forked while other threads work drops its objects without the driver, and makes no new ones") {
    fake::Driver& driver = fresh_fake(Pace::until_waited);
    {
        auto inherited = std::make_unique<RandomProgram>(3);
        inherited->run(80);
        std::atomic<bool> stop = false;
        std::vector<std::future<void>> others;
        // A sanitizer's allocator may be locked for ever in the child of a busy parent.
        for (unsigned thread = 0; thread < (SANITIZED ? 0 : 3); ++thread) {
            auto program = std::make_shared<RandomProgram>(thread);
            program->share(*inherited);
            others.push_back(std::async(std::launch::async, [&stop, program] {
                while (!stop) {
                    program->run(1);
                }
            }));
        }
        for (unsigned round = 0; round < seeds; ++round) {
            const pid_t child = fork();
            if (child == 0) {
                alarm(10);
                driver.clear_records();
                inherited.reset();
                const bool silent = driver.calls().empty();
                const bool refused = !attempt([] { return Context{Device{0}}; });
                _exit((silent ? 0 : 1) + (refused ? 0 : 2));
            }
            int status = -1;
            waitpid(child, &status, 0);
            CHECK(status == 0);
            if (status != 0) {
                break;
            }
        }
        stop = true;
        for (auto& thread : others) {
            CHECK_NOTHROW(thread.get());
        }
    }
    CHECK(final_report(driver) == "");
}
#endif
