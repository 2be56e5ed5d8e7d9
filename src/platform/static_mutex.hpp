// A mutex that needs no constructor or destructor to run. MinGW's std::mutex needs both.
#pragma once

#include <mutex>

namespace cushim::platform {

#ifdef _WIN32
class StaticMutex {
public:
    void lock() noexcept;
    [[nodiscard]] bool try_lock() noexcept;
    void unlock() noexcept;

private:
    void* state_{};
};
#else
using StaticMutex = std::mutex;
#endif

} // namespace cushim::platform
