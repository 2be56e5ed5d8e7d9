// Windows has no fork.
#include "platform/process.hpp"

#include "platform/static_mutex.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

unsigned fork_generation() noexcept {
    return 1;
}

void on_fork_in_child(void (* /*handler*/)()) noexcept {}

bool may_be_forked() noexcept {
    return false;
}

unsigned long thread_number() noexcept {
    return GetCurrentThreadId();
}

void StaticMutex::lock() noexcept {
    AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_));
}

bool StaticMutex::try_lock() noexcept {
    return TryAcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_)) != 0;
}

void StaticMutex::unlock() noexcept {
    ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_));
}

} // namespace cushim::platform
