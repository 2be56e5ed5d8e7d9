// Writing to the log.
#pragma once

#include "base/text.hpp"

#include <cushim/log.hpp>

namespace cushim::detail {

bool log_enabled(LogLevel level) noexcept;
void write_log(LogLevel level, std::string_view message);

/// Logs the parts as one message. Hold no lock around it: the app's callback may call cushim.
template <class... Parts>
void log(LogLevel level, const Parts&... parts) noexcept {
    if (log_enabled(level)) {
        try {
            write_log(level, concat(parts...));
        } catch (...) { // NOLINT(bugprone-empty-catch): a lost message must not fail the work that it describes
        }
    }
}

} // namespace cushim::detail
