// The scenario program takes the steps that its command line names, each as STEP or STEP=ARGUMENT.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

namespace cushim::test {

struct Step {
    std::string_view name;
    void (*take)(const std::string& argument);
};

/// Those that also run on NVIDIA's libraries.
std::span<const Step> gpu_steps();
/// Those that pass what only a driver of the tests' own can take.
std::span<const Step> input_steps();
/// Threads, plugins, children and ways to end.
std::span<const Step> process_steps();

/// Prints "NAME=NUMBER", for a number that differs between runs.
inline void note(const char* name, std::uint64_t number) {
    std::printf("%s=%llu\n", name, static_cast<unsigned long long>(number));
}
inline void note(const char* name, const void* handle) {
    note(name, reinterpret_cast<std::uintptr_t>(handle));
}

inline void show(std::string_view call, int result) {
    const int error = errno;
    std::printf("%s %d errno %d\n", std::string{call.substr(0, call.find('('))}.c_str(), result, error);
}

/// The start of a page that can be neither read nor written. The page before it can.
char* forbidden_page();

} // namespace cushim::test

/// Makes the call, and prints "FUNCTION RESULT errno NUMBER".
#define SHOW(...) (errno = EDOM, ::cushim::test::show(#__VA_ARGS__, static_cast<int>(__VA_ARGS__)))
