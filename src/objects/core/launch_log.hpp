// Which kernels were launched last, for the error that reports a fault.
#pragma once

#include <cushim/api/cuda.hpp>

#include <atomic>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>

namespace cushim::detail {

class ContextState;

/// A context's names of kernels and graphs, each with the time of its last launch.
class LaunchLog {
public:
    explicit LaunchLog(const ContextState& context) noexcept : context_{context} {}
    LaunchLog(const LaunchLog&) = delete;
    LaunchLog& operator=(const LaunchLog&) = delete;
    ~LaunchLog() = default;

    /// Between these two, any thread that makes an `Error` may ask the context whether it has faulted.
    void open() noexcept;
    void close() noexcept;

    /// Asks the driver, where this thread may, and records the fault for the process.
    [[nodiscard]] bool faulted() noexcept;
    /// Records a fault that the driver passed to a callback, so that making an `Error` there calls no driver.
    static void record_in_callback(CUresult fault, int device) noexcept;

private:
    friend class LaunchName;

    struct Entry {
        std::string name;
        /// Zero if never launched.
        std::atomic<std::uint64_t> time{0};
    };

    static void ask_all() noexcept;
    [[nodiscard]] static std::string newest_names(int device);
    bool ask() noexcept;

    const ContextState& context_;
    std::atomic<std::uint64_t> clock_{0};
    std::atomic<bool> faulted_{false};
    // One lock for all logs guards these.
    std::list<Entry> live_;
    /// The most recently launched of those that were unloaded or destroyed, newest first.
    std::list<Entry> gone_;
    LaunchLog* next_{};
};

/// The name of a kernel or a graph in its context's log. It must not outlive the context.
class LaunchName {
public:
    LaunchName() noexcept = default;
    LaunchName(const LaunchName&) = delete;
    LaunchName& operator=(const LaunchName&) = delete;
    ~LaunchName();

    /// Call it once, before `launched`.
    void set(ContextState& context, std::string name);

    /// Writes nothing while one kernel is launched over and over, so threads then share no modified cache line.
    void launched() const noexcept {
        constexpr auto relaxed = std::memory_order_relaxed;
        const std::uint64_t last = entry_->time.load(relaxed);
        if (last == 0 || last != log_->clock_.load(relaxed)) {
            entry_->time.store(log_->clock_.fetch_add(1, relaxed) + 1, relaxed);
        }
    }

private:
    LaunchLog* log_{};
    std::list<LaunchLog::Entry>::iterator entry_{};
};

/// A kernel's name as the log spells it: quoted, printable, and cut short if it is very long.
[[nodiscard]] std::string quoted_kernel(std::string_view name);

} // namespace cushim::detail
