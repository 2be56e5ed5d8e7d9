// What kernels have of the C library, the clock, and loads and stores with cache hints.
#pragma once

#include <cushim/detail/cpu/atomics.hpp>

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace {
namespace cushim_cuda {

using ::free, ::malloc, ::memcmp, ::memcpy, ::memmove, ::memset, ::strcmp, ::strlen;

using CUdeviceptr = unsigned long long;

/// As on a GPU, it returns the number of arguments after the format.
template <class... Arguments>
inline int printf(const char* format, Arguments... arguments) {
    if (format == nullptr) {
        return -1;
    }
    cushim_cpu::print(format, arguments...);
    return sizeof...(Arguments);
}

// `assert` expands to a call of one of these, by whose header defined it. They hide the C library's.
template <class Line, class... More>
[[noreturn]] inline void __assert_fail(const char* text, const char* file, Line line, More...) {
    cushim_cpu::fail_assertion(text, file, cushim_cpu::to<int>(line));
}

template <class... Arguments>
[[noreturn]] inline void __assertfail(Arguments... arguments) {
    __assert_fail(arguments...);
}

// clang-format off
CUSHIM_BUILTIN long long clock64() { return cushim_cpu::nanoseconds(); }
CUSHIM_BUILTIN clock_t clock() { return cushim_cpu::to<clock_t>(clock64()); }

// A kernel starts when the one before it has ended.
CUSHIM_BUILTIN void cudaGridDependencySynchronize() {}
CUSHIM_BUILTIN void cudaTriggerProgrammaticLaunchCompletion() {}

#if !defined(__clang__)
CUSHIM_BUILTIN void __builtin_assume(bool) {}
#endif

template <class T> inline T __ldg(const T* address) { return *address; }
template <class T> inline T __ldca(const T* address) { return *address; }
template <class T> inline T __ldcs(const T* address) { return *address; }
template <class T> inline T __ldlu(const T* address) { return *address; }
template <class T> inline void __stwb(T* address, std::type_identity_t<T> value) { *address = value; }
template <class T> inline void __stcs(T* address, std::type_identity_t<T> value) { *address = value; }
// These pass a GPU's first cache, so kernels use them to see what other blocks write.
template <class T> inline T __ldcg(const T* address) { __threadfence_block(); return *address; }
template <class T> inline T __ldcv(const T* address) { return __ldcg(address); }
template <class T>
inline void __stcg(T* address, std::type_identity_t<T> value) { *address = value; __threadfence_block(); }
template <class T> inline void __stwt(T* address, std::type_identity_t<T> value) { __stcg(address, value); }
// clang-format on

} // namespace cushim_cuda
} // namespace
// NOLINTEND(bugprone-reserved-identifier)
