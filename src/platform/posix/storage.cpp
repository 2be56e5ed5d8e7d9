#include "platform/storage.hpp"

#include "platform/environment.hpp"

#include <array>
#include <cerrno>
#include <ctime>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

using Stat = struct stat;

std::int64_t nanoseconds(const timespec& time) {
    // Unsigned, because a file may carry any date at all.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000U +
                                     static_cast<std::uint64_t>(time.tv_nsec));
}

int open_flags(File::Private mode) {
    // O_NONBLOCK keeps a pipe in the file's place from blocking the open.
    constexpr int guarded = O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK;
    if (mode == File::Private::read) {
        return guarded | O_RDONLY;
    }
    return guarded | O_CREAT | (mode == File::Private::update ? O_RDWR : O_WRONLY | O_EXCL);
}

bool is_private_file(const Stat& status) {
    return S_ISREG(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

} // namespace

FileStamp file_stamp(const std::string& path) {
    Stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return {};
    }
    FileStamp stamp{FileStamp::Kind::other, static_cast<std::uint64_t>(status.st_size), status.st_ino,
                    nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
    if (S_ISREG(status.st_mode)) {
        stamp.kind = FileStamp::Kind::file;
    } else if (S_ISDIR(status.st_mode)) {
        stamp.kind = FileStamp::Kind::folder;
    }
    return stamp;
}

std::optional<std::string> user_cache_folder() {
    // Under sudo either variable may still be the caller's, who could not use a folder that root left there.
    Stat status{};
    const auto is_callers = [&](const std::string& folder) {
        return geteuid() == 0 && stat(folder.c_str(), &status) == 0 && status.st_uid != 0;
    };
    if (auto folder = environment("XDG_CACHE_HOME"); folder && folder->starts_with('/')) {
        return is_callers(*folder) ? std::nullopt : folder;
    }
    const auto home = environment("HOME");
    if (!home || !home->starts_with('/') || stat(home->c_str(), &status) != 0 || is_callers(*home)) {
        return std::nullopt;
    }
    return *home + "/.cache";
}

void create_private_folder(const std::string& path) {
    for (std::size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        mkdir(path.substr(0, end).c_str(), S_IRWXU);
    }
}

bool is_private_folder(const std::string& path) {
    Stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & S_IWOTH) == 0;
}

bool is_writable_folder(const std::string& path) {
    return file_stamp(path).kind == FileStamp::Kind::folder && access(path.c_str(), W_OK | X_OK) == 0;
}

File::File(const std::string& path, Private mode) {
    int descriptor = -1;
    do {
        descriptor = open(path.c_str(), open_flags(mode), S_IRUSR | S_IWUSR);
    } while (descriptor < 0 && errno == EINTR);
    if (descriptor < 0) {
        error_ = errno;
        return;
    }
    Stat status{};
    const bool known = fstat(descriptor, &status) == 0;
    // Kubernetes, for one, opens a volume's files to the group. Others can be replaced; this one would stay in the way.
    if (known && mode == Private::update && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        status.st_nlink == 1 && !is_private_file(status) && fchmod(descriptor, S_IRUSR | S_IWUSR) == 0) {
        status.st_mode = S_IFREG | S_IRUSR | S_IWUSR;
    }
    if (!known || !is_private_file(status)) {
        close(descriptor);
        error_ = EACCES;
        return;
    }
    handle_ = descriptor;
    size_ = static_cast<std::uint64_t>(status.st_size);
    status_ = Status::open;
}

bool File::write(std::string_view bytes) {
    if (!*this) {
        return false;
    }
    // Writing past this limit does not just fail: it raises SIGXFSZ, which ends the process.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) {
        error_ = EFBIG;
        return false;
    }
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count =
            pwrite(static_cast<int>(handle_), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
        if (count > 0) {
            done += static_cast<std::size_t>(count);
        } else if (count == 0 || errno != EINTR) {
            error_ = count == 0 ? ENOSPC : errno;
            return false;
        }
    }
    return true;
}

void File::touch() const noexcept {
    std::array<timespec, 2> times{{{0, UTIME_OMIT}, {}}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(static_cast<int>(handle_), times.data());
}

bool File::try_lock() noexcept {
    locked_ = flock(static_cast<int>(handle_), LOCK_EX | LOCK_NB) == 0;
    return locked_ || (errno != EWOULDBLOCK && errno != EINTR);
}

} // namespace cushim::platform
