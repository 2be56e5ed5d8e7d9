// A fresh cache folder for each test case.
#pragma once

#include <cushim/compile.hpp>
#include <cushim/loader.hpp>

#include "compiler/answer.hpp"
#include "support/test.hpp"

#include <filesystem>
#include <string>

namespace cushim::test {

/// The message of the `Error` that `work` throws, or "".
template <class Work>
std::string error_of(Work work) {
    try {
        static_cast<void>(work());
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

/// False if the library is not installed. One that is there and does not load fails the test.
inline bool is_installed(LibraryId library) {
    const LibraryReport search = report(library);
    for (const Candidate& candidate : search.candidates) {
        INFO(candidate.path, ": ", std::string{name(candidate.fate)});
        REQUIRE((search.loaded || candidate.fate == Fate::absent || candidate.fate == Fate::stub));
    }
    return search.loaded;
}

inline std::string major_of(LibraryId library) {
    // nvJitLink cannot tell its version before 12.3.
    const std::string version = report(library).version;
    return version.empty() ? "12" : version.substr(0, 2);
}

struct Sandbox {
    TempFolder folder;
    std::string cache = folder / "cache";
    CompileOptions options{.arch = 80, .output = BinaryKind::ptx};
    std::filesystem::path started_in = std::filesystem::current_path();

    Sandbox() {
        set_variable("CUSHIM_CACHE_DIR", cache);
        set_variable("CUSHIM_CACHE_MAX_MB", std::nullopt);
    }
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox() {
        std::error_code ignored;
        std::filesystem::current_path(started_in, ignored);
    }

    [[nodiscard]] std::string build(std::string_view source) const { return outcome(compile(source, options)); }
    [[nodiscard]] std::string failure(std::string_view source) const {
        return error_of([&] { return compile(source, options); });
    }
};

} // namespace cushim::test

#define NEED_NVRTC() SKIP_UNLESS(::cushim::test::is_installed(::cushim::LibraryId::nvrtc), "NVRTC is not installed")
#define NEED_NVJITLINK()                                                                                               \
    SKIP_UNLESS(::cushim::test::is_installed(::cushim::LibraryId::nvjitlink) &&                                        \
                    ::cushim::test::major_of(::cushim::LibraryId::nvjitlink) ==                                        \
                        ::cushim::test::major_of(::cushim::LibraryId::nvrtc),                                          \
                "no nvJitLink of NVRTC's major version is installed")
#define CHECK_CONTAINS(text, piece)                                                                                    \
    do {                                                                                                               \
        const std::string checked{text}; /* NOLINT(performance-unnecessary-copy-initialization) */                     \
        INFO(checked);                                                                                                 \
        CHECK(::cushim::test::contains(checked, piece));                                                               \
    } while (false)
