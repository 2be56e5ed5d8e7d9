// A std::shared_mutex whose first use may be by several threads at once.
#pragma once

#include <mutex>
#include <shared_mutex>

namespace cushim::platform {

/// MinGW's sets itself up on its first lock, and a thread that loses that race goes on without the lock.
class SharedMutex : public std::shared_mutex {
public:
    SharedMutex() { const std::scoped_lock first{*this}; }
};

} // namespace cushim::platform
