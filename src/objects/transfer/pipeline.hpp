// One copy through a ring. The thread pool moves slices between the caller's memory and the ring. The calling thread
// does so too, and alone talks to the driver, so that "the current context" and "this thread's stream" keep their
// meaning.
#pragma once

#include "objects/transfer/ring.hpp"

namespace cushim::detail {

struct HostCopy {
    bool upload{};
    /// Only read in an upload.
    std::byte* host{};
    CUdeviceptr device{};
    std::size_t bytes{};
    CUstream stream{};
};

/// Queues the driver's own transfer of `bytes` between `host` and the copy's device memory from `offset`.
void queue_transfer(const HostCopy& copy, std::byte* host, std::size_t offset, std::size_t bytes);

/// The copy is done when this returns. If it throws, no thread uses the caller's memory any more, but transfers of the
/// ring may still be queued.
void copy_through(Ring& ring, const HostCopy& copy, unsigned workers);

} // namespace cushim::detail
