// What the generated echo libraries are built on.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>

#ifdef _WIN32
#define CUSHIM_ECHO_EXPORT __declspec(dllexport)
#else
#define CUSHIM_ECHO_EXPORT __attribute__((visibility("default")))
#endif

namespace cushim::test {

/// The bytes of a call's arguments, one after another, each after its size.
struct ArgumentBytes {
    std::array<unsigned char, 2048> bytes{};
    std::size_t size = 0;
};

/// An echo library's first call since `symbol` was emptied: the trace may ask the driver about a call that failed.
/// The library exports `cushim_echo_record()`, which returns it.
struct EchoRecord {
    const char* symbol = "";
    ArgumentBytes arguments;
    /// What the next call returns: 0 or 1.
    int reply = 0;
    bool repeated = false;
};

struct SeenArgument {
    const void* bytes;
    std::size_t size;
};

/// Converts to any result type.
struct Reply {
    int value;

    template <class T>
    [[nodiscard]] T as() const {
        if constexpr (std::is_same_v<T, const char*>) {
            return "echo";
        } else if constexpr (std::is_enum_v<T> || std::is_arithmetic_v<T>) {
            return static_cast<T>(value);
        } else if constexpr (std::is_class_v<T>) {
            // A status that is a structure begins with its code.
            T whole{};
            std::memcpy(static_cast<void*>(&whole), &value, sizeof value);
            return whole;
        } else {
            return T();
        }
    }
};

Reply echo(const char* symbol, std::initializer_list<SeenArgument> arguments);

} // namespace cushim::test
