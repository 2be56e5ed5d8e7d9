#include "image/ptx.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <charconv>

namespace cushim::detail {
namespace {

/// Takes a word, a directive, a quoted string or one other character off the front. Empty at the end.
std::string_view next_token(std::string_view& text) {
    text = skip_comments(text);
    std::size_t length = std::min<std::size_t>(1, text.size());
    if (text.starts_with('"')) {
        length = std::min(text.find_first_of("\"\n", 1), text.size() - 1) + 1;
    } else if (length != 0 && (is_word(text[0]) || text[0] == '.' || text[0] == '%')) {
        length = static_cast<std::size_t>(std::find_if_not(text.begin() + 1, text.end(), is_word) - text.begin());
    }
    const std::string_view token = text.substr(0, length);
    text.remove_prefix(length);
    return token;
}

/// 0 for all but a plain decimal number.
std::size_t decimal(std::string_view digits) {
    std::size_t value = 0;
    const char* end = digits.data() + digits.size();
    return !digits.starts_with('0') && std::from_chars(digits.data(), digits.data() + digits.size(), value).ptr == end
               ? value
               : 0;
}

/// Adds to the parameter what one token of its declaration tells. `previous` is the token before.
void read_parameter_token(std::string_view previous, std::string_view token, KernelParameter& parameter) {
    ArgumentType& type = parameter.type;
    const std::size_t bits = token.size() > 2 && token[0] == '.' ? decimal(token.substr(2)) : 0;
    if (previous == "[") {
        // A struct or a vector.
        parameter = {.type = {.size = type.size * decimal(token)}};
    } else if (token == ".ptr") {
        type.kind = ArgumentKind::buffer;
        parameter.name = "a pointer";
    } else if (token == ".f32" || token == ".f64") {
        parameter.name = token == ".f32" ? "float" : "double";
        type = type_named(parameter.name);
    } else if (bits != 0 && (token[1] == 'u' || token[1] == 's')) {
        parameter.name = concat(bits == 64 ? "a pointer or an integer (.u" : "an integer (.u", bits, ")");
        type = type_named(parameter.name);
    } else if (bits != 0) {
        // Compilers for the newest GPUs declare floats as bits too.
        type.size = bits / 8;
    }
}

/// The list of parameters that starts the text, if there is one.
Signature read_parameter_list(std::string_view text) {
    Signature signature;
    std::string_view previous = next_token(text);
    if (previous != "(") {
        return signature;
    }
    for (std::string_view token; !(token = next_token(text)).empty() && token != "(" && token != ")";
         previous = token) {
        if (token == ".param") {
            signature.emplace_back();
        } else if (!signature.empty()) {
            read_parameter_token(previous, token, signature.back());
        }
    }
    return signature;
}

} // namespace

std::string_view skip_comments(std::string_view text) {
    for (;;) {
        while (!text.empty() && is_space(text.front())) {
            text.remove_prefix(1);
        }
        if (!text.starts_with("//") && !text.starts_with("/*")) {
            return text;
        }
        const std::string_view closer = text[1] == '/' ? "\n" : "*/";
        const std::size_t end = text.find(closer, 2);
        text.remove_prefix(end == std::string_view::npos ? text.size() : end + closer.size());
    }
}

bool read_ptx(std::string_view text, const std::function<void(std::string_view, const Signature&)>& found) {
    std::size_t depth = 0;
    while (!text.empty() && depth <= most_ptx_nesting) {
        const std::string_view token = next_token(text);
        if (token == ".entry") {
            const std::string_view symbol = next_token(text);
            found(symbol, read_parameter_list(text));
        } else if (token == "(" || token == "[" || token == "{") {
            ++depth;
        } else if (depth != 0 && (token == ")" || token == "]" || token == "}")) {
            --depth;
        }
    }
    return depth <= most_ptx_nesting;
}

} // namespace cushim::detail
