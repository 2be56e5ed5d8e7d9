// What becomes of `upload` and `download` when the driver fails. On the fake driver.
#include "objects/fixture.hpp"
#include "objects/transfer/staging_fixture.hpp"

#include <future>

namespace cushim::test {
namespace {

struct WithTransfers : OnFake, Link {
    std::vector<char> host = pattern(3 * mib, 1);
    Buffer<char> device = Buffer<char>::from(host, stream);

    [[nodiscard]] Transfer start(bool up) { return up ? device.upload(host, stream) : device.download(host, stream); }
};

} // namespace

TEST_CASE_FIXTURE(WithTransfers, "a transfer's failure reaches its wait, or else the next one, and spoils no other") {
    driver.set_pace(fake::Pace::until_waited);
    const std::vector<char> data = pattern(3 * mib, 2);
    const auto other = Buffer<char>::from(data, stream);
    for (const bool up : {true, false}) {
        for (const char* name :
             {up ? "cuMemcpyHtoDAsync" : "cuMemcpyDtoHAsync", "cuStreamBatchMemOp", "cuEventRecord"}) {
            for (const bool waits : {true, false}) {
                INFO(name, std::string{up ? " up" : " down"}, std::string{waits ? " waited" : " dropped"});
                std::vector<char> back(data.size());
                const Transfer earlier = other.download(back, stream);
                driver.fail(name, CUDA_ERROR_UNKNOWN, {.nth = waits || contains(name, "Event") ? 1U : 3U});
                if (const Transfer failed = start(up); waits) {
                    CHECK_ERROR(failed.wait(), name);
                    CHECK_ERROR(failed.done(), name);
                }
                CHECK_NOTHROW(earlier.wait());
                CHECK((back == data));
                if (!waits) {
                    CHECK_ERROR(stream.synchronize(), name);
                }
                CHECK_NOTHROW(stream.synchronize());
            }
        }
    }
    CHECK(round_trip_by_transfers(3 * mib));
}

TEST_CASE_FIXTURE(WithTransfers, "a download does not pass for good after its upload has failed") {
    driver.fail("cuMemcpyHtoDAsync", CUDA_ERROR_UNKNOWN);
    const Transfer up = start(true);
    CHECK_ERROR(start(false).wait(), "cuMemcpyHtoDAsync");
    CHECK_ERROR(up.wait(), "cuMemcpyHtoDAsync");
}

TEST_CASE_FIXTURE(WithTransfers, "a fault before a transfer ends it, and leaves the host's memory alone") {
    driver.set_pace(fake::Pace::until_waited);
    const std::vector<char> before = host = pattern(host.size(), 3);
    driver.fault_next_launch(CUDA_ERROR_ILLEGAL_ADDRESS);
    Module::load(context, sample_ptx).launch("idle", {}, stream);
    const Transfer up = start(true);
    static_cast<void>(start(false));
    CHECK_ERROR(up.wait(), "ILLEGAL_ADDRESS");
    CHECK_ERROR(stream.synchronize(), "ILLEGAL_ADDRESS");
    CHECK_ERROR(start(false).wait(), "ILLEGAL_ADDRESS");
    CHECK((host == before));
}

TEST_CASE_FIXTURE(OnFake, "where a transfer cannot be staged, it waits for its stream and is right all the same") {
    for (const auto& [name, result] : {std::pair{"cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY},
                                       {"cuMemHostGetDevicePointer", CUDA_ERROR_INVALID_VALUE},
                                       {"cuStreamBatchMemOp", CUDA_ERROR_NOT_SUPPORTED}}) {
        const std::string call = name;
        INFO(call);
        const Link link;
        driver.set_pace(fake::Pace::until_waited);
        driver.fail(name, result, fake::always);
        CHECK(link.round_trip_by_transfers(3 * mib));
        CHECK(link.staged() == 0);
        driver.clear_failures();
        CHECK(link.round_trip_by_transfers(3 * mib, 2));
        CHECK(link.staged() == 2);
    }
}

TEST_CASE_FIXTURE(WithTransfers, "a transfer goes on with no further call, and no call of its own blocks") {
    driver.clear_records();
    std::promise<void> finished;
    const Transfer down = start(false);
    stream.add_callback([&] { finished.set_value(); });
    CHECK(finished.get_future().wait_for(std::chrono::seconds{20}) == std::future_status::ready);
    CHECK(blocked_call() == "");
    stream.synchronize();
}

TEST_CASE_FIXTURE(WithTransfers, "Context::synchronize frees the staging buffers beyond 64 MiB") {
    driver.set_pace(fake::Pace::until_waited);
    std::array<Transfer, 18> transfers;
    for (Transfer& transfer : transfers) {
        transfer = device.upload(host, Stream{context});
    }
    CHECK(pinned() == 72 * mib);
    context.synchronize();
    CHECK(pinned() == 64 * mib);
}

} // namespace cushim::test
