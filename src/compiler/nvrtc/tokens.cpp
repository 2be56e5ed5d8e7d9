#include "compiler/nvrtc/tokens.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == std::string_view::npos ? text.size() : at + end.size();
}

/// The length up to and with `close`, or up to the end of the line, when a backslash hides the next character.
std::size_t escaped_length(std::string_view text, char close) {
    std::size_t at = 1;
    while (at < text.size() && text[at] != close && text[at] != '\n') {
        at += text[at] == '\\' ? 2U : 1U;
    }
    return std::min(at < text.size() && text[at] != '\n' ? at + 1 : at, text.size());
}

/// The length of the comment, blank or joined line end that begins the text, or 0.
std::size_t blank_length(std::string_view text) {
    if (text[0] == '/') {
        if (text.starts_with("/*")) {
            return length_through(text, "*/", 2);
        }
        return text.starts_with("//") ? escaped_length(text, '\n') : 0;
    }
    if (text[0] == '\\') {
        return text.starts_with("\\\n") ? 2 : 0;
    }
    return is_space(text[0]) && text[0] != '\n' ? 1 : 0;
}

std::size_t word_length(std::string_view text) {
    std::size_t end = 1;
    while (end < text.size() && (is_word(text[end]) || (text[end] == '\'' && is_digit(text[0])))) {
        ++end;
    }
    const std::string_view word = text.substr(0, end);
    if (end == text.size() || text[end] != '"' ||
        (word != "R" && word != "u8R" && word != "uR" && word != "UR" && word != "LR")) {
        return end;
    }
    const std::string_view delimiter = text.substr(end + 1, 17);
    const std::size_t open = delimiter.find('(');
    return open == std::string_view::npos ? end
                                          : length_through(text, concat(')', delimiter.substr(0, open), '"'), end + 2);
}

std::size_t token_length(std::string_view text, const Line& before) {
    const char first = text[0];
    if (is_word(first)) {
        return word_length(text);
    }
    const bool is_included = before.tokens.size() == 2 && before.is_include();
    const bool may_be_tested = !before.tokens.empty() && before.tokens.back() == "(";
    if ((first == '"' && is_included) || (first == '<' && (is_included || may_be_tested))) {
        const std::size_t end = text.find_first_of(first == '"' ? "\"\n" : "><\n", 1);
        return end != std::string_view::npos && is_header_name(text.substr(0, end + 1)) ? end + 1 : 1;
    }
    if (first == '"' || first == '\'') {
        return escaped_length(text, first);
    }
    return (first == '%' && text.starts_with("%:")) || (first == '<' && text.starts_with("<<")) ? 2 : 1;
}

bool is_one_of(std::string_view token, std::string_view characters) {
    return token.size() == 1 && characters.find(token[0]) != std::string_view::npos;
}

/// NVRTC does not check its stack. It recurses for each open bracket, each prefix operator, and each link of a chain
/// that nests to the right: `a ? b : c ? ...`, `a = b = ...`, `(int)(int)...` and `if ... else if ...`.
class Nesting {
public:
    std::size_t depth_after(const Line& line, std::size_t at) {
        const std::string_view token = line[at];
        // A "<" that is still open here was a comparison.
        while (open_.back().bracket == '<' && is_one_of(token, ")]};&|?")) {
            close();
        }
        if ((at == 0 && !line.directive().empty()) || (is_one_of(previous_, ";,}") && token != "else")) {
            depth_ = open_.back().depth;
        }
        const bool assigns = token == "=" && line[at + 1] != "=" && !is_one_of(previous_, "=!<>");
        const bool controls = token == "if" || token == "for" || token == "while" || token == "do";
        depth_ += assigns || controls || token == "?" || (token == "(" && previous_ == ")") ? 1U : 0U;
        if (is_one_of(token, "([{<")) {
            open_.push_back({token[0], ++depth_});
        } else if (open_.size() > 1 && (is_one_of(token, ")]}") || (token == ">" && open_.back().bracket == '<'))) {
            close();
        }
        prefixes_ = is_one_of(token, "!~+-*&") ? prefixes_ + 1 : 0;
        previous_ = token;
        return depth_ + prefixes_;
    }

private:
    struct Level {
        char bracket{};
        /// Just inside the bracket.
        std::size_t depth{};
    };

    void close() {
        depth_ = open_.back().depth - 1;
        open_.pop_back();
    }

    std::vector<Level> open_{Level{}};
    std::size_t depth_{};
    std::size_t prefixes_{};
    std::string_view previous_;
};

} // namespace

void for_each_line(std::string_view text, const std::function<void(const Line&)>& visit) {
    constexpr std::size_t piece = 4096;
    Line line;
    while (!text.empty()) {
        std::size_t length = blank_length(text);
        const bool ends_line = text[0] == '\n';
        if (length == 0 && !ends_line) {
            length = token_length(text, line);
            line.tokens.push_back(text.substr(0, length));
        }
        text.remove_prefix(ends_line ? 1 : length);
        if (!line.tokens.empty() &&
            (ends_line || text.empty() || (line.tokens.size() >= piece && line.directive().empty()))) {
            visit(line);
            line.tokens.clear();
        }
    }
}

bool is_header_name(std::string_view token) {
    return token.size() > 2 && token.find('\n') == std::string_view::npos &&
           ((token.front() == '"' && token.back() == '"') || (token.front() == '<' && token.back() == '>'));
}

std::string too_large() {
    return concat("is larger than the limit of ", largest_text >> 20U, " MiB");
}

std::string limit_passed(std::string_view text) {
    if (text.size() > largest_text) {
        return too_large();
    }
    Nesting nesting;
    bool too_deep = false;
    const auto count = [&](const Line& line) {
        for (std::size_t at = 0; at < line.tokens.size(); ++at) {
            too_deep = too_deep || nesting.depth_after(line, at) > deepest_nesting;
        }
    };
    if (text.size() > deepest_nesting) {
        for_each_line(text, count);
    }
    return too_deep ? concat("is nested deeper than the limit of ", deepest_nesting, " levels") : "";
}

} // namespace cushim::detail
