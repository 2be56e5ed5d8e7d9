// What a kernel receives, or why it is refused, in every way to launch.
#include "objects/fixture.hpp"

#include <cushim/execution.hpp>

#if CUSHIM_HAS_CUBLAS
#include <cuda_fp16.h>
#endif

#include <atomic>
#include <cmath>
#include <complex>
#include <random>

namespace cushim::test {
namespace {

/// `scale(float*, float)`, `count(int*, int)`, `mask(unsigned*, unsigned)`, `wide(double*, double)`, `any(void*, long
/// long)`, `narrow(__half*, __half)` and `turn(float (*)[4], float2)`, and a kernel of which PTX tells all that is
/// known.
constexpr std::string_view typed_ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry _Z5scalePff(.param .u64 x, .param .f32 by) { ret; }
.visible .entry _Z5countPii(.param .u64 x, .param .u32 n) { ret; }
.visible .entry _Z4maskPjj(.param .u64 x, .param .u32 bits) { ret; }
.visible .entry _Z4widePdd(.param .u64 x, .param .f64 by) { ret; }
.visible .entry _Z3anyPvx(.param .u64 x, .param .u64 n) { ret; }
.visible .entry _Z6narrowP6__halfS_(.param .u64 x, .param .align 2 .b8 by[2]) { ret; }
.visible .entry _Z4turnPA4_f6float2(.param .u64 x, .param .align 8 .b8 by[8]) { ret; }
.visible .entry plain(.param .u64 x, .param .u32 n, .param .f32 by, .param .b32 bits) { ret; }
)";
constexpr auto scale_kernel = "_Z5scalePff";
constexpr auto count_kernel = "_Z5countPii";
constexpr auto mask_kernel = "_Z4maskPjj";
constexpr auto wide_kernel = "_Z4widePdd";
constexpr auto any_kernel = "_Z3anyPvx";
constexpr auto narrow_kernel = "_Z6narrowP6__halfS_";
constexpr auto turn_kernel = "_Z4turnPA4_f6float2";

struct TypedRig : OnFake {
    Context context{Device{0}};
    Stream stream{context};
    Module module = Module::load(context, typed_ptx);
    Buffer<float> floats{context, 4};
    Buffer<int> ints{context, 4};
    Buffer<double> doubles{context, 4};

    /// The ways to launch that take no stated types.
    using Way = std::function<void(const char*, const std::vector<KernelArgument>&)>;
    std::array<Way, 4> ways{
        [this](auto name, const auto& given) { module.launch(name, {}, stream, given).wait(); },
        [this](auto name, const auto& given) {
            Graph graph{context};
            graph.add_kernel({}, module.function(name), {}, given);
            graph.instantiate().launch(stream).wait();
        },
        [this](auto name, const auto& given) {
            Graph graph{context};
            const GraphNode node = graph.add_kernel({}, module.function(scale_kernel), {}, {floats, 0.F});
            graph.set_kernel(node, module.function(name), {}, given);
            graph.instantiate().launch(stream).wait();
        },
        [this](auto name, const auto& given) {
            Execution run{module, name};
            for (const KernelArgument& argument : given) {
                run.add(std::to_string(run.parameter_count()), argument);
            }
            run.launch({});
        },
    };

    template <class T>
    T received(std::size_t index) {
        return driver.launches().back().argument<T>(index);
    }
};

struct Pair {
    float x, y;
};

} // namespace

TEST_CASE_FIXTURE(TypedRig, "a number for a floating-point parameter arrives with its value") {
    for (const Way& launch : ways) {
        launch(scale_kernel, {floats, 2});
        CHECK(received<float>(1) == 2.F);
        launch(scale_kernel, {floats, 0.1});
        CHECK(received<float>(1) == 0.1F);
        launch(wide_kernel, {doubles, std::int64_t{-3}});
        CHECK(received<double>(1) == -3.0);
        launch(wide_kernel, {doubles, 0.5F});
        CHECK(received<double>(1) == 0.5);
        launch("plain", {floats, 1, 7U, 2.5F});
        CHECK(received<float>(2) == 7.F);
        CHECK(received<float>(3) == 2.5F);
    }
}

TEST_CASE_FIXTURE(TypedRig, "an argument that the kernel would misread is refused, with both types") {
    for (const Way& launch : ways) {
        CHECK_ERROR(launch(count_kernel, {ints, 2.5F}), count_kernel, "argument 1", "takes int", "float 2.5");
        CHECK_ERROR(launch("plain", {ints, 2.F, 1.F, 0}), "argument 1", "an integer (.u32)", "float 2");
        CHECK_ERROR(launch(scale_kernel, {floats, 16777217}), "takes float", "int32 16777217");
        CHECK_ERROR(launch(scale_kernel, {floats, 1e300}), "takes float", "double 1e+300");
        CHECK_ERROR(launch(mask_kernel, {ints, -1}), "takes unsigned int", "int32 -1");
        CHECK_ERROR(launch(count_kernel, {ints, 1U << 31U}), "takes int", "uint32 2147483648");
        CHECK_ERROR(launch(count_kernel, {ints, std::size_t{5}}), "4 bytes", "a size_t for an int");
        CHECK_ERROR(launch(scale_kernel, {doubles, 1.F}), "argument 0", "takes float*", "given double*");
        CHECK_ERROR(launch(scale_kernel, {ints, 1.F}), "takes float*", "given int32*");
        CHECK_ERROR(launch(scale_kernel, {KernelArgument{ints, 4}, 1.F}), "given int32*");
        CHECK_ERROR(launch(count_kernel, {ints.as<std::int64_t>(), 1}), "takes int*", "given int64*");
        CHECK_ERROR(launch(narrow_kernel, {floats, std::uint16_t{}}), "takes __half*", "given float*");
        CHECK_ERROR(launch(narrow_kernel, {nullptr, std::int16_t{2}}), "takes __half", "given int16 2");
        CHECK_ERROR(launch(wide_kernel, {1.0, 1.0}), "takes double*", "given double 1");
        CHECK_ERROR(launch(wide_kernel, {doubles, doubles}), "argument 1", "takes double", "given double*");
        CHECK_ERROR(launch(wide_kernel, {doubles, nullptr}), "given nullptr");
        CHECK_ERROR(launch(wide_kernel, {doubles, std::complex{2.F}}), "takes double", "given a struct of 8 bytes");
        CHECK_ERROR(launch(turn_kernel, {floats, 1.0}), "takes float2", "given double 1");
        CHECK_ERROR(launch(turn_kernel, {doubles, Pair{}}), "takes float (*) [4]", "given double*");
    }
    CHECK_ERROR(module.launch(scale_kernel, {}, stream, PitchedBuffer<int>{context, 2, 2}, 1.F), "given int32*");
    Execution run{module, scale_kernel};
    run.add("x", std::vector<double>(2), Direction::in).add("by", 1.F);
    CHECK_ERROR(run.launch({}), "takes float*", "given double*", "\"x\"");
    CHECK_ERROR(run.set_output<int>("x", 2).launch({}), "given int32*");
    CHECK(driver.launches().empty());
    run.set_output<float>("x", 2).launch({});
    CHECK(driver.launches().size() == 1);
}

TEST_CASE_FIXTURE(TypedRig, "what is done on purpose goes through") {
    for (const Way& launch : ways) {
        launch(scale_kernel, {doubles.as<std::byte>(), 1.F});
        launch(scale_kernel, {doubles.as<char>(), 1.F});
        launch(scale_kernel, {doubles.as<Pair>(), 1.F});
        launch(scale_kernel, {doubles.as<std::complex<float>>(), 1.F});
        launch(scale_kernel, {nullptr, 1.F});
        launch(scale_kernel, {KernelArgument{floats, floats.size_bytes()}, 1.F});
        launch(narrow_kernel, {ints.as<std::int16_t>(), std::uint16_t{0x3c00}});
        CHECK(received<std::uint16_t>(1) == 0x3c00);
        launch(mask_kernel, {ints, 5});
        CHECK(received<unsigned>(1) == 5);
        launch(scale_kernel, {floats.get(), 1.F});
        CHECK(received<CUdeviceptr>(0) == floats.get());
        launch(any_kernel, {doubles, floats});
        CHECK(received<CUdeviceptr>(1) == floats.get());
        launch(turn_kernel, {floats, std::complex{2.F}});
        launch(any_kernel, {doubles, Pair{}});
    }
    module.kernel<void*, float>(scale_kernel)({}, stream, doubles, 1);
    module.kernel<const std::byte*, float>(scale_kernel)({.cooperative = true}, stream, doubles.as<std::byte>(), 1);
    module.kernel<Pair*, float>(scale_kernel)({}, stream, doubles.as<Pair>(), 1);
    module.kernel<CUdeviceptr, float>(scale_kernel)({}, stream, floats.get(), 1);
    module.kernel<double*, std::uint64_t>(any_kernel)({}, stream, doubles, 9);
    CHECK(received<long long>(1) == 9);
    stream.synchronize();
}

TEST_CASE_FIXTURE(TypedRig, "a typed kernel's types are checked when it is made") {
    CHECK_ERROR((module.kernel<float*, int>(scale_kernel)), scale_kernel, "argument 1", "takes float", "given int32");
    CHECK_ERROR((module.kernel<double*, float>(scale_kernel)), "argument 0", "takes float*", "given double*");
    CHECK_ERROR((module.kernel<const float*, int>(count_kernel)), "takes int*", "given float*");
    CHECK_ERROR((module.kernel<int*, float>(count_kernel)), "takes int", "given float");
    CHECK_ERROR((module.kernel<Texture, float>(scale_kernel)), "takes float*", "given a texture");
    CHECK_ERROR((module.kernel<int*, float, float, int>("plain")), "argument 1", "an integer");

    driver.set_version(12000);
    const Module borrowed = Module::borrow(context, module.get());
    CHECK_ERROR((borrowed.kernel<double*, float>(scale_kernel)), "takes float*");
}

TEST_CASE_FIXTURE(TypedRig, "a typed launch converts a number only to the same value") {
    enum Unscoped : std::uint8_t { three = 3 };
    const auto count = module.kernel<int*, int>(count_kernel);
    const auto scale = module.kernel<float*, float>(scale_kernel);
    const auto sent = [&](auto&& number) {
        count({}, stream, ints, number);
        return received<int>(1);
    };
    CHECK(sent(std::size_t{5}) == 5);
    CHECK(sent(-4.0) == -4);
    CHECK(sent(three) == 3);
    CHECK(sent(true) == 1);
    CHECK(sent(std::atomic<long long>{6}) == 6);
    count({}, stream, ints, {});
    CHECK(received<int>(1) == 0);
    scale({}, stream, floats, 0.1);
    CHECK(received<float>(1) == 0.1F);
    scale({}, stream, floats, 3.4028235e38);
    CHECK(received<float>(1) == std::numeric_limits<float>::max());
    scale({}, stream, floats, -HUGE_VAL);
    CHECK(received<float>(1) == -HUGE_VALF);
    stream.synchronize();

    driver.clear_records();
    CHECK_ERROR(sent((std::uint64_t{1} << 32U) + 5), count_kernel, "argument 1", "takes int32", "uint64 4294967301");
    CHECK_ERROR(sent(std::atomic<long long>{1LL << 40U}), "int64 1099511627776");
    CHECK_ERROR(sent(2.5), "double 2.5");
    CHECK_ERROR(sent(std::nanf("")), "cannot hold the float");
    CHECK_ERROR(scale({}, stream, floats, 1e39), "takes float", "double");
    CHECK_ERROR(Graph{context}.add_kernel({}, count, {}, ints, 1U << 31U), "uint32 2147483648");
    CHECK_ERROR((module.kernel<int*, int>(mask_kernel)({}, stream, ints, -1)), "takes unsigned int", "int32 -1");
    CHECK(driver.launches().empty());
}

#if CUSHIM_HAS_CUBLAS
TEST_CASE_FIXTURE(TypedRig, "a typed launch converts to and from half only to the same value") {
    const auto narrow = module.kernel<__half*, __half>(narrow_kernel);
    const auto sent = [&](auto number) {
        narrow({}, stream, nullptr, number);
        return static_cast<float>(received<__half>(1));
    };
    CHECK(sent(__half{2.5F}) == 2.5F);
    CHECK(sent(0.1) == static_cast<float>(__half{0.1F}));
    CHECK(sent(2048) == 2048);
    CHECK(sent(-HUGE_VALF) == -HUGE_VALF);
    CHECK_ERROR(sent(1e6F), "takes __half", "float 1000000");
    CHECK_ERROR(sent(2049), "takes __half", "int32 2049");
    CHECK_ERROR((module.kernel<int*, int>(count_kernel)({}, stream, ints, __half{2.5F})), "float 2.5");
    stream.synchronize();
}
#endif

TEST_CASE("a conversion keeps a value exactly when a wider type says so") {
    SKIP_UNLESS(std::numeric_limits<long double>::digits >= 64, "long double cannot hold every integer");
    std::mt19937_64 random{11}; // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    std::size_t wrong = 0;
    const auto compare = [&]<class To>(To /*to*/, auto value) {
        const auto exact = static_cast<long double>(value);
        bool kept = exact >= std::numeric_limits<To>::lowest() && exact <= std::numeric_limits<To>::max();
        kept = kept && static_cast<long double>(static_cast<To>(exact)) == exact;
        wrong += detail::keeps_value<To>(value) == kept ? 0 : 1;
    };
    for (int round = 0; round < 20000; ++round) {
        // Near a power of two, where the ranges end.
        const std::uint64_t near = (std::uint64_t{1} << random() % 64) + random() % 5 - 2;
        const std::uint64_t bits = random() % 2 == 0 ? near : 0 - near;
        const auto with_integers = [&](auto to) {
            compare(to, bits);
            compare(to, static_cast<std::int64_t>(bits));
            compare(to, static_cast<int>(bits));
            compare(to, static_cast<std::uint16_t>(bits));
        };
        const auto with_all = [&](auto... to) {
            (with_integers(to), ...);
            (compare(to, static_cast<float>(bits)), ...);
            (compare(to, static_cast<double>(static_cast<std::int64_t>(bits)) / 2), ...);
        };
        with_all(std::int8_t{}, std::uint8_t{}, int{}, unsigned{}, std::int64_t{}, std::uint64_t{});
        with_integers(float{});
        with_integers(double{});
    }
    CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(TypedRig, "host memory that the device cannot reach is refused") {
    const auto scale = module.kernel<float*, float>(scale_kernel);
    std::vector<float> host(8);
    const auto borrowed = Buffer<float>::borrow(context, reinterpret_cast<std::uintptr_t>(host.data()), 8);
    const auto refused_everywhere = [&] {
        CHECK_ERROR(scale({}, stream, host.data(), 1), scale_kernel, "argument 0", "float*", "host memory");
        CHECK_ERROR(scale({}, stream, borrowed, 1), "host memory");
        CHECK_ERROR(Graph{context}.add_kernel({}, scale, {}, host.data(), 1), "host memory");
        for (const Way& launch : ways) {
            CHECK_ERROR(launch(scale_kernel, {borrowed, 1.F}), "host memory");
        }
    };
    refused_everywhere();
    CHECK(driver.launches().empty());
    {
        const RegisteredBuffer<float> locked{context, std::span{host}.first(4)};
        scale({}, stream, host.data(), 1);
        scale({}, stream, host.data() + 4, 1);
        CHECK_ERROR(scale({}, stream, host.data() + 5, 1), "host memory");
    }
    refused_everywhere();
    CHECK(driver.launches().size() == 2);

    driver.set_attribute(0, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 1);
    scale({}, stream, host.data(), 1);
    CHECK(received<float*>(0) == host.data());
    stream.synchronize();
}

TEST_CASE_FIXTURE(TypedRig, "a raw device pointer is looked up once") {
    const auto scale = module.kernel<float*, float>(scale_kernel);
    const PinnedBuffer<float> pinned{context, 4};
    const ManagedBuffer<float> managed{context, 4};
    for (float* pointer : {static_cast<float*>(nullptr), pinned.data(), pinned.data() + 4, pinned.data() - 1,
                           managed.data() + 4, floats.device_pointer() + 4, floats.device_pointer() + 1}) {
        scale({}, stream, pointer, 1);
        CHECK(received<float*>(0) == pointer);
    }
    driver.clear_records();
    scale({}, stream, floats.device_pointer() + 1, 1);
    scale({}, stream, floats, 1);
    CHECK(driver.count("cuPointerGetAttributes") == 0);
    stream.synchronize();
}

} // namespace cushim::test
