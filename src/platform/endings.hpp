// Running code as a thread or the process ends. The binary must stay loaded: see `keep_loaded`.
#pragma once

#include <cstdint>

namespace cushim::platform {

/// Runs the handler as the process exits, after the static destructors and exit handlers of this binary. A binary has
/// one such handler.
void on_last_exit(void (*handler)() noexcept) noexcept;

/// Gets a name for the cause, such as "SIGSEGV", and whether the process is sure to end. If not, an earlier handler of
/// the app's follows, and may mend the fault.
using CrashHandler = void (*)(const char* cause, bool is_fatal) noexcept;

/// Runs the handler on a thread that faults or aborts, and then does what would have happened without it. A binary has
/// one such handler, which may do only what a signal handler may.
void on_crash(CrashHandler handler) noexcept;

/// Gives the earlier handlers their place back, where no later one has taken it.
void end_crash_handling() noexcept;

/// A pointer for each thread, which unlike a `thread_local` object is also cleaned up if it is set during that thread's
/// own clean-up (on Windows, only if `at_end` sets it). It has no destructor.
class ThreadPointer {
public:
    /// `at_end` gets the pointer of each thread that ends with one, which is null by then. False if the system is out
    /// of such pointers.
    [[nodiscard]] bool create(void (*at_end)(void*)) noexcept;
    /// Afterwards `at_end` is not called, except by Windows during this call.
    void destroy() const noexcept;
    /// Changes neither errno nor the system's last error.
    [[nodiscard]] void* get() const noexcept;
    [[nodiscard]] bool set(void* pointer) const noexcept;

private:
    std::uintptr_t key_{};
#ifdef _WIN32
    struct Slot;
    void (*at_end_)(void*){};
#endif
};

} // namespace cushim::platform
