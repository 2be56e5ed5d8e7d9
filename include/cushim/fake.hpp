#pragma once

#include <cushim/api/cuda.hpp>
#include <cushim/init.hpp>

#include <chrono>
#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// Scripts and inspects the fake driver. Run the program with CUSHIM_CUDA_LIBRARY set to the fake's path.
namespace cushim::fake {

/// Stands for every function in `Driver::fail` and `Driver::count`.
inline constexpr std::string_view any_call = "*";

/// One finished driver call. The names stay valid until the process ends.
struct Call {
    std::string_view symbol{};   ///< As exported: "cuMemAlloc_v2".
    std::string_view function{}; ///< Without version or stream suffix: "cuMemAlloc".
    CUresult result = CUDA_SUCCESS;
    CUcontext context = nullptr; ///< The thread's current context when the call began.
    bool scripted = false;       ///< The result came from `Driver::fail`.
    bool blocked = false;        ///< It had to wait for unfinished work.
};

struct Extent {
    unsigned x = 1;
    unsigned y = 1;
    unsigned z = 1;
    friend bool operator==(const Extent&, const Extent&) = default;
};

/// A kernel that was queued on a stream, directly or by launching a graph.
struct Launch {
    std::string kernel{};
    Extent grid{};
    Extent block{};
    Extent cluster{};
    unsigned shared_bytes = 0;
    bool cooperative = false;
    bool from_graph = false;
    CUstream stream = nullptr; ///< CU_STREAM_LEGACY or CU_STREAM_PER_THREAD for a default stream.
    CUcontext context = nullptr;
    std::vector<std::vector<std::byte>> arguments{};
    bool programmatic = false; ///< It may start before the kernel ahead of it ends, though on the fake it never does.

    /// Throws std::logic_error if there is no such argument or T has another size.
    template <class T>
    [[nodiscard]] T argument(std::size_t index) const {
        if (index >= arguments.size() || arguments[index].size() != sizeof(T)) {
            throw std::logic_error{kernel + " has no argument " + std::to_string(index) + " of " +
                                   std::to_string(sizeof(T)) + " bytes"};
        }
        T value;
        std::memcpy(&value, arguments[index].data(), sizeof(T));
        return value;
    }
};

/// Which of the matching calls fail, counted from the moment of `Driver::fail`.
struct When {
    std::size_t nth = 1;
    bool onwards = false; ///< Every later one too.
};
inline constexpr When always{.nth = 1, .onwards = true};

/// When work queued on a stream finishes.
enum class Pace {
    immediate,     ///< As soon as what it depends on has.
    until_waited,  ///< Only once a blocking call needs it. Queries answer CUDA_ERROR_NOT_READY until then.
    until_released ///< Only after `Driver::release`. Blocking calls block.
};

/// All members are thread-safe. A bad argument throws std::invalid_argument.
class Driver {
    virtual void reset_driver() = 0;

public:
    /// Forgets every resource, record, script and fault, and reads the environment again. An initialised driver stays
    /// so.
    void reset() {
        cushim::detail::sticky_fault = CUDA_SUCCESS;
        reset_driver();
    }

    virtual void set_device_count(int count) = 0;
    virtual void set_device_name(int device, std::string_view name) = 0;
    virtual void set_attribute(int device, CUdevice_attribute attribute, int value) = 0;
    virtual void set_total_memory(int device, std::size_t bytes) = 0;
    virtual void set_peer_access(bool possible) = 0;
    /// 12040 for CUDA 12.4. Symbols that came later return 36.
    virtual void set_version(int version) = 0;

    /// `name` is a function ("cuMemAlloc", all its symbols), one symbol ("cuMemAlloc_v2") or `any_call`. A call that
    /// fails does nothing, except that one which frees or restores something still does so.
    virtual void fail(std::string_view name, CUresult result, When when = {}) = 0;
    virtual void clear_failures() = 0;
    /// The next kernel queued faults when it runs: from then on every context of its device answers `result`, and none
    /// can be made, until `reset`.
    virtual void fault_next_launch(CUresult result = CUDA_ERROR_ILLEGAL_ADDRESS) = 0;
    /// The next module load returns CUDA_ERROR_INVALID_PTX with this error log.
    virtual void reject_next_module(std::string_view log) = 0;

    /// Keeps the work on `stream` unfinished. A default stream means the current context's.
    virtual void hold(CUstream stream, Pace pace = Pace::until_released) = 0;
    virtual void release(CUstream stream) = 0;
    /// The pace of every stream that is not held.
    virtual void set_pace(Pace pace) = 0;
    /// How long a call blocks before it reports a deadlock and returns CUDA_ERROR_LAUNCH_TIMEOUT. At first 20 s.
    virtual void set_patience(std::chrono::milliseconds patience) = 0;
    /// Threads that are blocked in the driver now.
    [[nodiscard]] virtual std::size_t waiting() = 0;
    /// Unfinished operations on all streams.
    [[nodiscard]] virtual std::size_t pending() = 0;

    [[nodiscard]] virtual std::vector<Call> calls() = 0;
    /// Recorded calls that match `name`, as in `fail`.
    [[nodiscard]] virtual std::size_t count(std::string_view name) = 0;
    [[nodiscard]] virtual std::vector<Launch> launches() = 0;
    /// Forgets the recorded calls and launches.
    virtual void clear_records() = 0;
    /// The host RAM behind a device address, valid until it is freed.
    [[nodiscard]] virtual std::span<std::byte> memory(CUdeviceptr address, std::size_t bytes) = 0;

    /// One line per resource that is alive, or that only the end of its context released.
    [[nodiscard]] virtual std::vector<std::string> leaks() = 0;
    /// One line per misuse: a stale handle, a double free, an access out of bounds, a broken capture, a deadlock.
    [[nodiscard]] virtual std::vector<std::string> problems() = 0;
    /// The leaks and problems, one to a line. Empty when there are none.
    [[nodiscard]] virtual std::string report() = 0;

    /// Makes an OpenGL name known, so that it can be registered. Images have four 8-bit channels.
    virtual void add_gl_buffer(unsigned name, std::size_t bytes) = 0;
    virtual void add_gl_image(unsigned name, std::size_t width, std::size_t height) = 0;
    /// Plays the other API's side of an imported semaphore.
    virtual void signal(CUexternalSemaphore semaphore, unsigned long long value) = 0;
    [[nodiscard]] virtual unsigned long long value(CUexternalSemaphore semaphore) = 0;

protected:
    ~Driver() = default;
};

namespace detail {
/// The fake hands out its `Driver` as the export table with this identifier.
inline constexpr CUuuid driver_id{{'c', 'u', 's', 'h', 'i', 'm', '-', 'f', 'a', 'k', 'e', '-', 'v', '0', '0', '1'}};
} // namespace detail

/// The fake that cushim uses, loaded if need be and not initialised. Throws std::runtime_error if the driver in use
/// is not the fake.
inline Driver& driver() {
    const void* table = nullptr;
    if (api::cuGetExportTable_v1(&table, &detail::driver_id) != CUDA_SUCCESS || table == nullptr) {
        throw std::runtime_error{"the CUDA driver in use is not cushim's fake: set CUSHIM_CUDA_LIBRARY to the path of "
                                 "libcushim-fake.so (pkg-config --variable=library cushim-fake)"};
    }
    return **static_cast<Driver* const*>(table);
}

} // namespace cushim::fake
