// on_done after a fault on the CPU device.
#include "rig.hpp"

#include <thread>

using namespace cushim;
using namespace cushim::test;

TEST_CASE("on_done is told of a fault on the CPU device, which is none of the GPU's") {
    std::vector<Error> told;
    bool ran_here = false;
    const auto note = [&, caller = std::this_thread::get_id()](const Error* failure) {
        ran_here = ran_here || std::this_thread::get_id() == caller;
        told.push_back(failure != nullptr ? *failure : Error{CUDA_SUCCESS, "none"});
    };
    {
        const CpuRig rig{Context::create(cpu_device())};
        auto gate = CpuRig::hold(rig.stream);
        rig.module.launch("require_positive", {}, rig.stream, -1);
        rig.stream.on_done(note);
        gate.set_value();
        CHECK_ERROR(rig.stream.wait_for(std::chrono::seconds{20}), "\"require_positive\"");
        rig.stream.on_done(note);
    }
    CHECK(!ran_here);
    CHECK(told.size() == 2);
    for (const Error& error : told) {
        CHECK(error.kind() == ErrorKind::device_fault);
        CHECK(contains(error.what(), "\"require_positive\""));
    }
    CHECK(detail::sticky_fault == CUDA_SUCCESS);
}
