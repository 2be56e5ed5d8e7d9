#include "platform/log_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <ctime>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

static_assert(LogFile::longest_line <= PIPE_BUF);

constexpr int append_access = O_WRONLY | O_APPEND;

/// The descriptor, and above it a hash of the file's identity: one word, so that threads can replace it with no lock.
std::uint64_t marked_descriptor(int descriptor, const struct stat& status) noexcept {
    const std::uint64_t hash = status.st_ino + (std::uint64_t{status.st_dev} * 0x9E3779B97F4A7C15 >> 32);
    return hash << 32 | static_cast<unsigned>(descriptor);
}

/// The descriptor if it still leads to its file, or -1.
int descriptor_if_ours(std::uint64_t marked) noexcept {
    const auto descriptor = static_cast<int>(marked & INT_MAX);
    struct stat status{};
    const bool ours = marked != 0 && fstat(descriptor, &status) == 0 && marked_descriptor(descriptor, status) == marked;
    return ours ? descriptor : -1;
}

/// Returns the descriptor, or -1 with errno set. The one that it replaces may be the app's or in another thread's use,
/// and is not closed.
int open_log(const std::string& path, int access, std::atomic<std::uint64_t>& marked, struct stat& status) noexcept {
    int descriptor = -1;
    do {
        descriptor = open(path.c_str(), access | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    } while (descriptor < 0 && errno == EINTR);
    // An app that has closed a standard stream would print into the file, or expects to get the number back.
    if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        close(std::exchange(descriptor, fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
    }
    if (descriptor >= 0) {
        fstat(descriptor, &status);
        marked = marked_descriptor(descriptor, status);
    }
    return descriptor;
}

/// Returns what `use(descriptor)` does, or why the file did not open.
template <class Use>
int use_log(const std::string& path, int access, std::atomic<std::uint64_t>& marked, Use use) noexcept {
    const int ours = descriptor_if_ours(marked);
    // This is also the error if the app has opened the same file for reading, and got our number.
    if (const int error = ours < 0 ? EBADF : use(ours); error != EBADF) {
        return error;
    }
    struct stat status{};
    const int opened = open_log(path, access, marked, status);
    return opened < 0 ? errno : use(opened);
}

/// Returns what `write()` does, and takes back the signal that comes with that error.
template <class Write>
int without_write_signals(Write write) noexcept {
    sigset_t signals;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&signals);
    sigemptyset(&pending);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    if (sigismember(&before, SIGPIPE) == 1 || sigismember(&before, SIGXFSZ) == 1) {
        sigpending(&pending);
    }
    const int error = write();
    // One that was pending is the app's, and ours has merged with it.
    if (const int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
        (error == EPIPE || error == EFBIG) && sigismember(&pending, raised) == 0) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        const timespec no_wait{};
        sigtimedwait(&signals, nullptr, &no_wait);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error;
}

/// Writes the parts one after another, in one call if the system takes them all.
int write_parts_at(int descriptor, off_t offset, std::array<std::string_view, 3> parts) noexcept {
    while (!std::ranges::all_of(parts, &std::string_view::empty)) {
        std::array<iovec, 3> vectors{};
        std::ranges::transform(parts, vectors.begin(), [](std::string_view part) {
            return iovec{.iov_base = const_cast<char*>(part.data()), .iov_len = part.size()};
        });
        const ssize_t written = pwritev(descriptor, vectors.data(), static_cast<int>(vectors.size()), offset);
        if (written < 0 && errno == EINTR) {
            continue;
        }
        if (written <= 0) {
            return written < 0 ? errno : EIO;
        }
        offset += written;
        auto left = static_cast<std::size_t>(written);
        for (std::string_view& part : parts) {
            const std::size_t done = std::min(left, part.size());
            part.remove_prefix(done);
            left -= done;
        }
    }
    return 0;
}

int insert_locked(int descriptor, std::string_view opening, std::string_view lines, std::string_view ending) noexcept {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) {
        return errno;
    }
    const bool empty = status.st_size == 0;
    const off_t place = empty ? 0 : status.st_size - static_cast<off_t>(ending.size());
    if (!empty) {
        std::array<char, 16> last{};
        const ssize_t count = place < 0 ? 0 : pread(descriptor, last.data(), last.size(), place);
        if (count < 0) {
            return errno;
        }
        if (std::string_view{last.data(), static_cast<std::size_t>(count)} != ending) {
            return LogFile::other_contents;
        }
    }
    return without_write_signals([&] {
        const int error = write_parts_at(descriptor, place, {empty ? opening : "", lines, ending});
        if (error != 0 && ftruncate(descriptor, status.st_size) == 0 && !empty) {
            write_parts_at(descriptor, place, {ending});
        }
        return error;
    });
}

} // namespace

LogFile::LogFile(std::string path) noexcept : path_{std::move(path)} {
    if (!path_.empty()) {
        struct stat status{};
        open_error_ = open_log(path_, append_access, for_append_, status) < 0 ? errno : 0;
        regular_ = S_ISREG(status.st_mode);
    }
}

void LogFile::close() noexcept {
    for (const std::uint64_t marked : {for_append_.exchange(0), for_insert_.exchange(0)}) {
        if (const int descriptor = descriptor_if_ours(marked); descriptor >= 0) {
            ::close(descriptor);
        }
    }
}

int LogFile::append(std::string_view lines) noexcept {
    const auto write_lines = [&](int descriptor) {
        while (!lines.empty()) {
            const std::string_view piece = first_piece(lines);
            const ssize_t written = write(descriptor, piece.data(), piece.size());
            if (written > 0) {
                lines.remove_prefix(static_cast<std::size_t>(written));
            } else if (written == 0) {
                return EIO;
            } else if (errno == EAGAIN) {
                pollfd room{.fd = descriptor, .events = POLLOUT, .revents = 0};
                poll(&room, 1, -1);
            } else if (errno != EINTR) {
                return errno;
            }
        }
        return 0;
    };
    return without_write_signals([&] {
        return path_.empty() ? write_lines(STDERR_FILENO) : use_log(path_, append_access, for_append_, write_lines);
    });
}

int LogFile::insert(std::string_view opening, std::string_view lines, std::string_view ending) noexcept {
    if (!regular_) {
        return open_error_ != 0 ? open_error_ : ESPIPE;
    }
    return use_log(path_, O_RDWR, for_insert_, [&](int descriptor) {
        // On a file system without locks everyone goes ahead.
        while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) {
        }
        const int error = insert_locked(descriptor, opening, lines, ending);
        flock(descriptor, LOCK_UN);
        return error;
    });
}

std::string_view LogFile::error_text(int error, std::span<char> /*buffer*/) noexcept {
    // glibc's strerror looks for a translation, for which it locks and allocates.
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 232
    const char* words = strerrordesc_np(error);
#else
    const char* words = std::strerror(error);
#endif
    return words != nullptr ? words : "Unknown error";
}

} // namespace cushim::platform
