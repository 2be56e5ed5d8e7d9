// When copies are staged, what that costs, and what happens when the driver fails. On the fake driver.
#include "objects/fixture.hpp"
#include "objects/transfer/staging_fixture.hpp"

#include <algorithm>

#ifndef _WIN32
#include <sched.h>
#endif

using namespace cushim;
using namespace cushim::test;

namespace {

struct WithLink : OnFake, Link {
    WithLink() = default;
    WithLink(const WithLink&) = delete;
    WithLink& operator=(const WithLink&) = delete;
    ~WithLink() {
        set_copy_thread_limit(std::nullopt);
        set_variable("CUSHIM_COPY_THREADS", std::nullopt);
    }
};

} // namespace

#define NEED_CPUS() SKIP_UNLESS(copy_threads() > 1, "only one CPU")

TEST_CASE_FIXTURE(WithLink, "staging is set up only once copies have shown that it will pay") {
    NEED_CPUS();
    for (int copy = 0; copy < 4; ++copy) {
        CHECK(round_trip(smallest_staged - 1));
    }
    CHECK(round_trip(8 * mib));
    CHECK(driver.count("cuMemHostRegister") + driver.count("cuEventCreate") == 0);
    CHECK(driver.count("cuMemcpyHtoDAsync") == 5);
    CHECK(round_trip(8 * mib));
    CHECK(staged() == 2);
    CHECK(pinned() == std::min(12U, 4 * copy_threads()) * mib);
    CHECK(driver.count("cuMemHostRegister") == 2);
}

TEST_CASE_FIXTURE(WithLink, "a large first copy is staged through a small ring, which later ones grow") {
    NEED_CPUS();
    const std::vector<char> data = pattern(64 * mib, 2);
    const auto device = Buffer<char>::from(data, stream);
    CHECK(staged() == 1);
    CHECK(pinned() == 4 * mib);
    CHECK((device.to_vector(stream) == data));
    CHECK(pinned() == std::min(32U, 4 * copy_threads()) * mib);
}

TEST_CASE_FIXTURE(WithLink, "small downloads from a busy stream wait outside the copy, and only many are staged") {
    const Buffer<int> device{context, 1000};
    driver.set_pace(fake::Pace::until_waited);
    for (int download = 0; download < 40; ++download) {
        device.fill_async(download, stream);
        driver.clear_records();
        CHECK((device.to_vector(stream) == std::vector(1000, download)));
        CHECK(blocked_call() == "cuStreamSynchronize");
        CHECK(pinned() == (download < 32 ? 0 : mib / 16));
    }
}

TEST_CASE_FIXTURE(WithLink, "transfers that finish only when they are waited for") {
    NEED_CPUS();
    REQUIRE(warm_up());
    driver.set_pace(fake::Pace::until_waited);
    CHECK(round_trip(21 * mib + 5));
    CHECK(staged() == 3);
    CHECK(driver.pending() == 0);
}

TEST_CASE_FIXTURE(WithLink, "the app and the user can each limit the threads") {
    NEED_CPUS();
    const unsigned unlimited = copy_threads();
    for (const unsigned limit : {0U, 1U, 2U, 1000U}) {
        set_copy_thread_limit(limit);
        CHECK(copy_threads() == std::clamp(limit, 1U, unlimited));
    }
    for (const char* off : {"0", "1", "off", " OFF ", "\"0\""}) {
        set_variable("CUSHIM_COPY_THREADS", off);
        CHECK(copy_threads() == 1);
    }
    CHECK_FALSE(warm_up());
    CHECK(pinned() == 0);
    for (const char* open : {"", "on", "64", "99999999999999999999"}) {
        set_variable("CUSHIM_COPY_THREADS", open);
        CHECK(copy_threads() == unlimited);
    }
    REQUIRE(warm_up());
    set_copy_thread_limit(0);
    CHECK(round_trip(smallest_staged));
    CHECK(staged() == 1);
}

TEST_CASE_FIXTURE(WithLink, "a limit that is no number is ignored, with one warning") {
    const unsigned unlimited = copy_threads();
    std::string logged;
    set_log_callback([&](LogLevel, std::string_view message) { logged += message; }, LogLevel::warn);
    for (const char* junk : {"-1", "1x", "many"}) {
        set_variable("CUSHIM_COPY_THREADS", junk);
        CHECK(copy_threads() == unlimited);
    }
    set_log_callback({});
    CHECK(logged == "CUSHIM_COPY_THREADS=-1 is ignored: write a number of threads, or off");
}

#ifndef _WIN32
TEST_CASE_FIXTURE(WithLink, "a caller that is kept to one CPU copies alone") {
    NEED_CPUS();
    cpu_set_t before{};
    cpu_set_t one{};
    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(copy_threads() == 1);
    CHECK_FALSE(warm_up());
    REQUIRE(sched_setaffinity(0, sizeof before, &before) == 0);
    CHECK(warm_up());
}
#endif

TEST_CASE_FIXTURE(WithLink, "a device that shares the host's memory is left to the driver") {
    NEED_CPUS();
    for (const auto attribute :
         {CU_DEVICE_ATTRIBUTE_INTEGRATED, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES}) {
        driver.set_attribute(0, attribute, 1);
        CHECK_FALSE(warm_up());
        driver.set_attribute(0, attribute, 0);
    }
    CHECK(warm_up());
}

TEST_CASE_FIXTURE(OnFake, "without page-locked memory or events the driver copies, and is not asked again at once") {
    NEED_CPUS();
    for (const char* name : {"cuMemHostRegister", "cuEventCreate"}) {
        INFO(name);
        const Link link;
        driver.fail(name, CUDA_ERROR_OUT_OF_MEMORY, fake::always);
        driver.clear_records();
        CHECK_FALSE(link.warm_up());
        CHECK(link.round_trip(5 * mib));
        CHECK(driver.count(name) == 1);
        CHECK(link.pinned() == 0);
        driver.clear_failures();
    }
}

TEST_CASE_FIXTURE(WithLink, "a ring that cannot grow is used as it is") {
    NEED_CPUS();
    REQUIRE(warm_up());
    driver.fail("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY, fake::always);
    CHECK(round_trip(13 * mib));
    CHECK(staged() == 3);
    CHECK(pinned() == 4 * mib);
}

TEST_CASE_FIXTURE(WithLink, "an error midway names its call, leaves nothing running, and spoils no later copy") {
    NEED_CPUS();
    REQUIRE(warm_up());
    driver.set_pace(fake::Pace::until_waited);
    const Buffer<char> device{context, 12 * mib};
    for (const bool up : {true, false}) {
        for (const char* name :
             {up ? "cuMemcpyHtoDAsync" : "cuMemcpyDtoHAsync", "cuEventRecord", "cuEventSynchronize"}) {
            for (const std::size_t nth : {1, 3}) {
                INFO(name, " call ", nth, std::string{up ? " up" : " down"});
                std::vector<char> host(device.size());
                driver.fail(name, CUDA_ERROR_UNKNOWN, {.nth = nth});
                CHECK_ERROR(up ? device.copy_from(host, stream) : device.copy_to(host, stream), name);
                CHECK(driver.pending() == 0);
                driver.clear_failures();
            }
        }
        const std::uint64_t before = staged();
        CHECK(round_trip(9 * mib));
        CHECK(staged() == before + 2);
    }
}

TEST_CASE_FIXTURE(WithLink, "a ring whose transfers could not be waited for is not used again") {
    NEED_CPUS();
    REQUIRE(warm_up());
    const Stream stuck{context};
    const Buffer<char> device{context, smallest_staged};
    std::vector<char> host(device.size());
    driver.set_pace(fake::Pace::until_waited);
    driver.fail("cuEventRecord", CUDA_ERROR_UNKNOWN, {.nth = 2});
    driver.fail("cuStreamSynchronize", CUDA_ERROR_UNKNOWN, {.nth = 2});
    CHECK_ERROR(device.copy_to(host, stuck), "cuEventRecord");
    CHECK(round_trip(smallest_staged));
    CHECK(pinned() == 2 * (8 * mib));
    stuck.synchronize();
}

TEST_CASE_FIXTURE(OnFake, "a borrowed context gets its memory back when its last wrapper goes") {
    NEED_CPUS();
    CUcontext theirs = nullptr;
    check(api::cuDevicePrimaryCtxRetain(&theirs, 0));
    const auto borrow = [&] { return Link{.context = Context::borrow(theirs, std::make_shared<int>())}; };
    std::optional<Link> first = borrow();
    std::optional<Link> second = borrow();
    REQUIRE(first->warm_up());
    static_cast<void>(Buffer<char>::from(std::vector<char>(smallest_staged), second->stream));
    CHECK(second->staged() == 2);
    CHECK(driver.count("cuMemHostRegister") == 1);
    first.reset();
    CHECK(driver.count("cuMemHostUnregister") == 0);
    second.reset();
    CHECK(driver.count("cuMemHostUnregister") == 1);
    check(api::cuDevicePrimaryCtxRelease(0));
}
