// Sticky faults and the kinds of errors, on the fake driver.
#include "objects/fixture.hpp"

#include <cushim/log.hpp>

#if CUSHIM_HAS_CUBLAS
#include <cushim/api/cublas.hpp>
#endif

using namespace cushim;
using namespace cushim::test;
using fake::Pace;

namespace {

template <class Work>
ErrorKind kind_thrown(const Work& work) {
    return attempt(work).error().kind();
}

} // namespace

TEST_CASE_FIXTURE(OnFake, "after a fault CUDA is not available, and everything says why") {
    {
        const Rig rig;
        const Context second = Context::create(Device{0});
        const Buffer<float> data{rig.context, 4};
        driver.set_pace(Pace::until_waited);
        rig.module.kernel<>("idle")({}, rig.stream);
        driver.fault_next_launch();
        rig.fill({}, rig.stream, data, 1, 4);
        CHECK((available() && !rig.context.faulted()));
        CHECK_ERROR(rig.stream.synchronize(), "only a new process", R"(newest first: "fill", "idle")");
        CHECK_ERROR(rig.module.kernel<>("idle")({}, rig.stream), "only a new process", R"(first: "fill", "idle")");
        CHECK(kind_thrown([&] { second.synchronize(); }) == ErrorKind::device_fault);
        CHECK((rig.context.faulted() && second.faulted() && !Context{}.faulted()));
        CHECK_ERROR(Context{rig.context.device()}, "only a new process");
    }
    CHECK(!available());
    CHECK(Device::all().empty());
    CHECK(diagnose().cause == Cause::device_fault);
    CHECK((contains(explain(), "CUDA_ERROR_ILLEGAL_ADDRESS") && contains(explain(), "\"fill\"")));
    CHECK_ERROR(Device{0}, "only a new process", "\"fill\"");

    CUcontext raw = nullptr;
    CHECK(api::cuDevicePrimaryCtxReset(0) == CUDA_SUCCESS);
    CHECK(api::cuDevicePrimaryCtxRetain(&raw, 0) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(api::cuCtxCreate_v2(&raw, 0, 0) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(driver.report() == "");
    driver.reset();
    CHECK((available() && !Rig{}.context.faulted()));
}

TEST_CASE_FIXTURE(WithRig, "the kernels last launched are named though their modules are gone") {
    for (int i = 0; i < 18; ++i) {
        const std::string name = "k" + std::to_string(i);
        const auto kernel = Module::load(context, ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry " +
                                                      name + "() { ret; }")
                                .kernel<>(name);
        if (i == 17) {
            driver.fault_next_launch(CUDA_ERROR_LAUNCH_FAILED);
        }
        if (i % 2 == 1) {
            kernel({}, stream);
        }
    }
    CHECK_ERROR(context.synchronize(), "LAUNCH_FAILED", R"(first: "k17", "k15", "k13", "k11", "k9" [)");
}

TEST_CASE_FIXTURE(WithRig, "a graph's launch is named by its kernels") {
    Graph graph{context};
    graph.add_kernel({}, module.kernel<>("idle"), {});
    driver.set_pace(Pace::until_waited);
    driver.fault_next_launch();
    CHECK_ERROR(graph.instantiate().launch(stream).wait(),
                CUDA_VERSION >= 12040 ? "first: a graph (\"idle\")" : "first: a graph");
}

TEST_CASE_FIXTURE(OnFake, "a fault that nobody waited for is found") {
    {
        const Rig rig;
        driver.fault_next_launch();
        rig.module.kernel<>("idle")({}, rig.stream);
    }
    CHECK(!available());
    CHECK_ERROR(Device{0}, "\"idle\"");
}

TEST_CASE_FIXTURE(WithRig, "a fault that only a raw call has met makes CUDA unavailable") {
    driver.fault_next_launch();
    module.kernel<>("idle")({}, stream);
    CHECK(api::cuStreamSynchronize(stream.get()) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(!available());
}

TEST_CASE_FIXTURE(OnFake, "a device with bad memory leaves the others usable") {
    driver.set_device_count(2);
    driver.fail("cuDevicePrimaryCtxRetain", CUDA_ERROR_ECC_UNCORRECTABLE);
    CHECK_ERROR(Context{Device{0}}, "ECC_UNCORRECTABLE");
    CHECK((available() && !Context{Device{1}}.faulted()));
}

TEST_CASE_FIXTURE(OnFake, "a fault in a context that cushim never saw is found when the next is refused") {
    const Device device{0};
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    CUfunction idle = nullptr;
    check(api::cuCtxCreate_v2(&context, 0, 0));
    check(api::cuModuleLoadData(&module, sample_ptx.data()));
    check(api::cuModuleGetFunction(&idle, module, "idle"));
    driver.fault_next_launch();
    check(api::cuLaunchKernel(idle, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    api::cuModuleUnload(module);
    api::cuCtxDestroy(context);
    CHECK_ERROR(Context{device}, "only a new process");
    CHECK(!available());
}

#if CUSHIM_HAS_CUBLAS
TEST_CASE_FIXTURE(WithRig, "a math library's failure after a fault is reported as the fault") {
    CHECK(kind_thrown([] { check(CUBLAS_STATUS_EXECUTION_FAILED); }) == ErrorKind::other);
    CHECK(kind_thrown([] { check(CUBLAS_STATUS_ALLOC_FAILED); }) == ErrorKind::out_of_memory);
    driver.fault_next_launch();
    module.kernel<>("idle")({}, stream);
    CHECK_ERROR(check(CUBLAS_STATUS_EXECUTION_FAILED), "CUDA_ERROR_ILLEGAL_ADDRESS", "\"idle\"", "EXECUTION_FAILED");
    CHECK(kind_thrown([] { check(CUBLAS_STATUS_ALLOC_FAILED); }) == ErrorKind::device_fault);
    CHECK(kind_thrown([] { check(CUBLAS_STATUS_INVALID_VALUE); }) == ErrorKind::invalid_argument);
}
#endif

TEST_CASE_FIXTURE(OnFake, "a callback's exception that no wait came for is logged") {
    std::string logged;
    set_log_callback([&](LogLevel, std::string_view message) { logged += message; });
    Rig{}.stream.add_callback([] { throw std::runtime_error{"the read failed"}; });
    set_log_callback({});
    CHECK(contains(logged, "the read failed"));
}

TEST_CASE_FIXTURE(WithRig, "a graph's launch that was refused takes no later launch's exception") {
    const auto work = [&] { stream.add_callback([] { throw Error{CUDA_ERROR_UNKNOWN, "the read"}; }); };
    const GraphExec exec = Graph::capture(stream, work).instantiate();
    driver.fail("cuGraphLaunch", CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR(exec.launch(stream), "OUT_OF_MEMORY");
    CHECK_ERROR(exec.launch(Stream{context}).wait(), "the read");
}

TEST_CASE_FIXTURE(WithRig, "a result alone does not end CUDA for the process") {
    CHECK(kind_thrown([] { check(CUDA_ERROR_ILLEGAL_ADDRESS); }) == ErrorKind::device_fault);
    CHECK((available() && !context.faulted()));
}

TEST_CASE_FIXTURE(WithRig, "errors have the kind of their cause") {
    CHECK(kind_thrown([&] { return Buffer<char>{context, std::size_t{1} << 46U}; }) == ErrorKind::out_of_memory);
    CHECK(kind_thrown([&] { fill({.block = 0}, stream, nullptr, 1, 4); }) == ErrorKind::invalid_argument);
    CHECK(kind_thrown([&] { return module.function("absent"); }) == ErrorKind::invalid_argument);
    CHECK(kind_thrown([] { Stream{}.synchronize(); }) == ErrorKind::invalid_argument);
    driver.reject_next_module("line 1");
    CHECK(kind_thrown([&] { return Module::load(context, sample_ptx); }) == ErrorKind::compile);
    CHECK(kind_thrown([] { check(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED); }) == ErrorKind::other);
    CHECK(kind_thrown([] { check(CUDA_ERROR_INVALID_IMAGE); }) == ErrorKind::compile);
    CHECK(kind_thrown([] { check(CUDA_ERROR_JIT_COMPILER_NOT_FOUND); }) == ErrorKind::unavailable);
    driver.set_version(11080);
    CHECK(kind_thrown([] { return Device{0}; }) == ErrorKind::unavailable);
    driver.set_version(12000);
    CHECK(std::string{name(ErrorKind::out_of_memory)} == "out_of_memory");
}
