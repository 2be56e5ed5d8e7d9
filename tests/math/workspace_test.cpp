#include "math/fixture.hpp"
#include "math/workspace.hpp"

#include <cushim/graph.hpp>

#include <algorithm>
#include <set>

using namespace cushim;

namespace {

struct Reserving : test::MathFixture {
    Reserving() = default;
    Reserving(const Reserving&) = delete;
    Reserving& operator=(const Reserving&) = delete;
    ~Reserving() {
        workspace = {};
        CHECK(alive() == 0);
    }

    [[nodiscard]] std::ptrdiff_t alive() const {
        return std::count_if(reserved.begin(), reserved.end(), [&](CUdeviceptr one) { return is_alive(one); });
    }

    [[nodiscard]] bool is_alive(CUdeviceptr address) const {
        const auto current = context.make_current();
        CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        unsigned type = 0;
        void* value = &type;
        check(api::cuPointerGetAttributes(1, &attribute, &value, address));
        return type != 0;
    }

    CUdeviceptr reserve(std::size_t bytes) {
        return *reserved.insert(workspace.reserve(bytes, {*state, stream, "reserve"})).first;
    }

    /// Its graph holds the address in `last`.
    Graph capture(bool through_cushim, std::size_t bytes = 100) {
        const auto work = [&] {
            last = reserve(bytes);
            CHECK(reserve(bytes / 2) == last);
        };
        if (through_cushim) {
            return Graph::capture(stream, work);
        }
        const auto current = context.make_current();
        check(api::cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
        work();
        CUgraph graph = nullptr;
        check(api::cuStreamEndCapture(stream.get(), &graph));
        return Graph::borrow(context, graph, std::shared_ptr<void>{graph, &api::cuGraphDestroy});
    }

    std::shared_ptr<detail::MathState> state{new detail::MathState{context, LibraryId::cufft}, detail::Droppable::drop};
    detail::Workspace workspace;
    CUdeviceptr last{};
    std::set<CUdeviceptr> reserved;
};

} // namespace

TEST_CASE_FIXTURE(Reserving, "no two graphs share a workspace, and none with direct calls") {
    const CUdeviceptr direct = reserve(100);
    std::set<CUdeviceptr> addresses{direct};
    std::vector<GraphExec> graphs;
    for (int i = 0; i < 6; ++i) {
        graphs.push_back(capture(i % 2 == 0).instantiate());
        CHECK(addresses.insert(last).second);
    }
    CHECK(reserve(100) == direct);
}

TEST_CASE_FIXTURE(Reserving, "a graph keeps its block after the object is gone") {
    for (const bool through_cushim : {true, false}) {
        const Graph graph = capture(through_cushim);
        workspace = {};
        context.synchronize();
        CHECK(is_alive(last));
    }
}

TEST_CASE_FIXTURE(Reserving, "capturing again and again takes no more memory") {
    for (const bool through_cushim : {true, false}) {
        for (int i = 0; i < 10; ++i) {
            static_cast<void>(capture(through_cushim));
            CHECK(alive() == 0);
        }
    }
}

TEST_CASE_FIXTURE(Reserving, "an instance that is updated and launched again and again keeps one block") {
    GraphExec exec = capture(true).instantiate();
    const auto current = context.make_current();
    for (int i = 0; i < 10; ++i) {
        exec.launch(stream);
        check(api::cuStreamSynchronize(stream.get()));
        exec.update(capture(true));
        CHECK(alive() == 1);
    }
}

TEST_CASE_FIXTURE(Reserving, "a graph keeps the block that its capture outgrew") {
    CUdeviceptr outgrown = 0;
    const Graph graph = Graph::capture(stream, [&] {
        outgrown = reserve(100);
        CHECK(reserve(1000) != outgrown);
    });
    static_cast<void>(capture(true));
    CHECK(last != outgrown);
}
