#include "platform/worker.hpp"

#include "platform/environment.hpp"
#include "platform/windows/win32.hpp"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <type_traits>

namespace cushim::platform {
namespace {

/// Tells a child its task. The child's standard output is the pipe, until `serve` moves that aside.
constexpr const char* task_variable = "CUSHIM_PROBE_TASK";

using Handle = std::unique_ptr<std::remove_pointer_t<HANDLE>, decltype(&::CloseHandle)>;

HANDLE to_parent = nullptr;

void require(bool done, const char* what) {
    if (!done) {
        throw std::system_error{static_cast<int>(::GetLastError()), std::system_category(), what};
    }
}

[[noreturn]] void end_now(DWORD status) {
    ::TerminateProcess(::GetCurrentProcess(), status);
    std::_Exit(static_cast<int>(status));
}

LONG WINAPI end_without_dialog(EXCEPTION_POINTERS* fault) {
    end_now(fault->ExceptionRecord->ExceptionCode);
}

} // namespace

struct Worker::State {
    Handle job{nullptr, &::CloseHandle};
    Handle process{nullptr, &::CloseHandle};
    Handle pipe{nullptr, &::CloseHandle};
};

void Worker::serve(Work work) {
    const auto task = environment(task_variable);
    if (!task) {
        return;
    }
    ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    ::SetUnhandledExceptionFilter(end_without_dialog);
    HANDLE self = ::GetCurrentProcess();
    ::DuplicateHandle(self, ::GetStdHandle(STD_OUTPUT_HANDLE), self, &to_parent, 0, FALSE, DUPLICATE_SAME_ACCESS);
    ::_dup2(::_open("NUL", _O_WRONLY), ::_fileno(stdout));
    work(*task);
    end_now(0);
}

void Worker::send(std::string_view bytes) {
    DWORD count = 0;
    if (::WriteFile(to_parent, bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr) == 0) {
        end_now(1);
    }
}

void Worker::set_variable(const char* name, const char* value) {
    ::_putenv_s(name, value);
}

Worker::Worker(const std::string& task) : state_{std::make_unique<State>()} {
    state_->job.reset(::CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    require(state_->job && ::SetInformationJobObject(state_->job.get(), JobObjectExtendedLimitInformation, &limits,
                                                     sizeof limits) != 0,
            "cannot make a job object");

    HANDLE reading = nullptr;
    HANDLE writing = nullptr;
    require(::CreatePipe(&reading, &writing, nullptr, 1U << 16U) != 0, "cannot make a pipe");
    state_->pipe.reset(reading);
    const Handle childs_end{writing, &::CloseHandle};
    ::SetHandleInformation(writing, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);

    std::wstring program(32768, L'\0');
    ::GetModuleFileNameW(nullptr, program.data(), static_cast<DWORD>(program.size()));
    std::wstring command = ::GetCommandLineW();
    STARTUPINFOW start{};
    start.cb = sizeof start;
    start.dwFlags = STARTF_USESTDHANDLES;
    start.hStdOutput = writing;
    start.hStdError = ::GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION child{};
    ::SetEnvironmentVariableA(task_variable, task.c_str());
    require(::CreateProcessW(program.c_str(), command.data(), nullptr, nullptr, TRUE, CREATE_SUSPENDED, nullptr,
                             nullptr, &start, &child) != 0,
            "cannot start a child process");
    state_->process.reset(child.hProcess);
    const Handle thread{child.hThread, &::CloseHandle};
    ::AssignProcessToJobObject(state_->job.get(), child.hProcess);
    ::ResumeThread(child.hThread);
}

Worker::~Worker() {
    ::TerminateProcess(state_->process.get(), 1);
    ::WaitForSingleObject(state_->process.get(), 1000);
}

bool Worker::receive(std::string& bytes, std::chrono::milliseconds wait) {
    // An anonymous pipe cannot be waited on.
    const auto deadline = std::chrono::steady_clock::now() + wait;
    for (DWORD pause = 0;; pause = 2) {
        const bool ended = ::WaitForSingleObject(state_->process.get(), pause) != WAIT_TIMEOUT;
        std::array<char, 4096> buffer{};
        DWORD count = 0;
        if (::PeekNamedPipe(state_->pipe.get(), nullptr, 0, nullptr, &count, nullptr) != 0 && count > 0 &&
            ::ReadFile(state_->pipe.get(), buffer.data(), static_cast<DWORD>(buffer.size()), &count, nullptr) != 0) {
            bytes.append(buffer.data(), count);
            return true;
        }
        if (ended || std::chrono::steady_clock::now() >= deadline) {
            return !ended;
        }
    }
}

std::string Worker::ending() const {
    DWORD status = 0;
    ::GetExitCodeProcess(state_->process.get(), &status);
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), status > 0xFFFF ? "exception 0x%08lX" : "exit status %lu", status);
    return text.data();
}

} // namespace cushim::platform
