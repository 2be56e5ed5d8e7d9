// Stream-ordered memory in a capture, on a GPU, on the fake driver and on the CPU.
#include "objects/transfers.hpp"

namespace cushim::test {
namespace {

using Temporary = Buffer<std::uint32_t>;

/// Unlike `get`, this does not give the address out.
std::uint64_t place_of(const Temporary& buffer) {
    return detail::Access::span(buffer).address;
}

struct Capturing : Queue {
    static constexpr std::size_t count = 1024;

    [[nodiscard]] Temporary temporary(const Stream& on) const { return {pool, on, count}; }
    /// Takes `index + 1` through the buffer to `results[index]`.
    std::uint64_t pass(const Temporary& through, const Stream& on, std::uint32_t index) const { // NOLINT(*-nodiscard)
        through.fill_async(index + 1, on);
        results.view(index, 1).copy_from_async(through.view(through.size() - 1), on);
        return place_of(through);
    }
    void check_results(const Graph& graph, std::size_t passes) const {
        for (const GraphExec& exec : {graph.instantiate(), graph.instantiate()}) {
            results.fill_async(0, stream);
            exec.launch(stream);
            CHECK(results.view(0, passes).to_vector(stream) == sequence(passes));
        }
    }
    [[nodiscard]] std::size_t blocks() const { return pool.info().reserved_bytes / (4 * count); }

    MemoryPool pool{gpu};
    Stream side{gpu};
    Buffer<std::uint32_t> results{gpu, 100};
};

TEST_CASE("temporaries that a capture drops share memory, which the graph owns, in any number of instances") {
    NEED_DEVICE();
    Capturing on;
    for (const bool with_own_pool : {true, false}) {
        on.pool = with_own_pool ? on.pool : MemoryPool::of(on.gpu);
        {
            const Graph graph = Graph::capture(on.stream, [&] {
                for (std::uint32_t index = 0; index < 100; ++index) {
                    on.pass(with_own_pool ? on.temporary(on.stream) : Temporary::stream_ordered(on.stream, on.count),
                            on.stream, index);
                }
            });
            CHECK(on.blocks() == 1);
            CHECK(graph.nodes().size() == 200);
            on.pool.trim();
            on.check_results(graph, 100);
        }
        CHECK(on.blocks() == 0);
    }
}

TEST_CASE("a temporary that is alive, or has a view, is not reused, and may outlive its capture") {
    NEED_DEVICE();
    const Capturing on;
    BufferView<std::uint32_t> output;
    const Graph graph = Graph::capture(on.stream, [&] {
        on.pass(on.temporary(on.stream), on.stream, 0);
        output = on.temporary(on.stream).view(0, 2);
        output.fill_async(77, on.stream);
        on.pass(on.temporary(on.stream), on.stream, 1);
        on.pass(on.temporary(on.stream), on.stream, 2);
    });
    CHECK(on.blocks() == 2);
    on.check_results(graph, 3);
    CHECK(output.to_vector(on.stream) == Words{77, 77});
    // It is still the first graph's.
    const Graph second = Graph::capture(on.stream, [&] {
        output.fill_async(1, on.stream);
        output = {};
        on.pass(on.temporary(on.stream), on.stream, 0);
    });
    CHECK(on.blocks() == 3);
}

TEST_CASE("branches of a capture share a temporary's memory only once they have joined") {
    NEED_DEVICE();
    const Capturing on;
    const Graph graph = Graph::capture(on.stream, [&] {
        on.side.wait(on.stream);
        const auto left = on.pass(on.temporary(on.stream), on.stream, 0);
        const auto right = on.pass(on.temporary(on.side), on.side, 1);
        CHECK(left != right);
        CHECK(on.pass(on.temporary(on.side), on.side, 2) == right);
        {
            const Temporary shared = on.temporary(on.stream);
            CHECK(place_of(shared) == left);
            on.side.wait(on.stream);
            on.pass(shared, on.side, 3);
        }
        // Both were last used on the other branch.
        const auto third = on.pass(on.temporary(on.stream), on.stream, 4);
        CHECK((third != left && third != right));
        on.stream.wait(on.side);
        for (std::uint32_t index = 5; index < 99; index += 2) {
            on.side.wait(on.stream);
            CHECK(on.pass(on.temporary(on.stream), on.stream, index) !=
                  on.pass(on.temporary(on.side), on.side, index + 1));
            on.stream.wait(on.side);
        }
    });
    CHECK(on.blocks() == 3);
    on.check_results(graph, 99);
}

TEST_CASE("a stream that uses a reused temporary without waiting for its stream still follows the earlier use") {
    NEED_DEVICE();
    const Capturing on;
    const Graph graph = Graph::capture(on.stream, [&] {
        on.side.wait(on.stream);
        const auto first = on.pass(on.temporary(on.stream), on.stream, 0);
        CHECK(on.pass(on.temporary(on.stream), on.side, 1) == first);
        // Only if the side now follows the first use is the memory free there.
        CHECK(on.pass(on.temporary(on.side), on.side, 2) == first);
        on.stream.wait(on.side);
    });
    on.check_results(graph, 3);
    if (!on_cpu()) {
        std::size_t roots = 0;
        check(api::cuGraphGetRootNodes(graph.get(), nullptr, &roots));
        CHECK(roots == 1);
    }
}

TEST_CASE("a temporary whose address was given out is reused only after all work that was captured before its drop") {
    NEED_DEVICE();
    const Capturing on;
    const Graph graph = Graph::capture(on.stream, [&] {
        on.side.wait(on.stream);
        on.results.view(0, 1).fill_async(1, on.side);
        const CUdeviceptr given = on.temporary(on.stream).get();
        const Temporary next = on.temporary(on.stream);
        CHECK(on.pass(next, on.stream, 1) != given);
        on.stream.wait(on.side);
        for (std::uint32_t index = 2; index < 10; ++index) {
            const Temporary later = on.temporary(on.stream);
            CHECK(later.get() == given);
            on.pass(later, on.stream, index);
        }
    });
    on.check_results(graph, 10);
}

TEST_CASE("a temporary that work outside the capture has used keeps its contents") {
    NEED_DEVICE();
    const Capturing on;
    Graph other{on.gpu};
    const Graph graph = Graph::capture(on.stream, [&] {
        {
            const Temporary constants = on.temporary(on.stream);
            constants.fill(1, on.side);
            on.results.view(0, 1).copy_from_async(constants.view(0, 1), on.stream);
        }
        other.add_fill({}, on.temporary(on.stream), 9U);
        on.pass(on.temporary(on.stream), on.stream, 1);
    });
    CHECK(on.blocks() == 3);
    on.check_results(graph, 2);
}

TEST_CASE("a buffer that has a dropped temporary's memory cannot be written outside the graph") {
    NEED_DEVICE();
    const Capturing on;
    constexpr const char* cause = "shares memory with a temporary";
    const Words values = sequence(on.count);
    Temporary input;
    const auto refuses_writes = [&] {
        CHECK_ERROR(input.copy_from(values, on.side), cause);
        CHECK_ERROR(input.view(0, 1).copy_from_async(on.results.view(0, 1), on.side), cause);
        CHECK_ERROR(input.fill_async(42, on.side), cause);
        CHECK_ERROR(input.upload(values, on.side), cause);
    };
    const Graph graph = Graph::capture(on.stream, [&] {
        on.pass(on.temporary(on.stream), on.stream, 0);
        input = on.temporary(on.stream);
        refuses_writes();
        on.pass(input, on.stream, 1);
    });
    refuses_writes();
    for (int round = 0; round < 2; ++round) {
        on.check_results(graph, 2);
        CHECK(input.to_vector(on.stream) == Words(on.count, 2));
    }
    refuses_writes();
}

TEST_CASE("temporaries that grow, shrink or leave small results behind hold little more than the largest") {
    NEED_DEVICE();
    const Capturing on;
    std::vector<Temporary> lasting;
    const Graph graph = Graph::capture(on.stream, [&] {
        for (std::uint32_t index = 0; index < 100; ++index) {
            on.pass(Temporary{on.pool, on.stream, on.count * (index < 50 ? 1 + index : 100 - index)}, on.stream, index);
            lasting.emplace_back(on.pool, on.stream, 1);
        }
    });
    CHECK(on.blocks() <= 7 * 50); // of the 2550 that were asked for
    on.check_results(graph, 100);
}

TEST_CASE("a capture that was begun outside cushim reuses temporaries as its raw forks and joins allow") {
    NEED_DEVICE();
    if (on_cpu()) {
        return;
    }
    const Capturing on;
    const auto scope = on.gpu.make_current();
    const Event event{on.gpu};
    const auto order = [&](const Stream& first, const Stream& then) {
        check(api::cuEventRecord(event.get(), first.get()));
        check(api::cuStreamWaitEvent(then.get(), event.get(), 0));
    };
    check(api::cuStreamBeginCapture(on.stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    const auto first = on.pass(on.temporary(on.stream), on.stream, 0);
    order(on.stream, on.side);
    CHECK(on.pass(on.temporary(on.side), on.side, 1) == first);
    const auto second = on.pass(on.temporary(on.stream), on.stream, 2);
    CHECK(second != first);
    // The stream forgets all that it followed.
    order(on.stream, on.side);
    check(api::cuStreamUpdateCaptureDependencies_v1(on.stream.get(), nullptr, 0, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    const auto third = on.pass(on.temporary(on.stream), on.stream, 3);
    CHECK((third != first && third != second));
    order(on.side, on.stream);
    CUgraph raw = nullptr;
    check(api::cuStreamEndCapture(on.stream.get(), &raw));
    CHECK(on.blocks() == 3);
    on.check_results(Graph::borrow(on.gpu, raw), 4);
    check(api::cuGraphDestroy(raw));
}

} // namespace
} // namespace cushim::test
