// Arch and Binary.
#include <cushim/binary.hpp>
#include <cushim/error.hpp>

#include <doctest/doctest.h>

using namespace cushim;

TEST_CASE("an architecture is made from a number or any usual spelling") {
    static_assert(Arch{86}.major_version() == 8 && Arch{121}.minor_version() == 1);
    static_assert(Arch{90} < Arch{90, Arch::Features::specific} && Arch{90, Arch::Features::specific} < Arch{100});
    static_assert(!std::is_convertible_v<double, Arch>);
    for (const char* text : {"sm_90", "SM_90", "sm90", "compute_90", "90", "9.0", " sm_90\n"}) {
        CHECK(Arch{text}.name() == "sm_90");
    }
    CHECK(Arch{"9.0a"}.name() == "sm_90a");
    CHECK(Arch{"sm_100f"} == Arch{100, Arch::Features::family});
}

TEST_CASE("what is no architecture is refused by name") {
    for (const char* text : {"", "sm_", "sm_90b", "sm_90aa", "hopper", "9.00", "90 80", "99999999999"}) {
        CHECK_THROWS_WITH_AS(Arch{text}, doctest::Contains((text + std::string{"\" is not"}).c_str()), Error);
    }
    for (const int number : {-90, 0, 9, 1000}) {
        CHECK_THROWS_AS(Arch{number}, Error);
    }
}

TEST_CASE("copies of a binary share its bytes, which a NUL follows") {
    Binary binary{BinaryKind::ptx, 80, "text", {.log = "note"}};
    const Binary moved = std::move(binary);               // NOLINT(performance-move-const-arg)
    CHECK(moved.bytes().data() == binary.bytes().data()); // NOLINT(bugprone-use-after-move)
    CHECK(moved.bytes().size() == 4);
    CHECK(std::string{reinterpret_cast<const char*>(moved.bytes().data())} == "text");
    CHECK(moved.log() == "note");
    CHECK_FALSE(moved.from_cache());
}

TEST_CASE("lowered names are found whatever the spacing") {
    const Binary binary{BinaryKind::cubin, 80, "", {.lowered_names = {{"f<unsigned int, 2>", "_Zf"}, {"&v", "_Zv"}}}};
    CHECK(binary.lowered_name("& f< unsigned  int,2 >") == "_Zf");
    CHECK(binary.lowered_name("v") == "_Zv");
    CHECK(binary.find_lowered_name("f<unsignedint, 2>") == nullptr);
    CHECK_THROWS_WITH_AS(static_cast<void>(binary.lowered_name("g")),
                         doctest::Contains(R"("f<unsigned int, 2>", "&v")"), Error);
}
