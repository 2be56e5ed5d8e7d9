// What reaches the driver, and what is refused before it does.
#include "image/vet.hpp"
#include "objects/fixture.hpp"

#include <limits>
#include <random>

using namespace cushim;
using test::OnFake;
using test::WithRig;

namespace {

constexpr std::size_t most = std::numeric_limits<std::size_t>::max();

using FloatOut = Kernel<float*>;
template <class K, class Argument>
constexpr bool takes = std::is_invocable_v<K, LaunchConfig, Stream, Argument>;

static_assert(takes<FloatOut, Buffer<float>> && takes<Kernel<const float*>, Buffer<float>>);
static_assert(takes<FloatOut, ManagedBuffer<float>> && takes<FloatOut, PitchedBuffer<float>>);
static_assert(takes<Kernel<void*>, Buffer<int>> && takes<FloatOut, std::nullptr_t>);
static_assert(!takes<FloatOut, Buffer<int>> && !takes<FloatOut, BufferView<const float>>);
static_assert(!takes<FloatOut, std::vector<float>> && !takes<Kernel<std::size_t>, Buffer<float>>);
static_assert(!std::is_convertible_v<Buffer<float>, float*> && !std::is_copy_constructible_v<Buffer<float>>);
static_assert(!std::is_copy_constructible_v<PinnedBuffer<int>> && !std::is_copy_constructible_v<PitchedBuffer<int>>);
static_assert(!std::is_constructible_v<KernelArgument, float*> &&
              !std::is_constructible_v<KernelArgument, std::string>);
static_assert(!std::is_constructible_v<KernelArgument, std::span<int>> && !std::is_constructible_v<Dim3, double>);

template <class T>
T moved_from(T object) {
    const T taken = std::move(object);
    return object; // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

} // namespace

TEST_CASE_FIXTURE(WithRig, "views and copies stay inside their memory") {
    const auto data = Buffer<int>::from(std::array{0, 1, 2, 3}, stream);
    std::vector<int> three(3);
    CHECK(data.view(1, 2).to_vector(stream) == std::vector{1, 2});
    CHECK(data.view(4).empty());
    CHECK(data.view(2).as<std::int64_t>().size() == 1);
    driver.clear_records();
    CHECK_ERROR(data.view(5), "offset 5", "past the end of 4");
    CHECK_ERROR(data.view(2, 3), "past the end");
    CHECK_ERROR(data.view(2, most), "past the end");
    CHECK_ERROR(data.view(1, 2).as<std::int64_t>(), "not aligned");
    CHECK_ERROR(data.view(0, 3).as<std::int64_t>(), "whole number");
    CHECK_ERROR(data.copy_to(three, stream), "source has 4", "destination 3");
    CHECK_ERROR(data.view(2).copy_from(three, stream), "source has 3", "destination 2");
    CHECK_ERROR(data.view(1).copy_from(data.view(0, 3), stream), "overlap");
    CHECK_ERROR(stream.write_value(data.view(4), 1), "past the end");
    CHECK_ERROR((KernelArgument{data, 17}), "byte offset 17", "16 bytes");
    CHECK_ERROR((Buffer<int>{context, most / 2}), "overflows");
    CHECK_ERROR((PinnedBuffer<int>{context, most / 2}), "overflows");
    CHECK_ERROR((ManagedBuffer<int>{context, most / 2}), "overflows");
    CHECK_ERROR(Buffer<int>::stream_ordered(stream, most / 2), "overflows");
    CHECK_ERROR(Buffer<char>::borrow(context, data.get(), most), "overflows");
    CHECK_ERROR((PitchedBuffer<char>{context, 1, most / 256}), "overflows");
    CHECK_ERROR((PitchedBuffer<char>{context, most, 1}), "overflows");
    CHECK_ERROR(data.as_pitched({1, 3}, {.pitch = most / 2 + 1}), "overflows");
    CHECK_ERROR(data.as_pitched({2, 2}, {.pitch = 12}), "take 20 bytes", "past the end");
    CHECK_ERROR(data.as_pitched({2, 2}, {.pitch = 4}), "less than a row");
    CHECK_ERROR(data.as_pitched({2, 2}).view({1, 1}, {2, 1}), "past the end of 2 x 2 x 1");
    CHECK_ERROR(data.as_pitched({2, 2}).copy_to(three, stream), "past the end");
    CHECK(driver.calls().empty());
}

TEST_CASE_FIXTURE(WithRig, "boxes of one buffer may interleave but not overlap") {
    const auto data = Buffer<short>::from(std::vector<short>{1, 2, 3, 4, 5, 6, 7, 8}, stream);
    const auto plane = data.as_pitched({4, 2});
    CHECK_ERROR(plane.view({}, {2, 2}).copy_from(plane.view({1}, {2, 2}), stream), "overlap");
    SUBCASE("in one call") {}
    SUBCASE("row by row, where the driver refuses the pitch") {
        driver.fail("cuMemcpy2DAsync", CUDA_ERROR_INVALID_VALUE, fake::always);
    }
    plane.view({}, {2, 2}).copy_from(plane.view({2}, {2, 2}), stream);
    CHECK(data.to_vector(stream) == std::vector<short>{3, 4, 3, 4, 7, 8, 7, 8});
}

TEST_CASE_FIXTURE(WithRig, "a fill sets its elements and no other byte") {
    const Buffer<std::uint8_t> raw{context, 200};
    const auto check_fill = [&]<class T>(T value, std::size_t start, Extent extent, PitchedLayout layout) {
        raw.fill(0xee, stream);
        raw.view(start, (200 - start) / sizeof(T) * sizeof(T)).as<T>().as_pitched(extent, layout).fill(value, stream);
        std::vector<std::uint8_t> expected(200, 0xee);
        for (std::size_t i = 0; i < extent.width * extent.height * extent.depth; ++i) {
            const std::size_t row = i / extent.width;
            const std::size_t line = row / extent.height * layout.slice_height + row % extent.height;
            std::memcpy(&expected[start + line * layout.pitch + i % extent.width * sizeof(T)], &value, sizeof(T));
        }
        CHECK(raw.to_vector(stream) == expected);
    };
    check_fill(std::uint8_t{1}, 1, {3, 2, 2}, {5, 3});
    check_fill(std::uint16_t{0x102}, 2, {3, 2, 2}, {10, 2});
    check_fill(0x1020304, 4, {2, 3, 1}, {9, 3});
    check_fill(0.1, 8, {2, 3, 2}, {24, 4});
    check_fill(std::array<char, 3>{1, 2, 3}, 1, {4, 3, 3}, {13, 5});
    check_fill(1.F, 0, {0, 3, 3}, {4, 3});

    driver.clear_records();
    raw.as<double>().fill(0, stream);
    CHECK(driver.count("cuMemsetD32Async") == 1);
}

TEST_CASE_FIXTURE(WithRig, "a launch reaches the driver as written") {
    const Buffer<float> data{context, 8};
    fill({.grid = {2L, short{3}}, .block = std::size_t{64}, .shared_bytes = 100'000}, stream, data.view(2), 2.5, 6);
    module.launch("fill", {.grid = 4, .cluster = 2, .cooperative = true}, stream, KernelArgument{data, 8}, 2.5F,
                  std::size_t{6});
    const auto launches = driver.launches();
    REQUIRE(launches.size() == 2);
    for (const fake::Launch& launch : launches) {
        CHECK(launch.stream == stream.get());
        CHECK(launch.argument<CUdeviceptr>(0) == data.get() + 8);
        CHECK(launch.argument<float>(1) == 2.5F);
        CHECK(launch.argument<std::size_t>(2) == 6);
    }
    CHECK(launches[0].grid == fake::Extent{2, 3, 1});
    CHECK(launches[0].block.x == 64);
    CHECK(launches[0].shared_bytes == 100'000);
    CHECK(launches[1].cluster.x == 2);
    CHECK(launches[1].cooperative);
}

TEST_CASE_FIXTURE(WithRig, "an index stays inside its buffer") {
    CHECK_ERROR((PinnedBuffer<int>{context, 3}.view(1)[2]), "index 2", "past the end of 2");
    CHECK_ERROR((ManagedBuffer<int>{context, 3}[3]), "index 3", "past the end of 3");
}

TEST_CASE_FIXTURE(WithRig, "a launch that cannot run is refused") {
    const Buffer<float> data{context, 8};
    const auto idle = module.kernel<>("idle");
    CHECK_ERROR(module.launch("fill", {}, stream, data, 1.F), "takes 3 arguments", "given 2");
    CHECK_ERROR(module.kernel<int>("idle"), "takes 0 arguments");
    CHECK_ERROR(module.function("fil"), "no kernel named \"fil\"");
    CHECK_ERROR(module.function(std::string_view{"fill\0er", 7}), "NUL");
    CHECK_ERROR(module.launch("fill", {}, stream, data, 1.F, 8), "argument 2", "8 bytes", "an int for a size_t");
    CHECK_ERROR((module.kernel<float*, double, std::size_t>("fill")), "argument 1", "a double for a float");
#if CUDA_VERSION >= 12040
    CHECK_ERROR(module.function("scale"), "_Z5scaleIfEvPT_, fill, idle", "extern \"C\"");
#endif
    CHECK_ERROR(idle({.grid = 0, .block = 0}, stream), "block of 0 x 1 x 1");
    CHECK_ERROR(idle({.grid = {1, 65536}}, stream), "grid of 1 x 65536 x 1", "2147483647 x 65535 x 65535");
    CHECK_ERROR(idle({.block = {1, 1, 65}}, stream), "block of 1 x 1 x 65");
    CHECK_ERROR(idle({.block = {64, 32}}, stream), "2048 threads", "at most 1024");
    CHECK_ERROR(idle({.shared_bytes = (std::size_t{1} << 32U) + 8}, stream), "4294967304 bytes");
    CHECK_ERROR(idle({.grid = 3, .cluster = 2}, stream), "does not divide");
    CHECK_ERROR(idle({.grid = 3, .cluster = 0}, stream), "does not divide");
    CHECK_ERROR(Dim3{-1}, "-1");
    CHECK_ERROR((Dim3{1, 1ULL << 32U}), "4294967296");
    CHECK(driver.count("cuLaunchKernel") + driver.count("cuLaunchKernelEx") == 0);
}

TEST_CASE_FIXTURE(OnFake, "a driver before 12.4 launches, and a wrong count or size is still caught") {
    driver.set_version(12000);
    const test::Rig rig;
    rig.launch_on(Buffer<float>{rig.context, 4}).wait();
    CHECK(rig.fill.parameter_sizes() == std::vector<std::size_t>{8, 4, 8});
    CHECK_ERROR((rig.module.kernel<float*, float, int>("fill")), "argument 2", "8 bytes");
    CHECK_ERROR(rig.module.launch("fill", {}, rig.stream, 1), "takes 3 arguments");
    CHECK_ERROR(rig.module.function("fil"), "no kernel named");
    CHECK_ERROR(rig.module.kernel_names(), "12.4");
}

TEST_CASE_FIXTURE(WithRig, "a KernelArgument describes itself") {
    enum class Small : std::uint8_t { one = 1 };
    const auto check_scalar = [](auto value, ScalarType type) {
        const KernelArgument argument{value};
        CHECK(argument.kind() == ArgumentKind::scalar);
        CHECK(argument.scalar_type() == type);
        CHECK(argument.size() == sizeof value);
        CHECK(*static_cast<const decltype(value)*>(argument.data()) == value);
    };
    check_scalar(true, ScalarType::boolean);
    check_scalar(std::int8_t{-1}, ScalarType::int8);
    check_scalar(Small::one, ScalarType::uint8);
    check_scalar(std::int16_t{-1}, ScalarType::int16);
    check_scalar(std::uint16_t{1}, ScalarType::uint16);
    check_scalar(-1, ScalarType::int32);
    check_scalar(1U, ScalarType::uint32);
    check_scalar(-1LL, ScalarType::int64);
    check_scalar(1ULL, ScalarType::uint64);
    check_scalar(1.F, ScalarType::float32);
    check_scalar(1., ScalarType::float64);
    CHECK(KernelArgument{std::array<int, 9>{}}.kind() == ArgumentKind::structure);
    CHECK(KernelArgument{std::array<int, 9>{}}.size() == 36);

    const KernelArgument buffer{Buffer<float>{context, 4}, 12};
    CHECK(buffer.kind() == ArgumentKind::buffer);
    CHECK(buffer.scalar_type() == ScalarType::none);
    CHECK(buffer.size() == 8);
    CHECK(buffer.offset() == 12);
    CHECK(driver.count("cuMemFree") == 0);
}

TEST_CASE_FIXTURE(WithRig, "moved-from objects say so") {
    const Buffer<float> data{context, 4};
    const auto gone = moved_from(Buffer<float>{context, 4});
    CHECK(gone.size() == 0);
    CHECK(gone.get() == 0);
    CHECK_ERROR(gone.to_vector(stream), "Buffer", "moved from");
    CHECK_ERROR(data.copy_from(gone, stream), "Buffer", "moved from");
    CHECK_ERROR(fill({}, stream, gone, 1, 0), "Buffer", "moved from");
    CHECK_ERROR(launch_on(gone), "Buffer", "moved from");
    CHECK_ERROR(data.copy_to_async(moved_from(PinnedBuffer<float>{context, 4}), stream), "PinnedBuffer", "moved from");
    CHECK_ERROR(moved_from(PitchedBuffer<int>{context, 2, 2}).fill(0, stream), "PitchedBuffer", "moved from");
    CHECK_ERROR(Stream{moved_from(context)}, "Context", "moved from");
    CHECK_ERROR(data.fill(0, moved_from(stream)), "Stream", "moved from");
    CHECK_ERROR(stream.wait(moved_from(Event{context})), "Event", "moved from");
    CHECK_ERROR(moved_from(module).launch("idle", {}, stream), "Module", "moved from");
    CHECK_ERROR(moved_from(fill)({}, stream, data, 1, 4), "Kernel", "moved from");
    CHECK_ERROR(module.launch("_Z5scaleIfEvPT_", {}, stream, moved_from(KernelArgument{data})), "moved from");
    CHECK_ERROR(moved_from(launch_on(data)).wait(), "Launch", "moved from");
    CHECK_ERROR(moved_from(Graph{context}).add_empty({}), "Graph", "moved from");
    CHECK_ERROR(moved_from(Graph{context}.instantiate()).launch(stream), "GraphExec", "moved from");
}

TEST_CASE_FIXTURE(WithRig, "a cooperative grid or a cluster that is too large is refused with the limit") {
    CHECK_ERROR(module.launch("idle", {.grid = 1 << 20, .cooperative = true}, stream), "cooperative", "at most 4224");
    CHECK_ERROR(module.launch("idle", {.grid = 16, .cluster = 16}, stream), "cluster of 16 x 1 x 1", "at most 8");
    CHECK(driver.count("cuLaunchKernelEx") == 0);
}

TEST_CASE_FIXTURE(WithRig, "every handle can start empty, and be assigned later") {
    CHECK_ERROR(Stream{Context{}}, "Context", "empty");
    CHECK_ERROR(Stream{}.synchronize(), "Stream", "empty");
    CHECK_ERROR(Event{}.synchronize(), "Event", "empty");
    CHECK_ERROR(Module{}.function("idle"), "Module", "empty");
    CHECK_ERROR(Function{}.launch({}, stream), "Kernel", "empty");
    CHECK_ERROR(Graph{}.instantiate(), "Graph", "empty");
    CHECK_ERROR(GraphExec{}.launch(stream), "GraphExec", "empty");
    Kernel<> idle;
    CHECK(idle.get() == nullptr);
    CHECK_ERROR(idle({}, stream), "Kernel", "empty");
    idle = module.kernel<>("idle");
    idle({}, stream);
    CHECK(driver.launches().size() == 1);
}

TEST_CASE_FIXTURE(WithRig, "files that are no module are refused by name") {
    const test::TempFolder folder;
    const auto load = [&](std::string_view bytes) { return Module::load_file(context, folder.write("k.bin", bytes)); };
    driver.clear_records();
    CHECK_ERROR(Module::load_file(context, folder / "absent.ptx"), "absent.ptx", "does not exist");
    CHECK_ERROR(Module::load_file(context, folder.path()), "is not a file");
    CHECK_ERROR(load(""), "k.bin", "is empty");
    CHECK_ERROR(load("\xef\xbb\xbf\r\n// nothing"), "is empty");
    CHECK_ERROR(load("hello"), "not CUDA code");
    CHECK_ERROR(load({"\x89PNG\0\0\0\1", 8}), "not CUDA code");
    CHECK_ERROR(load("__global__ void k() {}"), "cushim::compile");
    CHECK_ERROR(load(std::string{test::sample_ptx} + '\0' + "more"), "damaged PTX", "NUL");
    CHECK_ERROR(load("\177ELF\2"), "truncated");
    CHECK_ERROR(load("\177ELF\2" + std::string(59, '\0')), "another processor");
    CHECK_ERROR(load({"\x50\xed\x55\xba\1\0\x10\0\xff\xff\xff\xff\xff\xff\xff\xff", 16}), "truncated");
    CHECK_ERROR(Module::load(context, Binary{BinaryKind::lto_ir, 90, "x"}), "LTO IR");
    CHECK_ERROR(Module::load(context, test::sample_ptx, {.optimization_level = 5}), "0 to 4");
    CHECK(driver.count("cuModuleLoadDataEx") == 0);
    driver.reject_next_module("line 3: no such instruction");
    CHECK_ERROR(load(test::sample_ptx), "k.bin", "does not compile", "line 3: no such instruction");
}

TEST_CASE_FIXTURE(WithRig, "name expressions and globals") {
    const Binary binary{
        BinaryKind::ptx, 90, std::string{test::sample_ptx}, {.lowered_names = {{"scale<float>", "_Z5scaleIfEvPT_"}}}};
    const auto table = [&] {
        const Module loaded = Module::load(0, binary);
        CHECK(loaded.context() == context);
        loaded.kernel<float*>("scale<float>")({}, stream, nullptr);
        CHECK_ERROR(loaded.function("scale<int>"), "\"scale<float>\"");
        CHECK_ERROR((loaded.global<std::array<int, 3>>("table")), "whole number");
        return loaded.global<int>("table");
    }();
    CHECK(driver.launches().at(0).kernel == "_Z5scaleIfEvPT_");
    table.fill(3, stream);
    CHECK(table.to_vector(stream) == std::vector(4, 3));
}

#ifdef CUSHIM_TEST_COMPILER
TEST_CASE_FIXTURE(WithRig, "a real CUBIN is refused at every shorter length, and its parameters are counted") {
    SKIP_UNLESS(loadable(LibraryId::nvrtc), "there is no NVRTC");
    const Binary cubin = compile(R"(struct Big { char bytes[3000]; };
                                    extern "C" __global__ void none() {}
                                    extern "C" __global__ void three(char, Big b, int* out) { *out = b.bytes[7]; })",
                                 {.arch = 90, .cache = false});
    std::size_t refused = 0;
    for (std::size_t size = 0; size < cubin.bytes().size(); ++size) {
        refused += attempt([&] { return Module::load(context, cubin.bytes().first(size)); }) ? 0 : 1;
    }
    CHECK(refused == cubin.bytes().size());
    CHECK(driver.count("cuModuleLoadDataEx") == 0);

    const Module loaded = Module::load(context, cubin);
    CHECK_ERROR(loaded.kernel<int>("none"), "takes 0 arguments");
    CHECK_ERROR(loaded.kernel<int>("three"), "takes 3 arguments");
    driver.set_version(12000);
    CHECK(Module::load(context, cubin.bytes()).function("three").parameter_sizes() ==
          std::vector<std::size_t>{1, 3000, 8});
    for (const fake::Call& call : driver.calls()) {
        CHECK_MESSAGE((call.result == CUDA_SUCCESS || static_cast<int>(call.result) == 36), call.symbol);
    }
}

TEST_CASE("an image with damaged bytes is passed on whole or refused") {
    SKIP_UNLESS(loadable(LibraryId::nvrtc), "there is no NVRTC");
    const Binary cubin = compile("__global__ void k(int* out) { *out = 1; }", {.arch = 90, .cache = false});
    std::mt19937 random{1}; // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    std::size_t refused = 0;
    for (const std::string_view whole : {cubin.text(), test::sample_ptx}) {
        for (int round = 0; round < 2000; ++round) {
            std::vector<char> bytes{whole.begin(), whole.end()};
            for (int damage = 0; damage < 6; ++damage) {
                bytes[random() % bytes.size()] = static_cast<char>(random());
            }
            const std::string_view damaged{bytes.data(), bytes.size()};
            const auto vetted = attempt([&] { return detail::vet_image(damaged, "it", "test"); });
            refused += vetted ? 0 : 1;
            REQUIRE((vetted ? whole == test::sample_ptx || vetted->bytes == damaged
                            : vetted.error().code() == CUDA_ERROR_INVALID_IMAGE));
        }
    }
    CHECK(refused > 0);
}
#endif

TEST_CASE_FIXTURE(WithRig, "events that cannot be timed") {
    const Event recorded = stream.record();
    CHECK_ERROR(Event::elapsed_ms(recorded, Event{context}), "the stop event was never recorded");
    CHECK_ERROR(Event::elapsed_ms(stream.record({.timing = false}), recorded), "the start event", "without timing");
}

TEST_CASE_FIXTURE(WithRig, "attempt gives the value or the Error") {
    auto buffer = attempt([&] { return Buffer<int>{context, 3}; });
    REQUIRE(buffer);
    CHECK(buffer->size() == 3);
    CHECK(std::move(buffer).value().size() == 3);
    CHECK(attempt(&Stream::synchronize, stream).has_value());

    const auto failed = attempt([] { return Device{9}.ordinal(); });
    CHECK(failed.error().code() == CUDA_ERROR_INVALID_DEVICE);
    CHECK(failed.value_or(-1) == -1);
    CHECK_ERROR(failed.value(), "no device 9");
    CHECK_THROWS_AS(static_cast<void>(attempt([] { throw std::range_error{""}; })), std::range_error);
}
