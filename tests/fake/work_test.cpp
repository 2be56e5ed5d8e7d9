// The fake's streams, launches, captures and graphs.
#include "fixture.hpp"

#include <atomic>

using namespace cushim;
using namespace cushim::test;
using fake::Pace;

TEST_CASE_FIXTURE(InContext, "a launch is checked and recorded with its arguments, and changes no memory") {
    CUfunction function = load("scale");
    const CUdeviceptr data = allocate(4);
    OK(cuMemsetD8(data, 3, 4));
    CHECK(scale(function, data, 513) == CUDA_ERROR_INVALID_VALUE);
    CHECK(scale(function, data) == CUDA_SUCCESS);
    REQUIRE(fake.launches().size() == 1);
    const fake::Launch launch = fake.launches()[0];
    CHECK(launch.kernel == "scale");
    CHECK(launch.grid == fake::Extent{4, 2, 1});
    CHECK(launch.shared_bytes == 16);
    CHECK(launch.stream == stream);
    CHECK(launch.argument<float>(0) == 2.5F);
    CHECK(launch.argument<CUdeviceptr>(1) == data);
    CHECK(launch.argument<std::array<short, 3>>(2) == std::array<short, 3>{1, 2, 3});
    CHECK_THROWS_WITH(static_cast<void>(launch.argument<double>(0)), "scale has no argument 0 of 8 bytes");
    CHECK(byte_at(data) == 3);

    CUfunction idle = load("idle");
    GIVES(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
          cuLaunchCooperativeKernel(idle, 2 * 132 + 1, 1, 1, 1024, 1, 1, 0, stream, nullptr));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(idle, 1, 1, 1, 1, 1, 1, 65536, stream, nullptr, nullptr));
    OK(cuFuncSetAttribute(idle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
    OK(cuLaunchKernel_ptsz(idle, 1, 1, 1, 1, 1, 1, 65536, nullptr, nullptr, nullptr));
    CHECK(fake.launches().back().stream == CU_STREAM_PER_THREAD);
}

TEST_CASE_FIXTURE(InContext, "a held stream blocks those who wait until it is released") {
    const CUdeviceptr data = allocate(1);
    CUevent event = nullptr;
    CUstream other = nullptr;
    OK(cuEventCreate(&event, 0));
    OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    fake.hold(stream);
    OK(cuMemsetD8Async(data, 1, 1, stream));
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(other, event, 0));
    GIVES(CUDA_ERROR_NOT_READY, cuEventQuery(event));
    GIVES(CUDA_ERROR_NOT_READY, cuStreamQuery(other));
    CHECK(fake.pending() == 3);

    std::thread waiter{[other] { GIVES(CUDA_SUCCESS, cuStreamSynchronize(other)); }};
    while (fake.waiting() == 0) {
        std::this_thread::yield();
    }
    CHECK(byte_at(data) != 1);
    fake.release(stream);
    waiter.join();
    CHECK(fake.calls().back().blocked);
    CHECK(byte_at(data) == 1);

    fake.hold(stream);
    fake.set_patience(std::chrono::milliseconds{1});
    OK(cuEventRecord(event, stream));
    GIVES(CUDA_ERROR_LAUNCH_TIMEOUT, cuEventSynchronize(event));
    CHECK(reported("deadlock"));
}

TEST_CASE_FIXTURE(InContext, "slow work shows a missing wait") {
    fake.set_pace(Pace::until_waited);
    const CUdeviceptr data = allocate(1);
    unsigned char value = 7;
    OK(cuMemcpyHtoD(data, &value, 1));
    value = 0;
    OK(cuMemcpyDtoHAsync(&value, data, 1, stream));
    CHECK(value != 7);
    OK(cuMemcpyDtoH(&value, data, 1));
    CHECK(value == 7);

    CUfunction function = load("scale");
    CHECK(scale(function, data) == CUDA_SUCCESS);
    OK(cuMemFree(data));
    CHECK(fake.calls().back().blocked);
    CUdeviceptr pooled = 0;
    OK(cuMemAllocAsync(&pooled, 8, stream));
    CHECK(scale(function, pooled) == CUDA_SUCCESS);
    OK(cuMemFreeAsync(pooled, stream));
    OK(cuStreamSynchronize(stream));
    CHECK(fake.problems().empty());

    OK(cuMemAllocAsync(&pooled, 8, stream));
    CHECK(scale(function, pooled) == CUDA_SUCCESS);
    OK(cuMemFree(pooled));
    OK(cuStreamSynchronize(stream));
    CHECK(reported("cuLaunchKernel: kernel scale ran after the release of memory"));
    CHECK(scale(function, pooled) == CUDA_SUCCESS);
    CHECK(reported("was given the stale or out-of-bounds device address"));
}

TEST_CASE_FIXTURE(InContext, "streams wait for values and semaphores, and call the host on another thread") {
    void* flag = nullptr;
    OK(cuMemHostAlloc(&flag, 4, CU_MEMHOSTALLOC_DEVICEMAP));
    const std::atomic_ref<unsigned> cell{*static_cast<unsigned*>(flag)};
    cell = 0;
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{};
    description.type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE;
    description.handle.win32.handle = flag;
    CUexternalSemaphore semaphore = nullptr;
    OK(cuImportExternalSemaphore(&semaphore, &description));
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait{};
    wait.params.fence.value = 3;

    CUresult inside = CUDA_SUCCESS;
    const CUhostFn callback = [](void* result) { *static_cast<CUresult*>(result) = api::cuCtxSynchronize_v1(); };
    OK(cuStreamWaitValue32(stream, reinterpret_cast<CUdeviceptr>(flag), 5, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuWaitExternalSemaphoresAsync(&semaphore, &wait, 1, stream));
    OK(cuLaunchHostFunc(stream, callback, &inside));
    CHECK(fake.pending() == 3);
    cell = 6;
    fake.signal(semaphore, 2);
    CHECK(fake.pending() == 2);
    fake.signal(semaphore, 3);
    OK(cuStreamSynchronize(stream));
    CHECK(inside == CUDA_ERROR_NOT_PERMITTED);
}

TEST_CASE_FIXTURE(InContext, "a fault sticks to its context, whose resources can still be freed") {
    const CUdeviceptr data = allocate(4);
    fake.fault_next_launch();
    CHECK(scale(load("scale"), data) == CUDA_SUCCESS);
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFree(data));
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuModuleUnload(module));
    GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamDestroy(stream));
    OK(cuCtxDestroy(context));
    CHECK(fake.report() == "");
}

TEST_CASE_FIXTURE(InContext, "the capture modes decide which calls break a capture") {
    struct Row {
        CUstreamCaptureMode capture;
        CUstreamCaptureMode caller;
        bool other_thread;
        bool breaks;
    };
    constexpr auto global = CU_STREAM_CAPTURE_MODE_GLOBAL;
    constexpr auto local = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    constexpr auto relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    for (Row row :
         {Row{global, global, false, true}, Row{global, global, true, true}, Row{global, local, true, false},
          Row{global, local, false, true}, Row{global, relaxed, false, false}, Row{local, global, true, false},
          Row{local, global, false, true}, Row{relaxed, global, false, false}}) {
        const auto call = [&] {
            CUdeviceptr address = 0;
            api::cuCtxSetCurrent(context);
            api::cuThreadExchangeStreamCaptureMode(&row.caller);
            GIVES(row.breaks ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS, cuMemAlloc(&address, 1));
            api::cuThreadExchangeStreamCaptureMode(&row.caller);
        };
        OK(cuStreamBeginCapture(stream, row.capture));
        if (row.other_thread) {
            std::thread{call}.join();
        } else {
            call();
        }
        CUgraph graph = nullptr;
        GIVES(row.breaks ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS, cuStreamEndCapture(stream, &graph));
        CHECK((graph == nullptr) == row.breaks);
    }
    OK(cuStreamBeginCapture(stream, relaxed));
    GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize_v1());
    GIVES(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuMemsetD8Async(allocate(1), 0, 1, stream));
    CHECK(reported("that was never ended"));
}

TEST_CASE_FIXTURE(InContext, "captured work runs only when its graph is launched") {
    const CUdeviceptr data = allocate(2);
    CUfunction function = load("scale");
    CUstream side = nullptr;
    CUevent event = nullptr;
    CUgraph graph = nullptr;
    OK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&event, 0));
    const auto capture = [&](unsigned char value, bool join) {
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        OK(cuMemsetD8Async(data, value, 1, stream));
        OK(cuEventRecord(event, stream));
        OK(cuStreamWaitEvent(side, event, 0));
        OK(cuMemcpyDtoDAsync(data + 1, data, 1, side));
        OK(cuEventRecord(event, side));
        if (join) {
            OK(cuStreamWaitEvent(stream, event, 0));
        }
        CHECK(scale(function, data) == CUDA_SUCCESS);
        return api::cuStreamEndCapture(stream, &graph);
    };
    CHECK(capture(4, false) == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    REQUIRE(capture(4, true) == CUDA_SUCCESS);
    CHECK(fake.launches().empty());

    CUgraphExec executable = nullptr;
    CUgraphExecUpdateResultInfo update{};
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    CHECK(byte_at(data + 1) == 4);
    CHECK(fake.launches().at(0).from_graph);
    REQUIRE(capture(5, true) == CUDA_SUCCESS);
    OK(cuGraphExecUpdate(executable, graph, &update));
    OK(cuGraphLaunch(executable, stream));
    CHECK(byte_at(data + 1) == 5);

    CUgraphNode node = nullptr;
    OK(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
    GIVES(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(executable, graph, &update));
    CHECK(update.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    OK(cuModuleUnload(module));
    OK(cuGraphLaunch(executable, stream));
    CHECK(reported("kernel scale ran after the release of function"));
}

TEST_CASE_FIXTURE(InContext, "a user object ends after the last launch that holds it") {
    std::atomic<int> ended = 0;
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    CUuserObject object = nullptr;
    const CUhostFn end = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
    OK(cuGraphCreate(&graph, 0));
    OK(cuUserObjectCreate(&object, &ended, end, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    fake.hold(stream);
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphDestroy(graph));
    OK(cuGraphExecDestroy(executable));
    CHECK(reported("user object"));
    fake.release(stream);
    while (fake.pending() != 0) {
        std::this_thread::yield();
    }
    CHECK(ended == 1);
    CHECK(!reported("user object"));
}
