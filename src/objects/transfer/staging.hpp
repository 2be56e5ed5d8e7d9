// What one driver context keeps for staging, however many `ContextState`s stand for it.
#pragma once

#include "objects/core/context_state.hpp"
#include "objects/transfer/ring.hpp"

#include <cstdint>

namespace cushim::detail {

struct Staging {
    std::atomic<std::uint64_t> copies{0};
    /// The bytes that could have been staged but went to the driver, for want of a ring.
    std::atomic<std::uint64_t> unstaged_bytes{0};
    /// After a ring has failed to grow, none tries before this many more bytes have been copied.
    std::atomic<std::int64_t> bytes_until_retry{0};
    /// Two, so that an upload and a download can run at once.
    std::array<Ring, 2> rings;

    // The list's lock guards these.
    unsigned long long context_id{};
    unsigned users{};
    Staging* next{};
};

/// Makes it on first use, without threads or page-locked memory.
[[nodiscard]] Staging& staging_of(ContextState& context);

} // namespace cushim::detail
