// External memory and semaphores, and OpenGL resources, with the fake playing the other API.
#include "objects/fixture.hpp"
#include "objects/images.hpp"

#include <fcntl.h>

namespace cushim::test {
namespace {

struct Interop : OnFake, Queue {
    Interop() {
        driver.add_gl_buffer(1, 10);
        driver.add_gl_image(2, 4, 2);
    }
};

int some_fd() {
    return open(own_path().c_str(), O_RDONLY);
}

} // namespace

TEST_CASE_FIXTURE(Interop, "buffers and images mapped from external memory share its bytes and outlive it") {
    ExternalMemory memory = ExternalMemory::from_fd(gpu, some_fd(), 1026);
    CHECK(memory.size_bytes() == 1026);
    const auto all = memory.buffer<std::uint32_t>();
    const auto part = ExternalMemory::borrow(gpu, memory.get(), 1026).buffer<std::uint32_t>(8, 2);
    const auto image = memory.mipmapped_array<std::uint32_t>(512, {4, 4}, 0);
    CHECK((all.size() == 256 && image.levels() == 3 && memory.buffer(1026).empty()));
    memory = {};
    CHECK(driver.count("cuDestroyExternalMemory") == 0);
    all.copy_from(sequence(256, 0), stream);
    CHECK(part.to_vector(stream) == Words{2, 3});
    CHECK(image.level(0).to_vector(stream) == sequence(16, 128));
}

TEST_CASE_FIXTURE(Interop, "bad imports and ranges are refused with their cause") {
    constexpr auto heap = CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP;
    const int fd = some_fd();
    CHECK_ERROR(ExternalMemory::from_fd(gpu, -1, 16), "-1 is no file descriptor");
    CHECK_ERROR(ExternalMemory::from_fd(gpu, fd, 0), "size is 0");
#ifndef _WIN32
    CHECK_ERROR(ExternalMemory::from_fd(gpu, 1 << 20, 16), "is not open");
#endif
    CHECK_ERROR(ExternalMemory::from_win32(gpu, heap, nullptr, 16), "neither");
    CHECK_ERROR(ExternalMemory::from_win32(gpu, CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, this, 16), "Windows handle");
    CHECK_ERROR(ExternalMemory(gpu, {}), "no handle type");
    CHECK_ERROR(ExternalSemaphore::from_fd(gpu, -1, SemaphoreKind::binary), "no file descriptor");
    CHECK_ERROR(ExternalSemaphore::from_fd(gpu, fd, SemaphoreKind{5}), "no SemaphoreKind");

    ExternalMemory memory = ExternalMemory::from_fd(gpu, fd, 1024);
    CHECK_ERROR(memory.buffer(1025), "past the end of 1024");
    CHECK_ERROR(memory.buffer<float>(1000, 7), "28 bytes", "past the end");
    CHECK_ERROR(memory.buffer<float>(0, std::size_t(-1) / 2), "overflows");
    CHECK_ERROR(memory.buffer<float>(2), "not aligned");
    CHECK_ERROR(memory.mipmapped_array<float>(0, {16, 16}, 2), "at least 1280 bytes", "past the end of 1024");
    CHECK_ERROR(moved_from(memory).buffer(), "ExternalMemory", "moved from");
}

#ifndef _WIN32
TEST_CASE_FIXTURE(Interop, "an import closes the file descriptor, and a failed one leaves just that open") {
    const auto open_descriptors = [] {
        std::vector<int> found = sequence<int>(1024, 0);
        std::erase_if(found, [](int fd) { return fcntl(fd, F_GETFD) < 0; });
        return found;
    };
    const auto without = open_descriptors();
    const int fd = some_fd();
    const auto with = open_descriptors();
    driver.fail("cuImportExternalMemory", CUDA_ERROR_UNKNOWN);
    CHECK_ERROR(ExternalMemory::from_fd(gpu, fd, 16), "exported from this GPU");
    CHECK(open_descriptors() == with);
    CHECK(ExternalMemory::from_fd(gpu, fd, 16));
    CHECK(open_descriptors() == without);
}
#endif

TEST_CASE_FIXTURE(Interop, "a stream waits for a semaphore's value, and signals in order") {
    ExternalSemaphore timeline = ExternalSemaphore::from_fd(gpu, some_fd(), SemaphoreKind::timeline);
    constexpr std::uint64_t large = std::uint64_t{1} << 40U;
    timeline.wait(stream, large);
    ExternalSemaphore::borrow(gpu, timeline.get(), timeline.type()).signal(stream, large + 1);
    driver.signal(timeline.get(), large - 1);
    CHECK_FALSE(stream.done());
    driver.signal(timeline.get(), large);
    stream.synchronize();
    CHECK(driver.value(timeline.get()) == large + 1);

    const auto binary = ExternalSemaphore::from_fd(gpu, some_fd(), SemaphoreKind::binary);
    binary.signal(stream);
    CHECK(driver.value(binary.get()) == 1);
    CHECK_ERROR(binary.wait(stream, 1), "takes no value");
    CHECK_ERROR(timeline.signal(stream), "needs a value");
    CHECK_ERROR(binary.wait(Stream{Context::create(Device{0})}), "different contexts");
    CHECK_ERROR(moved_from(timeline).wait(stream, 1), "ExternalSemaphore", "moved from");
}

TEST_CASE_FIXTURE(Interop, "a captured signal keeps its semaphore") {
    ExternalSemaphore semaphore = ExternalSemaphore::from_fd(gpu, some_fd(), SemaphoreKind::timeline);
    CUexternalSemaphore handle = semaphore.get();
    const GraphExec graph = Graph::capture(stream, [&] { semaphore.signal(stream, 3); }).instantiate();
    semaphore = {};
    graph.launch(stream);
    stream.synchronize();
    CHECK(driver.value(handle) == 3);
}

TEST_CASE_FIXTURE(Interop, "a resource stays mapped until the mapping and all that was made from it are gone") {
    const auto resource = GraphicsResource::from_gl_image(gpu, 2, 0x0DE1, {.surface = true});
    GraphicsMapping mapping = resource.map(stream);
    Surface surface{mapping.array<Rgba>()};
    CHECK_ERROR(mapping.unmap(), "still alive");
    mapping = {};
    CHECK(resource.mapped());
    CHECK_ERROR(resource.map(stream), "mapped already");
    surface = {};
    CHECK_FALSE(resource.mapped());

    mapping = GraphicsResource::borrow(gpu, resource.get()).map(stream);
    mapping.unmap();
    CHECK(driver.count("cuGraphicsUnmapResources") == 2);
    CHECK_ERROR(mapping.array<Rgba>(), "GraphicsMapping", "empty");
}

TEST_CASE_FIXTURE(Interop, "an unfinished launch does not keep a resource mapped") {
    const auto resource = GraphicsResource::from_gl_buffer(gpu, 1);
    const Module module = Module::load(gpu, idle_ptx);
    driver.hold(stream.get());
    const Launch launch = module.launch("two_handles", {}, stream, resource.map(stream).buffer(), nullptr);
    CHECK((!launch.done() && !resource.mapped() && driver.count("cuGraphicsUnmapResources") == 1));
    driver.release(stream.get());
}

TEST_CASE_FIXTURE(Interop, "a mapping that a stream callback drops is unmapped on the app's thread") {
    const auto resource = GraphicsResource::from_gl_buffer(gpu, 1);
    GraphicsMapping mapping = resource.map(stream);
    stream.add_callback([&] { mapping = {}; });
    stream.synchronize();
    CHECK(resource.map(stream).buffer().size() == 10);
    CHECK(driver.count("cuGraphicsUnmapResources") == 2);
}

TEST_CASE_FIXTURE(Interop, "mapping and unmapping leave a capture intact") {
    const auto resource = GraphicsResource::from_gl_buffer(gpu, 1);
    GraphicsMapping mapping = resource.map(stream);
    stream.begin_capture();
    CHECK_ERROR(mapping.unmap(), "capturing");
    mapping = {};
    CHECK_FALSE(resource.mapped());
    CHECK_ERROR(resource.map(stream), "capturing");
    CHECK(stream.end_capture());
}

TEST_CASE_FIXTURE(Interop, "misuse of graphics resources is refused with its cause") {
    CHECK_ERROR(GraphicsResource::from_gl_buffer(gpu, 0), "0 is no buffer");
    CHECK_ERROR(GraphicsResource::from_gl_image(gpu, 1, 0x0DE1), "1 is no image");
    CHECK_ERROR(GraphicsResource::from_gl_buffer(gpu, 1, {.surface = true}), "for images");
    driver.fail("cuGraphicsGLRegisterBuffer", CUDA_ERROR_INVALID_GRAPHICS_CONTEXT);
    CHECK_ERROR(GraphicsResource::from_gl_buffer(gpu, 1), "needs a current OpenGL context");

    GraphicsResource buffer = GraphicsResource::from_gl_buffer(gpu, 1);
    CHECK_ERROR(buffer.map(Stream{Context::create(Device{0})}), "different contexts");
    CHECK_ERROR(buffer.map(stream).buffer<float>(), "10 bytes");
    CHECK_ERROR(buffer.map(stream).array<Rgba>(), "is a buffer");
    CHECK_ERROR(moved_from(buffer).map(stream), "GraphicsResource", "moved from");

    const GraphicsMapping image = GraphicsResource::from_gl_image(gpu, 2, 0x0DE1).map(stream);
    CHECK_ERROR(image.buffer(), "is an image");
    CHECK_ERROR(image.array<float>(), "4 x uint8", "1 x float");
    CHECK_ERROR(image.array<Rgba>(0, 3), "no level 3");
    CHECK_ERROR(Surface{image.array<Rgba>()}, ".surface = true");
}

} // namespace cushim::test
