#include "trace/questions.hpp"

#include "base/text.hpp"
#include "loader/descriptor.hpp"
#include "loader/state.hpp"
#include "platform/observer.hpp"
#include "platform/process.hpp"
#include "platform/shared_library.hpp"
#include "trace/driver_effects.hpp"

#include <cushim/detail/compiler.hpp>
#include <cushim/diagnosis.hpp>

#include <array>

namespace cushim::trace {
namespace {

/// The driver that cushim has loaded, or else one that another library has, as the runtime does.
void* driver_in_process() {
    if (detail::is_loaded(LibraryId::cuda)) {
        return detail::handle_of(LibraryId::cuda);
    }
    std::string error;
    const auto path = platform::loaded_library(detail::descriptor_of(LibraryId::cuda).files.front().name);
    return path ? platform::open_library(*path, error).release() : nullptr;
}

/// A function of the driver's that is looked for once.
template <class Signature>
class Question {
public:
    constexpr explicit Question(const char* symbol) noexcept : symbol_{symbol} {}

    /// Null if there is none.
    Signature* get() noexcept try {
        if (!is_known_.load(std::memory_order_acquire)) {
            const platform::Unnoticed unnoticed;
            if (void* driver = driver_in_process()) {
                function_ = reinterpret_cast<Signature*>(platform::find_function(driver, symbol_));
                is_known_ = true;
            }
        }
        return function_.load(std::memory_order_relaxed);
    } catch (...) {
        return nullptr;
    }

    template <class... Arguments>
    bool ask(Arguments... arguments) noexcept {
        Signature* function = get();
        return function != nullptr && function(arguments...) == CUDA_SUCCESS;
    }

private:
    const char* symbol_;
    std::atomic<Signature*> function_{nullptr};
    std::atomic<bool> is_known_{false};
};

// Typed as the members of `DriverLogReader::Calls` and alike, since the oldest headers lack them and a newer driver has
// them all the same.
constinit Question<std::remove_pointer_t<decltype(detail::DriverLogReader::Calls::dump)>> dump_log{
    "cuLogsDumpToMemory"};
constinit Question<std::remove_pointer_t<decltype(detail::DriverLogReader::Calls::current)>> end_of_log{
    "cuLogsCurrent"};
constinit Question<CUresult(const char**, CUfunction)> function_name{"cuFuncGetName"};
constinit Question<CUresult(const char**, CUkernel)> kernel_name{"cuKernelGetName"};
constinit Question<decltype(::cuPointerGetAttributes)> pointer_attributes{"cuPointerGetAttributes"};
constinit Question<decltype(::cuArray3DGetDescriptor_v2)> array_description{"cuArray3DGetDescriptor_v2"};

template <class Handle>
Handle as_handle(std::uint64_t value) noexcept {
    return reinterpret_cast<Handle>(static_cast<std::uintptr_t>(value));
}

} // namespace

bool is_on_device(Address address) noexcept {
    // Unlike its singular, this succeeds for memory that the driver does not know.
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void* answer = &type;
    return address.value == 0 ||
           (pointer_attributes.ask(1U, &attribute, &answer, address.value) && type == CU_MEMORYTYPE_DEVICE);
}

std::uint64_t element_bytes(CUarray_format format, unsigned channels) noexcept {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return product(2, channels);
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return product(4, channels);
    default:
        return 0;
    }
}

std::uint64_t element_bytes(Address array) noexcept {
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    const bool is_array = array.value != 0 && array_description.ask(&shape, as_handle<CUarray>(array.value));
    return is_array ? element_bytes(shape.Format, shape.NumChannels) : 1;
}

const char* ask_kernel_symbol(std::uint64_t kernel) noexcept {
    const platform::Unnoticed unnoticed;
    const char* symbol = nullptr;
    const bool told = function_name.ask(&symbol, as_handle<CUfunction>(kernel)) ||
                      kernel_name.ask(&symbol, as_handle<CUkernel>(kernel));
    return told ? symbol : nullptr;
}

std::string cause_of_failure(const Call& call, detail::DriverLogReader& reader) {
    const LibraryId library = call.traced.unit.library;
    const char* title = detail::descriptor_of(library).title;
    if (detail::load_failed(library)) {
        // That sentence is long, and takes a look at the machine.
        static constinit std::array<std::atomic<bool>, all_libraries.size()> is_explained{};
        const bool is_first = !is_explained.at(static_cast<std::size_t>(library)).exchange(true);
        return detail::concat(title, " is not loaded", is_first ? ". " + explain(library) : "");
    }
    if (CUSHIM_READ_SLOT(call.traced.next) == call.traced.binder) {
        return detail::concat("this version of ", title, " does not have the function");
    }
    // The runtime passes most of the driver's results on under the same numbers. A forked child may find the log
    // locked.
    std::string cause;
    if ((library == LibraryId::cuda || library == LibraryId::cudart) && call.code != CUDA_ERROR_DEINITIALIZED &&
        dump_log.get() != nullptr && end_of_log.get() != nullptr &&
        (call.code != CUDA_ERROR_NOT_INITIALIZED || !platform::may_be_forked())) {
        reader.add_failure(cause, call.code, library == LibraryId::cuda ? call.traced.symbol : "",
                           {dump_log.get(), end_of_log.get()});
    }
    return cause;
}

} // namespace cushim::trace
