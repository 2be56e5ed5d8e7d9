#include "platform/library_folders.hpp"

#include "platform/files.hpp"
#include "platform/folder_lists.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {
namespace {

Folder system32() {
    return {text_from(GetSystemDirectoryW), "System32"};
}

std::string folder_of(HMODULE module) {
    return std::string{
        parent_of(text_from([&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); }))};
}

void add_toolkit(Folders& folders, const std::string& toolkit, const char* source) {
    for (const char* folder : {"bin\\x64", "bin\\x86_64", "bin"}) {
        folders.push_back({absolute(join(toolkit, folder)), source});
    }
}

void add_wheels(Folders& folders, const std::string& packages, std::span<const char* const> wheels,
                const char* source) {
    for (const char* wheel : wheels) {
        add_toolkit(folders, join(packages, wheel), source);
    }
}

} // namespace

void add_system_folders(Folders& folders, std::span<const char* const> /*names*/, const std::string& /*root*/) {
    folders.push_back({folder_of(nullptr), "the program's folder"});
    static constexpr wchar_t here = 0;
    HMODULE self = nullptr;
    if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, &here,
                           &self) != 0) {
        folders.push_back({folder_of(self), "the plugin's folder"});
    }
    folders.push_back(system32());
    for (std::string& folder : path_list_variable("PATH")) {
        if (is_absolute(folder)) {
            folders.push_back({std::move(folder), "PATH"});
        }
    }
}

void add_dependency_folders(Folders& folders, std::span<const char* const> /*names*/) {
    folders.push_back({folder_of(nullptr), "the program's folder"});
    folders.push_back(system32());
}

void add_driver_folders(Folders& folders, std::span<const char* const> /*names*/, const std::string& /*root*/) {
    folders.push_back(system32());
}

void add_toolkit_folders(Folders& folders, std::span<const char* const> wheel_folders, const std::string& /*root*/) {
    for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
        if (const auto toolkit = folder_variable(variable)) {
            add_toolkit(folders, *toolkit, variable);
        }
    }
    if (const auto prefix = folder_variable("VIRTUAL_ENV")) {
        add_wheels(folders, join(*prefix, "Lib\\site-packages"), wheel_folders, "VIRTUAL_ENV");
    }
    if (const auto prefix = folder_variable("CONDA_PREFIX")) {
        add_toolkit(folders, join(*prefix, "Library"), "CONDA_PREFIX");
        add_wheels(folders, join(*prefix, "Lib\\site-packages"), wheel_folders, "CONDA_PREFIX");
    }
    for (const std::string& packages : path_list_variable("PYTHONPATH")) {
        if (is_absolute(packages)) {
            add_wheels(folders, packages, wheel_folders, "PYTHONPATH");
        }
    }
    if (const auto programs = folder_variable("ProgramFiles")) {
        for (const std::string& toolkit : versions_in(join(*programs, "NVIDIA GPU Computing Toolkit\\CUDA"), "v")) {
            add_toolkit(folders, toolkit, "an installed Toolkit");
        }
    }
}

} // namespace cushim::platform
