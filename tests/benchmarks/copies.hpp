// What the copy benchmarks share.
#pragma once

#include "objects/core/stream_state.hpp"
#include "support/bench.hpp"
#include "support/support.hpp"

#include <cushim/cushim.hpp>

#include <cstdio>
#include <memory>
#include <thread>

#include <sched.h>

namespace cushim::test {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = kib * kib;
inline constexpr std::size_t gib = kib * mib;

inline std::string size_text(std::size_t bytes) {
    for (const auto& [unit, name] : {std::pair{gib, " GiB"}, {mib, " MiB"}, {kib, " KiB"}}) {
        if (bytes >= unit) {
            return std::to_string(bytes / unit) + name;
        }
    }
    return std::to_string(bytes) + " B";
}

/// Heap memory as a vector would have it, with varied contents. Several threads write it, which is much sooner done.
class Ordinary {
public:
    explicit Ordinary(std::size_t bytes) : bytes_{bytes}, words_{new std::uint64_t[bytes / 8 + 1]} {
        const std::size_t count = bytes / 8 + 1;
        const std::size_t parts = std::min<std::size_t>(8, bytes / (128 * mib) + 1);
        const auto fill = [&](std::size_t part) {
            for (std::size_t i = count * part / parts; i < count * (part + 1) / parts; ++i) {
                words_[i] = i * 0x9E3779B97F4A7C15U;
            }
        };
        std::vector<std::jthread> others;
        for (std::size_t part = 1; part < parts; ++part) {
            others.emplace_back(fill, part);
        }
        fill(0);
    }

    [[nodiscard]] std::span<char> all() const { return {reinterpret_cast<char*>(words_.get()), bytes_}; }

private:
    std::size_t bytes_;
    std::unique_ptr<std::uint64_t[]> words_; // NOLINT(modernize-avoid-c-arrays)
};

/// Keeps this thread, and the processes that it starts, to the first `count` of its CPUs for a while.
class Pinning {
public:
    explicit Pinning(int count) {
        sched_getaffinity(0, sizeof before_, &before_);
        cpu_set_t few{};
        for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&few) < count; ++cpu) {
            if (CPU_ISSET(cpu, &before_)) {
                CPU_SET(cpu, &few);
            }
        }
        sched_setaffinity(0, sizeof few, &few);
    }
    Pinning(const Pinning&) = delete;
    Pinning& operator=(const Pinning&) = delete;
    ~Pinning() { sched_setaffinity(0, sizeof before_, &before_); }

private:
    cpu_set_t before_{};
};

/// The quickest blocking copy that hand-written code makes, with the context already current.
inline void copy_by_driver(bool up, std::span<char> host, CUdeviceptr device, const Stream& on) {
    // Not through `get`, after which cushim's copies must ask the driver whether someone has begun a capture.
    CUstream stream = detail::state_of(on).handle;
    check(up ? api::cuMemcpyHtoDAsync(device, host.data(), host.size(), stream)
             : api::cuMemcpyDtoHAsync(host.data(), device, host.size(), stream));
    check(api::cuStreamSynchronize(stream));
}

inline void copy_by_cushim(bool up, std::span<char> host, const BufferView<char>& device, const Stream& stream) {
    if (up) {
        device.copy_from(host, stream);
    } else {
        device.copy_to(host, stream);
    }
}

inline std::string copy_title(const char* what, bool up, std::size_t bytes) {
    return what + std::string{up ? " up, " : " down, "} + size_text(bytes) + ", " + std::to_string(copy_threads()) +
           " threads";
}

/// Runs a benchmark's body, and returns its exit status.
template <class Body>
int with_gpu(Body body) {
    try {
        if (!available()) {
            std::puts(explain().c_str());
            return skipped_status;
        }
        body();
        return 0;
    } catch (const std::exception& error) {
        std::puts(error.what());
        return 1;
    }
}

inline constexpr const char* saxpy_source = R"(
extern "C" __global__ void saxpy(float a, const float* x, const float* y, float* out, size_t n) {
    const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    if (i < n) out[i] = a * x[i] + y[i];
})";

inline auto load_saxpy(const Context& gpu) {
    return Module::load(gpu, compile(saxpy_source, {.arch = gpu.device().arch()}))
        .kernel<float, const float*, const float*, float*, std::size_t>("saxpy");
}

} // namespace cushim::test
