#pragma once

#include "base/text.hpp"
#include "fake/entry.hpp"

#include <cushim/detail/cpu/texels.hpp>
#include <cushim/fake.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <type_traits>

namespace cushim::fake {

using cushim::detail::split;

/// Thrown by a function's body to return this result.
struct Failure {
    CUresult result;
};

void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE);
/// Records a problem against the running call, and fails the call.
[[noreturn]] void misuse(CUresult result, const std::string& what);
inline constexpr std::size_t log_lines = 100;
/// Adds a line of the calling thread to the driver's log.
void write_log(std::string_view message);
std::string hex(std::uint64_t value);
/// Arithmetic on sizes, failing with CUDA_ERROR_INVALID_VALUE on overflow.
std::size_t sum(std::size_t a, std::size_t b);
std::size_t product(std::size_t a, std::size_t b);
/// Copies as much as fits, with a NUL.
void copy_text(std::string_view text, char* buffer, std::size_t capacity);

/// What a required pointer argument points to.
template <class T>
T& deref(T* pointer) {
    require(pointer != nullptr);
    return *pointer;
}

template <class T>
void set_if(T* pointer, const std::type_identity_t<T>& value) {
    if (pointer != nullptr) {
        *pointer = value;
    }
}

template <class T>
std::span<T> items(T* first, std::size_t count) {
    require(first != nullptr || count == 0);
    return {first, count};
}

/// Handles are numbers that are never used twice, so a stale one is always recognised.
using Id = std::uint64_t;

template <class Handle>
Id id_of(Handle handle) {
    if constexpr (std::is_pointer_v<Handle>) {
        return reinterpret_cast<std::uintptr_t>(handle);
    } else {
        return handle;
    }
}

template <class Handle>
Handle handle_of(Id id) {
    if constexpr (std::is_pointer_v<Handle>) {
        return reinterpret_cast<Handle>(static_cast<std::uintptr_t>(id));
    } else {
        return id;
    }
}

struct Context;
struct Stream;
struct Allocation;
struct Capture;
struct HostCode;
struct Pool;

struct Resource {
    Resource() = default;
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    virtual ~Resource() = default;

    /// Called as the handle is destroyed.
    virtual void on_destroy() {}
    [[nodiscard]] virtual std::string details() const { return {}; }
    [[nodiscard]] std::string label() const;

    Id id = 0;
    std::string_view noun{};
    std::string_view creator{};
    std::shared_ptr<Context> context{};
    std::vector<Id> parts{}; ///< Destroyed with this one.
    bool owned = true;       ///< The caller has to destroy it.
    bool gone = false;
};

struct Context : Resource {
    static constexpr std::string_view kind = "context";
    Id serial = 0; ///< Unlike the handle, differs each time a primary context starts.
    int device = 0;
    unsigned flags = 0;
    bool primary = false;
    CUresult fault = CUDA_SUCCESS;
    std::map<int, std::size_t> limits{};
    CUfunc_cache cache = CU_FUNC_CACHE_PREFER_NONE;
    CUsharedconfig shared_banks = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
    std::set<Id> peers{};
};

struct Device {
    /// None for a number that neither an H200 nor the script knows.
    [[nodiscard]] std::optional<int> attribute(int which) const;

    std::string name{};
    std::map<int, int> attributes{}; ///< Where it differs from an H200.
    std::size_t memory = 0;
    std::size_t used = 0;
    Id primary = 0;
    unsigned primary_flags = 0;
    int retains = 0;
};

struct Rule {
    enum class Action { fail, hang, crash };
    std::string name{};
    Action action = Action::fail;
    CUresult result = CUDA_SUCCESS;
    When when{};
    std::size_t seen = 0;
};

struct GlObject {
    std::shared_ptr<std::byte> storage{};
    std::size_t width = 0; ///< Bytes of a buffer, pixels of an image.
    std::size_t height = 0;
};

/// Everything that `Driver::reset` forgets.
struct World {
    std::string bad_settings{};
    std::string trace_path{};
    bool check_at_exit = false;
    int version = 0;
    std::vector<Device> devices{};
    std::vector<int> visible{}; ///< Ordinal to index in `devices`.
    bool peer_access = true;

    std::vector<Rule> rules{};
    CUresult next_fault = CUDA_SUCCESS;
    CUresult fault = CUDA_SUCCESS; ///< Once a kernel has faulted, no context can be made.
    std::string fault_text{};      ///< What stopped a kernel that ran.
    std::optional<std::string> next_module_log{};
    Pace pace = Pace::immediate;
    std::chrono::milliseconds patience{20'000};
    std::map<unsigned, GlObject> gl_buffers{};
    std::map<unsigned, GlObject> gl_images{};

    std::map<Id, std::shared_ptr<Resource>> resources{};
    std::map<CUdeviceptr, std::shared_ptr<Allocation>> allocations{};
    std::vector<std::shared_ptr<Pool>> pools{}; ///< Destroyed ones too, while they hold memory.
    std::map<Id, std::shared_ptr<Stream>> streams{};
    std::map<Id, std::shared_ptr<Stream>> busy{}; ///< Those that have work, destroyed ones too.
    /// Whether `advance` has cause to look at the busy streams. Set by whatever may let their work run.
    bool stirred = false;
    std::vector<std::shared_ptr<Capture>> captures{};
    bool runs_kernels = false; ///< Since a module with code for the CPU was loaded.
    std::vector<std::weak_ptr<HostCode>> host_codes{};

    std::vector<Call> calls{};
    std::vector<Launch> launches{};
    std::vector<std::string> problems{};
    std::vector<std::string> abandoned{};
    std::deque<std::string> log{}; ///< The newest `log_lines` lines.
};

/// Never destroyed, so that the driver works after main. Everything in it is guarded by `mutex`.
struct Process {
    std::mutex mutex{};
    std::map<std::string_view, Symbol> symbols{};
    bool initialised = false;
    bool forked = false;
    Id next_id = 0;
    /// The bytes of each reservation that have become device addresses, by its start.
    std::map<CUdeviceptr, std::size_t> given_out{};
    std::uintptr_t newest_reserved = 0;
    std::uintptr_t end_of_reserved = 0;
    std::size_t reserved_unused = 0; ///< Bytes that were reserved while no kernels ran.
    /// Memory whose storage is not at its address. What is freed in stream order stays until its work is done.
    std::map<CUdeviceptr, Allocation*> elsewhere{};
    /// A texture's or surface's handle is the address of its entry, which is never freed.
    std::map<Id, std::unique_ptr<cushim::detail::cpu::Texels>> texels{};
    std::chrono::steady_clock::duration time_in_kernels{};
    Id resets = 0;
    std::size_t waiting = 0;
    std::size_t logged = 0; ///< Lines ever written, so that an iterator outlives a reset.
    /// What the running call does last, without the lock.
    std::vector<std::function<void()>> afterwards{};
    std::size_t callbacks = 0; ///< Host functions that are running.
    bool watching = false;     ///< Whether a thread is looking at the stalled streams.
    World world{};
};

/// Has no destructor, so that it outlives the thread's other thread-local objects.
struct Thread {
    std::array<CUcontext, 128> stack{};
    std::size_t depth = 0;
    CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    Id id = 0;
    Id resets = 0;
    bool in_callback = false;
    bool in_call = false;
    bool blocked = false;
    const Symbol* symbol = nullptr;      ///< The running call.
    CUresult late_result = CUDA_SUCCESS; ///< What it returns even if its body succeeds.

    [[nodiscard]] CUcontext top() const { return depth == 0 ? nullptr : stack[depth - 1]; }
};

Process& process();
World& world();
Thread& this_thread();
Id new_id();

void enroll(const std::shared_ptr<Resource>& resource, std::string_view noun, std::shared_ptr<Context> context);
/// The live resource, or null.
std::shared_ptr<Resource> peek(Id id);
[[noreturn]] void bad_handle(Id id, std::string_view noun, CUresult result);
void destroy(Id id);
/// Destroys on the caller's request.
void destroy_owned(const std::shared_ptr<Resource>& resource);
/// Fails if a kernel has faulted in the context. A call that frees goes on, and fails at its end.
void check_health(const Context* context);

template <class T>
std::shared_ptr<T> create(std::shared_ptr<Context> context) {
    auto resource = std::make_shared<T>();
    enroll(resource, T::kind, std::move(context));
    return resource;
}

/// Creates something that the caller never destroys, and that goes with `whole`.
template <class T>
std::shared_ptr<T> create_part(Resource& whole) {
    auto part = create<T>(whole.context);
    part->owned = false;
    whole.parts.push_back(part->id);
    return part;
}

template <class T, class Handle>
std::shared_ptr<T> find(Handle handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    auto resource = std::dynamic_pointer_cast<T>(peek(id_of(handle)));
    if (!resource) {
        bad_handle(id_of(handle), T::kind, otherwise);
    }
    check_health(resource->context.get());
    return resource;
}

/// The body of a function that destroys a T.
template <class T, class Handle>
void destroy_handle(Handle handle) {
    destroy_owned(find<T>(handle));
}

/// The calling thread's context, which must be alive and, for `current`, not faulted.
std::shared_ptr<Context> current();
std::shared_ptr<Context> current_even_if_faulted();
/// Fails unless the resource belongs to the current context.
void require_current(const Resource& resource);

Device& device_at(CUdevice ordinal);
int device_attribute(CUdevice ordinal, CUdevice_attribute which);
int attribute(const Context& context, CUdevice_attribute which);
/// Applies CUDA_VISIBLE_DEVICES, and gives what cuInit would return.
CUresult choose_visible_devices();

std::vector<std::string> list_leaks();
std::string full_report();

/// Forks, the end of the process, and whatever else depends on the operating system.
void watch_process();
[[noreturn]] void crash();
unsigned long system_thread_number();
void close_descriptor(int descriptor);
bool is_open_descriptor(int descriptor);
std::size_t page_bytes();
std::size_t address_space_limit();
/// Closed pages, at `preferred` if that is free. 0 if there are none.
std::uintptr_t reserve_pages(std::uintptr_t preferred, std::size_t bytes);
bool open_pages(std::byte* start, std::size_t bytes);
/// Their RAM is given back, and they stay reserved.
void close_pages(std::byte* start, std::size_t bytes);
/// If the program has AddressSanitizer, it reports any access to these bytes.
void poison(const std::byte* start, std::size_t bytes);
/// "libzstd.so.1" for "zstd".
std::string system_library_name(std::string_view stem);
/// Null if it or its library is missing. Gives up the driver's lock meanwhile: a plugin's constructor may be waiting
/// for that, with the system loader's lock held.
Body find_system_function(const std::string& library, const char* symbol);

} // namespace cushim::fake
