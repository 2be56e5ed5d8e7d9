// What the generator tells the trace of a unit's functions. The tables refer to each other by index, so they need no
// relocations, and their pages are not touched while the trace is off.
#pragma once

#include "loader/intercept.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace cushim::trace {

using detail::AnyFunction;

/// With this alignment, an object that every thread reads shares no cache line with one that a thread writes.
/// Processors fetch lines in pairs.
inline constexpr std::size_t unshared = 128;

enum class Kind : std::uint8_t { nothing, signed_number, unsigned_number, real, pointer, structure };

struct Type {
    Kind kind;
    std::uint32_t size;
    /// A number's enumerators, or a structure's members in `Unit::lists`.
    std::uint16_t first;
    std::uint16_t count;
};

template <class T>
constexpr Type type_of(std::uint16_t first, std::uint16_t count) noexcept {
    if constexpr (std::is_void_v<T>) {
        return {Kind::nothing, 0, 0, 0};
    } else if constexpr (std::is_enum_v<T>) {
        return {Kind::signed_number, sizeof(T), first, count};
    } else {
        const Kind kind = std::is_pointer_v<T>          ? Kind::pointer
                          : std::is_floating_point_v<T> ? Kind::real
                          : std::is_signed_v<T>         ? Kind::signed_number
                          : std::is_unsigned_v<T>       ? Kind::unsigned_number
                                                        : Kind::structure;
        return {kind, sizeof(T), first, count}; // NOLINT(bugprone-sizeof-expression)
    }
}

/// How an argument leads to what is shown.
enum class Access : std::uint8_t {
    value,
    input,       ///< it points to a structure
    output,      ///< it points to a value, which only a call that succeeds has written
    text,        ///< it is a string
    texts,       ///< it points to strings
    text_buffer, ///< the call writes a string there
    text_output, ///< the call stores a string's address there
};

/// A parameter, a result or a structure's member.
struct Field {
    std::uint32_t name;
    std::uint16_t type;
    /// A member's offset. For strings, one more than the position of the parameter that counts them or their bytes.
    std::uint32_t place;
    Access access;
    bool hexadecimal;
};

struct Enumerator {
    std::uint32_t name;
    std::uint32_t value;
};

/// Which results are failures.
enum class Failure : std::uint8_t { never, status, negative };

/// The member of `Effects` that the function's row in tools/generate/effects.ini calls.
enum class Effect : std::uint8_t { none, copies, allocates, retains, frees, launches, names, unloads };

struct Function {
    std::uint32_t name;
    /// The parameters, in `Unit::lists`.
    std::uint16_t first;
    std::uint16_t count;
    std::uint16_t result;
    Failure failure;
    Effect effect;
};

class Effects;
struct Traced;

/// Null until the function is first called.
using Hook = std::atomic<Traced*>;

struct Unit {
    LibraryId library;
    int success;
    int not_ready;
    const char* names;
    const Type* types;
    const Field* fields;
    /// Runs of indices of fields.
    const std::uint16_t* lists;
    const Enumerator* enumerators;
    std::span<const Function> functions;
    Hook* hooks;
    AnyFunction (*wrapper)(std::size_t function) noexcept;
    void (*apply_effect)(std::size_t function, const void* const* arguments, Effects& effects);
};

/// Those of all libraries that this build has.
std::span<const Unit* const> units() noexcept;

/// A function whose slot holds its wrapper. It is never freed.
struct alignas(unshared) Traced {
    const Unit& unit;
    const Function& function;
    std::string_view symbol;
    /// In its unit, and among the functions of all units.
    std::size_t index;
    std::size_t number;
    /// What the slot held before: the function that binds it, and that answers if it cannot.
    AnyFunction binder;
    /// What the wrapper calls. It is bound in the slot's stead.
    mutable AnyFunction next;
};

} // namespace cushim::trace
