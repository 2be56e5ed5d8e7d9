#pragma once

namespace cushim::platform {

/// Stops every loaded NVRTC and nvJitLink from changing signal handlers, for good. NVRTC's own handlers for SIGINT and
/// SIGTERM end the process, and any thread may get the signal, so neither blocking nor restoring them is enough.
void disable_compilers_signal_calls() noexcept;

} // namespace cushim::platform
