// The log is a ring of all threads' lines, in which those of earlier failures stay. A failing call ends like this:
//   [06:37:14.303][139876174393664][CUDA][E] Parameter ordinal must be between 0 and 1
//   [06:37:14.303][139876174393664][CUDA][E] Returning 101 (CUDA_ERROR_INVALID_DEVICE) from cuDeviceGet
// NVIDIA does not promise that form, and a line of any other is passed over.
#include "status/driver_log.hpp"

#include "base/text.hpp"
#include "loader/state.hpp"
#include "platform/process.hpp"
#include "status/facts.hpp"

#include <cushim/init.hpp>
#include <cushim/loader.hpp>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>

namespace cushim::detail {
namespace {

constexpr auto log_time_length = std::ssize(std::string_view{"[06:37:14.303]"});
constexpr std::size_t whole_log_bytes = 25600;

/// A string of C's, so that searching the log cannot throw.
using LogQuote = std::array<char, 1024>;

/// Whether the line is at most two seconds old. Time zones differ by quarter hours, so those are left out.
bool is_recent(const char* line) noexcept {
    constexpr long long period = 15LL * 60 * 1000;
    const auto digits = [&](std::size_t at) { return (line[at] - '0') * 10 + (line[at + 1] - '0'); };
    const int written = digits(4) * 60000 + digits(7) * 1000 + digits(10) * 10;
    const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
    return (now - written) % period < 2000;
}

/// Whether a failure of `logged` can be the one that is being reported.
bool is_meant(std::string_view logged, std::string_view function) noexcept {
    if (function.empty()) {
        // cushim lets these fail to learn something, and says nothing of it.
        return logged != "cuFuncGetParamInfo" && logged != "cuCtxGetCacheConfig" && logged != "cuStreamIsCapturing";
    }
    const char next = function.size() > logged.size() ? function[logged.size()] : '_';
    return function.starts_with(logged) && (next == '_' || !is_word(next));
}

void add_line(LogQuote& lines, char* line, int result) noexcept {
    // The rest is advice to ask for the compiler's log, which the objects have done.
    if (char* advice = std::strstr(line, ", to get more information")) {
        *advice = '\0';
    }
    // The driver adds this to every failed load, also for a syntax error.
    const bool misleads =
        result != CUDA_ERROR_NO_BINARY_FOR_GPU && std::strstr(line, "No device code available") != nullptr;
    if (!misleads && std::strstr(lines.data(), line) == nullptr) {
        const std::size_t used = std::strlen(lines.data());
        (void)std::snprintf(lines.data() + used, lines.size() - used, "%s \"%s\"", used != 0 ? "," : "", line);
    }
}

/// Cuts the log into pieces as it goes. `quote` starts empty.
void find_failure(char* log, int result, std::string_view function, LogQuote& quote) noexcept {
    std::array<char, 48> own{};
    std::array<char, 32> ending{};
    (void)std::snprintf(own.data(), own.size(), "[%lu][CUDA][E] ", platform::thread_number());
    (void)std::snprintf(ending.data(), ending.size(), "Returning %d (", result);
    LogQuote lines;
    lines[0] = '\0';
    for (char *line = log, *end = nullptr; (end = std::strchr(line, '\n')) != nullptr; line = end + 1) {
        *end = '\0';
        char* text = std::strstr(line, own.data());
        if (text == nullptr || text - line != log_time_length || !is_recent(line)) {
            continue;
        }
        text += std::strlen(own.data());
        if (function.empty()) {
            quote[0] = '\0'; // it was not the newest
        }
        if (std::strstr(text, "Returning ") != text) {
            add_line(lines, text, result);
            continue;
        }
        char* logged = std::strrchr(text, ' ') + 1;
        logged[std::strcspn(logged, "_")] = '\0';
        if (std::strstr(text, ending.data()) == text && is_meant(logged, function)) {
            quote[0] = '\0';
            if (lines[0] != '\0') {
                (void)std::snprintf(quote.data(), quote.size(), "the driver's log for %.64s says%.900s", logged,
                                    lines.data());
            }
        }
        lines[0] = '\0';
    }
}

} // namespace

void DriverLogReader::add_failure(std::string& reason, int result, std::string_view function, Calls calls) {
    const std::unique_ptr<char[]> log{new char[whole_log_bytes + 1]}; // NOLINT(modernize-avoid-c-arrays)
    std::size_t size = whole_log_bytes;
    if (is_error(calls.dump(has_read_ ? &unread_ : nullptr, log.get(), &size, 0)) || size > whole_log_bytes) {
        return;
    }
    log[size] = '\0';
    has_read_ = has_read_ || is_ok(calls.current(&unread_, 0));
    LogQuote quote;
    quote[0] = '\0';
    find_failure(log.get(), result, function, quote);
    if (quote[0] != '\0') {
        reason.append(reason.empty() ? "" : "; ").append(printable(quote.data()));
    }
}

#if CUDA_VERSION >= 12090

void add_driver_log(std::string& reason, int result, std::string_view function) {
    static constinit thread_local DriverLogReader reader;
    // Where the app called cuInit itself, cushim has not been watching for forks.
    const bool may_call =
        driver_initialised || (is_loaded(LibraryId::cuda) && !forked_after_init() && !platform::may_be_forked());
    if (may_call && result != CUDA_ERROR_DEINITIALIZED && has<&api::cuLogsDumpToMemory>()) {
        reader.add_failure(reason, result, function, {api::cuLogsDumpToMemory, api::cuLogsCurrent});
    }
}

#else

// These headers do not declare the log.
void add_driver_log(std::string& /*reason*/, int /*result*/, std::string_view /*function*/) {}

#endif

} // namespace cushim::detail
