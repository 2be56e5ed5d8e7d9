#include "platform/observer.hpp"

#include "platform/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cushim::platform {

Unnoticed::Unnoticed() noexcept : errno_{errno} {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &system_state_);
}

Unnoticed::~Unnoticed() {
    pthread_setcancelstate(system_state_, &system_state_);
    errno = errno_;
}

std::size_t copy_if_readable(const void* from, std::span<char> into, bool is_string) noexcept {
    // A sandbox may end the process for process_vm_readv.
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
        return 0;
    }
    // A write that runs into a bad page fails as a whole, so each stays within one.
    constexpr std::size_t smallest_page = 4096;
    std::size_t copied = 0;
    while (copied < into.size() && !(is_string && copied != 0 && into[copied - 1] == '\0')) {
        const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + copied;
        const std::size_t count =
            is_string ? 1 : std::min(into.size() - copied, smallest_page - address % smallest_page);
        // Sanitizers would take `write` for a read of the bytes.
        if (syscall(SYS_write, ends[1], address, count) != static_cast<long>(count) ||
            read(ends[0], &into[copied], count) != static_cast<ssize_t>(count)) {
            break;
        }
        copied += count;
    }
    close(ends[0]);
    close(ends[1]);
    return copied;
}

unsigned long process_id() noexcept {
    return static_cast<unsigned long>(getpid());
}

unsigned long thread_id() noexcept {
    return static_cast<unsigned long>(syscall(SYS_gettid));
}

std::string thread_name() {
    std::array<char, 16> name{};
    return pthread_getname_np(pthread_self(), name.data(), name.size()) == 0 ? name.data() : "";
}

std::string own_binary() {
    // The loader's name for the program itself is argv[0], which can be anything.
    Dl_info own{};
    Dl_info program{};
    if (dladdr(reinterpret_cast<void*>(&own_binary), &own) != 0 &&
        dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &program) != 0 && own.dli_fbase != program.dli_fbase) {
        return real_path(own.dli_fname);
    }
    const std::string link = "/proc/self/exe";
    const std::string path = real_path(link);
    return path == link ? "" : path;
}

} // namespace cushim::platform
