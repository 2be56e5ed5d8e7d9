// cushim-probe: says whether CUDA works on this machine and, if not, why and what to do.
#include "child.hpp"
#include "examine.hpp"
#include "json_report.hpp"
#include "text_report.hpp"

#include "base/text.hpp"
#include "loader/locate.hpp"
#include "platform/console.hpp"
#include "platform/environment.hpp"
#include "platform/worker.hpp"

#include <cuda.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace cushim::probe {
namespace {

constexpr int no_report = 2;

const Options* childs_options = nullptr;

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot write the report"};
    }
}

Style style_for(const Options& options) {
    const auto terminal = platform::terminal(stdout);
    return {.colour = terminal && terminal->colour && platform::environment("NO_COLOR").value_or("").empty(),
            .columns = terminal ? terminal->columns : 0,
            .verbose = options.verbose};
}

void print_json(Findings& findings, const Options& options) {
    if (options.self_test && findings.usable()) {
        run_self_test(findings, options, [](const Step&, bool) {});
    }
    print(json_report(findings, options));
}

void print_text(Findings& findings, const Options& options) {
    const Style style = style_for(options);
    print(text_report(findings, style));
    if (options.self_test) {
        print(self_test_heading(style));
        const bool runs = findings.usable();
        if (runs) {
            run_self_test(findings, options,
                          [&](const Step& step, bool ended) { print(step_text(step, ended, style)); });
        }
        print(self_test_verdict(findings, runs, style));
    }
}

int run(const Options& options) {
    if (options.help || options.version) {
        print(options.help ? usage
                           : detail::concat("cushim-probe ", CUSHIM_PROBE_VERSION, " (CUDA ", CUDA_VERSION / 1000, '.',
                                            CUDA_VERSION % 1000 / 10, " headers)\n"));
        return 0;
    }
    if (!options.root.empty()) {
        detail::set_search_root(options.root.c_str());
    }
    childs_options = &options;
    platform::Worker::serve([](const std::string& task) { run_task(task, *childs_options); });
    Findings findings = examine(options);
    (options.json ? print_json : print_text)(findings, options);
    return findings.usable() ? 0 : 1;
}

int complain(const char* problem, const char* hint) {
    (void)std::fprintf(stderr, "cushim-probe: %s\n%s", detail::printable(problem).c_str(), hint);
    return no_report;
}

} // namespace
} // namespace cushim::probe

int main(int count, char** values) {
    using namespace cushim::probe;
    try {
        return run(parse_options(cushim::platform::arguments(count, values)));
    } catch (const UsageError& error) {
        return complain(error.what(), "Try 'cushim-probe --help'.\n");
    } catch (const std::exception& error) {
        return complain(error.what(), "");
    }
}
