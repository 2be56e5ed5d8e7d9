// Calls every function of every table, both ways in. A library cannot be replaced once it has loaded, so each
// situation is a case that runs in a process of its own, which must also print nothing.
#include "api/calls.hpp"
#include "api/echo.hpp"
#include "support/test.hpp"

#include "loader/descriptor.hpp"
#include "loader/state.hpp"
#include "platform/shared_library.hpp"

#include <cushim/cushim.h>

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <utility>

namespace cushim::test {
namespace {

struct Failure {
    std::string name;
    int number;
};

/// The library's result with no library or with no symbol, from the last two cells of its row in the manual.
Failure documented(LibraryId library, bool library_loaded) {
    const char* manual = std::getenv("CUSHIM_TEST_MANUAL");
    REQUIRE(manual != nullptr);
    const std::string text = read_file(manual);
    const std::size_t row = text.find(std::string{"\n| `"} + name(library) + "` |");
    REQUIRE_MESSAGE(row != std::string::npos, "the manual has no row for ", std::string{name(library)});
    std::size_t cell = text.rfind("| `", text.find('\n', row + 1));
    cell = (library_loaded ? cell : text.rfind("| `", cell - 1)) + 3;
    const std::size_t end = text.find("` (", cell);
    return {text.substr(cell, end - cell), std::stoi(text.substr(end + 3))};
}

std::string module_path(const std::string& name) {
    const char* folder = std::getenv("CUSHIM_TEST_MODULES");
    REQUIRE(folder != nullptr);
    return std::string{folder} + '/' + name + ".module";
}

/// What is wrong with what a missing function did; empty if nothing is.
std::string fault_when_missing(const Call& call, const Exchange& done, int failure) {
    std::string memory(done.memory.size(), Exchange::untouched);
    bool right = done.number == failure;
    switch (call.fallback) {
    case Fallback::status:
        break;
    case Fallback::store_zero:
        for (std::size_t position = 0; position < done.arguments.size(); ++position) {
            const std::size_t start = position * Exchange::piece;
            const std::size_t zeros = done.memory.find(Exchange::untouched, start) - start;
            const bool is_input = zeros == 0 && position + 1 < done.arguments.size();
            right = right && (is_input || zeros == sizeof(int) || zeros == sizeof(std::size_t));
            memory.replace(start, zeros, zeros, '\0');
        }
        break;
    case Fallback::store_text:
        memory.front() = '\0';
        right = true;
        break;
    case Fallback::zero:
        right = done.number == 0 || done.number == Exchange::no_number;
        break;
    case Fallback::minus_one:
        right = done.number == -1;
        break;
    case Fallback::empty_text:
        right = done.text != nullptr && *done.text == '\0';
        break;
    case Fallback::error_name:
    case Fallback::error_string: {
        const char* text = done.text;
        if (done.arguments.size() == 2) {
            std::memcpy(static_cast<void*>(&text), &done.memory[Exchange::piece], sizeof text);
            memory.replace(Exchange::piece, sizeof text, done.memory, Exchange::piece, sizeof text);
        }
        right = text != nullptr && std::strlen(text) > 0 && done.number <= 0;
        break;
    }
    }
    return !right ? "returned " + std::to_string(done.number) : memory != done.memory ? "wrote to an argument" : "";
}

/// `check` on the result of the call that was made last must name the library, the symbol and the cause.
void check_error(const Unit& unit, const Call& call, const Failure& failure) {
    CHECK_NOTHROW(unit.check(0));
    try {
        unit.check(failure.number);
        FAIL("nothing was thrown");
    } catch (const Error& error) {
        CHECK(error.library() == unit.library);
        CHECK(error.name() == failure.name);
        CHECK(error.call() == call.symbol);
        CHECK_MESSAGE(contains(error.reason(), report(unit.library).candidates.back().path), error.reason());
    }
}

/// Points each library at `path_for(library)` and checks every function that the file does not provide.
template <class PathFor>
void check_missing(PathFor path_for, Fate fate) {
    for (const Unit* unit : units()) {
        const std::optional<std::string> path = path_for(unit->library);
        if (!path) {
            continue;
        }
        INFO(std::string{unit->name});
        configure(unit->library, {.path = *path});
        const Failure failure = documented(unit->library, fate == Fate::accepted);
        CHECK(unit->name_of(failure.number) == failure.name);
        std::size_t provided = 0;
        bool thrown = false;
        for (const Call& call : unit->calls) {
            if (detail::has_symbol({unit->library, call.symbol})) {
                ++provided;
                continue;
            }
            for (const bool drop_in : {false, true}) {
                CHECK_MESSAGE(fault_when_missing(call, make(call, drop_in, 0), failure.number) == "",
                              std::string{call.symbol});
            }
            if (call.fallback == Fallback::status && !std::exchange(thrown, true)) {
                check_error(*unit, call, failure);
            }
        }
        CHECK(provided <= (fate == Fate::accepted ? 1 : 0));
        CHECK(std::string{name(report(unit->library).candidates.back().fate)} == name(fate));
    }
}

std::optional<std::string> real_stub(LibraryId library) {
    for (const detail::LibraryFile& file : detail::descriptor_of(library).files) {
        if (auto path = part(std::string{"stub/"} + file.name)) {
            return path;
        }
    }
    return std::nullopt;
}

std::string fault_in_echo(const Call& call, const Exchange& done, const EchoRecord& record) {
    std::string sent;
    for (const std::string& argument : done.arguments) {
        sent += static_cast<char>(argument.size()) + argument;
    }
    if (std::string_view{record.symbol} != call.symbol || std::string_view{call.has_asks} != call.symbol) {
        return std::string{"reached "} + record.symbol + " and has<> asks for " + call.has_asks;
    }
    // The trace reads the log after a failure, also after one of the log's own functions.
    if (record.repeated && !contains(call.symbol, "cuLogs")) {
        return "called twice";
    }
    if (sent != std::string(record.arguments.bytes.data(), record.arguments.bytes.data() + record.arguments.size)) {
        return "arguments changed";
    }
    const bool intact =
        done.text != nullptr ? std::string_view{done.text} == "echo" : done.number < 0 || done.number == record.reply;
    return intact ? "" : "result changed";
}

void run_alone(const std::string& situation, Variables quiet = {}) {
    quiet.insert({{"CUSHIM_LOG", std::nullopt}, {"CUSHIM_DISABLE", std::nullopt}, {"CUSHIM_TRACE", std::nullopt}});
    for (const detail::Descriptor& library : detail::descriptors()) {
        quiet[library.variable] = std::nullopt;
    }
    const Finished done = run({own_path(), "--no-skip", "--minimal", "--test-case=alone: " + situation}, quiet);
    CHECK(done.status == 0);
    CHECK(done.out == "");
    CHECK(done.err == "");
}

/// The situation makes `repeats` calls of each function in turn. Each must give one line, which has `piece`.
void run_traced(const std::string& situation, int repeats, std::string_view piece) {
    const TempFolder folder;
    run_alone(situation, {{"CUSHIM_TRACE", "calls"}, {"CUSHIM_TRACE_FILE", folder / "trace"}});
    std::istringstream trace{read_file(folder / "trace")};
    std::string line;
    for (const Unit* unit : units()) {
        for (const Call& call : unit->calls) {
            const std::string start = std::string{" "} + call.symbol + '(';
            for (int made = 0; made < repeats; ++made) {
                std::getline(trace, line);
                const bool is_its_line = line.starts_with('[') && line.find(start) + start.size() - 1 == line.find('(');
                REQUIRE_MESSAGE(is_its_line, "expected", start, " and found ", line);
                CHECK_MESSAGE((call.fallback != Fallback::status || contains(line, piece)), line);
            }
        }
    }
    CHECK_FALSE_MESSAGE(std::getline(trace, line), line);
}

TEST_CASE("alone: no library" * doctest::skip()) {
    check_missing([](LibraryId) { return module_path("there is no such"); }, Fate::absent);
}

TEST_CASE("alone: stub" * doctest::skip()) {
    const auto stub_of = [](LibraryId id) {
        const detail::Descriptor& library = detail::descriptor_of(id);
        const bool has_stub = !library.stub_text.empty() || library.stub_result != 0;
        return has_stub ? std::optional{module_path("stub")} : std::nullopt;
    };
    check_missing(stub_of, Fate::stub);
}

TEST_CASE("alone: NVIDIA's stub" * doctest::skip()) {
    check_missing(real_stub, Fate::stub);
}

TEST_CASE("alone: sparse" * doctest::skip()) {
    check_missing([](LibraryId) { return module_path("sparse"); }, Fate::accepted);
}

TEST_CASE("alone: echo" * doctest::skip()) {
    for (const Unit* unit : units()) {
        configure(unit->library, {.path = module_path(std::string{"echo-"} + name(unit->library))});
        REQUIRE(loadable(unit->library));
        const auto record_of = platform::find_function(detail::handle_of(unit->library), "cushim_echo_record");
        EchoRecord& record = *reinterpret_cast<EchoRecord* (*)()>(record_of)();
        for (const Call& call : unit->calls) {
            // Several libraries' names begin with the driver's "cu".
            CHECK_MESSAGE(cushim_has(call.symbol) == 1, std::string{call.symbol});
            // The first round goes through the function that binds the slot, and the others through the bound slot.
            for (int round = 0; round < 2 * rounds; ++round) {
                const bool is_text = call.fallback == Fallback::error_name || call.fallback == Fallback::error_string;
                record = {.arguments = {}, .reply = is_text ? 0 : round % 2};
                const Exchange& done = make(call, round >= rounds, round % rounds);
                CHECK_MESSAGE(fault_in_echo(call, done, record) == "", std::string{call.symbol});
            }
        }
    }
}

TEST_CASE("the driver's table is among those tested") {
    std::size_t driver_symbols = 0;
    for (const Unit* unit : units()) {
        driver_symbols += unit->library == LibraryId::cuda ? unit->calls.size() : 0;
    }
    CHECK(driver_symbols >= 556); // As many as the headers of CUDA 12.0 declare.
}

TEST_CASE("with no library every function gives its documented result in silence") {
    run_alone("no library");
}

TEST_CASE("with a stub every function gives its documented result in silence") {
    run_alone("stub");
}

TEST_CASE("with NVIDIA's own stubs every function gives its documented result in silence") {
    SKIP_UNLESS(real_stub(LibraryId::cuda), "NVIDIA's stubs have not been fetched");
    run_alone("NVIDIA's stub");
}

TEST_CASE("with a library that exports almost nothing every function gives its documented result in silence") {
    run_alone("sparse");
}

TEST_CASE("every function reaches its namesake with its arguments and result intact") {
    run_alone("echo");
}

TEST_CASE("traced, every function does the same and gives one line for each call") {
    run_traced("echo", 2 * rounds, ") = ");
    run_traced("no library", 2, " is not loaded");
}

} // namespace
} // namespace cushim::test
