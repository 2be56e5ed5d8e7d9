#include <cushim/compile.hpp>

#include "compiler/cache/store.hpp"
#include "platform/std_path.hpp"

namespace cushim {

CompileCacheInfo compile_cache_info() {
    const detail::CacheSettings settings = detail::cache_settings();
    const detail::CacheStore store{settings};
    const std::string obstacle = store.obstacle();
    CompileCacheInfo info{.directory = platform::as_path(settings.folder),
                          .enabled = obstacle.empty(),
                          .note = obstacle.empty() ? settings.note : obstacle,
                          .max_bytes = settings.max_bytes};
    for (const detail::CacheStore::StoredFile& file : store.list()) {
        ++info.entries;
        info.bytes += file.size;
    }
    return info;
}

std::uint64_t clear_compile_cache() {
    return detail::CacheStore{detail::cache_settings()}.clear();
}

} // namespace cushim
