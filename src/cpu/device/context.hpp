// The CPU device's contexts and streams.
#pragma once

#include "cpu/device/entry.hpp"
#include "cpu/device/graph.hpp"
#include "cpu/device/memory.hpp"
#include "cpu/device/scheduler.hpp"

#include <deque>
#include <thread>

namespace cushim::detail::cpu {

/// What all contexts share. It ends with the last of them, and its threads with it.
struct Machine {
    Heap heap;
    Scheduler scheduler;
};

struct CpuContext;
struct CpuStream;

/// Throws `Refusal` if a kernel has faulted.
void check_health(const Health& health);

struct OpenCapture {
    [[noreturn]] void invalidate(CUresult result, const char* reason) {
        is_broken = true;
        throw Refusal{result, reason};
    }

    cuuint64_t id{};
    std::unique_ptr<NodeList> graph{std::make_unique<NodeList>()};
    /// The first began it.
    std::vector<CpuStream*> streams{};
    bool is_broken{};
};

/// The scheduler's lock guards what can change in it.
struct CpuStream {
    CpuStream(CpuContext& of, unsigned stream_flags);

    CpuContext& context;
    const std::shared_ptr<Queue> queue;
    std::shared_ptr<OpenCapture> capture;
    /// What the next captured node comes after.
    std::vector<const Node*> last_nodes;
    /// What cuStreamGetCaptureInfo last gave out.
    std::vector<CUgraphNode> listed_nodes;

    /// Pool memory that the stream's later allocations may take, for as long as its queued free holds it.
    struct QueuedFree {
        std::weak_ptr<std::byte> memory;
        const void* pool;
        std::size_t bytes;
    };
    std::deque<QueuedFree> queued_frees;
};

/// The scheduler's lock guards what can change in it.
struct CpuContext {
    /// Waits for the work so far of all its streams.
    void wait_for_all();
    void check_health() const { cpu::check_health(*health); }
    /// A fault shows only once the point has passed, since the objects then free what the work used.
    [[nodiscard]] CUresult query(const Point& point) const;

    const std::shared_ptr<Machine> machine;
    const unsigned long long id;
    const unsigned flags;
    const std::shared_ptr<Health> health{std::make_shared<Health>()};
    CpuStream legacy{*this, CU_STREAM_DEFAULT};
    std::map<std::thread::id, CpuStream> per_thread{};
    std::map<CUlimit, std::size_t> limits{};
    CUfunc_cache cache_config{};
};

[[nodiscard]] inline CpuContext& context_behind(CUcontext handle) noexcept {
    return behind<CpuContext>(reinterpret_cast<std::uintptr_t>(handle) & ~backend_context_bits);
}

/// That of the calling thread's `BackendScope`.
[[nodiscard]] inline CpuContext& current_context() noexcept {
    return context_behind(BackendScope::current()->context);
}

/// The stream behind a handle, with the scheduler's lock.
class LockedStream {
public:
    explicit LockedStream(CUstream handle);

    [[nodiscard]] CpuStream* operator->() const noexcept { return stream_; }
    [[nodiscard]] CpuStream& operator*() const noexcept { return *stream_; }

    /// Queues work, which may be null, or adds it to the stream's capture.
    void add(SharedWork work, Point after = {});
    /// The same for work that the app asked for. It throws `Refusal` after a fault, and waits while much is queued.
    void submit(SharedWork work);
    /// Where work that was queued now would start. The stream is not capturing.
    [[nodiscard]] Point end();
    /// Throws `Refusal` if the stream is capturing or a kernel has faulted.
    void synchronize();
    [[nodiscard]] CUresult query() const;

private:
    void refuse_capture() const;
    /// The work of other streams that it follows without being told to.
    [[nodiscard]] std::vector<Point> implicit_points() const;
    void follow_implicitly();

    Scheduler& scheduler_;
    Scheduler::Lock lock_;
    CpuStream* stream_;
};

} // namespace cushim::detail::cpu
