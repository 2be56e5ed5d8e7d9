#include "platform/shared_library.hpp"

#include <array>
#include <climits>
#include <cstring>
#include <span>

#include <dlfcn.h>
#include <link.h>

namespace cushim::platform {
namespace {

const char* soname_of(const dl_phdr_info& object) noexcept {
    for (const auto& segment : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
        if (segment.p_type != PT_DYNAMIC) {
            continue;
        }
        ElfW(Addr) strings = 0;
        const ElfW(Dyn)* soname = nullptr;
        for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
             entry->d_tag != DT_NULL; ++entry) {
            strings = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : strings;
            soname = entry->d_tag == DT_SONAME ? entry : soname;
        }
        if (strings != 0 && soname != nullptr) {
            // glibc relocates a writable dynamic section; a read-only one, and any under musl, keeps its offsets.
            const ElfW(Addr) base = strings < object.dlpi_addr ? object.dlpi_addr : 0;
            return reinterpret_cast<const char*>(base + strings + soname->d_un.d_val);
        }
    }
    return "";
}

/// False for an empty path, or one that does not fit. ThreadSanitizer cannot see the system loader's lock, which guards
/// that text, so neither this nor a call that the sanitizer intercepts may be seen to read it.
[[gnu::no_sanitize_thread]] bool copy_path(const volatile char* from, char* to, std::size_t room) noexcept {
    for (std::size_t at = 0; at < room; ++at) {
        to[at] = from[at];
        if (to[at] == '\0') {
            return at != 0;
        }
    }
    return false;
}

} // namespace

void CloseLibrary::operator()(void* library) const noexcept {
    dlclose(library);
}

SharedLibrary open_library(const std::string& path, std::string& error) {
    // RTLD_NOW: an unresolved symbol must fail here, not end the process in some later call.
    SharedLibrary library{dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)};
    if (const char* words = library ? nullptr : dlerror()) {
        error = words;
    }
    return library;
}

AnyFunction find_function(void* library, const char* symbol) noexcept {
    void* address = dlsym(library, symbol);
    if (address == nullptr) {
        dlerror(); // Not left for the app's next dlerror to find.
    }
    return reinterpret_cast<AnyFunction>(address);
}

void keep_loaded(AnyFunction function) noexcept {
    // For the program itself this finds nothing to open, and that is never unloaded.
    if (Dl_info owner{}; dladdr(reinterpret_cast<void*>(function), &owner) != 0) {
        const SharedLibrary marked{dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)};
    }
}

std::optional<std::string> loaded_library(const std::string& name) {
    // The callback runs under the system loader's lock, so it must not allocate: that could throw.
    struct Query {
        const char* soname;
        std::array<char, PATH_MAX> path;
    } query; // NOLINT(*-member-init): the path is written before it is read
    query.soname = name.c_str();
    const auto match = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& wanted = *static_cast<Query*>(data);
        return static_cast<int>(std::strcmp(soname_of(*object), wanted.soname) == 0 &&
                                copy_path(object->dlpi_name, wanted.path.data(), wanted.path.size()));
    };
    return dl_iterate_phdr(match, &query) != 0 ? std::optional<std::string>{query.path.data()} : std::nullopt;
}

} // namespace cushim::platform
