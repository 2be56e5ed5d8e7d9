#include "image/signature.hpp"

#include "base/text.hpp"
#include "platform/demangle.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

/// Device code has the host's sizes, and the host's sign for `char`.
constexpr std::array<std::pair<std::string_view, ArgumentType>, 24> number_types{{
    {"bool", type_of_value<bool>()},
    {"char", type_of_value<char>()},
    {"signed char", type_of_value<signed char>()},
    {"unsigned char", type_of_value<unsigned char>()},
    {"short", type_of_value<short>()},
    {"unsigned short", type_of_value<unsigned short>()},
    {"int", type_of_value<int>()},
    {"unsigned int", type_of_value<unsigned>()},
    {"long", type_of_value<long>()},
    {"unsigned long", type_of_value<unsigned long>()},
    {"long long", type_of_value<long long>()},
    {"unsigned long long", type_of_value<unsigned long long>()},
    {"wchar_t", type_of_value<wchar_t>()},
    {"char8_t", type_of_value<char8_t>()},
    {"char16_t", type_of_value<char16_t>()},
    {"char32_t", type_of_value<char32_t>()},
    {"float", type_of_value<float>()},
    {"double", type_of_value<double>()},
    {"__half", {ArgumentKind::scalar, ScalarType::float16, 2}},
    {"__nv_bfloat16", {ArgumentKind::scalar, ScalarType::bfloat16, 2}},
    // As read from PTX.
    {"an integer (.u8)", {ArgumentKind::scalar, ScalarType::none, 1}},
    {"an integer (.u16)", {ArgumentKind::scalar, ScalarType::none, 2}},
    {"an integer (.u32)", {ArgumentKind::scalar, ScalarType::none, 4}},
    {"a pointer or an integer (.u64)", {ArgumentKind::scalar, ScalarType::none, 8}},
}};

std::string_view without_qualifiers(std::string_view type) {
    for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
        if (type.ends_with(qualifier)) {
            type.remove_suffix(qualifier.size());
        }
    }
    return type;
}

ArgumentType number_named(std::string_view type) {
    const auto* found =
        std::find_if(number_types.begin(), number_types.end(), [&](const auto& known) { return known.first == type; });
    return found != number_types.end() ? found->second : ArgumentType{};
}

int precision(const ArgumentType& type) {
    if (type.kind == ArgumentKind::structure) {
        return 0;
    }
    if (type.scalar != ScalarType::none) {
        return 3;
    }
    return type.kind == ArgumentKind::buffer ? 2 : 1;
}

} // namespace

ArgumentType type_named(std::string_view type) {
    type = without_qualifiers(type);
    // A pointer to an array is spelled "float (*) [4]".
    const std::size_t array = type.ends_with(']') ? type.rfind(" (*") : std::string_view::npos;
    const std::size_t star = type.ends_with('*') ? type.size() - 1 : array;
    if (star == std::string_view::npos) {
        return number_named(type);
    }
    const std::string_view element = without_qualifiers(type.substr(0, star));
    return pointer_to(element.ends_with('*') ? ScalarType::uint64 : number_named(element).scalar);
}

bool is_class_name(std::string_view type) {
    const bool one_word = !type.empty() && std::all_of(type.begin(), type.end(), is_word);
    return type.ends_with('>') || (one_word && !type.starts_with("_Float"));
}

std::optional<Signature> parse_signature(std::string_view types) {
    Signature signature;
    std::ptrdiff_t parentheses = 0;
    std::ptrdiff_t angles = 0;
    for (std::size_t start = 0, at = 0; at <= types.size(); ++at) {
        const char c = at < types.size() ? types[at] : ',';
        if (c == '(' || c == ')') {
            parentheses += c == '(' ? 1 : -1;
        } else if (parentheses == 0 && (c == '<' || c == '>')) {
            angles += c == '<' ? 1 : -1;
        } else if (parentheses == 0 && angles == 0 && c == ',') {
            // An empty parameter pack leaves a comma behind.
            if (const std::string_view type = trim(types.substr(start, at - start)); !type.empty()) {
                signature.push_back({type_named(type), std::string{type}});
            }
            start = at + 1;
        }
    }
    return parentheses == 0 && angles == 0 ? std::optional{std::move(signature)} : std::nullopt;
}

std::optional<Signature> signature_in_symbol(const std::string& symbol) {
    const std::string function = platform::demangle(symbol);
    if (!function.ends_with(')')) {
        return std::nullopt;
    }
    std::size_t depth = 0;
    for (std::size_t at = function.size(); at-- > 0;) {
        depth += function[at] == ')' ? 1 : 0;
        if (function[at] == '(' && --depth == 0) {
            return parse_signature(std::string_view{function}.substr(at + 1, function.size() - at - 2));
        }
    }
    return std::nullopt;
}

void refine(Signature& known, const Signature& more) {
    const auto sizes_agree = [](const KernelParameter& a, const KernelParameter& b) {
        return a.type.size == b.type.size || a.type.size == 0 || b.type.size == 0;
    };
    if (!std::equal(known.begin(), known.end(), more.begin(), more.end(), sizes_agree)) {
        return;
    }
    for (std::size_t i = 0; i < known.size(); ++i) {
        const std::size_t size = std::max(known[i].type.size, more[i].type.size);
        if (precision(more[i].type) >= precision(known[i].type) && !more[i].name.empty()) {
            known[i] = more[i];
        }
        known[i].type.size = size;
    }
}

} // namespace cushim::detail
