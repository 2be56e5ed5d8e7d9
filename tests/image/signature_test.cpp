// Reading a kernel's parameters from its symbol and its image, and the limits on an image.
#include "image/vet.hpp"
#include "objects/fixture.hpp"

#include <filesystem>

namespace cushim::test {
namespace {

std::vector<detail::ArgumentType> types_of(const std::optional<detail::Signature>& signature) {
    REQUIRE(signature);
    std::vector<detail::ArgumentType> types;
    for (const detail::KernelParameter& parameter : *signature) {
        types.push_back(parameter.type);
    }
    return types;
}

struct Unknown;
constexpr detail::ArgumentType opaque{};

constexpr detail::ArgumentType bytes_of_size(std::size_t size) {
    return {.size = size};
}

} // namespace

TEST_CASE("a symbol gives the types of its parameters") {
    using detail::type_of;
    const auto read = [](const char* symbol) { return types_of(detail::signature_in_symbol(symbol)); };
    CHECK(read("_Z1kv").empty());
    // n::k(const volatile float*, unsigned char, bool, double**, void*)
    CHECK(read("_ZN1n1kEPVKfhbPPdPv") == std::vector{type_of<float*>(), type_of<std::uint8_t>(), type_of<bool>(),
                                                     type_of<std::uint64_t*>(), type_of<void*>()});
    // template <class T, class... More> k(T*, T, More...), as k<short>
    CHECK(read("_Z1kIsJEEvPT_S0_DpT0_") == std::vector{type_of<short*>(), type_of<short>()});
    // k(Pair<int, float*>, void (*)(int, int), float (*)[3], float4*, int)
    CHECK(read("_Z1k4PairIiPfEPFviiEPA3_fP6float4i") ==
          std::vector{opaque, opaque, type_of<float*>(), type_of<Unknown*>(), type_of<int>()});
    // template <class T> k(typename Id<T>::type), as k<float>
    CHECK(read("_Z1kIfEvN2IdIT_E4typeE") == std::vector{opaque});
    for (const char* symbol : {"f", "scale", "_Z", "_ZN1n5tableE", "_Z5brokenPP"}) {
        CHECK_FALSE(detail::signature_in_symbol(symbol));
    }
    CHECK_FALSE(detail::parse_signature("Less<(4)<(3)>, int"));
}

TEST_CASE("PTX gives sizes, and tells floating-point numbers from integers") {
    const std::string ptx = R"(.version 8.0
        .entry none { ret; }
        .func helper(.param .f32 x) { { .param .b32 inner; } }
        .entry k(.param .u8 a, .param .f64 b, .param .u64 .ptr .global .align 4 c, // .param .f32 no,
                 .param .align 8 .b8 d[24], .param .f32 e[2], .param.b32 f) .maxntid 256, 1, 1 { ret; })";
    const std::vector expected{detail::ArgumentType{ArgumentKind::scalar, ScalarType::none, 1},
                               detail::type_of<double>(),
                               detail::type_of<void*>(),
                               bytes_of_size(24),
                               bytes_of_size(8),
                               bytes_of_size(4)};
    const detail::Signatures kernels = detail::vet_image(ptx, "it", "test").signatures;
    CHECK(kernels.size() == 2);
    CHECK(kernels.at("none").empty());
    CHECK(types_of(kernels.at("k")) == expected);

    // One PTX entry with a header of 64 bytes.
    std::string fatbin = std::string{"\x50\xed\x55\xba\1\0\x10\0", 8} + std::string(8 + 64, '\0') + ptx;
    const auto put = [&](std::size_t at, std::uint64_t value) { std::memcpy(&fatbin[at], &value, 4); };
    put(8, 64 + ptx.size());
    put(16, 1);
    put(20, 64);
    put(24, ptx.size());
    CHECK(types_of(detail::vet_image(fatbin, "it", "test").signatures.at("k")) == expected);
    put(16 + 56, 1000);
    CHECK(detail::vet_image(fatbin, "it", "test").signatures.empty());
}

TEST_CASE_FIXTURE(WithRig, "a signature that contradicts the code is ignored") {
    const auto load = [&](const char* parameters) {
        return Module::load(
            context, Binary{BinaryKind::ptx, 90, std::string{sample_ptx}, {.signatures = {{"fill", parameters}}}});
    };
    const auto bind = [&](const char* parameters) {
        return load(parameters).kernel<double*, float, std::size_t>("fill");
    };
    CHECK_ERROR(bind("float*, float, unsigned long long"), "takes float*", "given double*");
    CHECK(bind("float*, float"));
    CHECK(bind("float*, double, unsigned long long"));
}

TEST_CASE_FIXTURE(WithRig, "a symbol's typedef does not hide the type that the compiler gave") {
    // template <class T> k(typename Id<T>::type*), as k<float>
    const std::string symbol = "_Z1kIfEvPN2IdIT_E4typeE";
    const std::string ptx = ".version 7.0\n.target sm_70\n.address_size 64\n.entry " + symbol + "(.param .u64 p) {}";
    const Module typed = Module::load(context, Binary{BinaryKind::ptx, 90, ptx, {.signatures = {{symbol, "float*"}}}});
    CHECK_ERROR(typed.kernel<double*>(symbol), "takes float*", "given double*");
}

TEST_CASE_FIXTURE(WithRig, "an image past a limit is refused before the driver sees it") {
    const TempFolder folder;
    const auto nested = [&](std::size_t depth) {
        return ".version 7.0\n.target sm_70\n.address_size 64\n.entry k() " + std::string(depth, '{') +
               std::string(depth, '}');
    };
    CHECK(Module::load(context, nested(1000)).function("k"));
    driver.clear_records();
    CHECK_ERROR(Module::load(context, nested(1001)), "more than 1000 deep");
    CHECK_ERROR(Module::load_file(context, folder.write("deep.ptx", nested(3'000'000))), "deep.ptx", "1000 deep");
    const std::string huge = folder.write("huge.ptx", sample_ptx);
    std::filesystem::resize_file(huge, (std::uint64_t{1} << 30U) + 1);
    CHECK_ERROR(Module::load_file(context, huge), "huge.ptx", "1073741825 bytes", "1 GiB");
#ifndef _WIN32
    CHECK_ERROR(Module::load_file(context, "/dev/zero"), "is not a file");
#endif
    CHECK(driver.count("cuModuleLoadDataEx") == 0);
}

} // namespace cushim::test
