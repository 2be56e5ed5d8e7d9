// What kernels read from textures and write to surfaces, against values computed on the CPU.
#include "gpu/images_kernels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cuda_fp16.h>
#include <vector_types.h>

namespace cushim::test {

static_assert(array_format<float4>() == ArrayFormat{CU_AD_FORMAT_FLOAT, 4});
static_assert(array_format<uchar2>() == ArrayFormat{CU_AD_FORMAT_UNSIGNED_INT8, 2});
static_assert(array_format<int1>() == ArrayFormat{CU_AD_FORMAT_SIGNED_INT32, 1});
static_assert(!ArrayElement<float3> && !ArrayElement<double2>);

namespace {

using Floats = std::vector<float>;
using Float4 = std::array<float, 4>;

template <class T = float>
std::vector<T> sample(const Sampler& s, const char* kernel, const Texture& texture, const std::vector<Float4>& at) {
    const Buffer<T> out{s.gpu, at.size()};
    s.module.kernel<Texture, const Float4*, T*>(kernel)({.block = at.size()}, s.stream, texture,
                                                        Buffer<Float4>::from(at, s.stream), out);
    return out.to_vector(s.stream);
}

/// The element that an index outside 0 to size - 1 reads, or -1 for the border.
int addressed(int index, int size, AddressMode mode) {
    const int twice = (index % (2 * size) + 2 * size) % (2 * size);
    switch (mode) {
    case AddressMode::clamp:
        return std::clamp(index, 0, size - 1);
    case AddressMode::wrap:
        return twice % size;
    case AddressMode::mirror:
        return twice < size ? twice : 2 * size - 1 - twice;
    default:
        return index >= 0 && index < size ? index : -1;
    }
}

} // namespace

TEST_CASE("textures read arrays of every shape, and linear and pitched memory") {
    NEED_GPU();
    const Sampler s;
    const auto over = [&](const Extent& e, const ArrayOptions& options = {}, const TextureOptions& sampling = {}) {
        return Texture{Array<float>::from(sequence<float>(e.width * e.height * e.depth, 0), e, s.stream, options),
                       sampling};
    };
    CHECK(sample(s, "line", over({7}), {{0}, {6}, {9}}) == Floats{0, 6, 6});
    CHECK(sample(s, "plane", over({7, 5}), {{2, 3}, {6, 4}}) == Floats{23, 34});
    CHECK(sample(s, "volume", over({7, 5, 3}), {{2, 3, 1}, {6, 4, 2}}) == Floats{58, 104});
    CHECK(sample(s, "layers", over({7, 5, 3}, {.layered = true}), {{2, 3, 1}}) == Floats{58});
    CHECK(sample(s, "cube", over({1, 1, 6}, {.cubemap = true}), {{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}) ==
          Floats{0, 3, 5});
    const Texture seamless =
        over({1, 1, 6}, {.cubemap = true}, {.filter = FilterMode::linear, .seamless_cubemap = true});
    CHECK(std::abs(sample(s, "cube", seamless, {{1, 1, 0}})[0] - 1) < 0.1);
    CHECK(sample<Float4>(s, "gather", over({7, 5}, {.gather = true}), {{1, 1}})[0] == Float4{7, 8, 1, 0});

    const auto line = Buffer<float>::from(sequence<float>(300, 0), s.stream);
    CHECK(sample(s, "fetch", Texture{line.view(128)}, {{0}, {171}}) == Floats{128, 299});
    const PitchedBuffer<float> plane{s.gpu, 7, 5};
    plane.copy_from(sequence<float>(35, 0), s.stream);
    CHECK(sample(s, "plane", Texture{plane, {.filter = FilterMode::linear}}, {{2.5F, 3.5F}, {1, 1}}) == Floats{23, 4});
}

TEST_CASE("each axis has its own address mode") {
    NEED_GPU();
    const Sampler s;
    const auto array = Array<float>::from(sequence<float>(16, 0), {4, 4}, s.stream);
    constexpr std::array modes{AddressMode::clamp, AddressMode::border, AddressMode::wrap, AddressMode::mirror};
    for (std::size_t pair = 0; pair < 16; ++pair) {
        const AddressModes address{modes[pair % 4], modes[pair / 4]};
        std::vector<Float4> at;
        Floats expected;
        for (int y = -6; y < 10; ++y) {
            for (int x = -6; x < 10; ++x) {
                at.push_back({(static_cast<float>(x) + 0.5F) / 4, (static_cast<float>(y) + 0.5F) / 4});
                const int column = addressed(x, 4, address.x);
                const int row = addressed(y, 4, address.y);
                expected.push_back(column < 0 || row < 0 ? -7 : static_cast<float>(4 * row + column));
            }
        }
        const Texture texture{array, {.address = address, .normalized_coordinates = true, .border_color = {-7}}};
        CAPTURE(pair);
        CHECK(sample(s, "plane", texture, at) == expected);
    }
}

TEST_CASE("filter and read modes") {
    NEED_GPU();
    const Sampler s;
    const auto ramp = Array<float>::from(Floats{0, 8, 24}, {3}, s.stream);
    CHECK(sample(s, "line", Texture{ramp, {.filter = FilterMode::linear}}, {{0.75F}, {2}}) == Floats{2, 16});

    const Rgba pixel{0, 51, 128, 255};
    const auto colours = Array<Rgba>::from(std::array<Rgba, 2>{pixel, pixel}, {1, 2}, s.stream);
    const Float4 plain = sample<Float4>(s, "colours", Texture{colours, {.read = ReadMode::normalized_float}}, {{}})[0];
    for (std::size_t i = 0; i < 4; ++i) {
        CHECK(plain[i] == doctest::Approx(pixel[i] / 255.0));
    }
    const Texture srgb{colours, {.read = ReadMode::normalized_float, .srgb = true}};
    CHECK(std::abs(sample<Float4>(s, "colours", srgb, {{}})[0][2] - std::pow((128 / 255.0 + 0.055) / 1.055, 2.4)) <
          0.002);

    using Short2 = std::array<short, 2>;
    const auto shorts = Array<short2>::from(std::array{short2{-300, 5}, short2{1, 2}}, {1, 2}, s.stream);
    const Texture bordered{shorts, {.address = AddressMode::border, .border_color = {-9, 400}}};
    CHECK(sample<Short2>(s, "shorts", bordered, {{}, {5, 5}}) == std::vector<Short2>{{-300, 5}, {-9, 400}});

    const auto halves = Array<__half>::from(std::array{__float2half(1.5F), __float2half(-2)}, {2}, s.stream);
    CHECK(sample(s, "line", Texture{halves, {.filter = FilterMode::linear}}, {{0.5F}, {1}}) == Floats{1.5F, -0.25F});

    CUDA_RESOURCE_VIEW_DESC as_float{};
    as_float.format = CU_RES_VIEW_FORMAT_FLOAT_1X32;
    as_float.width = 1;
    const auto bits = Array<std::uint32_t>::from(Words{std::bit_cast<std::uint32_t>(6.25F)}, {1}, s.stream);
    CHECK(sample(s, "line", Texture{bits, {.view = as_float}}, {{}}) == Floats{6.25F});
}

TEST_CASE("a mipmapped texture reads and blends its levels") {
    NEED_GPU();
    const Sampler s;
    const MipmappedArray<float> chain{s.gpu, {8, 4}};
    for (unsigned i = 0; i < chain.levels(); ++i) {
        chain.level(i).copy_from(Floats(chain.level(i).size(), 16.0F * static_cast<float>(i)), s.stream);
    }
    CHECK(sample(s, "levels", Texture{chain}, {{0, 0, 0, 0}, {0, 0, 0, 2}, {0, 0, 0, 9}}) == Floats{0, 32, 48});
    const Texture blended{chain,
                          {.normalized_coordinates = true, .mipmap_filter = FilterMode::linear, .max_mipmap_level = 2}};
    CHECK(sample(s, "levels", blended, {{0, 0, 0, 1.5F}, {0, 0, 0, 3}}) == Floats{24, 32});
    CHECK(sample(s, "plane", Texture{chain.level(1)}, {{}}) == Floats{16});
}

TEST_CASE("kernels write surfaces in typed, untyped and captured launches") {
    NEED_GPU();
    const Sampler s;
    const MipmappedArray<std::uint32_t> chain{s.gpu, {12, 8}, 2, {.surface = true}};
    const auto level = chain.level(1);
    level.copy_from(sequence(24), s.stream);
    const LaunchConfig rows{.grid = 4, .block = 6};
    const auto add = s.module.kernel<Surface, unsigned>("add_to_surface");
    add(rows, s.stream, Surface{level}, 10);
    s.module.launch("add_to_surface", rows, s.stream, Surface{level}, 200U);
    const GraphExec graph = Graph::capture(s.stream, [&] { add(rows, s.stream, Surface{level}, 3000); }).instantiate();
    graph.launch(s.stream);
    CHECK(level.to_vector(s.stream) == sequence(24, 3211));
}

TEST_CASE("a texture and its array may be dropped while a kernel has yet to read them") {
    NEED_GPU();
    const Sampler s;
    constexpr unsigned long long pause = 100'000'000;
    const auto late_read = s.module.kernel<Texture, float*, unsigned long long>("late_read");
    const Buffer<float> out{s.gpu, 1};
    const auto filled = [&](float value) { return Array<float>::from(Floats(4, value), {2, 2}, Stream{s.gpu}); };

    late_read({}, s.stream, Texture{filled(1)}, out, pause);
    CHECK(out.to_vector(s.stream)[0] == 1);

    s.module.launch("late_read", {}, s.stream, Texture{filled(2)}, out, pause);
    const Texture successor{filled(-1)};
    CHECK(out.to_vector(s.stream)[0] == 2);

    // With a borrowed texture, only the array's own release keeps it for the kernel.
    MipmappedArray<float> chain{s.gpu, {2, 2}};
    chain.level(0).copy_from(Floats(4, 3), s.stream);
    const Texture over_borrowed{MipmappedArray<float>::borrow(s.gpu, chain.get())};
    late_read({}, s.stream, over_borrowed, out, pause);
    chain = {};
    CHECK(out.to_vector(s.stream)[0] == 3);
}

TEST_CASE("an Execution runs a module from a file with every kind of parameter") {
    NEED_GPU();
    const TempFolder folder;
    folder.write("images.cubin", image_kernels().text());
    Execution run{Device{0}, folder / "images", "blend"};
    constexpr int n = 1000;
    const Floats in = sequence<float>(n);
    run.add("in", in, Direction::in)
        .add("table", Texture{Array<float>::from(sequence<float>(n, 5), {n}, run.stream())})
        .add("weights", float2{2, 3})
        .add("n", n)
        .add_output<float>("out", n)
        .add("total", std::vector<double>(n, 0.5), Direction::in_out);
    CHECK(run.launch(4, 256) > 0);
    run.set("weights", float2{1, 0}).set(0, sequence<float>(n, 100), Direction::in).launch({.grid = 8, .block = 128});

    std::vector<double> total;
    for (const float x : in) {
        total.push_back(0.5 + (2 * x + 3 * (x + 4)) + (x + 99));
    }
    CHECK(run.result<float>("out") == sequence<float>(n, 100));
    CHECK(run.result<double>(5) == total);
}

TEST_CASE("an Execution's time covers its kernel") {
    NEED_GPU();
    const Sampler s;
    Execution run{s.module, "late_read"};
    run.add("t", Texture{Array<float>::from(Floats(4, 7), {2, 2}, s.stream)}).add_output<float>("out", 1);
    CHECK(run.add("pause", 20'000'000ULL).launch({}) > 19);
    CHECK(run.result<float>("out")[0] == 7);
}

} // namespace cushim::test
