#include "platform/worker.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <utility>

namespace cushim::platform {
namespace {

using namespace std::chrono_literals;

Worker::Work the_work = nullptr;
int to_parent = -1;

[[noreturn]] void run_child(const std::string& task, int pipe, pid_t parent) noexcept {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) {
        ::_exit(1);
    }
    // A process outside the terminal's foreground group may be stopped for writing its log.
    (void)std::signal(SIGTTOU, SIG_IGN);
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    // The pipe may have taken the number of a standard stream that the parent was started without.
    to_parent = ::fcntl(pipe, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(pipe);
    const int null = ::open("/dev/null", O_RDWR);
    ::dup2(null, STDIN_FILENO);
    ::dup2(null, STDOUT_FILENO);
    the_work(task);
    ::_exit(0);
}

std::string signal_name(int number) {
    constexpr std::array<std::pair<int, const char*>, 7> names{{{SIGSEGV, "SIGSEGV"},
                                                                {SIGBUS, "SIGBUS"},
                                                                {SIGABRT, "SIGABRT"},
                                                                {SIGILL, "SIGILL"},
                                                                {SIGFPE, "SIGFPE"},
                                                                {SIGKILL, "SIGKILL"},
                                                                {SIGSYS, "SIGSYS"}}};
    for (const auto& [known, name] : names) {
        if (known == number) {
            return name;
        }
    }
    return "signal " + std::to_string(number);
}

} // namespace

struct Worker::State {
    pid_t child = -1;
    int pipe = -1;
    siginfo_t end{};

    /// Leaves the child a zombie, so that its number stays ours until its group has been killed.
    bool ended() {
        end = {};
        return ::waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
    }
};

void Worker::serve(Work work) {
    the_work = work;
    (void)std::signal(SIGCHLD, SIG_DFL); // Inherited as ignored, it would discard the child's status.
}

void Worker::send(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(to_parent, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            ::_exit(1);
        }
    }
}

void Worker::set_variable(const char* name, const char* value) {
    ::setenv(name, value, 1); // NOLINT(concurrency-mt-unsafe): the child has no other thread yet
}

Worker::Worker(const std::string& task) : state_{std::make_unique<State>()} {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot make a pipe"};
    }
    const pid_t parent = ::getpid();
    const pid_t child = ::fork();
    const int error = errno;
    if (child == 0) {
        ::close(ends[0]);
        run_child(task, ends[1], parent);
    }
    ::close(ends[1]);
    if (child < 0) {
        ::close(ends[0]);
        throw std::system_error{error, std::generic_category(), "cannot start a child process"};
    }
    ::setpgid(child, child);
    state_->child = child;
    state_->pipe = ends[0];
}

Worker::~Worker() {
    ::kill(-state_->child, SIGKILL);
    ::kill(state_->child, SIGKILL);
    if (state_->pipe >= 0) {
        ::close(state_->pipe);
    }
    // A process that is stuck inside the kernel module dies only when the module lets go, which may be never.
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (::waitpid(state_->child, nullptr, WNOHANG) == 0 && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(1ms);
    }
}

bool Worker::receive(std::string& bytes, std::chrono::milliseconds wait) {
    // The pipe's end says little: a library may close it, and a process that the child started may hold it open.
    const bool ended = state_->ended();
    pollfd watch{.fd = state_->pipe, .events = POLLIN, .revents = 0};
    const auto patience = ended ? 0ms : state_->pipe < 0 ? 1ms : wait;
    if (::poll(&watch, 1, static_cast<int>(patience.count())) <= 0) {
        return !ended;
    }
    std::array<char, 4096> buffer{};
    const ssize_t count = ::read(state_->pipe, buffer.data(), buffer.size());
    if (count > 0) {
        bytes.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
        ::close(std::exchange(state_->pipe, -1));
    }
    return true;
}

std::string Worker::ending() const {
    const siginfo_t& end = state_->end;
    return end.si_code == CLD_EXITED ? "exit status " + std::to_string(end.si_status) : signal_name(end.si_status);
}

} // namespace cushim::platform
