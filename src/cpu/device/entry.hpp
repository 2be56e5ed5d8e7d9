// How the CPU device's functions take the place of the driver's.
#pragma once

#include "base/text.hpp"
#include "status/backend.hpp"

#include <new>

namespace cushim::detail::cpu {

/// What a function throws in place of returning a result.
struct Refusal {
    CUresult result;
    std::string reason{};
};

template <class... Parts>
[[noreturn]] void lack(const Parts&... what) {
    throw Refusal{CUDA_ERROR_NOT_SUPPORTED, concat("the CPU device has no ", what...)};
}

/// The result for the exception that is being handled. It keeps the reason for the thread's next `Error`.
[[nodiscard]] CUresult result_of_exception() noexcept;

/// `Body` takes the driver function's parameters, or none if it needs none, and returns nothing or a result.
template <class Body, class... Parameters>
CUresult enter(Parameters... arguments) noexcept try {
    if constexpr (!std::is_invocable_v<Body, Parameters...>) {
        Body{}();
    } else if constexpr (std::is_void_v<std::invoke_result_t<Body, Parameters...>>) {
        Body{}(arguments...);
    } else {
        return Body{}(arguments...);
    }
    return CUDA_SUCCESS;
} catch (...) {
    return result_of_exception();
}

template <auto... EntryPoints, class Body>
void provide(Body /*lambda*/) noexcept {
    ((backend_slot<EntryPoints> = &enter<Body>), ...);
}

/// A handle is the address of what it stands for. The objects pass on no handle that they have freed.
template <class T, class Handle>
[[nodiscard]] T& behind(Handle handle) noexcept {
    return *(T*)handle; // NOLINT(*-casting, performance-no-int-to-ptr)
}

template <class Handle, class T>
void give(Handle* handle, T* object) noexcept {
    *handle = (Handle)object; // NOLINT(*-casting)
}

/// For a handle that owns a `T` until it is destroyed.
template <class T>
inline constexpr auto destroy = [](auto handle) { delete &behind<T>(handle); };

void provide_device();
void provide_contexts();
void provide_streams();
void provide_events();
void provide_captures();
void provide_memory();
void provide_pools();
void provide_copies();
void provide_arrays();
void provide_modules();
void provide_graphs();

} // namespace cushim::detail::cpu
