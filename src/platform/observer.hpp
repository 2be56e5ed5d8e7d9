// For code that watches the app's calls on the app's threads, and must not be noticed.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace cushim::platform {

/// Puts errno and the system's last error back, and keeps the thread from being cancelled meanwhile.
class Unnoticed {
public:
    Unnoticed() noexcept;
    Unnoticed(const Unnoticed&) = delete;
    Unnoticed& operator=(const Unnoticed&) = delete;
    ~Unnoticed();

private:
    int errno_;
    int system_state_{};
};

/// Has the system copy the bytes, so that a bad address is no fault. It stops at the first page that cannot be read,
/// and returns how many it copied. `into` has at most 4096 bytes. It takes microseconds. A string is read a byte at a
/// time, up to and with its zero.
[[nodiscard]] std::size_t copy_if_readable(const void* from, std::span<char> into, bool is_string = false) noexcept;

/// The numbers that ps, a debugger or the task manager show.
[[nodiscard]] unsigned long process_id() noexcept;
[[nodiscard]] unsigned long thread_id() noexcept;

/// The calling thread's name; empty if it has none. Linux cuts it at 15 bytes, even within a UTF-8 character.
[[nodiscard]] std::string thread_name();

/// The path of the program or plugin that holds this code; empty if the system does not tell.
[[nodiscard]] std::string own_binary();

} // namespace cushim::platform
