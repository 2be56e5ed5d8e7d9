// The fake as a whole process sees it: the environment, forks and the end.
#include "fixture.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace cushim;
using namespace cushim::test;

namespace {

Finished run_child(const std::string& name, const Variables& variables) {
    return run({own_path(), "--no-skip", "--minimal", "--no-intro", "--test-case=child: " + name}, variables);
}

std::string survey(const Variables& variables) {
    return run_child("survey", variables).out;
}

} // namespace

TEST_CASE("child: survey" * doctest::skip()) {
    int version = 0;
    int count = 0;
    api::cuDriverGetVersion(&version);
    const CUresult early = api::cuDeviceGetCount(&count);
    std::printf("%d %d %d", version == CUDA_VERSION ? 0 : version, early, api::cuInit(0));
    api::cuDeviceGetCount(&count);
    for (int device = 0; device < count; ++device) {
        std::array<char, 64> name{};
        int major = 0;
        std::size_t bytes = 0;
        api::cuDeviceGetName(name.data(), 64, device);
        api::cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        api::cuDeviceTotalMem(&bytes, device);
        std::printf(" [%s %d %zu]", name.data(), major, bytes >> 20);
    }
}

TEST_CASE("child: hang" * doctest::skip()) {
    std::thread{[] { api::cuInit(0); }}.detach();
    while (fake::driver().waiting() == 0) {
        std::this_thread::yield();
    }
    CHECK(fake::driver().count("cuInit") == 0);
}

TEST_CASE("child: free after main" * doctest::skip()) {
    static CUcontext context = nullptr;
    // Registered before the fake is loaded, so it runs after anything that the fake registers.
    REQUIRE(std::atexit([] { std::printf("%d", api::cuCtxDestroy(context)); }) == 0);
    OK(cuInit(0));
    OK(cuCtxCreate_v2(&context, 0, 0));
    if (std::getenv("LEAK") != nullptr) {
        InContext::allocate(12);
    }
}

TEST_CASE("child: not the fake" * doctest::skip()) {
    CHECK_THROWS_WITH(fake::driver(), doctest::Contains("set CUSHIM_CUDA_LIBRARY"));
}

TEST_CASE("the environment describes the machine") {
#ifdef _WIN32 // Its environment holds text, not bytes.
    const std::string odd_name = "\x1b";
#else
    const std::string odd_name = "\x1b\xff";
#endif
    CHECK(survey({}) == "0 3 0 [cushim fake H200 9 143156]");
    CHECK(survey({{"CUSHIM_FAKE_DEVICES", "0"}}) == "0 3 100");
    CHECK(survey({{"CUSHIM_FAKE_DEVICES", " 2 "},
                  {"CUSHIM_FAKE_DEVICE_NAME", "a"},
                  {"CUSHIM_FAKE_DEVICE_NAME_1", odd_name},
                  {"CUSHIM_FAKE_MEMORY_MB", "64"},
                  {"CUSHIM_FAKE_ATTRIBUTES", "76=6, COMPUTE_CAPABILITY_MAJOR=8"},
                  {"CUSHIM_FAKE_DRIVER_VERSION", "11.8"}}) == "11080 3 0 [a 8 64] [" + odd_name + " 8 64]");
    CHECK(survey({{"CUSHIM_FAKE_FAIL", "cuInit=SYSTEM_DRIVER_MISMATCH"}}) == "0 3 803");
    CHECK(survey({{"CUSHIM_FAKE_FAIL", "cuDeviceGetCount@1=999,cuDeviceGetCount@2+=4"}}) == "0 999 0");
    CHECK(survey({{"CUSHIM_CUDA_LIBRARY", OLD_FAKE_PATH}}).starts_with(CUDA_VERSION == 12000 ? "0 3 0" : "12000 3 0"));
}

TEST_CASE("CUDA_VISIBLE_DEVICES hides and orders devices") {
    const auto visible = [](const char* list) {
        return survey({{"CUDA_VISIBLE_DEVICES", list},
                       {"CUSHIM_FAKE_DEVICES", "2"},
                       {"CUSHIM_FAKE_MEMORY_MB", "1"},
                       {"CUSHIM_FAKE_DEVICE_NAME_0", "a"},
                       {"CUSHIM_FAKE_DEVICE_NAME_1", "b"}});
    };
    for (const char* none : {"", "-1", "2", "junk", "GPU-1"}) {
        CHECK(visible(none) == "0 3 100");
    }
    CHECK(visible("0,0") == "0 3 101");
    CHECK(visible("1,0") == "0 3 0 [b 9 1] [a 9 1]");
    CHECK(visible("1,7,0") == "0 3 0 [b 9 1]");
    CHECK(visible("GPU-11637573-6869") == "0 3 0 [b 9 1]");
}

TEST_CASE("a bad setting is named, and every call fails") {
    const std::array<std::array<std::string, 3>, 9> rows{{
        {"CUSHIM_FAKE_DEVICES", "two", "expected a number of devices, got \"two\""},
        {"CUSHIM_FAKE_DEVICES", "65", "expected 0 to 64 devices"},
        {"CUSHIM_FAKE_DRIVER_VERSION", "12.4.1", "expected a version such as 12.4 or 12040"},
        {"CUSHIM_FAKE_ATTRIBUTES", "SPEED=1", "CU_DEVICE_ATTRIBUTE_ name, got \"SPEED\""},
        {"CUSHIM_FAKE_FAIL", "cuInit", "expected FUNCTION[@N[+]]=RESULT"},
        {"CUSHIM_FAKE_FAIL", "cuinit=1", "expected a driver function's name"},
        {"CUSHIM_FAKE_FAIL", "cuInit@0=1", "expected a call's number, from 1"},
        {"CUSHIM_FAKE_TRACE", "no/such/folder/trace", "expected a file that can be written"},
        {"CUSHIM_FAKE_CHECK", "maybe", "expected 1 or 0"},
    }};
    for (const auto& row : rows) {
        const auto& [variable, value, message] = row;
        const Finished child = run_child("survey", {{variable, value}});
        INFO(row[0], '=', row[1], ": ", child.err);
        CHECK(child.err.starts_with("cushim-fake: " + variable + ": "));
        CHECK(contains(child.err, message));
        CHECK(contains(child.out, " 1 1"));
    }
}

TEST_CASE("a call can hang or crash, and the trace shows how far it got") {
    const TempFolder folder;
    CHECK(run_child("hang", {{"CUSHIM_FAKE_FAIL", "cuInit=hang"}}).status == 0);
    const Finished crashed =
        run_child("survey", {{"CUSHIM_FAKE_FAIL", "cuInit=crash"}, {"CUSHIM_FAKE_TRACE", folder / "trace"}});
#ifdef _WIN32
    CHECK(static_cast<unsigned>(crashed.status) == 0xC0000005);
#else
    CHECK(crashed.status == -SIGSEGV);
#endif
    std::string trace = read_file(folder / "trace");
    std::erase(trace, '\r');
    CHECK(trace.ends_with("cuDeviceGetCount 3\ncuInit crash\n"));
}

TEST_CASE("the fake works after main, and checks for leaks after that") {
    const Finished clean = run_child("free after main", {{"CUSHIM_FAKE_CHECK", "1"}});
    CHECK(clean.status == 0);
    CHECK(clean.out + clean.err == "0");
    const Finished leaky = run_child("free after main", {{"CUSHIM_FAKE_CHECK", "1"}, {"LEAK", "1"}});
    CHECK(leaky.status == 70);
    CHECK(contains(leaky.err, "(12 bytes at "));
}

TEST_CASE("scripting without the fake says how to select it") {
    CHECK(run_child("not the fake", {{"CUSHIM_DISABLE", "1"}}).status == 0);
}

#ifndef _WIN32
TEST_CASE_FIXTURE(InContext, "a forked child is not initialised, and cannot be") {
    const pid_t child = fork();
    if (child == 0) {
        _exit(api::cuInit(0) * 10 + api::cuStreamQuery(stream));
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WEXITSTATUS(status) == 33);
    OK(cuStreamQuery(stream));
}
#endif
