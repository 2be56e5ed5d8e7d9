#include "platform/library_folders.hpp"

#include "platform/files.hpp"
#include "platform/folder_lists.hpp"
#include "platform/loader_cache.hpp"

#include <algorithm>
#include <memory>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cushim::platform {
namespace {

#ifdef __aarch64__
constexpr const char* debian_driver = "/usr/lib/aarch64-linux-gnu/nvidia/current";
constexpr std::string_view toolkit_folders[] = {"lib64", "lib", "targets/sbsa-linux/lib", "targets/aarch64-linux/lib"};
#else
constexpr const char* debian_driver = "/usr/lib/x86_64-linux-gnu/nvidia/current";
constexpr std::string_view toolkit_folders[] = {"lib64", "lib", "targets/x86_64-linux/lib"};
#endif

/// The system loader's folders for the binary that holds this code: RPATH, LD_LIBRARY_PATH, RUNPATH, the defaults.
std::vector<std::string> loader_search_path() {
    std::vector<std::string> folders;
#ifdef __GLIBC__
    Dl_info symbol{};
    void* self = nullptr; // glibc's handles are its link maps.
    Dl_serinfo size{};
    if (dladdr1(debian_driver, &symbol, &self, RTLD_DL_LINKMAP) == 0 || dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0) {
        return folders;
    }
    std::vector<Dl_serinfo> storage((size.dls_size / sizeof(Dl_serinfo)) + 1, size);
    if (dlinfo(self, RTLD_DI_SERINFO, storage.data()) == 0) {
        folders.reserve(size.dls_cnt);
        for (const Dl_serpath& entry : std::span{&storage.front().dls_serpath[0], storage.front().dls_cnt}) {
            folders.emplace_back(entry.dls_name);
        }
    }
#else
    folders = path_list_variable("LD_LIBRARY_PATH");
    folders.insert(folders.end(), {"/lib", "/usr/local/lib", "/usr/lib"});
#endif
    return folders;
}

bool is_default_folder(std::string_view folder) {
    if (folder.starts_with("/usr/")) {
        folder.remove_prefix(4);
    }
    return folder == "/lib" || folder == "/lib64" ||
           (parent_of(folder) == "/lib" && folder.find("-linux-") != std::string_view::npos);
}

void add_cached_folders(Folders& folders, std::span<const char* const> names, const std::string& root) {
    const int file = open((root + "/etc/ld.so.cache").c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return;
    }
    struct stat facts{};
    const auto size = static_cast<std::size_t>(fstat(file, &facts) == 0 ? facts.st_size : 0);
    void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED) {
        return;
    }
    const auto unmap = [size](void* mapping) { munmap(mapping, size); };
    const std::unique_ptr<void, decltype(unmap)> owner{bytes, unmap};
    for (const std::string_view path : cached_paths({static_cast<const char*>(bytes), size}, names)) {
        folders.push_back({root + std::string{parent_of(path)}, "ld.so.cache"});
    }
}

void add_toolkit(Folders& folders, const std::string& toolkit, const char* source) {
    for (const std::string_view folder : toolkit_folders) {
        folders.push_back({join(toolkit, folder), source});
    }
}

void add_wheels(Folders& folders, const std::string& packages, std::span<const char* const> wheels,
                const char* source) {
    for (const char* wheel : wheels) {
        folders.push_back({join(join(packages, wheel), "lib"), source});
    }
}

void add_python(Folders& folders, std::string_view prefix, std::span<const char* const> wheels, const char* source) {
    for (const std::string& python : versions_in(join(prefix, "lib"), "python")) {
        add_wheels(folders, join(python, "site-packages"), wheels, source);
    }
}

} // namespace

void add_system_folders(Folders& folders, std::span<const char* const> names, const std::string& root) {
    std::vector<std::string> search_path = loader_search_path();
    const std::vector<std::string> typed = path_list_variable("LD_LIBRARY_PATH");
    const auto was_typed = [&](const std::string& folder) {
        return std::find(typed.begin(), typed.end(), folder) != typed.end();
    };
    auto defaults = search_path.end();
    while (defaults != search_path.begin() && is_default_folder(defaults[-1])) {
        --defaults;
    }
    for (auto folder = search_path.begin(); folder != defaults; ++folder) {
        // An empty element shows as ".": a relative folder counts only if somebody spelled it out.
        if (was_typed(*folder)) {
            folders.push_back({absolute(*folder), "LD_LIBRARY_PATH"});
        } else if (is_absolute(*folder)) {
            folders.push_back({std::move(*folder), "the program's run path"});
        }
    }
    // Default folders that end LD_LIBRARY_PATH still come before the cache.
    for (; defaults != search_path.end() && was_typed(*defaults); ++defaults) {
        folders.push_back({std::move(*defaults), "LD_LIBRARY_PATH"});
    }
    add_cached_folders(folders, names, root);
    for (; defaults != search_path.end(); ++defaults) {
        folders.push_back({root + *defaults, "the system's library folders"});
    }
}

void add_dependency_folders(Folders& folders, std::span<const char* const> names) {
    add_system_folders(folders, names, {});
}

void add_driver_folders(Folders& folders, std::span<const char* const> names, const std::string& root) {
    // Only WSL's own library reaches the GPU there, so it goes before a Linux driver that was installed by mistake.
    folders.push_back({root + "/usr/lib/wsl/lib", "WSL's driver folder"});
    add_system_folders(folders, names, root);
    // The Toolkit's compat folder is left out: a forward-compatibility driver works only on some cards.
    constexpr std::pair<const char*, const char*> well_known[] = {
        {"/run/opengl-driver/lib", "NixOS's driver folder"},
        {"/usr/local/nvidia/lib64", "a container's driver mount"},
        {"/usr/local/nvidia/lib", "a container's driver mount"},
        {"/.singularity.d/libs", "a container's driver mount"},
        {"/usr/lib/aarch64-linux-gnu/nvidia", "Jetson's driver folder"},
        {"/usr/lib/aarch64-linux-gnu/tegra", "Jetson's driver folder"},
        {debian_driver, "Debian's driver folder"},
    };
    for (const auto& [path, source] : well_known) {
        folders.push_back({root + path, source});
    }
}

void add_toolkit_folders(Folders& folders, std::span<const char* const> wheel_folders, const std::string& root) {
    for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
        if (const auto toolkit = folder_variable(variable)) {
            add_toolkit(folders, *toolkit, variable);
        }
    }
    // A virtual environment is entered from within a conda one, never the other way round.
    if (const auto prefix = folder_variable("VIRTUAL_ENV")) {
        add_python(folders, *prefix, wheel_folders, "VIRTUAL_ENV");
    }
    if (const auto prefix = folder_variable("CONDA_PREFIX")) {
        add_toolkit(folders, *prefix, "CONDA_PREFIX");
        add_python(folders, *prefix, wheel_folders, "CONDA_PREFIX");
    }
    for (const std::string& packages : path_list_variable("PYTHONPATH")) {
        if (is_absolute(packages)) {
            add_wheels(folders, packages, wheel_folders, "PYTHONPATH");
        }
    }
    // The path that the program was started by, since /proc/self/exe follows a virtual environment's link out of it.
    const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    if (program != nullptr && getauxval(AT_SECURE) == 0 && is_absolute(program) &&
        file_name_of(program).starts_with("python")) {
        add_python(folders, parent_of(parent_of(program)), wheel_folders, "the running Python");
    }
    constexpr const char* installed = "an installed Toolkit";
    add_toolkit(folders, root + "/usr/local/cuda", installed);
    for (const std::string& toolkit : versions_in(root + "/usr/local", "cuda-")) {
        add_toolkit(folders, toolkit, installed);
    }
    add_toolkit(folders, root + "/opt/cuda", installed);
}

} // namespace cushim::platform
