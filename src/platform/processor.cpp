#include "platform/processor.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

// ThreadSanitizer sees what memcpy writes, and not what these instructions do.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define CUSHIM_THREAD_SANITIZER
#endif
#endif

#if defined(__x86_64__) && defined(__GNUC__) && !defined(__SANITIZE_THREAD__) && !defined(CUSHIM_THREAD_SANITIZER)
#define CUSHIM_X86_INTRINSICS
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace cushim::platform {

#ifdef CUSHIM_X86_INTRINSICS

namespace {

constexpr std::size_t line_bytes = 64;
/// How far ahead lines are fetched, since the hardware stops at the end of each page, and how far behind they are let
/// go.
constexpr std::size_t reach = 4096;

/// `to` starts a cache line, and `bytes` is whole lines.
using CopyLines = void (*)(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

// NOLINTBEGIN(portability-simd-intrinsics)
[[gnu::target("avx2"), gnu::always_inline]] inline void stream_line(std::byte* to, const std::byte* from) noexcept {
    const auto* source = reinterpret_cast<const __m256i*>(from);
    auto* target = reinterpret_cast<__m256i*>(to);
    _mm256_stream_si256(target, _mm256_loadu_si256(source));
    _mm256_stream_si256(target + 1, _mm256_loadu_si256(source + 1));
}

[[gnu::target("avx2")]] void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    for (std::size_t at = 0; at < bytes; at += line_bytes) {
        if (at + reach < bytes) {
            __builtin_prefetch(from + at + reach, 0, 2);
        }
        stream_line(to + at, from + at);
    }
    _mm_sfence();
}

[[gnu::target("avx512f,cldemote")]] void demote_lines(std::byte* to, const std::byte* from,
                                                      std::size_t bytes) noexcept {
    for (std::size_t at = 0; at < bytes + reach; at += line_bytes) {
        if (at + reach < bytes) {
            __builtin_prefetch(from + at + reach, 0, 2);
        }
        if (at < bytes) {
            _mm512_store_si512(to + at, _mm512_loadu_si512(from + at));
        }
        if (at >= reach) {
            _cldemote(to + (at - reach));
        }
    }
}

[[gnu::target("avx2,cldemote")]] void stream_and_demote_source(std::byte* to, const std::byte* from,
                                                               std::size_t bytes) noexcept {
    constexpr std::size_t lag = 8 * line_bytes;
    for (std::size_t at = 0; at < bytes + lag; at += line_bytes) {
        if (at + reach < bytes) {
            __builtin_prefetch(from + at + reach, 0, 2);
        }
        if (at < bytes) {
            stream_line(to + at, from + at);
        }
        if (at >= lag) {
            _cldemote(const_cast<std::byte*>(from) + (at - lag));
        }
    }
    _mm_sfence();
}
// NOLINTEND(portability-simd-intrinsics)

enum class Level { unknown, plain, streams, demotes };

// __builtin_cpu_supports would add a static constructor to every program.
[[gnu::target("xsave")]] Level ask_level() noexcept {
    constexpr unsigned avx_registers = 0x06;
    constexpr unsigned avx512_registers = 0xe6;
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    __cpuid(1, a, b, c, d);
    const auto saved_by_system = (c & bit_OSXSAVE) != 0 ? static_cast<unsigned>(_xgetbv(0)) : 0U;
    if ((saved_by_system & avx_registers) != avx_registers || __get_cpuid_count(7, 0, &a, &b, &c, &d) == 0 ||
        (b & bit_AVX2) == 0) {
        return Level::plain;
    }
    const bool avx512 = (saved_by_system & avx512_registers) == avx512_registers && (b & bit_AVX512F) != 0;
    return avx512 && (c & bit_CLDEMOTE) != 0 ? Level::demotes : Level::streams;
}

/// The answer is kept, since in a virtual machine the question takes many microseconds.
Level level() noexcept {
    static constinit std::atomic<Level> known{Level::unknown};
    if (known == Level::unknown) {
        known = ask_level();
    }
    return known;
}

void copy_by_lines(CopyLines copy_lines, std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line_bytes);
    const std::size_t body = (bytes - head) / line_bytes * line_bytes;
    std::memcpy(to, from, head);
    copy_lines(to + head, from + head, body);
    std::memcpy(to + head + body, from + head + body, bytes - head - body);
}

} // namespace

void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    if (level() != Level::plain) {
        copy_by_lines(stream_lines, to, from, bytes);
    } else {
        std::memcpy(to, from, bytes);
    }
}

void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    if (level() == Level::demotes) {
        copy_by_lines(demote_lines, to, from, bytes);
    } else {
        copy_past_caches(to, from, bytes);
    }
}

void copy_from_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    if (level() == Level::demotes) {
        copy_by_lines(stream_and_demote_source, to, from, bytes);
    } else {
        copy_past_caches(to, from, bytes);
    }
}

void spin_once() noexcept {
    _mm_pause();
}

#else

void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    std::memcpy(to, from, bytes);
}

void copy_to_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    std::memcpy(to, from, bytes);
}

void copy_from_shared_cache(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    std::memcpy(to, from, bytes);
}

void spin_once() noexcept {}

#endif

} // namespace cushim::platform
