// Blocking copies of host memory that is not known to be page-locked.
#pragma once

#include "objects/core/submission.hpp"
#include "objects/transfer/rows.hpp"

#include <functional>

namespace cushim::detail {

/// The stream's context is current, the thread is in relaxed capture mode, the stream is not capturing, and the copy is
/// not empty. It follows the stream's earlier work. The caller waits for the stream afterwards.
void copy_host(const BlockCopy& copy, Timeline& timeline);

/// Whether all of it lies in one allocation or registration of the driver's, and so needs no staging.
[[nodiscard]] bool is_known_to_driver(const Block& host);

/// A copy of contiguous memory.
struct HostCopy {
    bool upload{};
    /// Only read in an upload.
    std::byte* host{};
    CUdeviceptr device{};
    std::size_t bytes{};
    CUstream stream{};
};

// The driver refuses a copy that starts in page-locked memory and goes past its end, as one of a partly registered
// range may. The next two get around that; the second is for blocking copies only.

/// Queues the driver's own transfer. If that is refused, it is divided where page-locked memory ends.
void queue_divided(HostCopy copy);

/// Calls `queue` to copy the rows of `host`. If the driver would refuse them, it is given a packed stand-in.
void queue_host_rows(const Block& host, bool upload, CUstream stream, const std::function<void(const Block&)>& queue);

/// Call it before the driver copies ordinary memory. The driver reads a source at once, while the stream's earlier
/// work, a callback say, may still have to write it. For a destination it waits, but spins.
void wait_before_host_copy(Timeline& timeline, bool upload);

} // namespace cushim::detail
