// Opening shared libraries and finding their symbols.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace cushim::platform {

using AnyFunction = void (*)();

struct CloseLibrary {
    void operator()(void* library) const noexcept;
};

/// One reference to an open library.
using SharedLibrary = std::unique_ptr<void, CloseLibrary>;

/// Opens exactly this file, with its symbols kept from other libraries. On failure, `error` has the system's words.
SharedLibrary open_library(const std::string& path, std::string& error);

/// Null if there is none.
AnyFunction find_function(void* library, const char* symbol) noexcept;

/// Keeps the binary that holds the function loaded until the process ends.
void keep_loaded(AnyFunction function) noexcept;

/// The path of the library in this process that has this soname or DLL name. Does not touch the disk.
std::optional<std::string> loaded_library(const std::string& name);

} // namespace cushim::platform
