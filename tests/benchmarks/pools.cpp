// What a temporary costs, on a stream and in a graph, and what a page-locked vector costs.
#include "benchmarks/gpu_main.hpp"
#include "support/bench.hpp"

#include <cushim/cushim.hpp>

using namespace cushim;

namespace {

constexpr std::size_t mib = std::size_t{1} << 20U;

/// A pool of the driver's that keeps its memory, and a stream.
struct RawPool {
    explicit RawPool(const Device& device) {
        CUmemPoolProps properties{};
        properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device.get();
        cuuint64_t keep = UINT64_MAX;
        check(api::cuMemPoolCreate(&pool, &properties));
        check(api::cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
        check(api::cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    }
    RawPool(const RawPool&) = delete;
    RawPool& operator=(const RawPool&) = delete;
    ~RawPool() {
        api::cuStreamDestroy(stream);
        api::cuMemPoolDestroy(pool);
    }

    CUmemoryPool pool{};
    CUstream stream{};
};

template <class Step>
double microseconds(int repeats, const Step& step) {
    return test::seconds_per_call(repeats, step) * 1e6;
}

void compare_temporaries(const Context& gpu, bool synchronizes) {
    const Stream stream{gpu};
    const MemoryPool pool{gpu};
    const RawPool raw = [&] {
        const auto scope = gpu.make_current();
        return RawPool{gpu.device()};
    }();
    const auto by_driver = [&] {
        const auto scope = gpu.make_current();
        const double time = microseconds(2000, [&] {
            CUdeviceptr address = 0;
            check(api::cuMemAllocFromPoolAsync(&address, 4 * mib, raw.pool, raw.stream));
            check(api::cuMemFreeAsync(address, raw.stream));
            check(synchronizes ? api::cuStreamSynchronize(raw.stream) : CUDA_SUCCESS);
        });
        check(api::cuStreamSynchronize(raw.stream));
        return time;
    };
    const auto by = [&](int repeats, auto make) {
        return [&, repeats, make] {
            const double time = microseconds(repeats, [&] {
                make();
                if (synchronizes) {
                    stream.synchronize();
                }
            });
            stream.synchronize();
            return time;
        };
    };
    const double target = synchronizes ? 1.25 : 0;
    test::compare(
        synchronizes ? "A 4 MiB temporary and a synchronize" : "A 4 MiB temporary", "us", 21,
        {{"a raw pool that keeps its memory", by_driver},
         {"Buffer::stream_ordered", by(2000, [&] { return Buffer<char>::stream_ordered(stream, 4 * mib); }), target},
         {"a MemoryPool", by(2000, [&] { return Buffer<char>{pool, stream, 4 * mib}; }), target},
         {"a plain Buffer", by(20, [&] { return Buffer<char>{gpu, 4 * mib}; })}});
}

void compare_captures(const Context& gpu) {
    const Stream stream{gpu};
    const auto held = [&](auto iteration) {
        return [&, iteration] {
            gpu.synchronize();
            check(api::cuDeviceGraphMemTrim(gpu.device().get()));
            const auto before = static_cast<double>(gpu.memory_info().free);
            const Graph graph = Graph::capture(stream, [&] {
                for (int round = 0; round < 100; ++round) {
                    iteration();
                }
            });
            const GraphExec exec = graph.instantiate();
            exec.launch(stream).wait();
            return (before - static_cast<double>(gpu.memory_info().free)) / mib;
        };
    };
    const auto with_nodes = [&] {
        CUdeviceptr address = 0;
        check(api::cuMemAllocAsync(&address, 8 * mib, stream.get()));
        check(api::cuMemsetD8Async(address, 1, 8 * mib, stream.get()));
        check(api::cuMemFreeAsync(address, stream.get()));
    };
    const auto scope = gpu.make_current();
    const auto medians = test::compare(
        "Device memory held by 100 captured iterations with an 8 MiB temporary", "MiB", 3,
        {{"allocation nodes, which allow one instance", held(with_nodes)},
         {"Buffer::stream_ordered", held([&] { Buffer<char>::stream_ordered(stream, 8 * mib).fill_async(1, stream); })},
         {"a plain Buffer", held([&] { Buffer<char>{gpu, 8 * mib}.fill_async(1, stream); })}});
    test::report_limit("Held with Buffer::stream_ordered", "MiB", medians[1], 32);
}

void compare_pinned([[maybe_unused]] const Context& gpu) {
#if __has_include(<memory_resource>)
    PinnedResource pinned{gpu};
    const auto by_driver = [&] {
        const auto scope = gpu.make_current();
        return microseconds(3, [] {
            void* host = nullptr;
            check(api::cuMemHostAlloc(&host, 8 * mib, 0));
            check(api::cuMemFreeHost(host));
        });
    };
    const auto by_resource = [&] { pinned.deallocate(pinned.allocate(8 * mib), 8 * mib); };
    test::compare("Allocating and freeing 8 MiB of page-locked memory", "us", 7,
                  {{"cuMemHostAlloc", by_driver}, {"PinnedResource", [&] { return microseconds(1000, by_resource); }}});
#endif
}

} // namespace

int main() {
    return test::run_on_gpu([] {
        const Context gpu{Device{0}};
        compare_temporaries(gpu, true);
        compare_temporaries(gpu, false);
        compare_pinned(gpu);
        compare_captures(gpu);
    });
}
