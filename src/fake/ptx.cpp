// Reads the declarations of a PTX module.
#include "fake/image.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace cushim::fake {
namespace {

class PtxReader {
public:
    explicit PtxReader(std::string_view text) : text_{text} { take(); }

    Image read() {
        if (text_.find(".version") == std::string_view::npos) {
            throw BadImage{CUDA_ERROR_INVALID_IMAGE};
        }
        if (token_ != ".version") {
            reject("Missing .version directive at start of file");
        }
        bool external = false;
        while (!token_.empty()) {
            const std::string_view word = take();
            if (word == ".target") {
                read_target();
            } else if (word == ".entry") {
                read_kernel();
            } else if ((word == ".global" || word == ".const") && !external) {
                read_global();
            } else if (word == "{") {
                read_body();
            } else if (word == "}") {
                reject("Parsing error near '}'");
            }
            external = word == ".extern";
        }
        if (image_.arch == 0) {
            reject("Missing .target directive");
        }
        return image_;
    }

private:
    struct Variable {
        std::string name{};
        std::size_t element = 0;
        std::size_t size = 0;
        std::size_t alignment = 0;
    };

    [[noreturn]] void reject(const std::string& why) const {
        const auto line = 1 + std::count(text_.begin(), text_.begin() + static_cast<std::ptrdiff_t>(at_), '\n');
        throw BadImage{CUDA_ERROR_INVALID_PTX,
                       "ptxas application ptx input, line " + std::to_string(line) + "; fatal   : " + why};
    }

    static bool in_word(char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' ||
               letter == '%' || letter == '-';
    }

    void skip_past(std::string_view end, std::size_t from) {
        const std::size_t found = text_.find(end, from);
        at_ = found == std::string_view::npos ? text_.size() : found + end.size();
    }

    void skip_blanks() {
        while (at_ < text_.size()) {
            if (text_.substr(at_, 2) == "//") {
                skip_past("\n", at_);
            } else if (text_.substr(at_, 2) == "/*") {
                skip_past("*/", at_ + 2);
            } else if (std::isspace(static_cast<unsigned char>(text_[at_])) != 0) {
                ++at_;
            } else {
                return;
            }
        }
    }

    /// Gives the current token and moves on. The token at the end is empty.
    std::string_view take() {
        const std::string_view taken = token_;
        skip_blanks();
        const std::size_t start = at_;
        if (at_ < text_.size()) {
            const char first = text_[at_++];
            if (first == '"') {
                skip_past("\"", at_);
            } else if (first == '.' || in_word(first)) {
                while (at_ < text_.size() && in_word(text_[at_])) {
                    ++at_;
                }
            }
        }
        token_ = text_.substr(start, at_ - start);
        return taken;
    }

    std::string_view take_more() {
        if (token_.empty()) {
            reject("Parsing error near end of file");
        }
        return take();
    }

    bool accept(std::string_view expected) {
        const bool found = token_ == expected;
        if (found) {
            take();
        }
        return found;
    }

    void expect(std::string_view expected) {
        if (!accept(expected)) {
            reject("Parsing error near '" + std::string{token_} + "': syntax error");
        }
    }

    static std::size_t leading_number(std::string_view digits) {
        std::uint32_t value = 0;
        std::from_chars(digits.data(), digits.data() + digits.size(), value);
        return value;
    }

    void read_target() {
        const std::string_view target = take_more();
        if (target.starts_with("sm_") || target.starts_with("compute_")) {
            image_.arch = static_cast<int>(leading_number(target.substr(target.find('_') + 1)));
        }
    }

    Variable read_variable() {
        Variable variable;
        std::size_t count = 1;
        bool pointer = false; // After .ptr, an alignment is the target's.
        while (token_.starts_with('.')) {
            const std::string_view word = take();
            pointer = pointer || word == ".ptr";
            if (word == ".align") {
                const std::size_t alignment = leading_number(take_more());
                variable.alignment = pointer ? variable.alignment : alignment;
            } else if (word == ".attribute") {
                while (take_more() != ")") {
                }
            } else if (word.size() > 2 && leading_number(word.substr(2)) != 0) {
                if (word[1] == 'v') {
                    count = leading_number(word.substr(2));
                } else {
                    variable.element = leading_number(word.substr(2)) / 8;
                }
            }
        }
        variable.name = take_more();
        variable.alignment = std::max({variable.alignment, variable.element * count, std::size_t{1}});
        while (accept("[")) {
            count *= token_ == "]" ? 0 : leading_number(take_more());
            expect("]");
        }
        variable.size = variable.element * count;
        return variable;
    }

    /// Reads up to the closing brace, and gives the static shared memory that was declared.
    std::size_t read_body() {
        std::size_t shared_bytes = 0;
        std::string_view previous = "{";
        for (int depth = 1; depth > 0;) {
            const std::string_view word = take_more();
            depth += word == "{" ? 1 : word == "}" ? -1 : 0;
            if (word == ".shared" && (previous == ";" || previous == "{")) {
                shared_bytes += read_variable().size;
            }
            previous = word;
        }
        return shared_bytes;
    }

    void read_kernel() {
        KernelInfo kernel{.name = std::string{take_more()}};
        if (accept("(") && !accept(")")) {
            std::size_t offset = 0;
            do {
                expect(".param");
                const Variable variable = read_variable();
                if (variable.size == 0) {
                    reject("Parameter '" + variable.name + "' has no size");
                }
                offset = (offset + variable.alignment - 1) / variable.alignment * variable.alignment;
                kernel.parameters.push_back({offset, variable.size});
                offset += variable.size;
            } while (accept(","));
            expect(")");
        }
        while (!accept("{")) {
            const std::string_view word = take_more();
            if (word == ";") {
                return;
            }
            if (word == ".pragma") {
                take_more();
                expect(";");
            } else if (word == ".reqnctapercluster") {
                for (int& size : kernel.cluster) {
                    size = &size == kernel.cluster.data() || accept(",") ? static_cast<int>(leading_number(take_more()))
                                                                         : 1;
                }
            } else if (word == ".maxntid" || word == ".reqntid") {
                for (kernel.most_threads = leading_number(take_more()); accept(",");) {
                    kernel.most_threads *= leading_number(take_more());
                }
            }
        }
        kernel.shared_bytes = read_body();
        image_.kernels.push_back(std::move(kernel));
    }

    void read_global() {
        const Variable variable = read_variable();
        GlobalInfo global{.name = variable.name, .size = variable.size};
        for (std::string word; (word = take_more()) != ";";) {
            if (word[0] != '-' && std::isdigit(static_cast<unsigned char>(word[0])) == 0) {
                continue;
            }
            const bool float_bits = word.size() > 2 && word[0] == '0' && std::strchr("fFdD", word[1]) != nullptr;
            std::uint64_t bits = std::strtoull(word.c_str() + (float_bits ? 2 : 0), nullptr, float_bits ? 16 : 0);
            for (std::size_t byte = 0; byte < variable.element; ++byte, bits >>= 8) {
                global.initial.push_back(static_cast<std::byte>(bits));
            }
        }
        global.size = std::max(global.size, global.initial.size());
        if (global.size != 0) {
            image_.globals.push_back(std::move(global));
        }
    }

    std::string_view text_;
    std::size_t at_ = 0;
    std::string_view token_;
    Image image_{.is_ptx = true};
};

} // namespace

Image read_ptx(std::string_view text) {
    return PtxReader{text.substr(0, text.find('\0'))}.read();
}

} // namespace cushim::fake
