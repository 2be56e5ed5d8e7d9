// Errors that cushim finds itself, before the driver is asked.
#pragma once

#include "base/text.hpp"

#include <cushim/error.hpp>

#include <cstddef>
#include <string_view>

namespace cushim::detail {

/// The cushim call that was misused, and the place that noticed.
struct Caller {
    Caller(const char* call, SourceLocation place = SourceLocation::current()) noexcept : name{call}, where{place} {}

    const char* name;
    SourceLocation where;
};

/// Throws `Error` with the parts as its reason.
template <class... Parts>
[[noreturn]] void fail(CUresult result, Caller caller, const Parts&... parts) {
    throw Error{result, caller.name, concat(parts...), caller.where};
}

/// For a bad argument.
template <class... Parts>
[[noreturn]] void reject(Caller caller, const Parts&... parts) {
    fail(CUDA_ERROR_INVALID_VALUE, caller, parts...);
}

/// Whether `count` elements from `offset` lie within `size`, for any values.
[[nodiscard]] constexpr bool fits(std::size_t offset, std::size_t count, std::size_t size) noexcept {
    return offset <= size && count <= size - offset;
}

} // namespace cushim::detail
