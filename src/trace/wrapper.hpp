// The functions that go in the slots while the trace is on.
#pragma once

#include "trace/call.hpp"

#include <cstring>

namespace cushim::trace {

/// A type that every calling convention passes as it does T. With these, thousands of functions share a few hundred
/// bodies, which is a third of the size and of the time to compile.
template <class T, bool = std::is_enum_v<T>>
struct PassedAs {
    using type = T;
};
template <class T>
struct PassedAs<T, true> {
    using type = std::underlying_type_t<T>;
};
template <class T>
struct PassedAs<T*, false> {
    using type = const void*;
};

template <class Result, class... Arguments>
struct SharedWrapper {
    template <Hook* Hooks, std::size_t Index>
    static Result enter(Arguments... arguments) noexcept {
        return call(arguments..., Hooks[Index]);
    }

    [[gnu::noinline]] static Result call(Arguments... arguments, const Hook& hook) noexcept {
        const void* const addresses[]{&arguments..., nullptr}; // NOLINT(*-avoid-c-arrays)
        Call call{hook, addresses};
        const auto next = reinterpret_cast<Result (*)(Arguments...) noexcept>(call.next);
        if constexpr (std::is_void_v<Result>) {
            next(arguments...);
            call.end(nullptr);
        } else {
            const Result result = next(arguments...);
            call.end(&result);
            return result;
        }
    }
};

template <class Slot>
struct Wrapper;
template <class Result, class... Arguments>
struct Wrapper<Result (*)(Arguments...) noexcept>
    : SharedWrapper<typename PassedAs<Result>::type, typename PassedAs<Arguments>::type...> {};

/// Gives an argument its own type back.
template <class T>
void read_argument(const void* address, T& argument) noexcept {
    std::memcpy(static_cast<void*>(&argument), address, sizeof argument); // NOLINT(bugprone-sizeof-expression)
}

} // namespace cushim::trace
