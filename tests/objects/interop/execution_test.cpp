// Execution's modules, parameters and errors. These cases run on the fake driver and on a GPU alike.
#include "objects/images.hpp"

#include <filesystem>

namespace cushim::test {
namespace {

namespace fs = std::filesystem;
using Floats = std::vector<float>;

class InFolder {
public:
    explicit InFolder(const fs::path& folder) { fs::current_path(folder); }
    InFolder(const InFolder&) = delete;
    InFolder& operator=(const InFolder&) = delete;
    ~InFolder() {
        std::error_code ignored;
        fs::current_path(former_, ignored);
    }

private:
    fs::path former_ = fs::current_path();
};

Execution with_parameters() {
    Execution run{Module::load(0, idle_ptx), "scale"};
    run.add("in", Floats{1, 2, 3}, Direction::in)
        .add_output<float>("out", 3)
        .add("by", 2.5F)
        .add("count", std::size_t{3});
    return run;
}

} // namespace

TEST_CASE("a module is found by its path or its bare name") {
    NEED_GPU();
    const TempFolder folder;
    const std::string file = folder.write("my kernels.v2.ptx", idle_ptx);
    folder.write("my kernels.v2", "the program of the same name");
    folder.write("my kernels.v2.cubin/a folder", "");
    folder.write("plain", idle_ptx);
    const InFolder here{folder.path()};
    const Device device{0};

    for (const std::string& name : {file, folder / "my kernels.v2", {"my kernels.v2"}, {"./my kernels.v2.ptx"}}) {
        const Execution run{device, name, "scale"};
        CHECK(run.module_path().is_absolute());
        CHECK(fs::equivalent(run.module_path(), file));
    }
    const Context own = Context::create(device);
    const Execution run{own, "plain", "scale"};
    CHECK(run.module_path().filename() == "plain");
    CHECK((run.context() == own && run.device() == device && run.module().context() == own));
    CHECK(run.function().name() == "scale");
    CHECK(Execution(run.module(), "two_handles").module_path().empty());

    CHECK_ERROR(Execution(device, "absent", "scale"), "absent", "with or without .cubin");
    CHECK_ERROR(Execution(device, "absent.ptx", "scale"), "absent.ptx");
    CHECK_ERROR(Execution(device, "", "scale"), "no name");
    folder.write("plain.cubin", "");
    CHECK_ERROR(Execution(device, "plain", "scale"), "plain.cubin", "empty");
}

TEST_CASE("the newest file of a module is the one that is loaded") {
    NEED_GPU();
    const TempFolder folder;
    const std::array files{folder.write("k.cubin", idle_ptx), folder.write("k.fatbin", idle_ptx),
                           folder.write("k.ptx", idle_ptx)};
    const auto then = fs::last_write_time(files[0]) - std::chrono::hours{48};
    const auto loaded = [&] { return Execution{Device{0}, folder / "k", "scale"}.module_path(); };
    for (const std::string& file : files) {
        fs::last_write_time(file, then);
    }
    CHECK(fs::equivalent(loaded(), files[0]));
    for (const std::string& file : files) {
        fs::last_write_time(file, then + std::chrono::hours{1});
        CHECK(fs::equivalent(loaded(), file));
        fs::last_write_time(file, then);
    }
}

TEST_CASE("an unknown function is refused by name" * doctest::test_suite("provoked")) {
    NEED_GPU();
    CHECK_ERROR(Execution(Module::load(0, idle_ptx), "scales"), "scales");
}

TEST_CASE("parameters are read back and replaced by name or index") {
    NEED_GPU();
    Execution run = with_parameters();
    CHECK(run.parameter_count() == 4);
    CHECK(run.index_of("by") == 2);
    CHECK_FALSE(run.index_of("By"));
    const ParameterInfo in = run.parameter(0);
    CHECK((in.name == "in" && in.kind == ArgumentKind::buffer && in.scalar_type == ScalarType::float32));
    CHECK((in.count == 3 && in.element_size == 4 && in.direction == Direction::in));
    CHECK_FALSE(run.parameter("by").direction);
    CHECK(run.value<float>("by") == 2.5F);
    CHECK(run.set(2, 4.0F).value<float>("by") == 4);

    CHECK(run.set("in", Words{7, 8}, Direction::in_out).result<std::uint32_t>(0) == Words{7, 8});
    CHECK(run.set("in", Words{}, Direction::in_out).result<std::uint32_t>(0).empty());
    run.set(1, Floats{5, 5}, Direction::out);
    CHECK_FALSE(run.elapsed_ms());
    const float milliseconds = run.launch(1, 1);
    CHECK(run.elapsed_ms() == milliseconds);
    std::array<float, 2> out{9, 9};
    run.copy_result("out", out);
    CHECK(out == std::array<float, 2>{});
    CHECK(run.set_output<int>("out", 6).parameter(1).count == 6);

    run.clear();
    CHECK((run.parameter_count() == 0 && !run.elapsed_ms()));
    CHECK(run.add("in", Rgba{1, 2, 3, 4}).value<Rgba>(0) == Rgba{1, 2, 3, 4});
}

TEST_CASE("bad parameters and launches are refused, and nothing is lost") {
    NEED_GPU();
    Execution run = with_parameters();
    CHECK_ERROR(run.result<float>("out"), "no launch has written");
    const float milliseconds = run.launch({});

    CHECK_ERROR(run.add("by", 1), "\"by\" already");
    CHECK_ERROR(run.add("", 1), "needs a name");
    CHECK_ERROR(run.set("bye", 1), "no parameter \"bye\"", R"("in", "out", "by", "count")");
    CHECK_ERROR(run.set(4, 1), "no parameter 4");
    CHECK_ERROR(run.parameter(-1), "no parameter -1");
    CHECK_ERROR(run.set_output<double>("out", std::size_t(-1) / 4), "overflows");
    CHECK_ERROR(run.set("out", Floats(1), Direction{7}), "no Direction");
    CHECK_ERROR(run.set("out", Texture{}), "Texture", "empty");
    CHECK_ERROR(run.result<float>("in"), "no array marked out");
    CHECK_ERROR(run.result<float>("by"), "no array marked out");
    CHECK_ERROR(run.result<int>("out"), "holds float, not int32");
    CHECK_ERROR(run.copy_result("out", Floats(4)), "3 elements");
    CHECK_ERROR(run.value<double>("by"), "holds float, not double");
    CHECK_ERROR(run.value<std::size_t>("out"), "no number");
    CHECK_ERROR(run.launch(1, 4096), "block of 4096");
    CHECK_ERROR(run.set("count", 3).launch({}), "argument 3", "an int for a size_t", "\"count\"");
    CHECK_ERROR(run.add("extra", 0).launch({}), "takes 4 arguments", "given 5");
    CHECK(run.result<float>("out") == Floats(3));
    CHECK(run.elapsed_ms() == milliseconds);

    CHECK_ERROR(moved_from(run).launch({}), "Execution", "moved from");
    CHECK_ERROR(Execution{}.launch({}), "Execution", "empty");
    CHECK_ERROR(run.add("x", 1), "moved from");
    CHECK_ERROR(run.parameter(0), "moved from");
}

} // namespace cushim::test
