#include "math/tensor/einsum_text.hpp"

#include "status/reject.hpp"

#include <algorithm>
#include <map>

namespace cushim::detail {
namespace {

/// Stands for "..." until that is expanded. The axes that it covers count up from here, from the right.
constexpr std::int32_t dots = 256;

struct Label {
    std::int32_t mode;
    std::size_t at;
};

struct Term {
    std::size_t at;
    std::vector<Label> labels{};

    [[nodiscard]] auto find(std::int32_t mode) const {
        return std::find_if(labels.begin(), labels.end(), [&](const Label& label) { return label.mode == mode; });
    }
    [[nodiscard]] bool has(std::int32_t mode) const { return find(mode) != labels.end(); }
};

std::string label_text(std::int32_t mode) {
    return mode >= dots ? "an axis of \"...\"" : concat('\'', static_cast<char>(mode), '\'');
}

class Reader {
public:
    Reader(std::string_view text, std::span<const Shape> shapes) : text_{text}, shapes_{shapes} {}

    std::vector<std::vector<std::int32_t>> read() {
        split();
        const std::size_t inputs = shapes_.size() - 1;
        const std::size_t named = terms_.size() - (has_arrow_ ? 1 : 0);
        if (named != inputs) {
            fault(named > inputs ? terms_[inputs].at - 1 : inputs_end_, "the text has ", named,
                  named == 1 ? " input" : " inputs", ", but the call has ", inputs, " before its output");
        }
        for (std::size_t index = 0; index < inputs; ++index) {
            match_input(index);
        }
        if (!has_arrow_) {
            imply_output();
        }
        match_output();

        std::vector<std::vector<std::int32_t>> modes(terms_.size());
        for (std::size_t index = 0; index < terms_.size(); ++index) {
            for (const Label& label : terms_[index].labels) {
                modes[index].push_back(label.mode);
            }
        }
        return modes;
    }

private:
    struct Use {
        std::size_t extent;
        std::size_t first_term;
        std::size_t count;
    };

    template <class... Parts>
    [[noreturn]] void fault(std::size_t at, const Parts&... parts) const {
        reject(einsum_caller, "in \"", printable(text_), "\" at column ", at + 1, ": ", parts...);
    }

    [[nodiscard]] const char* name_of(std::size_t index) const noexcept {
        return index + 1 == shapes_.size() ? "the output" : index == 0 ? "A" : "B";
    }

    void split() {
        terms_.push_back({0});
        for (std::size_t at = 0; at < text_.size(); ++at) {
            const char c = text_[at];
            if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
                terms_.back().labels.push_back({c, at});
            } else if (text_.substr(at, 3) == "...") {
                if (terms_.back().has(dots)) {
                    fault(at, "a second \"...\" in one operand");
                }
                terms_.back().labels.push_back({dots, at});
                at += 2;
            } else if (c == ',' || text_.substr(at, 2) == "->") {
                if (has_arrow_) {
                    fault(at, "there is only one output");
                }
                if (c == '-') {
                    has_arrow_ = true;
                    inputs_end_ = at++;
                }
                terms_.push_back({at + 1});
            } else if (c != ' ') {
                fault(at, "expected a letter, \",\", \"->\" or \"...\"");
            }
        }
    }

    static void expand_dots(Term& term, std::size_t count) {
        const auto place = term.find(dots);
        const std::size_t at = place->at;
        auto next = term.labels.erase(place);
        for (std::size_t from_right = 0; from_right < count; ++from_right) {
            next = term.labels.insert(next, {dots + static_cast<std::int32_t>(from_right), at});
        }
    }

    void require_rank(std::size_t index) const {
        const Term& term = terms_[index];
        if (term.labels.size() != shapes_[index].rank()) {
            fault(term.at, "the text gives ", name_of(index), " ", term.labels.size(), " axes, but it has ",
                  shapes_[index].rank());
        }
    }

    void require_extent(std::size_t index, std::size_t axis, const Use& use) const {
        const Label& label = terms_[index].labels[axis];
        if (shapes_[index].extent(axis) != use.extent) {
            fault(label.at, label_text(label.mode), " has extent ", shapes_[index].extent(axis), " in ", name_of(index),
                  ", but ", use.extent, " in ", name_of(use.first_term));
        }
    }

    void match_input(std::size_t index) {
        Term& term = terms_[index];
        const Shape& shape = shapes_[index];
        if (term.has(dots)) {
            const std::size_t covered = shape.rank() - std::min(shape.rank(), term.labels.size() - 1);
            expand_dots(term, covered);
            most_covered_ = std::max(most_covered_, covered);
        }
        require_rank(index);
        for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
            Use& use = uses_.try_emplace(term.labels[axis].mode, Use{shape.extent(axis), index, 0}).first->second;
            require_extent(index, axis, use);
            ++use.count;
        }
    }

    /// The axes of "...", and then the letters that occur once, in the order of their codes.
    void imply_output() {
        Term output{text_.size(), {{dots, text_.size()}}};
        for (const auto& [mode, use] : uses_) {
            if (mode < dots && use.count == 1) {
                output.labels.push_back({mode, text_.size()});
            }
        }
        terms_.push_back(std::move(output));
    }

    void match_output() {
        Term& term = terms_.back();
        if (term.has(dots)) {
            expand_dots(term, most_covered_);
        } else if (most_covered_ > 0) {
            fault(term.at, "the inputs have axes under \"...\", so the output needs it too");
        }
        for (const Label& label : term.labels) {
            if (&*term.find(label.mode) != &label) {
                fault(label.at, "the output has ", label_text(label.mode), " twice");
            }
            if (!uses_.contains(label.mode)) {
                fault(label.at, label_text(label.mode), " is in no input");
            }
        }
        require_rank(terms_.size() - 1);
        for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
            require_extent(terms_.size() - 1, axis, uses_.at(term.labels[axis].mode));
        }
    }

    std::string_view text_;
    std::span<const Shape> shapes_;
    std::vector<Term> terms_;
    bool has_arrow_{false};
    std::size_t inputs_end_{text_.size()};
    std::size_t most_covered_{0};
    std::map<std::int32_t, Use> uses_;
};

} // namespace

std::vector<std::vector<std::int32_t>> read_einsum(std::string_view text, std::span<const Shape> shapes) {
    return Reader{text, shapes}.read();
}

} // namespace cushim::detail
