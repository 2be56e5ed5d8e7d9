#include "objects/launch/arguments.hpp"

#include "objects/launch/host_pointer.hpp"
#include "status/reject.hpp"

#include <cstdio>
#include <cstring>

namespace cushim::detail {
namespace {

bool is_integer(ScalarType type) noexcept {
    return type >= ScalarType::boolean && type <= ScalarType::uint64;
}

bool is_floating(const ArgumentType& type) noexcept {
    return type == type_of<float>() || type == type_of<double>();
}

ScalarType without_sign(ScalarType type) noexcept {
    const int index = static_cast<int>(type) - static_cast<int>(ScalarType::int8);
    return is_integer(type) && index % 2 == 0 ? static_cast<ScalarType>(static_cast<int>(type) + 1) : type;
}

/// Hosts without a 16-bit float keep one in an unsigned integer.
bool are_bits_of_half(ScalarType a, ScalarType b) noexcept {
    return (a == ScalarType::uint16 && b >= ScalarType::float16) ||
           (b == ScalarType::uint16 && a >= ScalarType::float16);
}

/// Bytes, `void` and structs stand for any elements, and the sign does not count.
bool elements_agree(ScalarType a, ScalarType b) noexcept {
    a = without_sign(a);
    b = without_sign(b);
    const auto is_any = [](ScalarType type) { return type == ScalarType::none || type == ScalarType::uint8; };
    return a == b || is_any(a) || is_any(b) || are_bits_of_half(a, b);
}

/// Whether the kernel can be given the bytes as they are, whatever the value.
bool passes_unchanged(const KernelParameter& parameter, const ArgumentType& given) {
    const ArgumentType& wanted = parameter.type;
    if (wanted.size != given.size && wanted.size != 0) {
        return false;
    }
    if (wanted.kind == ArgumentKind::structure) {
        return !is_floating(given) || !is_class_name(parameter.name);
    }
    if (given.kind == ArgumentKind::structure) {
        return !is_floating(wanted);
    }
    const bool given_number = given.kind == ArgumentKind::scalar;
    if (wanted.kind == ArgumentKind::buffer) {
        return given.kind == ArgumentKind::buffer
                   ? elements_agree(wanted.scalar, given.scalar)
                   : given.kind == ArgumentKind::null_pointer || is_integer(given.scalar);
    }
    if (wanted.scalar == ScalarType::none) {
        return !is_floating(given);
    }
    return given_number ? wanted.scalar == given.scalar || are_bits_of_half(wanted.scalar, given.scalar)
                        : is_integer(wanted.scalar);
}

/// Calls `work` with the number of that type at `bytes`. False for a type that C++ has no arithmetic for.
template <class Work>
bool with_number(ScalarType type, const void* bytes, const Work& work) {
    const auto as = [&]<class T>(T number) {
        if (type != scalar_type_of<T>()) {
            return false;
        }
        std::memcpy(&number, bytes, sizeof number);
        work(number);
        return true;
    };
    return as(bool{}) || as(std::int8_t{}) || as(std::uint8_t{}) || as(std::int16_t{}) || as(std::uint16_t{}) ||
           as(std::int32_t{}) || as(std::uint32_t{}) || as(std::int64_t{}) || as(std::uint64_t{}) || as(float{}) ||
           as(double{});
}

/// Writes the number as a `wanted` into `bits`, which are zero. False if that cannot hold it.
bool convert_number(const Argument& number, ScalarType wanted, std::uint64_t& bits) {
    bool kept = false;
    with_number(number.type.scalar, bytes_of(number), [&](auto from) {
        with_number(wanted, &bits, [&]<class To>(To to) {
            kept = keeps_value<To>(from);
            to = kept ? static_cast<To>(from) : to; // NOLINT(bugprone-signed-char-misuse): it is a number
            std::memcpy(&bits, &to, sizeof to);
        });
    });
    return kept;
}

/// " 2.5", or "" for all but a number.
std::string shown_value(const Argument& argument) {
    std::string text;
    if (argument.type.kind == ArgumentKind::scalar) {
        with_number(argument.type.scalar, bytes_of(argument), [&](auto number) {
            if constexpr (std::is_integral_v<decltype(number)>) {
                text = concat(" ", +number);
            } else {
                std::array<char, 32> digits{};
                std::snprintf(digits.data(), digits.size(), " %.*g",
                              std::numeric_limits<decltype(number)>::digits10 + 1, static_cast<double>(number));
                text = digits.data();
            }
        });
    }
    return text;
}

std::string given_name(const ArgumentType& type) {
    switch (type.kind) {
    case ArgumentKind::buffer:
        return type.scalar == ScalarType::none ? "a pointer" : value_name(type.scalar, 0) + "*";
    case ArgumentKind::null_pointer:
        return "nullptr";
    case ArgumentKind::texture:
        return "a texture";
    case ArgumentKind::surface:
        return "a surface";
    default:
        return value_name(type.scalar, type.size);
    }
}

std::string argument_name(const FunctionState& function, std::size_t index) {
    return concat("argument ", index, " (counting from 0) of ", subject(function));
}

const char* advice(const ArgumentType& wanted, const ArgumentType& given) {
    if (wanted.kind == ArgumentKind::buffer && given.kind == ArgumentKind::buffer) {
        return ": if that is meant, the view's as<T>() changes the type of its elements";
    }
    if (wanted.kind != ArgumentKind::buffer && given.kind == ArgumentKind::scalar) {
        if (wanted.size == 8 && given.size == 4) {
            return ": an int for a size_t, or a float for a double?";
        }
        if (wanted.size == 4 && given.size == 8) {
            return ": a size_t for an int, or a double for a float?";
        }
    }
    return "";
}

[[noreturn]] void reject_type(const FunctionState& function, std::size_t index, const ArgumentType& given,
                              const std::string& value) {
    const auto& [type, name] = (*function.signature)[index];
    std::string wanted_text = printable(name);
    std::string given_text = given_name(given) + value;
    if (type.size != given.size && type.size != 0) {
        wanted_text += concat(name.empty() ? "" : " of ", type.size, " bytes");
        given_text += given.kind == ArgumentKind::structure ? "" : concat(" of ", given.size, " bytes");
    }
    reject(kernel_caller, argument_name(function, index), " takes ", wanted_text, ", but was given ", given_text,
           advice(type, given));
}

[[noreturn]] void reject_value(const FunctionState& function, std::size_t index, std::string_view wanted,
                               const Argument& number) {
    reject(kernel_caller, argument_name(function, index), " takes ", wanted, ", which cannot hold the ",
           given_name(number.type), shown_value(number), " that it was given");
}

void check_count(const FunctionState& function, std::size_t given) {
    if (function.signature && function.signature->size() != given) [[unlikely]] {
        const std::size_t count = function.signature->size();
        reject(kernel_caller, subject(function), " takes ", count, count == 1U ? " argument" : " arguments",
               ", but was given ", given);
    }
}

/// Two integers of one size, which differ in the values that they hold.
bool differ_in_range(const ArgumentType& wanted, const ArgumentType& given) noexcept {
    return wanted.kind == ArgumentKind::scalar && given.kind == ArgumentKind::scalar && wanted.size == given.size &&
           is_integer(wanted.scalar) && is_integer(given.scalar);
}

/// For an argument that does not pass unchanged. An integer never changes its size, since in PTX a wider one may be a
/// pointer, and a program should not depend on what its module was loaded from.
std::uint64_t convert_argument(const FunctionState& function, std::size_t index, const Argument& argument) {
    const auto& [wanted, name] = (*function.signature)[index];
    const ArgumentType& given = argument.type;
    const bool to_floating =
        is_floating(wanted) && given.kind == ArgumentKind::scalar && given.scalar < ScalarType::float16;
    if (!to_floating && !differ_in_range(wanted, given)) {
        reject_type(function, index, given, shown_value(argument));
    }
    std::uint64_t bits = 0;
    if (!convert_number(argument, wanted.scalar, bits)) {
        reject_value(function, index, name, argument);
    }
    return bits;
}

void check_reach(const FunctionState& function, std::size_t index, const Argument& pointer) {
    if (is_out_of_reach(function.module->context(), pointer.handle)) {
        const std::string wanted = function.signature ? (*function.signature)[index].name : "";
        reject(kernel_caller, argument_name(function, index), wanted.empty() ? "" : " takes ", printable(wanted),
               wanted.empty() ? "" : ", but", " was given ", given_name(pointer.type),
               " to host memory that this device cannot reach: copy the data to a Buffer, or page-lock it");
    }
}

} // namespace

std::string value_name(ScalarType type, std::size_t size) {
    constexpr std::array names{"",       "bool",  "int8",   "uint8", "int16",  "uint16", "int32",
                               "uint32", "int64", "uint64", "float", "double", "__half", "__nv_bfloat16"};
    return type == ScalarType::none ? concat("a struct of ", size, " bytes") : names[static_cast<std::size_t>(type)];
}

CheckedArguments::CheckedArguments(const FunctionState& function, Arguments arguments)
    : pointers_{arguments.size() + 1}, converted_{arguments.size()} {
    check_count(function, arguments.size());
    const KernelParameter* parameters = function.signature ? function.signature->data() : nullptr;
    void** pointers = data();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const Argument& argument = arguments[i];
        pointers[i] = const_cast<void*>(bytes_of(argument));
        if (argument.too_narrow != ScalarType::none) [[unlikely]] {
            reject_value(function, i, value_name(argument.too_narrow, 0), argument);
        }
        if (parameters != nullptr && parameters[i].type != argument.type &&
            !passes_unchanged(parameters[i], argument.type)) [[unlikely]] {
            pointers[i] = &(converted_.data()[i] = convert_argument(function, i, argument));
        }
        const ArgumentKind kind = argument.type.kind;
        if (kind == ArgumentKind::buffer && !is_known_reachable(argument)) [[unlikely]] {
            check_reach(function, i, argument);
        } else if (kind == ArgumentKind::texture || kind == ArgumentKind::surface) [[unlikely]] {
            require_same_context(function.module->context(), (*argument.owner)->context(), kernel_caller,
                                 "the kernel and a texture or surface among its arguments");
        }
    }
    // A driver that cannot count the parameters then meets a null pointer, not a wild one, for a forgotten argument.
    pointers[arguments.size()] = nullptr;
}

bool check_types(const FunctionState& function, std::span<const ArgumentType> types) {
    check_count(function, types.size());
    bool every_value = true;
    for (std::size_t i = 0; function.signature && i < types.size(); ++i) {
        const KernelParameter& wanted = (*function.signature)[i];
        if (passes_unchanged(wanted, types[i])) {
            continue;
        }
        if (!differ_in_range(wanted.type, types[i])) {
            reject_type(function, i, types[i], "");
        }
        every_value = false;
    }
    return every_value;
}

} // namespace cushim::detail
