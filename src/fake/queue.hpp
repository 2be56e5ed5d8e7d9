#pragma once

#include "cpu/run/grid.hpp"
#include "fake/state.hpp"

#include <deque>
#include <functional>

namespace cushim::fake {

/// One operation, on a stream or in a graph.
struct Work {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    std::function<bool()> ready{}; ///< The stream stalls until this holds.
    std::function<void()> run{};
    std::function<void(CUresult)> host{}; ///< Runs on another thread, without the lock.
    std::optional<Launch> launch{};
    std::optional<Extent> cluster{}; ///< A kernel node's attribute. The launch has the size that it runs with.
    bool hidden = false;             ///< A launch that stands for a fill, and is not recorded.
    std::vector<std::shared_ptr<Resource>> uses{}; ///< Must not be gone when it runs.
    std::string_view origin{};                     ///< The call that made it.
    /// What a kernel with code for the CPU raises instead of running, because an argument would crash the process.
    std::optional<cushim::detail::cpu::Fault> hazard{};
};

/// The moment when a stream has finished its first `count` operations.
struct Mark {
    std::shared_ptr<Stream> stream{};
    std::uint64_t count = 0;
    [[nodiscard]] bool reached() const;
};

struct Queued {
    Work work{};
    std::vector<Mark> after{};
    CUresult fault = CUDA_SUCCESS;
    bool started = false;
};

struct Graph;

struct Capture {
    Id id = 0;
    std::shared_ptr<Graph> graph{};
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    Id thread = 0;
    Id origin = 0; ///< The stream that began it.
    bool invalidated = false;
    bool ended = false;
};

struct Stream : Resource {
    static constexpr std::string_view kind = "stream";
    void on_destroy() override;

    CUstream handle = nullptr;
    Id thread = 0; ///< Whose per-thread default stream it is.
    unsigned flags = 0;
    int priority = 0;
    std::optional<Pace> pace{};
    std::deque<Queued> queue{};
    std::uint64_t finished = 0;
    std::uint64_t needed = 0; ///< How many operations a blocking call has waited for.
    std::shared_ptr<Capture> capture{};
    std::vector<CUgraphNode> frontier{}; ///< What the next captured operation depends on.
};

struct Event : Resource {
    static constexpr std::string_view kind = "event";
    unsigned flags = 0;
    Mark mark{};
    std::shared_ptr<std::chrono::steady_clock::time_point> time{};
    std::shared_ptr<Capture> capture{};
    std::vector<CUgraphNode> frontier{};
};

std::shared_ptr<Stream> create_stream(std::shared_ptr<Context> context);
/// Also resolves the default streams, in the current context.
std::shared_ptr<Stream> find_stream(CUstream handle);
Mark end_of(const std::shared_ptr<Stream>& stream);

/// Queues the work, or adds it to the graph that the stream is capturing.
void submit(const std::shared_ptr<Stream>& stream, Work work, std::vector<Mark> after = {});
/// The handle is stale at once, but work that is already on the stream may still use the resource.
void destroy_in_order(const std::shared_ptr<Stream>& stream, Id id);
Work host_work(CUhostFn function, void* data);
/// What the stream's next operation would wait for.
std::vector<Mark> backlog(const std::shared_ptr<Stream>& stream);
/// Drops the work that has not started.
void discard_work(const World& of);
/// Runs whatever can run.
void advance();
/// Blocks, with the lock released, until the marks are reached.
void wait_for(const std::vector<Mark>& marks);
/// What the synchronising calls do last: pools learn of the frees that were passed, and shrink to their thresholds.
void release_pool_memory(const std::function<bool(const Mark&)>& is_passed);
void release_pool_memory(const Mark& passed);
void wait_for_context(const Context& context);
/// Waits for the work of the resource's context and then destroys it, as the real driver does with most memory and
/// code.
void destroy_when_idle(const std::shared_ptr<Resource>& resource);
/// Calls the function on a thread of its own, without the lock, and then `done` with it.
void run_on_host_thread(std::function<void()> function, std::function<void()> done);

// The capture rules. Each invalidates the captures that the running call breaks, and then fails it.
/// For a call that the capture modes forbid.
void check_capture_mode();
/// For a call that queries or waits for the stream.
void check_not_capturing(const Stream& stream);
void check_not_capturing(const Context& context);
/// For any use of the stream, which may be the legacy one.
void check_legacy_use(const Stream& stream);
[[noreturn]] void break_capture(Capture& capture, CUresult result, const std::string& why);
void capture_work(Stream& stream, Work work);
void capture_wait(Stream& stream, const Event& event);

} // namespace cushim::fake
