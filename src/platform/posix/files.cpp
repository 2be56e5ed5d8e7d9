#include "platform/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

/// Takes over a string from malloc.
std::optional<std::string> adopt(char* text) {
    const std::unique_ptr<char, void (*)(void*)> owner{text, std::free};
    return text != nullptr ? std::optional<std::string>{text} : std::nullopt;
}

} // namespace

bool is_absolute(std::string_view path) {
    return path.starts_with('/');
}

std::string absolute(const std::string& path) {
    return is_absolute(path) ? path : join(adopt(getcwd(nullptr, 0)).value_or("."), path);
}

std::string real_path(const std::string& path) {
    return adopt(realpath(path.c_str(), nullptr)).value_or(path);
}

bool is_folder(const std::string& path) {
    struct stat facts{};
    return stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode);
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder{opendir(path.c_str()), closedir};
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        const std::string_view name{entry->d_name};
        if (name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    return names;
}

File::File(const std::string& path) {
    // Looking first keeps devices and pipes unopened, and costs a missing file one call.
    struct stat facts{};
    const bool named = lstat(path.c_str(), &facts) == 0;
    if (!named || (S_ISLNK(facts.st_mode) && stat(path.c_str(), &facts) != 0)) {
        const Status if_denied = named ? Status::unreadable : Status::closed_folder;
        const Status otherwise = named ? Status::dangling_link : Status::absent;
        error_ = errno;
        status_ = errno == EACCES ? if_denied : otherwise;
        return;
    }
    if (!S_ISREG(facts.st_mode)) {
        status_ = Status::not_a_file;
        return;
    }
    handle_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (handle_ < 0 || fstat(static_cast<int>(handle_), &facts) != 0) {
        const Status otherwise = errno == EACCES || errno == EPERM ? Status::unreadable : Status::failed;
        error_ = errno;
        status_ = errno == ENOENT ? Status::absent : otherwise;
        return;
    }
    size_ = static_cast<std::uint64_t>(facts.st_size);
    status_ = Status::open;
}

File::~File() {
    // Closing alone would leave the lock with any child forked meanwhile.
    if (locked_) {
        flock(static_cast<int>(handle_), LOCK_UN);
    }
    if (handle_ >= 0) {
        close(static_cast<int>(handle_));
    }
}

std::size_t File::read(std::uint64_t offset, std::span<char> into) const noexcept {
    std::size_t done = 0;
    while (done < into.size()) {
        const ssize_t count =
            pread(static_cast<int>(handle_), into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
        if (count > 0) {
            done += static_cast<std::size_t>(count);
        } else if (count == 0 || errno != EINTR) {
            error_ = count == 0 ? 0 : errno;
            break;
        }
    }
    return done;
}

} // namespace cushim::platform
