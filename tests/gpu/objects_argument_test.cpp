// What real kernels receive, and which raw pointers a real driver lets them use.
#include "objects.hpp"

#include <cushim/execution.hpp>

#include <thread>

namespace cushim::test {
namespace {

constexpr std::string_view argument_source = R"(
__device__ float kept[4];
extern "C" __global__ void store(float* out, int index, float value) { out[index] = value; }
extern "C" __global__ void widths(double* out, char c, short s, unsigned u, long long l, double d) {
    *out = c + s + u + l + d;
}
extern "C" __global__ void from_heap(float** out) { *out = static_cast<float*>(malloc(16)); }
)";

struct Storing {
    Context context{Device{0}};
    Stream stream{context};
    Binary binary = compile(argument_source, {.arch = context.device().arch()});
    Module module = Module::load(context, binary);
    Kernel<float*, int, float> store = module.kernel<float*, int, float>("store");
    Buffer<float> data{context, 16};
};

} // namespace

TEST_CASE("numbers reach a real kernel with their values, from several threads") {
    NEED_GPU();
    const Storing gpu;
    const Binary ptx = compile(argument_source, {.arch = gpu.context.device().arch(), .output = BinaryKind::ptx});
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int t = 0; t < 4; ++t) {
        threads.emplace_back([&, t] {
            const Stream stream{gpu.context};
            const Module module = t % 2 == 0 ? gpu.module : Module::load(gpu.context, ptx);
            for (int round = 0; round < 50; ++round) {
                gpu.store({}, stream, gpu.data.device_pointer() + 4 * t, 0.0, 2);
                module.launch("store", {}, stream, gpu.data, 4 * t + 1, 3);
                Graph graph{gpu.context};
                graph.add_kernel({}, module.function("store"), {}, {gpu.data, 4U * t + 2, 0.1});
                graph.instantiate().launch(stream).wait();
                CHECK_ERROR(module.launch("store", {}, stream, gpu.data.as<int>(), 0, 1.F), "float*", "int32*");
            }
            Execution{module, "store"}.add("out", gpu.data).add("index", 4 * t + 3).add("value", true).launch({});
            CHECK(gpu.data.view(4 * t, 4).to_vector(stream) == std::vector{2.F, 3.F, 0.1F, 1.F});
        });
    }
}

TEST_CASE("the sizes in a real image are the driver's") {
    NEED_GPU();
    const Storing gpu;
    const Module bare = Module::load(gpu.context, gpu.binary.bytes());
    CHECK(bare.function("widths").parameter_sizes() == std::vector<std::size_t>{8, 1, 2, 4, 8, 8});
    const Buffer<double> sum{gpu.context, 1};
    gpu.module.launch("widths", {}, gpu.stream, sum, std::uint8_t{1}, short{20}, 300, 4000ULL, 50000);
    CHECK(sum.to_vector(gpu.stream) == std::vector{54321.0});
}

TEST_CASE("every raw pointer that the device can reach is let through, during a capture too") {
    NEED_GPU();
    const Storing gpu;
    const PinnedBuffer<float> pinned{gpu.context, 1024};
    const ManagedBuffer<float> managed{gpu.context, 1024};
    const auto pooled = Buffer<float>::stream_ordered(gpu.stream, 1024);
    std::vector<float> host(1024);
    const RegisteredBuffer<float> locked{gpu.context, host, {.mapped = true}};
    const BufferView<float> global = gpu.module.global<float>("kept");

    for (const BufferView<float>& view :
         {gpu.data.view(0), pooled.view(0), managed.view(0), global, locked.device_view()}) {
        float* first = view.device_pointer();
        const auto work = [&] {
            gpu.store({}, gpu.stream, first + view.size(), -static_cast<int>(view.size()), 1);
            gpu.store({}, gpu.stream, first + 1, 0, 2);
        };
        Graph::capture(gpu.stream, work, CU_STREAM_CAPTURE_MODE_GLOBAL).instantiate().launch(gpu.stream).wait();
        CHECK(view.view(0, 2).to_vector(gpu.stream) == std::vector{1.F, 2.F});
    }
    gpu.store({}, gpu.stream, pinned.data() + 1024, -1, 3);
    gpu.store({}, gpu.stream, pinned.data() - 1, 1, 8);
    gpu.store({}, gpu.stream, gpu.data.device_pointer() - 1, 1, 4);

    const Buffer<float*> heap{gpu.context, 1};
    gpu.module.launch("from_heap", {}, gpu.stream, heap);
    gpu.store({}, gpu.stream, heap.to_vector(gpu.stream).at(0), 0, 5);
    CHECK(gpu.data.to_vector(gpu.stream).at(0) == 4);
    CHECK(pinned[0] == 8);
    CHECK(pinned[1023] == 3);
}

TEST_CASE("ordinary host memory is written or refused, and the context lives on") {
    NEED_GPU();
    const Storing gpu;
    std::vector<float> small(4);
    std::vector<float> large(1 << 22);
    std::array<float, 4> on_stack{};
    {
        const RegisteredBuffer<float> once_locked{gpu.context, large};
    }
    for (float* host : {small.data(), large.data(), on_stack.data()}) {
        if (gpu.context.device().attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0) {
            gpu.store({}, gpu.stream, host, 0, 6);
            gpu.stream.synchronize();
            CHECK(*host == 6);
        } else {
            CHECK_ERROR(gpu.store({}, gpu.stream, host, 0, 6), "\"store\"", "argument 0", "host memory");
        }
    }
    gpu.store({}, gpu.stream, gpu.data, 0, 7);
    CHECK(gpu.data.to_vector(gpu.stream).at(0) == 7);
}

} // namespace cushim::test
