#pragma once

#include "base/digest.hpp"
#include "compiler/cache/settings.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cushim::detail {

/// A bounded folder of files named by digest, shared by any number of threads and processes, any of which may be
/// killed at any time. Readers never wait. Trouble with the disk is never an exception.
class CacheStore {
public:
    struct StoredFile {
        std::string path{};
        std::uint64_t size{};
        std::int64_t last_used{};
    };

    explicit CacheStore(CacheSettings settings) : settings_{std::move(settings)} {}

    /// The file's bytes, unchecked. Marks it as just used.
    [[nodiscard]] std::optional<std::string> load(const Digest& key) const;

    /// Makes room, then adds or replaces the file in one step. Returns why it could not, or "".
    [[nodiscard]] std::string save(const Digest& key, std::string_view bytes) const;

    /// Replaces the file if that needs no waiting and no room to be made.
    void refresh(const Digest& key, std::string_view bytes) const;

    /// Why `save` would fail, or "". Changes nothing.
    [[nodiscard]] std::string obstacle() const;

    [[nodiscard]] std::vector<StoredFile> list() const;

    /// Returns how many entries it deleted.
    [[nodiscard]] std::uint64_t clear() const;

private:
    [[nodiscard]] std::string path(std::string_view name) const;
    [[nodiscard]] std::string path(const Digest& key) const;
    [[nodiscard]] std::uint64_t make_room(std::uint64_t wanted, const std::string& replaced) const;
    void remove_abandoned_file() const;

    CacheSettings settings_;
};

} // namespace cushim::detail
