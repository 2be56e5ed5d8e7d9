#include "platform/endings.hpp"

#include "platform/windows/win32.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <new>
#include <utility>

namespace cushim::platform {
namespace {

constinit std::atomic<CrashHandler> crash_handler{nullptr};
constinit std::atomic<void (*)() noexcept> last_exit_handler{nullptr};
constinit std::atomic<LPTOP_LEVEL_EXCEPTION_FILTER> earlier_filter{nullptr};
constinit std::atomic<void (*)(int)> earlier_abort_handler{nullptr};

struct LastExit {
    ~LastExit() {
        if (const auto handler = last_exit_handler.load()) {
            handler();
        }
    }
};

// The first object to be made is the last to be destroyed. MinGW runs destructor functions before those of objects.
#ifdef _MSC_VER
#pragma warning(suppress : 4073)
#pragma init_seg(lib)
const LastExit last_exit;
#else
[[gnu::init_priority(101)]] const LastExit last_exit;
#endif

void report_crash(const char* cause, bool is_fatal) noexcept {
    const DWORD app_error = GetLastError();
    const int app_errno = errno;
    crash_handler.load()(cause, is_fatal);
    errno = app_errno;
    SetLastError(app_error);
}

const char* signal_for(DWORD exception) noexcept {
    switch (exception) {
    case EXCEPTION_ACCESS_VIOLATION:
    case EXCEPTION_STACK_OVERFLOW:
        return "SIGSEGV";
    case EXCEPTION_IN_PAGE_ERROR:
    case EXCEPTION_DATATYPE_MISALIGNMENT:
        return "SIGBUS";
    case EXCEPTION_ILLEGAL_INSTRUCTION:
    case EXCEPTION_PRIV_INSTRUCTION:
        return "SIGILL";
    default:
        return exception >= EXCEPTION_FLT_DENORMAL_OPERAND && exception <= EXCEPTION_INT_OVERFLOW ? "SIGFPE" : nullptr;
    }
}

LONG WINAPI filter_exception(EXCEPTION_POINTERS* exception) {
    // Any other, such as a C++ exception that nothing caught, is for the runtime's filter, which aborts.
    if (const char* cause = signal_for(exception->ExceptionRecord->ExceptionCode)) {
        report_crash(cause, earlier_filter == nullptr);
    }
    const auto earlier = earlier_filter.load();
    return earlier != nullptr ? earlier(exception) : EXCEPTION_CONTINUE_SEARCH;
}

// The runtime has put the default action back by now, as it would have for the earlier handler.
void handle_abort(int number) {
    report_crash("SIGABRT", earlier_abort_handler == SIG_DFL);
    if (const auto earlier = earlier_abort_handler.load(); earlier != SIG_DFL) {
        earlier(number);
        return;
    }
#ifdef _UCRT
    std::abort(); // Unlike the signal's default action, it leaves a crash dump.
#else
    std::raise(number);
#endif
}

} // namespace

void on_last_exit(void (*handler)() noexcept) noexcept {
    last_exit_handler = handler;
}

void on_crash(CrashHandler handler) noexcept {
    if (crash_handler.exchange(handler) != nullptr) {
        return;
    }
    earlier_filter = SetUnhandledExceptionFilter(filter_exception);
    if (const auto earlier = std::signal(SIGABRT, handle_abort); earlier == SIG_IGN) {
        std::signal(SIGABRT, SIG_IGN);
    } else {
        earlier_abort_handler = earlier;
    }
}

void end_crash_handling() noexcept {
    if (const auto filter = SetUnhandledExceptionFilter(earlier_filter); filter != filter_exception) {
        SetUnhandledExceptionFilter(filter);
    }
    if (const auto handler = std::signal(SIGABRT, earlier_abort_handler); handler != handle_abort) {
        std::signal(SIGABRT, handler);
    }
}

/// What the system holds for a thread. Its callback gets nothing else, and the system clears it only afterwards.
struct ThreadPointer::Slot {
    const ThreadPointer* owner;
    void* pointer;
};

bool ThreadPointer::create(void (*at_end)(void*)) noexcept {
    at_end_ = at_end;
    key_ = FlsAlloc([](void* held) {
        auto* slot = static_cast<Slot*>(held);
        if (slot == nullptr) {
            return;
        }
        while (slot->pointer != nullptr) {
            slot->owner->at_end_(std::exchange(slot->pointer, nullptr));
        }
        // It is another's if this thread deletes a fiber.
        if (const auto key = static_cast<DWORD>(slot->owner->key_); FlsGetValue(key) == slot) {
            FlsSetValue(key, nullptr);
        }
        delete slot;
    });
    return key_ != FLS_OUT_OF_INDEXES;
}

void ThreadPointer::destroy() const noexcept {
    FlsFree(static_cast<DWORD>(key_));
}

void* ThreadPointer::get() const noexcept {
    const DWORD app_error = GetLastError();
    const auto* slot = static_cast<const Slot*>(FlsGetValue(static_cast<DWORD>(key_)));
    SetLastError(app_error);
    return slot != nullptr ? slot->pointer : nullptr;
}

bool ThreadPointer::set(void* pointer) const noexcept {
    if (auto* slot = static_cast<Slot*>(FlsGetValue(static_cast<DWORD>(key_)))) {
        slot->pointer = pointer;
        return true;
    }
    auto* slot = new (std::nothrow) Slot{.owner = this, .pointer = pointer};
    if (slot == nullptr || FlsSetValue(static_cast<DWORD>(key_), slot) == 0) {
        delete slot;
        return false;
    }
    return true;
}

} // namespace cushim::platform
