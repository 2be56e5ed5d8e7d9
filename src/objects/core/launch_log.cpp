#include "objects/core/launch_log.hpp"

#include "base/text.hpp"
#include "objects/core/context_state.hpp"
#include "objects/core/pacer.hpp"
#include "platform/static_mutex.hpp"
#include "status/fault.hpp"

#include <algorithm>

namespace cushim::detail {
namespace {

constexpr std::size_t most_named = 5;

/// Nothing that runs under it makes an `Error`, whose constructor may take it.
constinit platform::StaticMutex logs_mutex;
constinit LaunchLog* open_logs = nullptr;

} // namespace

void LaunchLog::open() noexcept {
    const std::scoped_lock lock{logs_mutex};
    next_ = std::exchange(open_logs, this);
    ask_contexts_for_fault = &ask_all;
}

void LaunchLog::close() noexcept {
    // Nobody may have waited for the work that faulted, and the names are about to go.
    static_cast<void>(faulted());
    const std::scoped_lock lock{logs_mutex};
    LaunchLog** link = &open_logs;
    while (*link != this) {
        link = &(*link)->next_;
    }
    *link = next_;
}

bool LaunchLog::faulted() noexcept {
    if (faulted_ || context_.forked() || in_callback()) {
        return faulted_;
    }
    const std::scoped_lock lock{logs_mutex};
    return ask();
}

void LaunchLog::record_in_callback(CUresult fault, int device) noexcept try {
    // The lock's holder may be in a driver call that waits for this callback.
    std::unique_lock lock{logs_mutex, std::defer_lock};
    for (Pacer pacer{std::chrono::milliseconds{100}}; !lock.try_lock() && pacer.pause();) {
    }
    record_fault(fault, lock ? newest_names(device) : "");
} catch (const std::exception&) {
    record_fault(fault);
}

void LaunchLog::ask_all() noexcept {
    if (in_callback()) {
        return;
    }
    const std::scoped_lock lock{logs_mutex};
    for (LaunchLog* log = open_logs; log != nullptr; log = log->next_) {
        log->ask();
    }
}

bool LaunchLog::ask() noexcept {
    const CurrentContext scope{context_, std::nothrow};
    const CUresult fault = scope ? fault_of_current_context() : CUDA_SUCCESS;
    if (fault == CUDA_SUCCESS) {
        return false;
    }
    faulted_ = true;
    try {
        record_fault(fault, newest_names(context_.device.ordinal()));
    } catch (const std::bad_alloc&) {
        record_fault(fault);
    }
    return true;
}

// A fault stops every context of its device, so the kernel may be in any of them.
std::string LaunchLog::newest_names(int device) {
    std::string text;
    for (const LaunchLog* log = open_logs; log != nullptr; log = log->next_) {
        if (log->context_.device.ordinal() != device) {
            continue;
        }
        std::vector<std::pair<std::uint64_t, std::string_view>> launched;
        for (const auto* entries : {&log->live_, &log->gone_}) {
            for (const Entry& entry : *entries) {
                if (const std::uint64_t time = entry.time; time != 0) {
                    launched.emplace_back(time, entry.name);
                }
            }
        }
        std::sort(launched.rbegin(), launched.rend());
        std::vector<std::string_view> names;
        for (const auto& [time, name] : launched) {
            if (names.size() < most_named && std::find(names.begin(), names.end(), name) == names.end()) {
                text += concat(text.empty() ? "" : names.empty() ? "; in another context: " : ", ", name);
                names.push_back(name);
            }
        }
    }
    return text;
}

void LaunchName::set(ContextState& context, std::string name) {
    std::list<LaunchLog::Entry> one(1);
    one.front().name = std::move(name);
    entry_ = one.begin();
    log_ = &context.launches;
    const std::scoped_lock lock{logs_mutex};
    log_->live_.splice(log_->live_.end(), one);
}

LaunchName::~LaunchName() {
    if (log_ == nullptr || log_->context_.forked()) {
        return;
    }
    const std::scoped_lock lock{logs_mutex};
    auto& gone = log_->gone_;
    const auto older = [&](const LaunchLog::Entry& other) { return other.time < entry_->time; };
    gone.splice(std::find_if(gone.begin(), gone.end(), older), log_->live_, entry_);
    if (gone.size() > most_named) {
        gone.pop_back();
    }
}

std::string quoted_kernel(std::string_view name) {
    constexpr std::size_t longest = 120;
    return concat('"', printable(name.substr(0, longest)), name.size() > longest ? "...\"" : "\"");
}

} // namespace cushim::detail
