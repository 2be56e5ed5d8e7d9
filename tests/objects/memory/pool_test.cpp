// MemoryPool and Buffer::stream_ordered, on a GPU, on the fake driver and on the CPU.
#include "objects/transfers.hpp"

#include <atomic>

namespace cushim::test {
namespace {

/// Real pools grow in steps of 32 MiB, so the sizes here are multiples of that.
constexpr std::size_t pool_step = std::size_t{32} << 20U;

/// A GPU's free memory depends on other processes, so there this only warns.
void check_given_back(const Context& gpu, std::size_t free_before) {
    if (on_cpu() || fake_in_use() != nullptr) {
        CHECK(gpu.memory_info().free == free_before);
    } else {
        WARN(gpu.memory_info().free + pool_step > free_before);
    }
}

TEST_CASE("a pool counts its buffers, keeps their memory over a synchronize, and gives it up when trimmed") {
    NEED_DEVICE();
    const Queue on;
    const MemoryPool pool{on.gpu};
    CHECK(pool.info().reserved_bytes == 0);
    {
        const Buffer<std::uint32_t> large{pool, on.stream, pool_step / 4};
        const Buffer<std::uint32_t> little{pool, on.stream, 3};
        little.copy_from(sequence(3), on.stream);
        large.view(5, 3).copy_from_async(little, on.stream);
        CHECK(large.view(5, 3).to_vector(on.stream) == sequence(3));
        CHECK(pool.info().used_bytes == pool_step + 12);
        CHECK(Buffer<int>{pool, on.stream, 0}.empty());
    }
    on.stream.synchronize();
    on.gpu.synchronize();
    const PoolInfo kept = pool.info();
    CHECK(kept.used_bytes == 0);
    CHECK(kept.peak_used_bytes == pool_step + 12);
    CHECK(kept.reserved_bytes >= pool_step + 12);
    {
        const Buffer<char> again{pool, on.stream, pool_step};
        CHECK(pool.info().reserved_bytes == kept.reserved_bytes);
        pool.trim();
        CHECK(pool.info().reserved_bytes >= pool_step);
    }
    on.stream.synchronize();
    pool.trim();
    CHECK(pool.info().reserved_bytes == 0);
}

TEST_CASE("a pool's bound is on what is not in use, and holds after any kind of wait") {
    NEED_DEVICE();
    const Queue on;
    const MemoryPool pool{on.gpu, {.keep_bytes = pool_step}};
    const Buffer<char> lasting{pool, on.stream, 2 * pool_step};
    const Stream other{on.gpu};
    const std::array<std::function<void()>, 5> waits{
        [&] { on.stream.synchronize(); },
        [&] { on.stream.record().synchronize(); },
        [&] { on.gpu.synchronize(); },
        [&] {
            while (!on.stream.done()) {
            }
        },
        [&] {
            other.wait(on.stream);
            other.synchronize();
        },
    };
    for (std::size_t wait = 0; wait < waits.size(); ++wait) {
        CAPTURE(wait);
        static_cast<void>(
            std::array{Buffer<char>{pool, on.stream, pool_step}, Buffer<char>{pool, on.stream, pool_step}});
        waits.at(wait)();
        CHECK(pool.info().reserved_bytes == 3 * pool_step);
    }
}

TEST_CASE("memory goes back after waits that only ask, also once its stream or its pool is gone") {
    NEED_DEVICE();
    const Queue on;
    const auto use_and_poll = [](const MemoryPool& pool, const Stream& stream) {
        Buffer<char>{pool, stream, 2 * pool_step}.view(0, 1).fill_async(1, stream);
        while (!stream.done()) {
        }
    };
    const MemoryPool pool{on.gpu};
    for (const bool stream_lasts : {true, false}) {
        CAPTURE(stream_lasts);
        use_and_poll(pool, stream_lasts ? on.stream : Stream{on.gpu});
        CHECK(pool.info().reserved_bytes == 2 * pool_step);
        pool.trim();
        CHECK(pool.info().reserved_bytes == 0);
    }
    const std::size_t before = on.gpu.memory_info().free;
    use_and_poll(MemoryPool{on.gpu}, on.stream);
    Buffer<char>{MemoryPool{on.gpu}, on.stream, 2 * pool_step}.view(0, 1).fill_async(1, on.stream);
    while (!on.stream.done()) {
    }
    check_given_back(on.gpu, before);
}

TEST_CASE("stream_ordered keeps its memory in a pool of its own, and leaves the device's alone") {
    NEED_DEVICE();
    const Context gpu = Context::create(test_device());
    const Stream stream{gpu};
    Buffer<char>::stream_ordered(stream, pool_step).view(0, 1).copy_from_async(Buffer<char>{gpu, 1}, stream);
    stream.synchronize();
    const MemoryPool pool = MemoryPool::of(gpu);
    CHECK(pool == MemoryPool::of(gpu));
    CHECK(pool != MemoryPool{gpu});
    CHECK(pool.context() == gpu);
    CHECK(pool.info().reserved_bytes == pool_step);
    static_cast<void>(Buffer<char>::stream_ordered(stream, PoolOptions{}.keep_bytes + pool_step));
    stream.synchronize();
    CHECK(pool.info().reserved_bytes <= PoolOptions{}.keep_bytes);
    if (on_cpu()) {
        return;
    }
    CUmemoryPool devices = nullptr;
    check(api::cuDeviceGetMemPool(&devices, gpu.device().get()));
    CHECK(devices != pool.get());
    for (const auto which : {CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_USED_MEM_HIGH}) {
        cuuint64_t value = 1;
        check(api::cuMemPoolGetAttribute(devices, which, &value));
        CHECK(value == 0);
    }
}

TEST_CASE("buffers outlive their pool, and their memory then goes back") {
    NEED_DEVICE();
    const Queue on;
    const std::size_t before = on.gpu.memory_info().free;
    Buffer<std::uint32_t> data;
    {
        const MemoryPool pool{on.gpu};
        data = Buffer<std::uint32_t>{pool, on.stream, 4};
        static_cast<void>(Buffer<char>{pool, on.stream, pool_step});
    }
    data.copy_from(sequence(4), on.stream);
    CHECK(data.to_vector(on.stream) == sequence(4));
    data = {};
    on.stream.synchronize();
    check_given_back(on.gpu, before);
}

TEST_CASE("threads share a pool, and a buffer's memory is reused only after every stream that used it") {
    NEED_DEVICE();
    const Queue on;
    const MemoryPool pool{on.gpu};
    std::atomic<int> wrong{0};
    on_threads([&](unsigned seed) {
        constexpr std::uint32_t rounds = 40;
        constexpr std::size_t count = 1 << 14;
        const Stream home{on.gpu};
        const Stream reader{on.gpu};
        const Buffer<std::uint32_t> seen{on.gpu, rounds};
        for (std::uint32_t round = 0; round < rounds; ++round) {
            const auto data = round % 3 == 0 ? Buffer<std::uint32_t>::stream_ordered(home, count)
                                             : Buffer<std::uint32_t>{pool, home, count};
            data.fill_async(1000 * seed + round, home);
            reader.wait(home);
            reader.add_callback([] { std::this_thread::sleep_for(std::chrono::microseconds{100}); });
            seen.view(round, 1).copy_from_async(data.view(count - 1), reader);
        }
        wrong += seen.to_vector(reader) != sequence(rounds, 1000 * seed);
    });
    CHECK(wrong == 0);
    CHECK(pool.info().used_bytes == 0);
    on.gpu.synchronize();
    pool.trim();
    CHECK(pool.info().reserved_bytes == 0);
}

TEST_CASE("a busy stream reuses memory whose free is still queued, and no other stream disturbs that") {
    NEED_DEVICE();
    if (!on_cpu() && fake_in_use() != nullptr) {
        return; // its every allocation is new
    }
    const Queue on;
    const MemoryPool pool{on.gpu};
    const Buffer<std::uint32_t> seen{on.gpu, 20};
    const Buffer<std::uint32_t> source = Buffer<std::uint32_t>::from(sequence(20), on.stream);
    std::atomic<bool> go{false};
    on.stream.add_callback([&] {
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds{5};
        while (!go && std::chrono::steady_clock::now() < give_up) {
            std::this_thread::sleep_for(std::chrono::microseconds{100});
        }
    });
    for (std::size_t round = 0; round < 20; ++round) {
        const Buffer<std::uint32_t> data{pool, on.stream, pool_step / 4};
        data.view(0, 1).copy_from_async(source.view(round, 1), on.stream);
        seen.view(round, 1).copy_from_async(data.view(0, 1), on.stream);
    }
    CHECK(pool.info().reserved_bytes == pool_step);
    if (on_cpu()) {
        const Buffer<std::uint32_t> elsewhere{pool, Stream{on.gpu}, pool_step / 4};
        CHECK(pool.info().reserved_bytes == 2 * pool_step);
    }
    go = true;
    CHECK(seen.to_vector(on.stream) == sequence(20));
}

TEST_CASE("a pool refuses what it cannot serve") {
    NEED_DEVICE();
    const Queue on;
    MemoryPool pool{on.gpu};
    CHECK_ERROR((Buffer<int>{pool, on.stream, SIZE_MAX / 2}), "overflows");
    CHECK_ERROR((Buffer<int>{pool, Stream{Context::create(test_device())}, 1}), "the pool and the stream");
    CHECK_ERROR((Buffer<int>{pool, Stream{}, 1}), "Stream is empty");
    CHECK(pool.info().peak_used_bytes == 0);
    CHECK_ERROR((Buffer<int>{moved_from(pool), on.stream, 1}), "MemoryPool is empty");
    CHECK_ERROR(pool.info(), "MemoryPool is empty");
    CHECK_ERROR(pool.trim(), "MemoryPool is empty");
    CHECK_ERROR(MemoryPool{Context{}}, "Context is empty");
}

TEST_CASE("a pool that is asked for more than the device has says so, and goes on" * doctest::test_suite("provoked")) {
    NEED_DEVICE();
    const Queue on;
    const MemoryPool pool{on.gpu};
    const auto refused = attempt([&] { return Buffer<char>{pool, on.stream, 64 * on.gpu.memory_info().total}; });
    REQUIRE_FALSE(refused);
    CHECK_MESSAGE(refused.error().kind() == ErrorKind::out_of_memory, refused.error().what());
    CHECK(contains(refused.error().what(), " free of "));
    CHECK(pool.info().reserved_bytes == 0);
    CHECK(Buffer<char>{pool, on.stream, 1}.size() == 1);
}

} // namespace
} // namespace cushim::test
