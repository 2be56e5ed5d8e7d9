// Arrays, textures, interop and Execution on the scripted driver: failures, lifetimes and threads.
#include "objects/fixture.hpp"
#include "objects/images.hpp"

#include <algorithm>
#include <random>
#include <thread>

namespace cushim::test {
namespace {

struct Images : OnFake, Queue {
    Module module = Module::load(gpu, idle_ptx);
};

/// The fake only wants a Windows handle to be there.
void* const some_handle = const_cast<char*>(idle_ptx.data());

ExternalMemory some_memory(const Context& gpu) {
    return ExternalMemory::from_win32(gpu, CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP, some_handle, 4096);
}

ExternalSemaphore some_fence(const Context& gpu) {
    return ExternalSemaphore::from_win32(gpu, CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE, some_handle);
}

void use_arrays(const Stream& stream, const Module& module) {
    const Context& gpu = stream.context();
    const auto array = Array<std::uint32_t>::from(sequence(12), {4, 3}, stream, {.surface = true});
    const MipmappedArray<std::uint32_t> chain{gpu, {8, 6}};
    chain.level(1).copy_from_async(array, stream);
    const Words back = MipmappedArray<std::uint32_t>::borrow(gpu, chain.get()).level(1).to_vector(stream);
    CHECK(back == sequence(12));
    const Texture texture{chain};
    CHECK(texture.resource_descriptor().res.mipmap.hMipmappedArray == chain.get());
    module.launch("two_handles", {}, stream, texture, Surface{array});
    module.kernel<Texture, Texture>("two_handles")({}, stream, Texture{Buffer<float>{gpu, 8}},
                                                   Texture{PitchedBuffer<float>{gpu, 8, 2}});
}

void use_external(const Stream& stream, const Module& module) {
    const ExternalMemory memory = some_memory(stream.context());
    const ExternalSemaphore fence = some_fence(stream.context());
    fence.signal(stream, 1);
    fence.wait(stream, 1);
    module.launch("two_handles", {}, stream, memory.buffer(), Texture{memory.mipmapped_array<float>(0, {8, 8}, 2)});
}

void use_graphics(const Stream& stream, const Module& module) {
    fake::driver().add_gl_buffer(1, 64);
    fake::driver().add_gl_image(2, 4, 4);
    const GraphicsMapping buffer = GraphicsResource::from_gl_buffer(stream.context(), 1).map(stream);
    const GraphicsMapping image = GraphicsResource::from_gl_image(stream.context(), 2, 0x0DE1).map(stream);
    CHECK(image.mipmapped_array<Rgba>().extent() == Extent{4, 4});
    module.launch("two_handles", {}, stream, buffer.buffer(), Texture{image.array<Rgba>()});
}

void use_execution(const Stream& /*stream*/, const Module& module) {
    Execution run{module, "two_handles"};
    run.add("a", sequence(3), Direction::in_out).add_output<float>("b", 2).launch({});
    const Words back = run.result<std::uint32_t>("a");
    CHECK(back == sequence(3));
}

constexpr std::array uses{use_arrays, use_external, use_graphics, use_execution};

} // namespace

TEST_CASE("whichever driver call fails, nothing leaks and nothing is freed twice") {
    for (std::size_t use = 0; use < uses.size(); ++use) {
        std::size_t errors = 0;
        for (std::size_t nth = 1;; ++nth) {
            INFO("use ", use, ", call ", nth);
            const Images f;
            // A release that can neither find nor make its context current has no way to free anything.
            const ContextScope current{f.gpu};
            f.driver.clear_records();
            f.driver.fail(fake::any_call, CUDA_ERROR_OUT_OF_MEMORY, {.nth = nth});
            errors += attempt([&] { uses[use](f.stream, f.module); }) ? 0 : 1;
            f.driver.clear_failures();
            if (f.driver.count(fake::any_call) < nth) {
                break;
            }
        }
        CHECK(errors > 10);
    }
}

TEST_CASE("objects may be destroyed in any order while their work is unfinished") {
    for (unsigned seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        const OnFake f;
        f.driver.set_pace(fake::Pace::until_waited);
        f.driver.add_gl_image(2, 4, 4);
        std::vector<std::shared_ptr<void>> objects;
        const auto keep = [&]<class T>(T object) -> T& {
            objects.push_back(std::make_shared<T>(std::move(object)));
            return *static_cast<T*>(objects.back().get());
        };
        const auto& gpu = keep(Context::create(Device{0}));
        const auto& stream = keep(Stream{gpu});
        const auto& module = keep(Module::load(gpu, idle_ptx));
        const auto& level = keep(keep(MipmappedArray<float>{gpu, {8, 8}, 0, {.surface = true}}).level(1));
        const auto& memory = keep(some_memory(gpu));
        const auto& mapping = keep(keep(GraphicsResource::from_gl_image(gpu, 2, 0x0DE1)).map(stream));
        keep(some_fence(gpu)).signal(stream, 1);
        module.kernel<Texture, Surface>("two_handles")({}, stream, keep(Texture{keep(memory.buffer<float>())}),
                                                       keep(Surface{level}));
        keep(module.launch("two_handles", {}, stream, keep(Texture{keep(Array<int>{gpu, 4})}),
                           keep(Texture{keep(mapping.array<Rgba>())})));
        keep(memory.mipmapped_array<float>(0, {4, 4}, 1)).level(0).copy_from_async(level, stream);

        std::shuffle(objects.begin(), objects.end(), std::mt19937{seed});
        while (!objects.empty()) {
            objects.pop_back();
        }
    }
}

TEST_CASE_FIXTURE(Images, "a kernel receives the handles, and they outlast it without anyone waiting") {
    driver.hold(stream.get());
    {
        const Array<float> array{gpu, 4, 4, {.surface = true}};
        const Texture texture{array};
        const Surface surface{array};
        module.kernel<Texture, Surface>("two_handles")({}, stream, texture, surface);
        module.launch("two_handles", {}, stream, {texture, surface});
        REQUIRE(driver.launches().size() == 2);
        for (const fake::Launch& launch : driver.launches()) {
            CHECK(launch.argument<CUtexObject>(0) == texture.get());
            CHECK(launch.argument<CUsurfObject>(1) == surface.get());
        }
    }
    CHECK(driver.count("cuTexObjectDestroy") + driver.count("cuArrayDestroy") == 0);
    driver.release(stream.get());
    stream.synchronize();
    for (const char* call : {"cuTexObjectDestroy", "cuSurfObjectDestroy", "cuArrayDestroy"}) {
        CHECK(driver.count(call) == 1);
    }
}

TEST_CASE_FIXTURE(Images, "what is borrowed is never destroyed, and keeps its owner") {
    auto array = std::make_shared<Array<float>>(gpu, 4);
    const std::weak_ptr<void> watch = array;
    Texture texture{Array<float>::borrow(gpu, array->get(), array)};
    array.reset();
    CHECK(Texture::borrow(gpu, texture.get()).get() == texture.get());
    CHECK((!watch.expired() && driver.count("cuTexObjectDestroy") + driver.count("cuArrayDestroy") == 0));
    texture = {};
    stream.synchronize();
    CHECK((watch.expired() && driver.count("cuArrayDestroy") == 1));
}

TEST_CASE_FIXTURE(Images, "a pitch that the driver refuses is copied row by row") {
    const Array<std::uint32_t> array{gpu, 2, 2, 2};
    driver.fail("cuMemcpy3DAsync", CUDA_ERROR_INVALID_VALUE);
    array.copy_from(sequence(11), stream, {.pitch = 12});
    CHECK(array.to_vector(stream) == Words{1, 2, 4, 5, 7, 8, 10, 11});
}

TEST_CASE_FIXTURE(Images, "an array with no room says what it was") {
    driver.fail("cuArray3DCreate", CUDA_ERROR_OUT_OF_MEMORY, fake::always);
    CHECK_ERROR(Array<Rgba>(gpu, 640, 480), "no room", "2D array of 640 x 480 x 1 elements of 4 x uint8");
}

TEST_CASE_FIXTURE(Images, "an Execution passes its parameters in order, and reports a fault") {
    Execution run{module, "scale"};
    const Buffer<float> own{gpu, 4};
    run.add("in", own.view(1)).add_output<std::uint32_t>("out", 2).add("by", 2.5F).add("count", std::size_t{7});
    run.launch(3, 32, 64);
    const fake::Launch launch = driver.launches().back();
    CHECK((launch.grid.x == 3 && launch.block.x == 32 && launch.shared_bytes == 64));
    CHECK(launch.argument<CUdeviceptr>(0) == own.get() + 4);
    CHECK((launch.argument<float>(2) == 2.5F && launch.argument<std::size_t>(3) == 7));

    driver.memory(launch.argument<CUdeviceptr>(1), 8)[4] = std::byte{5};
    CHECK_ERROR(run.launch(1, 0), "block of 0");
    CHECK(run.result<std::uint32_t>("out") == Words{0, 5});
    run.launch({});
    CHECK(run.result<std::uint32_t>("out") == Words{0, 0});

    driver.fault_next_launch();
    CHECK_ERROR(run.launch({}), "CUDA_ERROR_ILLEGAL_ADDRESS");
    CHECK_ERROR(run.result<std::uint32_t>("out"), "no launch has written");
}

TEST_CASE_FIXTURE(OnFake, "many threads use two devices and keep their own current context") {
    driver.set_device_count(2);
    std::vector<std::thread> threads;
    threads.reserve(6);
    for (int i = 0; i < 6; ++i) {
        threads.emplace_back([i] {
            const Stream stream{Context{Device{i % 2}}};
            const Module module = Module::load(stream.context(), idle_ptx);
            const Context other = Context::create(Device{1 - i % 2});
            const ContextScope scope{other};
            for (int round = 0; round < 5; ++round) {
                for (const auto use : {use_arrays, use_external, use_execution}) {
                    use(stream, module);
                }
                CHECK(Context::current() == other);
            }
        });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

} // namespace cushim::test
