#pragma once

#include <functional>
#include <string>

/// Keeps a compiler that runs inside this process from disturbing it, and from being disturbed.
namespace cushim::platform {

/// Calls `work`, which must not throw, on this thread but on a stack of hundreds of megabytes, with the C locale and
/// default rounding. A compiler that is already loaded cannot change signal handlers, and the locale is put back.
///
/// A thread would give the stack too, but would deadlock on the system loader's lock when the caller is a library's
/// static constructor.
void run_isolated(const std::function<void()>& work);

/// False if this process is known not to be running the file that is now at `real_path`: an upgrade can replace a
/// library after it has been loaded.
[[nodiscard]] bool is_running_file(const std::string& real_path);

/// The name by which NVRTC can open an existing file or folder. On Windows it reads names in the ANSI code page, so one
/// with other letters than ASCII's becomes its short form, where the volume keeps those.
[[nodiscard]] std::string name_for_compiler(const std::string& path);

} // namespace cushim::platform
