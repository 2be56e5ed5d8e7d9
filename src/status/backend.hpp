// The seam between the objects and what does their work: NVIDIA's driver, or a backend with the same functions.
//
//     const BackendScope scope{backend, context};
//     const CUresult result = driver<&api::cuStreamQuery>(stream);
//     call_driver<&api::cuStreamSynchronize>(stream);   // throws Error
#pragma once

#include <cushim/error.hpp>
#include <cushim/loader.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace cushim {

class Bundle;

namespace detail {

/// What a backend has beside the driver's functions. The CPU device is the only one.
struct Backend {
    /// Why the thread's last call there gave this result, or nothing.
    std::string (*take_reason)(int result);
    /// The answer to a function that it does not have.
    CUresult (*lack)(const char* function) noexcept;
    CUresult (*load_bundle)(CUmodule* module, const Bundle* bundle) noexcept;
};

/// Set in the handle of a backend's context, and in no address. So any copy of cushim can keep it from the driver.
inline constexpr std::uintptr_t backend_context_bits = ~(UINTPTR_MAX >> 1U) | 1U;

/// A backend's fill kernel is the null function, and this is its one argument. All zeros fill nothing.
struct BackendFill {
    CUdeviceptr address;
    const std::byte* value;
    std::size_t element_size, width, height, depth, pitch, slice_height;
};

/// The backend's form of a driver function. It is set before any `Device` of the backend exists.
template <auto EntryPoint>
CUSHIM_HIDDEN inline constinit decltype(EntryPoint) backend_slot = nullptr;

/// While it lives, `driver` and `call_driver` on this thread go to the backend, or with none to NVIDIA's driver. It
/// also tells an `Error` whom to ask about a failure.
class BackendScope {
public:
    explicit BackendScope(const Backend* to, CUcontext in = nullptr) noexcept
        : backend{to}, context{in}, outer_{std::exchange(innermost_, this)} {}
    BackendScope(const BackendScope&) = delete;
    BackendScope& operator=(const BackendScope&) = delete;
    ~BackendScope() { innermost_ = outer_; }

    /// Null unless the thread is in the scope of a backend.
    [[nodiscard]] static const BackendScope* current() noexcept {
        return innermost_ != nullptr && innermost_->backend != nullptr ? innermost_ : nullptr;
    }

    const Backend* const backend;
    /// What a backend takes for the thread's current context.
    const CUcontext context; // NOLINT(misc-misplaced-const)

private:
    CUSHIM_HIDDEN static inline constinit thread_local const BackendScope* innermost_ = nullptr;
    const BackendScope* outer_;
};

template <auto EntryPoint, class = decltype(EntryPoint)>
struct Routed;

template <auto EntryPoint, class... Parameters>
struct Routed<EntryPoint, CUresult (*)(Parameters...) noexcept> {
    static CUresult run(Parameters... arguments) noexcept {
        constexpr Symbol symbol = symbol_of<EntryPoint>;
        if (const BackendScope* scope = BackendScope::current()) [[unlikely]] {
            const auto function = backend_slot<EntryPoint>;
            return function != nullptr ? function(arguments...) : scope->backend->lack(symbol.name);
        }
        return EntryPoint(arguments...);
    }

    void operator()(Parameters... arguments, SourceLocation where = SourceLocation::current()) const {
        if (const CUresult result = run(arguments...); is_error(result)) [[unlikely]] {
            constexpr Symbol symbol = symbol_of<EntryPoint>;
            throw_failed_call(AnyResult{result}, symbol, where);
        }
    }
};

template <auto EntryPoint>
CUSHIM_HIDDEN inline constexpr auto driver = &Routed<EntryPoint>::run;

template <auto EntryPoint>
CUSHIM_HIDDEN inline constexpr Routed<EntryPoint> call_driver{};

template <auto EntryPoint>
[[nodiscard]] bool driver_has() noexcept {
    return BackendScope::current() != nullptr ? backend_slot<EntryPoint> != nullptr : has<EntryPoint>();
}

} // namespace detail
} // namespace cushim
