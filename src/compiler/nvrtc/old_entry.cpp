#include "compiler/nvrtc/old_entry.hpp"

#include <cushim/attempt.hpp>

#include "base/text.hpp"
#include "compiler/nvrtc/installed_headers.hpp"
#include "compiler/nvrtc/source_file.hpp"
#include "compiler/nvrtc/tokens.hpp"
#include "image/vet.hpp"
#include "platform/std_path.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

bool has_macro_made_name(std::string_view text) {
    bool found = false;
    for_each_line(text, [&](const Line& line) {
        found = found || (line.is_include() && !is_header_name(line[2]));
        for (std::size_t at = 0; at < line.tokens.size(); ++at) {
            found = found || (line[at].starts_with("__has_include") && line[at + 1] == "(" &&
                              (!is_header_name(line[at + 2]) || !line.directive().ends_with("if")));
        }
    });
    return found;
}

/// Whether a literal holds what looks like an include. In a header in memory, its text may have been altered.
bool quotes_an_include(std::string_view text) {
    bool found = false;
    for_each_line(text, [&](const Line& line) {
        found =
            found || std::any_of(line.tokens.begin(), line.tokens.end(), [&](std::string_view token) {
                return !line.is_include() && token.ends_with('"') && token.find("include") != std::string_view::npos;
            });
    });
    return found;
}

bool is_doubtful(const Dependency& file) {
    // A second path to a file had no digest, and the file's includes were not followed from there.
    if (lacks_suffix(file.path) || (!file.contents && platform::as_path(platform::real_path(file.path)) !=
                                                          platform::as_path(file.path).lexically_normal())) {
        return true;
    }
    const CleanText bytes = read_source_file(file.path);
    return !bytes.problem.empty() || has_macro_made_name(clean_text(bytes.text).text);
}

bool is_self_describing(const Binary& binary) {
    const auto spelled = attempt([&] { return spells_its_signatures(binary); });
    return spelled && *spelled;
}

} // namespace

bool upgrade_entry(Entry& entry, const Request& request, std::span<const std::string> installed_dirs) {
    if (!is_self_describing(entry.binary) || has_macro_made_name(request.source) ||
        has_macro_made_name(request.definitions) ||
        std::any_of(request.headers.begin(), request.headers.end(), [](const Header& header) {
            return has_macro_made_name(header.text) || quotes_an_include(header.text);
        })) {
        return false;
    }
    std::vector<Dependency> suffixed;
    for (const Dependency& dependency : entry.dependencies) {
        if (dependency.stamp.kind == platform::FileStamp::Kind::file) {
            if (!is_installed_header(dependency.path, installed_dirs) && is_doubtful(dependency)) {
                return false;
            }
        } else if (lacks_suffix(dependency.path)) {
            suffixed.push_back(observe(concat(dependency.path, implicit_suffix)));
            if (suffixed.back().stamp.kind != platform::FileStamp::Kind::absent) {
                return false;
            }
        }
    }
    entry.dependencies.insert(entry.dependencies.end(), suffixed.begin(), suffixed.end());

    const Binary old = entry.binary;
    BinaryDetails details = old.details();
    details.options = request.options;
    entry.binary = Binary{old.kind(), old.arch(), std::string{old.text()}, std::move(details)};
    entry.format = entry_format;
    return true;
}

} // namespace cushim::detail
