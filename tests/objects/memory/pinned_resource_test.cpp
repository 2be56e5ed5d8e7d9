// PinnedResource, on a GPU, on the fake driver and on the CPU.
#include "objects/transfers.hpp"

#include <atomic>

#if __has_include(<memory_resource>)

namespace cushim::test {
namespace {

constexpr std::size_t pinned_mib = std::size_t{1} << 20U;

bool is_page_locked(const Context& gpu, const void* address) {
    const auto scope = gpu.make_current();
    unsigned type = 0;
    void* answer = &type;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    check(api::cuPointerGetAttributes(1, &asked, &answer, reinterpret_cast<std::uintptr_t>(address)));
    return type == CU_MEMORYTYPE_HOST;
}

TEST_CASE("a vector in a PinnedResource is page-locked, and is copied like any other") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu};
    for (const std::size_t count : {1U, 1000U, 300'000U}) {
        const Words values = sequence(count);
        const std::pmr::vector<std::uint32_t> up(values.begin(), values.end(), &pinned);
        std::pmr::vector<std::uint32_t> down(count, &pinned);
        Buffer<std::uint32_t>::from(up, on.stream).copy_to(down, on.stream);
        CHECK(down == up);
        CHECK(pinned.info().used_bytes == 8 * count);
        CHECK((on_cpu() || (is_page_locked(on.gpu, up.data()) && is_page_locked(on.gpu, &down.back()))));
    }
    CHECK(pinned.info().used_bytes == 0);
    CHECK(pinned.info().peak_used_bytes == 8 * 300'000);
    CHECK(pinned.is_equal(pinned));
    CHECK_FALSE(pinned.is_equal(PinnedResource{on.gpu}));
}

TEST_CASE("a PinnedResource reuses what a frame gave back, and keeps no more than its bound") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu, {.keep_bytes = 5 * pinned_mib}};
    void* const first = pinned.allocate(3 * pinned_mib - 5000);
    pinned.deallocate(first, 3 * pinned_mib - 5000);
    for (std::size_t bytes = 3 * pinned_mib - 4000; bytes <= 3 * pinned_mib; bytes += 1000) {
        void* const next = pinned.allocate(bytes);
        CHECK(next == first);
        pinned.deallocate(next, bytes);
    }
    pinned.deallocate(pinned.allocate(6 * pinned_mib), 6 * pinned_mib);
    CHECK(pinned.info().reserved_bytes == 3 * pinned_mib);

    const std::array frames{pinned.allocate(2 * pinned_mib), pinned.allocate(2 * pinned_mib),
                            pinned.allocate(2 * pinned_mib)};
    CHECK(pinned.info().reserved_bytes == 7 * pinned_mib);
    for (void* frame : frames) {
        pinned.deallocate(frame, 2 * pinned_mib);
    }
    CHECK(pinned.info().reserved_bytes == 4 * pinned_mib);
    pinned.trim();
    CHECK(pinned.info().reserved_bytes == 0);
}

TEST_CASE("small page-locked allocations share the driver's") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu};
    std::vector<void*> blocks(10'000);
    std::generate(blocks.begin(), blocks.end(), [&] { return pinned.allocate(100); });
    CHECK(pinned.info().reserved_bytes == 2 * pinned_mib);
    for (void* block : blocks) {
        pinned.deallocate(block, 100);
    }
    // The same memory serves another size.
    pinned.deallocate(pinned.allocate(5000), 5000);
    CHECK(pinned.info().reserved_bytes == 2 * pinned_mib);
}

TEST_CASE("page-locked allocations of any size and alignment, from several threads, never overlap") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu, {.keep_bytes = 16 * pinned_mib}};
    std::atomic<int> misaligned{0};
    std::atomic<int> overwritten{0};
    on_threads([&](unsigned seed) {
        struct Held {
            std::uint8_t* data{};
            std::size_t bytes{};
            std::size_t alignment{};
            std::uint8_t mark{};
        };
        Random random{seed};
        std::array<Held, 24> all{};
        const auto release = [&](const Held& held) {
            if (held.data != nullptr) {
                overwritten += held.bytes != 0 && (held.data[0] != held.mark || held.data[held.bytes - 1] != held.mark);
                pinned.deallocate(held.data, held.bytes, held.alignment);
            }
        };
        for (unsigned step = 0; step < 400; ++step) {
            Held& held = all.at(random.between(0, all.size() - 1));
            release(held);
            held.bytes = random.between(0, std::size_t{1} << random.between(0, 20));
            held.alignment = std::size_t{1} << random.between(0, step % 50 == 0 ? 22 : 10);
            held.mark = static_cast<std::uint8_t>(3 * step + seed);
            held.data = static_cast<std::uint8_t*>(pinned.allocate(held.bytes, held.alignment));
            misaligned += reinterpret_cast<std::uintptr_t>(held.data) % held.alignment != 0;
            std::memset(held.data, held.mark, held.bytes);
        }
        std::for_each(all.begin(), all.end(), release);
    });
    CHECK(misaligned == 0);
    CHECK(overwritten == 0);
    CHECK(pinned.info().used_bytes == 0);
    CHECK(pinned.info().reserved_bytes <= 16 * pinned_mib);
}

TEST_CASE("a PinnedResource that cannot allocate throws what a container's user catches") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu};
    volatile std::size_t huge = SIZE_MAX - 1;
    CHECK_THROWS_AS(static_cast<void>(pinned.allocate(huge)), std::bad_alloc);
    CHECK_ERROR(PinnedResource{Context{}}, "Context is empty");
    if (on_cpu() || fake_in_use() != nullptr) {
        CHECK_THROWS_WITH_AS(static_cast<void>(pinned.allocate(std::size_t{1} << 50U)),
                             doctest::Contains{"asked for 1125899906842624 bytes"}, std::bad_alloc);
    }
    CHECK(pinned.info().used_bytes == 0);
}

TEST_CASE("a PinnedResource touches no memory that it gets back, which a reset of the context may have unmapped") {
    NEED_DEVICE();
    const Queue on;
    PinnedResource pinned{on.gpu};
    std::array<std::uint8_t*, 3> slots{};
    for (auto& slot : slots) {
        slot = static_cast<std::uint8_t*>(pinned.allocate(64));
        std::fill_n(slot, 64, 7);
    }
    pinned.deallocate(slots[0], 64);
    pinned.deallocate(slots[1], 64);
    for (std::uint8_t* const slot : {slots[1], slots[0]}) {
        CHECK(pinned.allocate(64) == slot);
        CHECK(std::count(slot, slot + 64, 7) == 64);
    }
    for (std::uint8_t* const slot : slots) {
        pinned.deallocate(slot, 64);
    }
}

TEST_CASE("a PinnedResource waits for no work, and gives up what it keeps when memory is short") {
    fake::Driver* const driver = on_cpu() ? nullptr : fake_in_use();
    if (driver == nullptr) {
        return;
    }
    const Queue on;
    const Buffer<int> word{on.gpu, 1};
    driver->hold(on.stream.get());
    word.fill_async(1, on.stream);
    driver->clear_records();
    PinnedResource keeps_none{on.gpu, {.keep_bytes = 0}};
    keeps_none.deallocate(keeps_none.allocate(pinned_mib), pinned_mib);
    CHECK(driver->count("cuMemFreeHost") + driver->count("cuEventRecord") == 0);
    driver->release(on.stream.get());
    on.stream.synchronize();
    CHECK(driver->count("cuMemFreeHost") == 1);

    PinnedResource pinned{on.gpu};
    pinned.deallocate(pinned.allocate(pinned_mib), pinned_mib);
    driver->fail("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY, fake::always);
    CHECK_ERROR((PinnedBuffer<char>{on.gpu, 1}), "asked for 1 bytes");
    driver->clear_failures();
    CHECK(pinned.info().reserved_bytes == 0);
    CHECK(driver->count("cuMemFreeHost") == 2);
}

} // namespace
} // namespace cushim::test

#endif
