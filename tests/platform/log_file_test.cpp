#include "platform/log_file.hpp"
#include "support/test.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <thread>

#ifndef _WIN32
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

using namespace cushim;
using platform::LogFile;

namespace {

struct LogFolder : test::TempFolder {
    const std::string log = *this / "log";

    [[nodiscard]] std::string logged() const { return test::read_file(log); }
};

std::string repeated_line(std::string_view line, std::size_t count) {
    std::string lines;
    while (count-- > 0) {
        lines += line;
    }
    return lines;
}

/// Calls `add` 100 times on each of 4 threads, and returns how many calls failed.
template <class Add>
int failures_on_threads(Add add) {
    std::atomic<int> failures{0};
    std::array<std::thread, 4> threads;
    for (std::size_t number = 0; number < threads.size(); ++number) {
        threads.at(number) = std::thread{[&, number] {
            for (int call = 0; call < 100; ++call) {
                failures += add(number) != 0 ? 1 : 0;
            }
        }};
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    return failures;
}

} // namespace

TEST_CASE_FIXTURE(LogFolder, "a log keeps what the file holds, and all that its writers add") {
    write("log", "old\n");
    std::array<LogFile, 2> files{LogFile{log}, LogFile{log}};
    CHECK(files[0].open_error() == 0);
    CHECK(files[0].is_regular());
    CHECK(failures_on_threads([&](std::size_t thread) { return files.at(thread % 2).append("line\n"); }) == 0);
    CHECK((logged() == "old\n" + repeated_line("line\n", 400)));
}

TEST_CASE_FIXTURE(LogFolder, "a log that does not open says why") {
    LogFile file{*this / "absent/log"};
    std::array<char, 256> buffer{};
    const std::string_view words = LogFile::error_text(file.open_error(), buffer);
    CHECK((words == "No such file or directory" || test::contains(words, "not f")));
    CHECK(!file.is_regular());
    CHECK(file.append("line\n") == file.open_error());
    CHECK(file.insert("[", "line\n", "]") == file.open_error());
    CHECK(LogFile{path()}.open_error() != 0);
    CHECK(!LogFile{""}.is_regular());
}

TEST_CASE_FIXTURE(LogFolder, "lines are inserted before the ending, by one log at a time") {
    std::array<LogFile, 4> files{LogFile{log}, LogFile{log}, LogFile{log}, LogFile{log}};
    CHECK(failures_on_threads([&](std::size_t thread) { return files.at(thread).insert("[\n", "1,\n", "0]\n"); }) == 0);
    CHECK((logged() == "[\n" + repeated_line("1,\n", 400) + "0]\n"));
}

TEST_CASE_FIXTURE(LogFolder, "nothing is inserted into a file with another ending") {
    for (const char* contents : {"]", "some notes\n"}) {
        write("log", contents);
        CHECK(LogFile{log}.insert("[\n", "1,\n", "0]\n") == LogFile::other_contents);
        CHECK(logged() == contents);
    }
}

#ifndef _WIN32
TEST_CASE_FIXTURE(LogFolder, "a log takes no standard descriptor, and leaves the app one that it has reused") {
    const int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    const int ours = fcntl(input, F_DUPFD, STDERR_FILENO + 1);
    close(ours);
    {
        LogFile file{log};
        CHECK(dup(input) == STDIN_FILENO);
        CHECK(fcntl(ours, F_GETFD) == FD_CLOEXEC);
        SUBCASE("for another file") {
            close(ours);
            CHECK(open((*this / "data").c_str(), O_WRONLY | O_CREAT, 0600) == ours);
        }
        SUBCASE("to read the log") {
            close(ours);
            CHECK(open(log.c_str(), O_RDONLY) == ours);
        }
        CHECK(file.append("line\n") == 0);
    }
    CHECK(logged() == "line\n");
    CHECK(close(ours) == 0);
    close(input);
}

TEST_CASE_FIXTURE(LogFolder, "a FIFO needs a reader, gets whole lines when it has room, and raises no SIGPIPE") {
    REQUIRE(mkfifo(log.c_str(), 0600) == 0);
    CHECK(LogFile{log}.open_error() == ENXIO);
    const int reader = open(log.c_str(), O_RDONLY | O_NONBLOCK);
    LogFile file{log};
    CHECK(!file.is_regular());
    CHECK(file.insert("[", "line\n", "]") == ESPIPE);

    fcntl(reader, F_SETFL, 0);
    const std::string lines = repeated_line(std::string(999, 'x') + '\n', 300);
    std::string received(lines.size(), '\0');
    std::size_t part_lines = 0;
    std::thread draining{[&] {
        for (std::size_t at = 0; at < received.size(); part_lines += at % 1000) {
            at += static_cast<std::size_t>(read(reader, &received[at], received.size() - at));
        }
    }};
    CHECK(file.append(lines) == 0);
    draining.join();
    CHECK((received == lines));
    CHECK(part_lines == 0);

    close(reader);
    const auto before = std::signal(SIGPIPE, SIG_DFL);
    CHECK(file.append("line\n") == EPIPE);

    // The app's own pending signal stays.
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, nullptr);
    const timespec no_wait{};
    CHECK(file.append("line\n") == EPIPE);
    CHECK(sigtimedwait(&pipe_signal, nullptr, &no_wait) == -1);
    raise(SIGPIPE);
    CHECK(file.append("line\n") == EPIPE);
    CHECK(sigtimedwait(&pipe_signal, nullptr, &no_wait) == SIGPIPE);
    pthread_sigmask(SIG_UNBLOCK, &pipe_signal, nullptr);
    std::signal(SIGPIPE, before);
}

TEST_CASE_FIXTURE(LogFolder, "a size limit raises no SIGXFSZ, and an insertion that meets it is undone") {
    LogFile file{log};
    LogFile other{*this / "other"};
    const std::string lines = repeated_line("2,\n", 100);
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit tight{.rlim_cur = 64, .rlim_max = before.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::array errors{file.insert("[", lines, "0]"), file.insert("[", "1,\n", "0]"),
                            file.insert("[", lines, "0]"), other.append(lines)};
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
    CHECK((errors == std::array{EFBIG, 0, EFBIG, EFBIG}));
    CHECK(logged() == "[1,\n0]");
}
#endif
