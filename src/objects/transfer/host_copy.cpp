// Decides which copies are staged, by how many threads, and when the set-up is worth its price.
#include "objects/transfer/host_copy.hpp"

#include "loader/log.hpp"
#include "objects/core/wait.hpp"
#include "objects/memory/block.hpp"
#include "objects/transfer/limits.hpp"
#include "objects/transfer/pipeline.hpp"
#include "objects/transfer/staging.hpp"
#include "objects/transfer/thread_pool.hpp"

#include <cushim/error.hpp>

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

/// Below this, waking the threads takes about as long as they save.
constexpr std::size_t smallest_staged = 4 * mebibyte;
constexpr std::size_t bytes_per_thread = mebibyte / 2;
/// More threads only keep more of the ring in their own caches, from which the device must evict it.
constexpr std::size_t most_for_download = 12;

/// A copy of this size repays the set-up by itself, if its ring is this small a part of it.
constexpr std::size_t repays_set_up = 64 * mebibyte;
constexpr std::size_t first_ring_part = 16;
/// Smaller copies set up once this much has gone to the driver before them.
constexpr std::size_t unstaged_before_set_up = 16 * mebibyte;
constexpr std::int64_t retry_after_failure = std::int64_t{4096} * mebibyte;

/// From here, the driver's own copy after a wait is about as quick.
constexpr std::size_t small_download = mebibyte / 4;

/// A context that is borrowed for one call must not page-lock memory, whose release waits for all of the device's work.
constexpr unsigned downloads_before_set_up = 32;

/// While other threads have the rings, the driver takes this much at a time.
constexpr std::size_t part_while_waiting = 8 * mebibyte;

/// How many of the bytes lie in the allocation or registration in which they start. 0 if they start in ordinary memory.
std::size_t known_bytes(const std::byte* host, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(host);
    std::array attributes{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    CUdeviceptr start = 0;
    std::size_t size = 0;
    std::array<void*, 2> answers{&start, &size};
    call_driver<&api::cuPointerGetAttributes>(2U, attributes.data(), answers.data(), address);
    return address - start < size ? std::min<std::size_t>(bytes, size - (address - start)) : 0;
}

void queue_whole(const HostCopy& copy) {
    if (copy.upload) {
        call_driver<&api::cuMemcpyHtoDAsync>(copy.device, copy.host, copy.bytes, copy.stream);
    } else {
        call_driver<&api::cuMemcpyDtoHAsync>(copy.host, copy.device, copy.bytes, copy.stream);
    }
}

/// The first `bytes` of the copy, which keeps the rest.
HostCopy take_front(HostCopy& copy, std::size_t bytes) noexcept {
    HostCopy front = copy;
    front.bytes = bytes;
    copy.host += bytes;
    copy.device += bytes;
    copy.bytes -= bytes;
    return front;
}

/// Queues all that lies before the first ordinary byte, which needs no help, and leaves the rest in `copy`.
void queue_known_front(HostCopy& copy) {
    while (const std::size_t known = copy.bytes == 0 ? 0 : known_bytes(copy.host, copy.bytes)) {
        queue_whole(take_front(copy, known));
    }
}

/// Such a device, Jetson or Grace Hopper, has no PCIe link to keep busy.
bool shares_host_memory(const Device& device) {
    return device.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ||
           device.attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0;
}

struct ReturnRing {
    void operator()(Ring* ring) const noexcept { ring->taken.store(false, std::memory_order_release); }
};
using TakenRing = std::unique_ptr<Ring, ReturnRing>;

TakenRing take_ring(Staging& staging) noexcept {
    for (Ring& ring : staging.rings) {
        if (!ring.taken.exchange(true, std::memory_order_acquire)) {
            return TakenRing{&ring};
        }
    }
    return nullptr;
}

/// Makes the ring and the thread pool ready for `bytes`, and returns the number of workers. With none, the driver
/// copies.
unsigned prepare(Ring& ring, Staging& staging, const BlockCopy& copy) {
    const std::size_t bytes = copy.bytes();
    const bool first = ring.size() == 0;
    const bool backing_off =
        staging.bytes_until_retry > 0 && staging.bytes_until_retry.fetch_sub(static_cast<std::int64_t>(bytes)) > 0;
    if (first &&
        (backing_off || (bytes < repays_set_up && staging.unstaged_bytes.fetch_add(bytes) < unstaged_before_set_up) ||
         shares_host_memory(copy.stream.context().device))) {
        return 0;
    }

    const platform::CpuSet cpus = platform::allowed_cpus();
    const std::size_t threads = std::min<std::size_t>(
        {copy_threads_on(cpus), bytes / bytes_per_thread, copy.upload ? max_copy_threads : most_for_download});
    const auto workers = static_cast<unsigned>(threads - 1);
    if (workers == 0) {
        return 0;
    }
    // A worker that woke on this CPU would put the one thread that drives the device aside.
    if (!copy_pool().start_workers(workers, platform::other_cpus(cpus))) {
        log(LogLevel::info, "no thread can be started, so the driver copies alone");
        return 0;
    }

    // Downloads go round the ring, so it grows with all of them together.
    const std::size_t segments =
        (first ? bytes / first_ring_part : bytes + (copy.upload ? 0 : ring.size())) / Ring::segment_bytes;
    const std::size_t wanted =
        std::min(std::clamp<std::size_t>(segments, 1, threads) * Ring::segment_bytes, Ring::max_bytes);
    if (wanted > ring.size() && !backing_off) {
        if (const CUresult result = ring.grow(wanted, workers); result == CUDA_SUCCESS) {
            log(LogLevel::debug, "staging copies through ", wanted / mebibyte, " MiB with ", threads, " threads");
        } else {
            staging.bytes_until_retry = retry_after_failure;
            log(LogLevel::info, "cannot page-lock ", wanted / mebibyte, " MiB to stage copies: ", name(result));
        }
    }
    return ring.size() == 0 ? 0 : workers;
}

/// Work that cushim did not queue is likely only on someone else's stream.
bool may_be_busy(const Timeline& timeline) noexcept {
    return !timeline.idle() || !timeline.owned;
}

enum class Staged { yes, no, rings_are_busy };

Staged stage(const BlockCopy& copy) {
    auto& staging = copy.stream.context().attachment<Staging>();
    TakenRing ring = take_ring(staging);
    if (!ring) {
        return Staged::rings_are_busy;
    }
    const unsigned workers = prepare(*ring, staging, copy);
    if (workers == 0) {
        return Staged::no;
    }
    try {
        copy_through(*ring, copy, workers);
    } catch (...) {
        // A ring that the device may still be using stays taken for good.
        if (driver<&api::cuStreamSynchronize>(copy.stream.handle) != CUDA_SUCCESS) {
            [[maybe_unused]] const Ring* still_taken = ring.release();
        }
        throw;
    }
    ++staging.copies;
    return Staged::yes;
}

void copy_flat(HostCopy copy, const BlockCopy& whole, Timeline& timeline) {
    if (copy.bytes >= smallest_staged) {
        queue_known_front(copy);
    }
    if (copy.bytes != 0) {
        wait_before_host_copy(timeline, copy.upload);
    }
    if (copy.bytes >= smallest_staged) {
        // The thread pool sleeps and the rings stay free for as long as the earlier work takes, raw work included.
        check(wait_for_stream(timeline), "cuStreamSynchronize");
    }
    while (copy.bytes >= smallest_staged) {
        const auto rest = [&](const Block& block) {
            return as_block(Span{block.span.owner, block.span.address + block.span.bytes - copy.bytes, copy.bytes},
                            block.side, 1);
        };
        const Staged staged = stage({copy.upload, rest(whole.host), rest(whole.device), whole.stream});
        if (staged == Staged::yes) {
            return;
        }
        if (staged == Staged::no || copy.bytes < part_while_waiting + smallest_staged) {
            break;
        }
        queue_divided(take_front(copy, part_while_waiting));
    }
    if (copy.bytes != 0) {
        queue_divided(copy);
    }
}

void copy_padded(const BlockCopy& copy, Timeline& timeline) {
    const bool stages = copy.bytes() >= smallest_staged && !is_known_to_driver(copy.host);
    wait_before_host_copy(timeline, copy.upload);
    if (!stages || stage(copy) != Staged::yes) {
        queue_host_rows(copy.host, copy.upload, copy.stream.handle, [&](const Block& host) {
            queue_copy(copy.upload ? copy.device : host, copy.upload ? host : copy.device, copy.stream);
        });
    }
}

/// A wait and then a copy would take a small result two round trips. Into page-locked memory it takes one, during which
/// the caller can sleep. False if it has no such memory.
bool download_in_one_wait(const BlockCopy& copy, Timeline& timeline) {
    std::optional<StagingBuffers::Taken> taken;
    auto& staging = copy.stream.context().attachment<Staging>();
    if (staging.small_downloads++ < downloads_before_set_up) {
        return false;
    }
    try {
        taken.emplace(staging.buffers, timeline, copy.bytes());
    } catch (const Error&) {
        return false;
    }
    StagingBuffer& buffer = taken->buffer();
    // If a call fails, the buffer is in use until the work that the caller then counts has finished.
    buffer.last_use = {timeline.share(), timeline.submitted() + 1};
    copy.queue(buffer.data(), 0, copy.bytes());
    check(wait_for_stream(timeline), "cuStreamSynchronize");
    buffer.last_use.number = 0;
    HostSide{copy.host, copy.upload, false}.move(buffer.data(), 0, copy.bytes());
    return true;
}

} // namespace

void queue_divided(HostCopy copy) {
    // Asking about the memory first would add a fiftieth to every small copy.
    const CUresult result = copy.upload
                                ? driver<&api::cuMemcpyHtoDAsync>(copy.device, copy.host, copy.bytes, copy.stream)
                                : driver<&api::cuMemcpyDtoHAsync>(copy.host, copy.device, copy.bytes, copy.stream);
    if (result != CUDA_ERROR_INVALID_VALUE) {
        check(result, copy.upload ? "cuMemcpyHtoDAsync_v2" : "cuMemcpyDtoHAsync_v2");
        return;
    }
    queue_known_front(copy);
    if (copy.bytes != 0) {
        queue_whole(copy);
    }
}

void queue_host_rows(const Block& host, bool upload, CUstream stream, const std::function<void(const Block&)>& queue) {
    auto* const first = host.span.pointer<std::byte>();
    if (const std::size_t known = known_bytes(first, host.span.bytes); known == 0 || known == host.span.bytes) {
        queue(host);
        return;
    }
    const HostSide rows{host, upload, false};
    std::vector<std::byte> packed(rows.bytes);
    if (upload) {
        rows.move(packed.data(), 0, packed.size());
    }
    queue(Block::over(host_span(packed), Side::host, host.element_size, host.extent, {}));
    call_driver<&api::cuStreamSynchronize>(stream);
    if (!upload) {
        rows.move(packed.data(), 0, packed.size());
    }
}

void wait_before_host_copy(Timeline& timeline, bool upload) {
    // Only new work on a blocking stream is sure to follow the legacy stream's.
    if (std::shared_ptr<CUevent_st> end; upload && timeline.handle != CU_STREAM_LEGACY && timeline.is_blocking()) {
        check(timeline.mark_end(end), "cuEventRecord");
        check(end ? wait_for_event(end.get()) : CUDA_SUCCESS, "cuEventSynchronize");
        return;
    }
    // Asking an idle stream is cheaper than waiting for it.
    if ((upload || may_be_busy(timeline)) && !is_done(driver<&api::cuStreamQuery>(timeline.handle), "cuStreamQuery")) {
        check(wait_for_stream(timeline), "cuStreamSynchronize");
    }
}

bool is_known_to_driver(const Block& host) {
    return known_bytes(host.span.pointer<std::byte>(), host.span.bytes) == host.span.bytes;
}

void copy_host(const BlockCopy& copy, Timeline& timeline) {
    if (!copy.upload && copy.bytes() < small_download && may_be_busy(timeline) &&
        !copy.stream.context().device.is_cpu() && download_in_one_wait(copy, timeline)) {
        return;
    }
    if (is_packed(copy.host) && is_packed(copy.device)) {
        const Span& host = copy.host.span;
        copy_flat({copy.upload, host.pointer<std::byte>(), copy.device.span.address, host.bytes, copy.stream.handle},
                  copy, timeline);
    } else {
        copy_padded(copy, timeline);
    }
}

} // namespace cushim::detail
