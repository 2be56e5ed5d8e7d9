// Objects at the edges of a process's life: with no CUDA, after main, and in a forked child.
#include "objects/fixture.hpp"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace cushim;

namespace {

/// One of everything, with a launch and a capture still open.
struct Everything : test::Rig {
    Everything() {
        launch_on(data);
        capturing.begin_capture();
        data.fill_async(1, capturing);
    }

    Buffer<float> data{context, 4};
    Buffer<float> pooled = Buffer<float>::stream_ordered(stream, 4);
    PinnedBuffer<float> pinned{context, 4};
    Event event = stream.record();
    GraphExec exec = Graph::capture(stream, [&] { data.fill_async(1, stream); }).instantiate();
    Launch launch = launch_on(pooled);
    Stream capturing{context};
};

// Made before main, and so destroyed after the statics that the driver makes when it is loaded.
std::optional<Everything> outlives_main;

void passes_in_child(const char* name, const test::Variables& variables) {
    const auto child = test::run({test::own_path(), "--no-skip", "--test-case=" + std::string{name}}, variables);
    CHECK_MESSAGE(child.status == 0, child.out);
    CHECK(test::contains(child.out, "1 passed"));
    CHECK(child.err == "");
}

} // namespace

TEST_CASE("child: unusable" * doctest::skip()) {
    CHECK(Device::count() == 0);
    CHECK(Device::all().empty());
    const std::string why = explain();
    CHECK_ERROR(Device{0}, why);
    CHECK_ERROR(Context::current(), why);
    CHECK_ERROR(Module::load(0, test::sample_ptx), why);
}

TEST_CASE("with no usable CUDA, constructors throw explain()'s sentence") {
    passes_in_child("child: unusable", {{"CUSHIM_DISABLE", "1"}});
    passes_in_child("child: unusable", {{"CUSHIM_FAKE_DRIVER_VERSION", "11.8"}});
    passes_in_child("child: unusable", {{"CUSHIM_FAKE_FAIL", "cuInit=100"}});
}

TEST_CASE("child: after main" * doctest::skip()) {
    CHECK(outlives_main.emplace().capturing.capturing());
}

TEST_CASE("objects may be destroyed after main") {
    passes_in_child("child: after main", {});
}

#ifndef _WIN32
TEST_CASE_FIXTURE(test::OnFake, "in a forked child, methods throw and destructors call no driver") {
    driver.set_pace(fake::Pace::until_waited);
    std::optional<Everything> all{std::in_place};
    const pid_t child = fork();
    if (child == 0) {
        const auto refused = [](const auto& work) { return test::unless_error(work, {"forked"}).empty(); };
        const bool threw = refused([&] { all->stream.synchronize(); }) && refused([&] { all->launch_on(all->data); }) &&
                           refused([&] { all->fill({}, all->stream, all->data, 1, 4); });
        driver.clear_records();
        all.reset();
        _exit(threw && driver.calls().empty() ? 0 : 1);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}
#endif
