#pragma once

#include "platform/log_file.hpp"

#include <initializer_list>

namespace cushim::trace {

/// Writes "cushim: ", the parts and a line end to stderr. It allocates nothing.
void complain(std::initializer_list<std::string_view> parts) noexcept;

/// Where the trace goes. Its first failure gets a line on stderr, and ends the trace.
class Output {
public:
    /// The path is absolute, or empty for stderr.
    explicit Output(const std::string& path);

    [[nodiscard]] bool is_regular() const noexcept { return file_.is_regular(); }
    [[nodiscard]] bool has_failed() const noexcept { return failed_.load(std::memory_order_relaxed); }

    /// For a forked child, which has no use for its parent's.
    void close() noexcept { file_.close(); }
    /// Reports a file that did not open.
    void check() noexcept { note(file_.open_error()); }
    void append(std::string_view lines) noexcept;
    /// As `LogFile::insert`.
    void insert(std::string_view opening, std::string_view lines, std::string_view ending) noexcept;

private:
    void note(int error) noexcept;

    std::string shown_path_;
    platform::LogFile file_;
    std::atomic<bool> failed_{false};
};

} // namespace cushim::trace
