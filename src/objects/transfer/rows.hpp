// Staging sees a copy as the run of its elements without any padding. Offsets here count the bytes of that run.
#pragma once

#include "objects/memory/block.hpp"

namespace cushim::detail {

using CopyBytes = void (*)(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

/// A copy between the caller's memory, which has no owner, and the device's. The two have the same extent.
struct BlockCopy {
    bool upload;
    const Block& host;
    const Block& device;
    const StreamState& stream;

    [[nodiscard]] std::size_t bytes() const noexcept { return packed_bytes(host); }

    /// At most `bytes`, and over half of it. Parts of that size cut few of the device's rows, so each takes one call.
    [[nodiscard]] std::size_t whole_rows(std::size_t bytes) const noexcept;

    /// Queues the device's transfer of a part, which lies at `staged`. The context must be current.
    void queue(std::byte* staged, std::size_t offset, std::size_t bytes) const;
};

/// The host's side, for threads that must hold no share of a resource.
class HostSide {
public:
    /// With this many, main memory and the link limit a copy sooner than the cores do.
    static constexpr unsigned threads_for_shared_cache = 12;

    /// `in_shared_cache` keeps the staged bytes in the cache that all cores share, at a price to each core.
    HostSide(const Block& host, bool is_upload, bool in_shared_cache) noexcept;

    /// Copies a part to `staged` in an upload, and from there in a download.
    void move(std::byte* staged, std::size_t offset, std::size_t count) const noexcept;

    const bool upload;
    const std::size_t bytes;

private:
    Block rows_;
    CopyBytes copy_;
};

} // namespace cushim::detail
