#include "objects/transfer/staging_buffer.hpp"

#include "objects/core/stream_state.hpp"
#include "platform/pages.hpp"

#include <algorithm>
#include <bit>

namespace cushim::detail {
namespace {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t smallest_buffer = 64 * kibibyte;
constexpr std::size_t usual_buffer = 8192 * kibibyte;
constexpr std::size_t largest_buffer = 32768 * kibibyte;
/// A chunk costs the link about 6 us, so smaller ones would leave it idle too often.
constexpr std::size_t smallest_chunk = 512 * kibibyte;
constexpr std::size_t chunks_in_buffer = 4;
/// A stream's queue holds 1024 operations before it blocks its caller, and each chunk takes two.
constexpr std::size_t usual_most_chunks = 64;

struct UnmapPages {
    void operator()(std::byte* pages) const noexcept {
        if (pages != nullptr && !still_registered) {
            platform::unmap_pages(pages, bytes);
        }
    }

    std::size_t bytes;
    /// Such pages stay mapped: the driver would take their next owner's memory for page-locked.
    bool still_registered{false};
};

/// With room for the counters.
std::shared_ptr<std::byte> map_buffer(std::size_t bytes) {
    const UnmapPages unmap{bytes + smallest_buffer};
    return {platform::map_pages(unmap.bytes), unmap};
}

bool is_idle_buffer(const StagingBuffer& buffer) noexcept {
    return buffer.last_use.timeline->has_finished(buffer.last_use.number);
}

/// Queues a write of the device's counter, a wait for the host's, or both. Zero stands for neither.
void queue_handshake(CUdeviceptr counters, std::uint32_t before, std::uint32_t write, std::uint32_t wait,
                     CUstream stream) {
    std::array<CUstreamBatchMemOpParams, 2> operations{};
    unsigned count = 0;
    if (write != 0) {
        auto& writing = operations[count++].writeValue = {};
        writing.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
        writing.address = counters + offsetof(ChunkCounters, device);
        writing.value = before + write;
    }
    if (wait != 0) {
        auto& waiting = operations[count++].waitValue = {};
        waiting.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
        waiting.address = counters + offsetof(ChunkCounters, host);
        waiting.value = before + wait;
        waiting.flags = CU_STREAM_WAIT_VALUE_GEQ;
    }
    if (count != 0) {
        call_driver<&api::cuStreamBatchMemOp>(stream, count, operations.data(), 0);
    }
}

} // namespace

StagingBuffer::StagingBuffer(std::size_t size) : bytes{size}, pages_{map_buffer(size)} {
    if (!pages_) {
        fail(CUDA_ERROR_OUT_OF_MEMORY, "cushim::Transfer", "the system has no ", size, " bytes to stage it in");
    }
    counters_ = new (pages_.get() + size) ChunkCounters;
    call_driver<&api::cuMemHostRegister>(pages_.get(), size + platform::small_page_bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (const CUresult result = driver<&api::cuMemHostGetDevicePointer>(&counters_on_device_, counters_, 0)) {
        unregister();
        check(result, "cuMemHostGetDevicePointer_v2");
    }
}

void StagingBuffer::unregister() noexcept {
    const bool refused = driver<&api::cuMemHostUnregister>(pages_.get()) != CUDA_SUCCESS;
    std::get_deleter<UnmapPages>(pages_)->still_registered = refused;
}

std::size_t StagingBuffer::size_for(std::size_t transfer_bytes) noexcept {
    const std::size_t few_chunks = std::bit_ceil(transfer_bytes / usual_most_chunks * chunks_in_buffer);
    return std::clamp(std::bit_ceil(transfer_bytes), smallest_buffer,
                      std::clamp(few_chunks, usual_buffer, largest_buffer));
}

ChunkPlan StagingBuffer::plan(const BlockCopy& copy) noexcept {
    // Of a larger buffer only the start is used, which is more likely to stay in the cache.
    const std::size_t total = copy.bytes();
    const std::size_t used = size_for(total);
    const std::size_t chunk = copy.whole_rows(std::min(used, std::max(used / chunks_in_buffer, smallest_chunk)));
    const auto chunks = static_cast<std::uint32_t>((total + chunk - 1) / chunk);
    const auto slots = static_cast<std::uint32_t>(std::min(used / chunk, ChunkPlan::max_slots));
    return {counters_, pages_, chunk, slots, std::exchange(chunks_, chunks_ + chunks), chunks};
}

// No wait depends on anything that is queued after it, so the driver may block its caller at any of these calls.
void StagingBuffer::queue(const BlockCopy& copy, const ChunkPlan& plan) const {
    const auto handshake = [&](std::uint32_t write, std::uint32_t wait) {
        queue_handshake(counters_on_device_, plan.before, write, wait, copy.stream.handle);
    };
    for (std::uint32_t chunk = 0; chunk < plan.chunks; ++chunk) {
        if (copy.upload) {
            handshake(chunk + 1, chunk + 1);
        } else {
            handshake(chunk, chunk < plan.slots ? 0 : chunk + 1 - plan.slots);
        }
        copy.queue(plan.slot(chunk), plan.offset(chunk), std::min(plan.chunk_bytes, copy.bytes() - plan.offset(chunk)));
    }
    if (!copy.upload) {
        handshake(plan.chunks, plan.chunks);
    }
}

void StagingBuffers::give_back(std::list<StagingBuffer> one) noexcept {
    const std::scoped_lock lock{mutex_};
    buffers_.splice(buffers_.end(), one);
}

template <class Suits>
std::list<StagingBuffer> StagingBuffers::take_first(const Suits& suits) noexcept {
    std::list<StagingBuffer> one;
    const std::scoped_lock lock{mutex_};
    if (const auto found = std::find_if(buffers_.begin(), buffers_.end(), suits); found != buffers_.end()) {
        one.splice(one.end(), buffers_, found);
    }
    return one;
}

std::list<StagingBuffer> StagingBuffers::take(Timeline& timeline, std::size_t size) {
    unsigned long long stream = 0;
    call_driver<&api::cuStreamGetId>(timeline.handle, &stream);
    auto one = take_first([&](const StagingBuffer& buffer) { return buffer.bytes >= size && buffer.stream == stream; });
    if (one.empty()) {
        one = take_first([&](const StagingBuffer& buffer) { return buffer.bytes == size && is_idle_buffer(buffer); });
    }
    if (one.empty()) {
        // Only one is asked about, so that the cost does not grow with the number of busy streams.
        one = take_first([&](const StagingBuffer& buffer) { return buffer.bytes == size; });
        if (!one.empty() && !Timeline::has_passed(one.front().last_use, *timeline.context, Waiting::no)) {
            give_back(std::exchange(one, {}));
        }
    }
    if (one.empty()) {
        one.emplace_back(size).last_use = {timeline.share()};
        bytes_ += size;
    }
    if (bytes_ > kept_bytes) {
        timeline.context->has_spares = true;
    }
    one.front().stream = stream;
    return one;
}

void StagingBuffers::free_spares() noexcept {
    while (bytes_ > kept_bytes) {
        auto one = take_first(is_idle_buffer);
        if (one.empty()) {
            return;
        }
        one.front().unregister();
        bytes_ -= one.front().bytes;
    }
}

void StagingBuffers::free_all() noexcept {
    for (StagingBuffer& buffer : buffers_) {
        static_cast<void>(Timeline::has_passed(buffer.last_use, *buffer.last_use.timeline->context, Waiting::yes));
        buffer.unregister();
    }
    buffers_.clear();
}

} // namespace cushim::detail
