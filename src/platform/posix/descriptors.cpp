#include "platform/descriptors.hpp"

#include <mutex>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

constinit std::mutex handing_over;

bool same_file(int a, int b) noexcept {
    struct stat first{};
    struct stat second{};
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

} // namespace

// The lock and a high number keep another thread from reusing the copy's number before it is looked at again.
bool hand_over_descriptor(int descriptor, const std::function<bool(int)>& take) {
    constexpr int high_number = 768;
    const std::scoped_lock lock{handing_over};
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, high_number);
    if (copy < 0) {
        copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    }
    if (copy < 0) {
        return false;
    }
    if (take(copy)) {
        close(descriptor);
    } else if (same_file(copy, descriptor)) {
        close(copy);
    }
    return true;
}

} // namespace cushim::platform
