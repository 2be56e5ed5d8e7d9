// Linking with the real nvJitLink.
#include "compiler/sandbox.hpp"

#include <cushim/attempt.hpp>

#include <algorithm>
#include <array>
#include <future>

using namespace cushim;
using namespace cushim::test;

namespace {

Binary caller(BinaryKind kind) {
    return compile("__device__ int triple(int);\ntemplate <int N> __global__ void k(int* p) { *p = triple(N); }",
                   {.arch = 80, .options = {"-rdc=true"}, .name_expressions = {"k<14>"}, .output = kind});
}

Binary callee(BinaryKind kind, const std::string& factor = "3") {
    return compile("__device__ int triple(int x) { return x * " + factor + "; }",
                   {.arch = 80, .options = {"-rdc=true"}, .output = kind});
}

constexpr std::array all_kinds{BinaryKind::ptx, BinaryKind::cubin, BinaryKind::lto_ir};

Binary relocatable(const std::string& source, BinaryKind kind, Arch arch = 80) {
    return compile(source, {.arch = arch, .options = {"-rdc=true"}, .output = kind});
}

} // namespace

TEST_CASE_FIXTURE(Sandbox, "every pairing of inputs links, and comes back the same from the cache") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    for (const BinaryKind first : {BinaryKind::ptx, BinaryKind::lto_ir, BinaryKind::cubin}) {
        for (const BinaryKind second : {BinaryKind::ptx, BinaryKind::lto_ir, BinaryKind::cubin}) {
            INFO(std::string{name(first)}, " calls ", std::string{name(second)});
            const Binary made = link({caller(first), callee(second)}, {.arch = 80});
            const Binary kept = link({caller(first), callee(second)}, {.arch = 80});
            CHECK_FALSE(made.from_cache());
            CHECK(kept.from_cache());
            CHECK(kept.text() == made.text());
            CHECK(kept.text().starts_with("\177ELF"));
            CHECK(contains(kept.text(), ".text." + kept.lowered_name("k<14>")));
        }
    }
}

TEST_CASE_FIXTURE(Sandbox, "LTO IR is optimised across inputs, and inputs and options are in the key") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    constexpr BinaryKind lto = BinaryKind::lto_ir;
    LinkOptions wanted{.arch = 80, .output = BinaryKind::ptx};
    CHECK_CONTAINS(link({caller(lto), callee(lto)}, wanted).text(), ", 42;");
    CHECK_CONTAINS(link({caller(lto), callee(lto, "5")}, wanted).text(), ", 70;");
    wanted.arch = 86;
    CHECK_CONTAINS(link({caller(lto), callee(lto)}, wanted).text(), ".target sm_86");
    wanted.options = {"-lto", "-ftz=1"};
    CHECK_FALSE(link({caller(lto), callee(lto)}, wanted).from_cache());
    CHECK(link({caller(lto), callee(lto)}, wanted).from_cache());
    wanted.cache = false;
    CHECK_FALSE(link({caller(lto), callee(lto)}, wanted).from_cache());
}

TEST_CASE_FIXTURE(Sandbox, "a symbol may be defined twice only if it is inline, a template or static") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto twice = [](const std::string& shared, BinaryKind first, BinaryKind second) {
        const auto unit = [&](const std::string& kernel, BinaryKind kind) {
            return compile(shared + "\n__global__ void " + kernel + "(int* p) { *p = USE; }",
                           {.arch = 90, .options = {"-rdc=true"}, .output = kind});
        };
        return error_of([&] { return link({unit("a", first), unit("b", second)}, {.arch = 90}); });
    };
    const std::string allowed = "template <int N> __noinline__ __device__ int t(int x) { return x * N; }\n"
                                "inline __noinline__ __device__ int i(int x) { __shared__ int s[9]; return s[x]++; }\n"
                                "static __device__ int own; extern __shared__ int dynamic[];\n"
                                "#define USE t<3>(*p) + i(*p) + own++ + dynamic[1] + printf(\"%f\", sin(*p / 3.0))";
    for (const BinaryKind first : all_kinds) {
        for (const BinaryKind second : all_kinds) {
            INFO(std::string{name(first)}, " and ", std::string{name(second)});
            const bool lto = first == BinaryKind::lto_ir && second == first;
            CHECK(twice(allowed, first, second) == "");
            CHECK_CONTAINS(twice("__device__ int f() { return 1; }\n#define USE f()", first, second),
                           lto ? "_Z1fv" : "_Z1fv is defined in both inputs[");
            CHECK_CONTAINS(twice("__constant__ int table[4];\n#define USE table[1]", first, second),
                           lto ? "table" : "table is defined in both inputs[");
        }
    }
    CHECK_CONTAINS(error_of([] {
                       return link({caller(BinaryKind::lto_ir), callee(BinaryKind::lto_ir), callee(BinaryKind::cubin)},
                                   {.arch = 80});
                   }),
                   "_Z6triplei is defined in both the LTO IR and inputs[2]");
}

TEST_CASE_FIXTURE(Sandbox, "two kernels of one name are refused, however they are declared and saved") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto ptx = [](const std::string& declaration, char line_end = '\n') {
        std::string text = "// k\n.version 7.0\n.target sm_80\n.address_size 64\n" + declaration + " k() { ret; }\n";
        std::replace(text.begin(), text.end(), '\n', line_end);
        return Binary{BinaryKind::ptx, 80, text};
    };
    const auto both = [](const Binary& a, const Binary& b) {
        return error_of([&] { return link({a, b}, {.arch = 80}); });
    };
    CHECK_CONTAINS(both(ptx(".visible .entry"), ptx(".visible .entry", '\r')), "k is defined in both");
    CHECK_CONTAINS(both(ptx(".visible .entry"), ptx(".entry")), "k is defined in both");
    CHECK(both(ptx(".weak .entry"), ptx(".weak .entry")) == "");
    const auto own = [](const std::string& type, BinaryKind kind) {
        return compile("static __global__ void s(" + type + "*) {}",
                       {.arch = 80, .options = {"-rdc=true"}, .name_expressions = {"s"}, .output = kind});
    };
    for (const BinaryKind kind : all_kinds) {
        CHECK_CONTAINS(both(own("int", kind), own("float", kind)), "\"s\" means different things");
    }
}

TEST_CASE_FIXTURE(Sandbox, "a link keeps to its inputs' limit on registers") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    constexpr std::string_view hungry = R"(__global__ void k(volatile float* p) {
        float kept[64];
        for (int i = 0; i < 64; ++i) kept[i] = p[i];
        for (int i = 0; i < 64; ++i) p[i] = kept[63 - i];
    })";
    for (const BinaryKind kind : {BinaryKind::ptx, BinaryKind::lto_ir}) {
        const Binary input =
            compile(hungry, {.arch = 80, .options = {"-rdc=true", "--maxrregcount=32"}, .output = kind});
        const Binary bare{kind, 80, std::string{input.text()}};
        const auto code = [](const Binary& binary, std::vector<std::string> given) {
            return std::string{link({binary}, {.arch = 80, .options = std::move(given)}).text()};
        };
        CHECK((code(input, {}) == code(bare, {"-maxrregcount=32"})));
        CHECK((code(input, {}) != code(bare, {})));
        CHECK((code(input, {"-maxrregcount=48"}) == code(bare, {"-maxrregcount=48"})));
    }
}

TEST_CASE_FIXTURE(Sandbox, "other inputs can call a function of LTO IR that has kernels of its own") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const Binary both =
        relocatable("__device__ int triple(int x) { return 3 * x; } __global__ void own() {}", BinaryKind::lto_ir);
    const Binary linked = link({caller(BinaryKind::cubin), both}, {.arch = 80});
    CHECK((contains(linked.text(), ".text._Z3ownv") && contains(linked.text(), ".text._Z6triplei")));
}

TEST_CASE_FIXTURE(Sandbox, "an input built without -rdc keeps its kernels or is refused") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto with = [](BinaryKind kind, BinaryKind other) {
        const Binary whole = compile(R"(extern "C" __global__ void mine() {})", {.arch = 80, .output = kind});
        return link({relocatable("__global__ void k() {}", other), whole}, {.arch = 80});
    };
    for (const BinaryKind other : all_kinds) {
        CHECK(contains(with(BinaryKind::ptx, other).text(), ".text.mine"));
        CHECK(contains(with(BinaryKind::lto_ir, other).text(), ".text.mine"));
        CHECK_CONTAINS(error_of([&] { return with(BinaryKind::cubin, other); }), "inputs[1] is a finished CUBIN");
    }
}

TEST_CASE_FIXTURE(Sandbox, "LTO IR is linked with the arithmetic that it was compiled for") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto unit = [](const std::string& kernel, std::vector<std::string> given, BinaryKind kind) {
        return compile("__global__ void " + kernel +
                           "(float* p) { p[0] = p[1] * p[2] + p[3]; p[4] = p[5] / p[6]; p[7] = sqrtf(p[8]); }",
                       {.arch = 80, .options = std::move(given), .output = kind});
    };
    const auto arithmetic = [](const Binary& ptx) {
        std::string found;
        for (const char* instruction : {"fma.rn.f32", "fma.rn.ftz", "mul.rn.f32", "mul.rn.ftz", "div.rn.f32",
                                        "div.rn.ftz", "sqrt.rn.f32", "sqrt.rn.ftz"}) {
            found += contains(ptx.text(), instruction) ? std::string{instruction} + ' ' : "";
        }
        return found;
    };
    constexpr BinaryKind lto = BinaryKind::lto_ir;
    LinkOptions wanted{.arch = 80, .output = BinaryKind::ptx};
    const std::vector<std::vector<std::string>> choices{{},
                                                        {"--fmad=false"},
                                                        {"-ftz=true"},
                                                        {"--prec-div=false", "--prec-sqrt=false"},
                                                        {"--use_fast_math"},
                                                        {"--ftz=false", "--use_fast_math", "-fmad=false"}};
    for (const auto& given : choices) {
        for (const bool hit : {false, true}) {
            CAPTURE(hit);
            CHECK(arithmetic(link({unit("a", given, lto)}, wanted)) == arithmetic(unit("a", given, BinaryKind::ptx)));
        }
    }
    const Binary strict = unit("a", {"--fmad=false"}, lto);
    CHECK(arithmetic(link({unit("b", {"--use_fast_math"}, lto), strict}, wanted)) ==
          "mul.rn.f32 div.rn.f32 sqrt.rn.f32 ");
    wanted.options = {"-fma=1"};
    CHECK_CONTAINS(link({strict}, wanted).text(), "fma.rn.f32");
}

TEST_CASE_FIXTURE(Sandbox, "the result has the signatures of all inputs") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto signed_input = [](const std::string& kernel) {
        const Binary ptx = relocatable("extern \"C\" __global__ void " + kernel + "(int*) {}", BinaryKind::ptx);
        return Binary{ptx.kind(), ptx.arch(), std::string{ptx.text()}, {.signatures = {{kernel, "int*"}}}};
    };
    for (const bool hit : {false, true}) {
        const Binary linked = link({signed_input("a"), signed_input("b")}, {.arch = 80});
        CHECK(linked.from_cache() == hit);
        CHECK(linked.details().signatures == std::vector<KernelSignature>{{"a", "int*"}, {"b", "int*"}});
    }
}

TEST_CASE_FIXTURE(Sandbox, "a GPU newer than nvJitLink gets code that runs there, or advice") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const Arch newest = compiler_info().archs.back();
    const Arch same_family{newest.major_version() * 10 + 9};
    const auto linked = [](BinaryKind kind, Arch arch) {
        return link({relocatable("__device__ int f(); __global__ void k(int* p) { *p = f(); }", kind, arch.number()),
                     relocatable("__device__ int f() { return 42; }", kind, arch.number())},
                    {.arch = arch});
    };
    const Binary ptx = linked(BinaryKind::lto_ir, 990);
    CHECK((ptx.kind() == BinaryKind::ptx && ptx.arch() == newest));
    CHECK_CONTAINS(ptx.text(), ", 42;");
    const Binary cubin = linked(BinaryKind::cubin, same_family);
    CHECK((cubin.kind() == BinaryKind::cubin && cubin.arch() == newest));
    CHECK_CONTAINS(error_of([&] { return linked(BinaryKind::cubin, 990); }), "compile every input to LTO IR");
    CHECK_CONTAINS(error_of([&] { return linked(BinaryKind::lto_ir, "sm_990a"); }), "does not know sm_990a");
    CHECK(link({caller(BinaryKind::ptx), callee(BinaryKind::ptx)}, {.arch = newest}).arch() == newest);
}

TEST_CASE_FIXTURE(Sandbox, "after a CUBIN is refused, any thread can link") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const Binary older = callee(BinaryKind::cubin);
    const Binary mislabelled{BinaryKind::cubin, 90, std::string{older.text()}};
    const Binary good = relocatable("__global__ void k() {}", BinaryKind::cubin, 90);
    const auto attempt_link = [](const Binary& input) {
        return error_of([&] { return link({input}, {.arch = 90, .cache = false}); });
    };
    for (const Binary& refused : {older, mislabelled}) {
        CHECK_CONTAINS(attempt_link(refused), "inputs[0] is a CUBIN for sm_80");
        CHECK(attempt_link(good) == "");
        CHECK(std::async(std::launch::async, attempt_link, good).get() == "");
    }
    CHECK(link({older, caller(BinaryKind::cubin)}, {.arch = 86}).arch() == Arch{86});
    if (compiler_info().archs.back() >= Arch{103}) {
        CHECK(link({relocatable("__global__ void k() {}", BinaryKind::cubin, 100)}, {.arch = 103}).arch() == Arch{100});
    }
}

#ifdef CHILD_PATH
TEST_CASE_FIXTURE(Sandbox, "after nvJitLink itself has refused a damaged CUBIN, a link throws and does not hang") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    SKIP_UNLESS(major_of(LibraryId::nvjitlink) != "12", "nvJitLink 12 does not notice this damage");
    CHECK_CONTAINS(run({CHILD_PATH, "1", "damaged-link"}).out, "refused link: nvJitLink has refused a damaged CUBIN");
}
#endif

TEST_CASE_FIXTURE(Sandbox, "what does not link is refused with its cause") {
    NEED_NVRTC();
    NEED_NVJITLINK();
    const auto failure = [](const std::vector<Binary>& inputs, const LinkOptions& wanted = {.arch = 80}) {
        return error_of([&] { return link(inputs, wanted); });
    };
    const Binary ptx = callee(BinaryKind::ptx);
    for (const BinaryKind kind : {BinaryKind::ptx, BinaryKind::lto_ir}) {
        // Early releases of nvJitLink 12 print the symbol to stderr instead.
        CHECK_CONTAINS(failure({caller(kind)}), major_of(LibraryId::nvjitlink) == "12" ? "do not link" : "triple");
        CHECK_CONTAINS(failure({caller(kind), callee(kind), callee(kind, "4")}), "triple");
    }
    CHECK_THROWS_AS(static_cast<void>(link({caller(BinaryKind::ptx)}, {.arch = 80})), CompileError);
    CHECK(attempt([] { return link({caller(BinaryKind::ptx)}, {.arch = 80}); }).error().kind() == ErrorKind::compile);
    CHECK_THROWS_AS(attempt([] { return link({caller(BinaryKind::ptx)}, {.arch = 80}); }).value(), CompileError);
    for (const BinaryKind kind : {BinaryKind::ptx, BinaryKind::lto_ir, BinaryKind::cubin}) {
        CHECK_CONTAINS(failure({ptx, {kind, 80, "neither code nor anything else that a linker could use"}}),
                       "inputs[1]");
    }
    CHECK_CONTAINS(failure({}), "no inputs");
    CHECK_CONTAINS(failure({ptx, {BinaryKind::optix_ir, 80, "x"}}), "inputs[1] is OptiX IR");
    const std::string cut{callee(BinaryKind::cubin).text().substr(0, 500)};
    CHECK_CONTAINS(failure({{BinaryKind::cubin, 80, cut}}), "inputs[0] is");
    CHECK_CONTAINS(failure({ptx}, {.arch = 75}), "inputs[0] is for sm_80, which is newer than sm_75");
    CHECK_CONTAINS(failure({ptx}, {.arch = 80, .output = BinaryKind::ptx}), "if every input is LTO IR");
    CHECK_CONTAINS(failure({ptx}, {.arch = 80, .options = {"-arch=sm_90"}}), "conflicts");
    CHECK_CONTAINS(failure({ptx}, {.arch = 80, .options = {"-no-such-option"}}), "-no-such-option");
    CHECK_CONTAINS(failure({ptx}, {.arch = 990}), "990");
}
