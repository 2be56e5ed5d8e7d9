#pragma once

#include <cushim/loader.hpp>

#include "compiler/cache/entry.hpp"
#include "compiler/cache/record.hpp"

#include <functional>
#include <string>

namespace cushim::detail {

struct Built {
    Entry entry;
    /// Why the result must not be kept, or "".
    std::string uncacheable{};
};

/// Work for NVRTC or nvJitLink. Both functions are given the path of the tool's library.
struct BuildJob {
    LibraryId tool{};
    /// What the log calls it.
    std::string label{};
    /// Why the cache must be left alone, or "".
    std::string uncacheable{};
    /// Writes all that decides the result, apart from the tool and the entry's dependencies. Must not open the tool.
    std::function<void(RecordWriter& key, const std::string& library)> write_key{};
    /// Must throw if the tool did not load, in which case the path is empty.
    std::function<Built(const std::string& library)> build{};
    /// Brings an entry of format 1 up to date, or returns false. Without this, such an entry is a miss.
    std::function<bool(Entry& entry, const std::string& library)> upgrade{};
};

/// The job's result from the cache, or else built and kept. Counts and logs which it was.
[[nodiscard]] Binary build_cached(const BuildJob& job);

/// Loads the library and gives its path, or "" if it does not load.
[[nodiscard]] std::string loaded_path(LibraryId library);

} // namespace cushim::detail
