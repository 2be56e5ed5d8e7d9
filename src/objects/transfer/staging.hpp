// What a context keeps for staging.
#pragma once

#include "objects/core/context_state.hpp"
#include "objects/transfer/ring.hpp"
#include "objects/transfer/staging_buffer.hpp"

#include <cstdint>

namespace cushim::detail {

/// It starts without threads or page-locked memory.
struct Staging final : Attachment {
    Staging() = default;
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging() override;
    void free_spares() noexcept override { buffers.free_spares(); }
    void free_all() noexcept override;

    std::atomic<std::uint64_t> copies{0};
    /// Those of `upload` and `download`.
    StagingBuffers buffers;
    /// The bytes that could have been staged but went to the driver, for want of a ring.
    std::atomic<std::uint64_t> unstaged_bytes{0};
    /// The blocking ones from streams that may have been busy.
    std::atomic<std::uint64_t> small_downloads{0};
    /// After a ring has failed to grow, none tries before this many more bytes have been copied.
    std::atomic<std::int64_t> bytes_until_retry{0};
    /// Two, so that an upload and a download can run at once.
    std::array<Ring, 2> rings;
};

} // namespace cushim::detail
