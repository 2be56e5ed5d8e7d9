// What is known of a kernel's parameters, and how it is read from C++ text.
#pragma once

#include <cushim/detail/argument_type.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cushim::detail {

struct KernelParameter {
    /// A `structure` is any type of which only the size is known, and size 0 is unknown. A `scalar` of type `none` is
    /// an integer or a pointer, which PTX declares alike.
    ArgumentType type{};
    /// As the source of the knowledge spells it, or "".
    std::string name{};
};

using Signature = std::vector<KernelParameter>;
/// By symbol.
using Signatures = std::unordered_map<std::string, Signature>;

/// The type that a demangler spells so.
[[nodiscard]] ArgumentType type_named(std::string_view type);

/// Whether a type that is no known number is surely a class or an enum. `Traits::type` could be any.
[[nodiscard]] bool is_class_name(std::string_view type);

/// Reads a list of types as a demangler writes it. None if its brackets do not pair up.
[[nodiscard]] std::optional<Signature> parse_signature(std::string_view types);

/// None unless the symbol is that of a C++ function.
[[nodiscard]] std::optional<Signature> signature_in_symbol(const std::string& symbol);

/// Adds what `more` knows better. It is ignored if it contradicts the count or a size.
void refine(Signature& known, const Signature& more);

} // namespace cushim::detail
