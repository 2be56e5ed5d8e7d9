#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cushim::platform {

/// A file, or stderr, to which several threads, binaries and processes add lines at once. Nothing is buffered.
///
/// Adding allocates nothing and may be done in a signal handler. It raises no signal, as for a closed pipe or a size
/// limit would be usual. If the app has closed the descriptor or reused its number, the path is opened again.
/// A forked child must close its parent's, whose lock it would share and keep, and make its own.
class LogFile {
public:
    /// A line of at most this many bytes is never mixed with another writer's, even in a pipe.
    static constexpr std::size_t longest_line = 4096;
    /// The error of `insert` for a file that does not end as it should.
    static constexpr int other_contents = -1;

    /// Creates the file if need be, and keeps what it holds. Never blocks. The path is absolute, or empty for stderr.
    explicit LogFile(std::string path) noexcept;
    LogFile(const LogFile&) = delete;
    LogFile& operator=(const LogFile&) = delete;
    ~LogFile() { close(); }

    void close() noexcept;

    /// The system's number for why the file did not open; 0 if it did.
    [[nodiscard]] int open_error() const noexcept { return open_error_; }
    /// Whether `insert` works, which it does not for stderr, a pipe or a device.
    [[nodiscard]] bool is_regular() const noexcept { return regular_; }

    /// Adds whole lines at the end. Returns the system's error number, or 0.
    [[nodiscard]] int append(std::string_view lines) noexcept;

    /// Adds lines just before the `ending` (at most 16 bytes) that the file ends in. An empty file first gets `opening`
    /// and `ending`. A failure leaves the file as it was. Other objects wait their turn, but calls on this one must not
    /// overlap. Returns as `append` does.
    [[nodiscard]] int insert(std::string_view opening, std::string_view lines, std::string_view ending) noexcept;

    /// The system's words for an error number. Safe in a signal handler; they may lie in `buffer`.
    [[nodiscard]] static std::string_view error_text(int error, std::span<char> buffer) noexcept;

private:
    /// As many of the first lines as one write can add unmixed.
    [[nodiscard]] std::string_view first_piece(std::string_view lines) const noexcept {
        if (regular_ || lines.size() <= longest_line) {
            return lines;
        }
        const std::size_t end = lines.rfind('\n', longest_line - 1);
        return lines.substr(0, end == std::string_view::npos ? longest_line : end + 1);
    }

    std::string path_;
    // What is opened for appending cannot overwrite, so `insert` opens the file once more. Zero if not open.
    std::atomic<std::uint64_t> for_append_{0};
    std::atomic<std::uint64_t> for_insert_{0};
#ifdef _WIN32
    void* append_mutex_{};
#endif
    int open_error_ = 0;
    bool regular_ = false;
};

} // namespace cushim::platform
