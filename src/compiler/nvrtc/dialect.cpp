#include "compiler/nvrtc/dialect.hpp"

#include "base/text.hpp"
#include "compiler/nvrtc/header_search.hpp"
#include "compiler/nvrtc/installed_headers.hpp"
#include "compiler/nvrtc/tokens.hpp"
#include "compiler/standard/headers.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace cushim::detail {
namespace {

using ScannedText = HeaderSearch::Text;

/// nvcc reads cuda_runtime.h before every file, which brings most of these, and the host's headers bring the rest with
/// each other.
constexpr std::array<std::string_view, 15> implicit_headers{
    "stddef.cuh", "climits.cuh",   "cfloat.cuh", "stdint.cuh",      "types.cuh",
    "cmath.cuh",  "cstdlib.cuh",   "cstdio.cuh", "cstring.cuh",     "ctime.cuh",
    "swap.cuh",   "algorithm.cuh", "limits.cuh", "type_traits.cuh", "utility.cuh"};
/// The last ones need cuda::std, so a slip such as an undeclared `value` must not lead to them.
constexpr std::size_t implicit_without_cccl = 13;

/// The first of those texts that spells a name declares it, unless it is a keyword, a member or a reserved name.
bool spells(std::string_view file, std::string_view name) {
    const std::string_view text = standard_header_file(file)->text;
    bool found = false;
    if (text.find(name) != std::string_view::npos) {
        for_each_line(text, [&](const Line& line) {
            found = found || std::find(line.tokens.begin(), line.tokens.end(), name) != line.tokens.end();
        });
    }
    return found;
}

/// The words that follow each `before` in the log.
std::vector<std::string_view> words_after(std::string_view log, std::string_view before) {
    std::vector<std::string_view> words;
    for (std::size_t at = 0; (at = log.find(before)) != std::string_view::npos;) {
        log.remove_prefix(at + before.size());
        words.emplace_back(log.begin(), std::find_if_not(log.begin(), log.end(), is_word));
    }
    return words;
}

std::size_t count_definitions(const std::deque<ScannedText>& texts, std::string_view macro) {
    std::size_t count = 0;
    for (const ScannedText& text : texts) {
        if (text.text.find(macro) != std::string::npos) {
            for_each_line(text.text, [&](const Line& line) {
                count += line.directive() == "define" && line[2] == macro ? 1U : 0U;
            });
        }
    }
    return count;
}

/// Where the header names are that no conditional can skip, other than an include guard.
std::set<const char*> unconditional_includes(const ScannedText& text, const std::deque<ScannedText>& texts) {
    std::set<const char*> names;
    std::string_view guard;
    int lines = 0;
    int depth = 0;
    for_each_line(text.text, [&](const Line& line) {
        const std::string_view directive = line.directive();
        lines += line.tokens.empty() ? 0 : 1;
        if (directive.starts_with("if")) {
            ++depth;
            guard = lines == 1 && directive == "ifndef" ? line[2] : guard;
        } else if (directive == "endif") {
            depth = std::max(depth - 1, 0);
        } else if (directive.starts_with("el")) {
            depth = std::max(depth, 1);
        } else if (lines == 2 && directive == "define" && line[2] == guard && line[3].empty() &&
                   !guard.starts_with("__CUDA") && count_definitions(texts, guard) == 1) {
            depth = 0;
        } else if (directive == "include" && depth == 0) {
            names.insert(line[2].data());
        }
    });
    return names;
}

} // namespace

/// What the header names in the user's own texts show before any compile.
class Dialect::Survey {
public:
    Survey(const Request& request, std::span<const std::string> installed_dirs)
        : search_{request, installed_dirs}, installed_dirs_{installed_dirs} {}

    /// Whether the program cannot compile without the standard headers.
    [[nodiscard]] bool surely_needs_standard_header() const {
        if (!any_include([&](std::string_view name, const ScannedText* found) { return lacks(name, found); })) {
            return false;
        }
        std::vector<const ScannedText*> reached{&search_.texts().front()};
        for (std::size_t i = 0; i < reached.size(); ++i) {
            const ScannedText& text = *reached[i];
            const std::set<const char*> sure = unconditional_includes(text, search_.texts());
            for (const auto& [name, found] : text.includes) {
                if (!sure.contains(name.data())) {
                    continue;
                }
                if (lacks(name.substr(1, name.size() - 2), found)) {
                    return true;
                }
                if (found != nullptr && std::find(reached.begin(), reached.end(), found) == reached.end()) {
                    reached.push_back(found);
                }
            }
        }
        return false;
    }

    [[nodiscard]] bool names_cccl() const {
        return any_include([&](std::string_view name, const ScannedText* found) {
            return found != nullptr && !name.starts_with("nv/") &&
                   (is_cccl_header(name) || name.starts_with("cooperative_groups"));
        });
    }

    [[nodiscard]] bool asks_about_platform() const {
        constexpr std::array macros{"__GNUC__",   "__NVCC__", "__linux__",  "__unix__",
                                    "__WORDSIZE", "_ORDER_",  "__x86_64__", "__aarch64__"};
        return std::any_of(search_.texts().begin(), search_.texts().end(), [&](const ScannedText& text) {
            return std::any_of(macros.begin(), macros.end(),
                               [&](const char* macro) { return text.text.find(macro) != std::string::npos; });
        });
    }

private:
    [[nodiscard]] bool lacks(std::string_view name, const ScannedText* found) const {
        const bool is_installed = found != nullptr && is_installed_header(found->path, installed_dirs_);
        return (found == nullptr || is_installed) && standard_header_named(name) != nullptr;
    }

    template <class Test>
    [[nodiscard]] bool any_include(Test test) const {
        return std::any_of(search_.texts().begin(), search_.texts().end(), [&](const ScannedText& text) {
            return std::any_of(text.includes.begin(), text.includes.end(), [&](const auto& include) {
                return test(include.first.substr(1, include.first.size() - 2), include.second);
            });
        });
    }

    HeaderSearch search_;
    std::span<const std::string> installed_dirs_;
};

Dialect::Dialect(const Request& request, std::vector<std::string> installed_dirs)
    : given_{request}, installed_dirs_{std::move(installed_dirs)} {
    if (!may_use_headers(request)) {
        return;
    }
    if (const Survey survey{request, installed_dirs_}; survey.surely_needs_standard_header()) {
        add_standard_headers(survey);
    }
}

bool Dialect::learn_from(std::string_view log) {
    const auto says = [&](std::string_view words) { return log.find(words) != std::string_view::npos; };
    // Whichever header it is: where NVIDIA's are in /usr/include, the host's <stdint.h> is found and its parts are not.
    bool is_new = says("open source file \"") && add_standard_headers();
    if (says("-default-device")) {
        is_new = default_to_device() || is_new;
    }
    if (says("explicitly marked as a __host__ function")) {
        default_to_device();
        is_new = pre_include("host.cuh") || is_new;
    }
    if (has_standard_headers() && says("invalid redeclaration of type name")) {
        for (const auto& [sign, file] : {std::pair{"cuda/std/", "cccl.cuh"},
                                         {"cuda_pipeline_helpers.h", "pipeline.cuh"},
                                         {"cuda_awbarrier_helpers.h", "awbarrier.cuh"}}) {
            is_new = (says(sign) && pre_include(file)) || is_new;
        }
    }
    if (says("runtime APIs are not declared") || (has_default_device() && says("identifier \"cuda"))) {
        is_new = pre_include("launch.cuh") || is_new;
    }
    for (const std::string_view name : words_after(log, "identifier \"")) {
        is_new = declare(name, std::array{std::string_view{"dependent_launch.cuh"}}) || is_new;
    }
    for (const std::string_view before :
         {"identifier \"", "global scope has no \"", "\"std\" has no member \"", "\"std\" has no member class \""}) {
        const std::size_t count = before.starts_with('"') ? implicit_headers.size() : implicit_without_cccl;
        for (const std::string_view name : words_after(log, before)) {
            is_new = declare(name, std::span{implicit_headers}.first(count)) || is_new;
        }
    }
    for (const std::string_view name : words_after(log, "instance of overloaded function \"")) {
        is_new = declare(name, std::array{std::string_view{"cmath.cuh"}}) || is_new;
    }
    if (says("--device-int128")) {
        is_new = add_option("--device-int128") || is_new;
    }
    return is_new || drop_prelude();
}

bool Dialect::drop_prelude() {
    return adapted_ && std::erase_if(adapted_->pre_includes, [](const std::string& path) {
                           return path == standard_path("implicit.cuh") || path == standard_path("platform.cuh");
                       }) != 0;
}

bool Dialect::has_standard_headers() const noexcept {
    return !installed_dirs_.empty() && installed_dirs_.front() == standard_folder;
}

Request& Dialect::adapted() {
    return adapted_ ? *adapted_ : adapted_.emplace(given_);
}

bool Dialect::add_standard_headers() {
    if (has_standard_headers()) {
        return false;
    }
    add_standard_headers(Survey{given_, installed_dirs_});
    return true;
}

void Dialect::add_standard_headers(const Survey& survey) {
    if (survey.names_cccl()) {
        pre_include("cccl.cuh");
    }
    pre_include("implicit.cuh");
    if (survey.asks_about_platform()) {
        pre_include("platform.cuh");
    }
    // Last, since the survey has a view of the folders.
    installed_dirs_.emplace(installed_dirs_.begin(), standard_folder);
}

bool Dialect::pre_include(std::string_view file) {
    const std::string path = standard_path(file);
    std::vector<std::string>& paths = adapted().pre_includes;
    if (std::find(paths.begin(), paths.end(), path) != paths.end()) {
        return false;
    }
    paths.insert(paths.end() - std::ssize(given_.pre_includes), path);
    return true;
}

bool Dialect::declare(std::string_view name, std::span<const std::string_view> files) {
    if (name.empty() || name.starts_with('_')) {
        return false;
    }
    const auto file = std::find_if(files.begin(), files.end(), [&](auto header) { return spells(header, name); });
    if (file == files.end()) {
        return false;
    }
    add_standard_headers();
    return pre_include(*file);
}

bool Dialect::has_default_device() const {
    const std::vector<std::string>& options = request().options;
    return std::any_of(options.begin(), options.end(), [](const std::string& option) {
        return option == "-default-device" || option == "--device-as-default-execution-space";
    });
}

bool Dialect::default_to_device() {
    return !has_default_device() && add_option("--device-as-default-execution-space");
}

bool Dialect::add_option(const char* option) {
    add_standard_headers();
    std::vector<std::string>& options = adapted().options;
    if (std::find(options.begin(), options.end(), option) != options.end()) {
        return false;
    }
    options.emplace_back(option);
    return true;
}

} // namespace cushim::detail
