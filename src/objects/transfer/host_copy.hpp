// Every blocking copy of contiguous host memory that is not known to be page-locked goes through these two.
#pragma once

#include "objects/core/submission.hpp"
#include "objects/transfer/pipeline.hpp"

#include <functional>

namespace cushim::detail {

/// The stream's context is current, the thread is in relaxed capture mode, the stream is not capturing, and `bytes` is
/// not zero. The copy follows the stream's earlier work. The caller waits for the stream afterwards.
void copy_to_device(CUdeviceptr to, const void* from, std::size_t bytes, StreamState& stream);
void copy_to_host(void* to, CUdeviceptr from, std::size_t bytes, StreamState& stream);

// The driver refuses a copy that starts in page-locked memory and goes past its end, as one of a partly registered
// range may. The next two get around that; the second is for blocking copies only.

/// Queues the driver's own transfer. If that is refused, it is divided where page-locked memory ends.
void queue_divided(HostCopy copy);

/// Calls `queue` to copy the rows of `host`. If the driver would refuse them, it is given a packed stand-in.
void queue_host_rows(const Block& host, bool upload, CUstream stream, const std::function<void(const Block&)>& queue);

/// Call it before queueing any other upload of ordinary memory. The driver reads such memory at once, while the
/// stream's earlier work, a callback say, may still have to write it.
void wait_for_writers(CUstream stream);

} // namespace cushim::detail
