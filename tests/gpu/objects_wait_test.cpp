// What only NVIDIA's driver shows of waits and on_done.
#include "objects.hpp"

#include <cstdio>
#include <future>
#include <map>
#include <thread>

#ifndef _WIN32
#include <unistd.h>
#endif

using namespace cushim;
using namespace cushim::test;
using namespace std::chrono_literals;

#ifndef _WIN32
TEST_CASE("a wait brings out what kernels printed" * doctest::test_suite("unsanitized")) {
    NEED_GPU();
    const Gpu gpu;
    const char* code = R"(extern "C" __global__ void say(long long cycles) {
        for (long long end = clock64() + cycles; clock64() < end;) {}
        printf("x");
    })";
    const Module module = Module::load(gpu.context, compile(code, {.arch = gpu.context.device().arch()}));
    const std::map<std::string, std::function<void(const Launch&)>> waits{
        {"stream", [&](const Launch&) { gpu.stream.synchronize(); }},
        {"event", [&](const Launch&) { gpu.stream.record().synchronize(); }},
        {"launch", [&](const Launch& launch) { launch.wait(); }},
        {"context", [&](const Launch&) { gpu.context.synchronize(); }},
        {"stream, with a time-out", [&](const Launch&) { gpu.stream.wait_for(20s); }},
        {"launch, with a time-out", [&](const Launch& launch) { launch.wait_for(20s); }},
    };
    for (const auto& each : waits) {
        for (const long long cycles : {0LL, 5'000'000LL}) {
            std::FILE* file = std::tmpfile();
            REQUIRE(file != nullptr);
            static_cast<void>(std::fflush(stdout));
            const int former = dup(STDOUT_FILENO);
            dup2(fileno(file), STDOUT_FILENO);
            each.second(module.launch("say", {}, gpu.stream, cycles));
            static_cast<void>(std::fflush(stdout));
            dup2(former, STDOUT_FILENO);
            close(former);
            CAPTURE(each.first);
            CAPTURE(cycles);
            CHECK(lseek(fileno(file), 0, SEEK_END) == 1);
            static_cast<void>(std::fclose(file));
        }
    }
}
#endif

TEST_CASE("a wait ends though raw work keeps the stream busy" * doctest::test_suite("unsanitized")) {
    NEED_GPU();
    const Gpu gpu;
    const Gate gate{gpu.context};
    const auto scope = gpu.context.make_current();
    const auto add_gate = [stream = gpu.stream.get(), word = gate.words.device_view().get()](int number) {
        check(api::cuStreamWaitValue32(stream, word, static_cast<unsigned>(number), CU_STREAM_WAIT_VALUE_GEQ));
    };
    add_gate(1);
    auto waiter = std::async(std::launch::async, [&] { gpu.stream.synchronize(); });
    int number = 1;
    for (; number < 2000 && waiter.wait_for(2ms) == std::future_status::timeout; ++number) {
        add_gate(number + 1);
        std::atomic_ref{gate.words[0]} = number;
    }
    std::atomic_ref{gate.words[0]} = number;
    CHECK((number > 1 && number < 2000));
    waiter.get();
    gpu.stream.synchronize();
}

TEST_CASE("on_done is told of a real fault" * doctest::test_suite("on-done-fault") * doctest::skip()) {
    NEED_GPU();
    std::array<std::promise<std::string>, 4> told;
    const auto tell = [&](std::size_t index) {
        return [&, index](const Error* failure) {
            told.at(index).set_value(failure != nullptr ? std::string{name(failure->kind())} + failure->what() : "");
        };
    };
    const auto check_fault = [&](std::size_t index) {
        auto outcome = told.at(index).get_future();
        REQUIRE(outcome.wait_for(10s) == std::future_status::ready);
        const std::string text = outcome.get();
        CAPTURE(text);
        CHECK((text.starts_with("device_fault") && contains(text, "ILLEGAL_ADDRESS") && contains(text, "\"fault\"")));
    };
    {
        const Gpu gpu;
        const Gate gate{gpu.context};
        const auto fault = gpu.module.kernel<>("fault");
        gpu.stream.on_done(tell(0));
        CHECK(told[0].get_future().get() == "");
        gpu.stream.wait_value(gate.words.device_view(), 1);
        fault({}, gpu.stream);
        gpu.stream.on_done(tell(1));
        gate.open();
        check_fault(1);
        gpu.stream.on_done(tell(2));
        check_fault(2);
        CHECK_ERROR(gpu.stream.wait_for(1s), "CUDA_ERROR_ILLEGAL_ADDRESS");
        CHECK(gpu.context.faulted());
        gpu.stream.on_done(tell(3));
    }
    check_fault(3);
}
