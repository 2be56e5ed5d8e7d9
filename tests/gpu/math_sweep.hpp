// Random cases from several threads, run directly or as graphs, and graphs that run side by side.
#pragma once

#include "gpu/math.hpp"

#include <mutex>
#include <shared_mutex>
#include <thread>

namespace cushim::test {

/// Runs `body(number)` for each number below `count`, on four threads. A case's random numbers depend only on its
/// number and on doctest's --rand-seed.
inline void sweep(std::size_t count, const std::function<void(std::size_t)>& body) {
    std::atomic<std::size_t> next{0};
    const auto work = [&] {
        for (std::size_t number = next++; number < count; number = next++) {
            INFO("case ", number);
            generator().seed(std::size_t{doctest::getContextOptions()->rand_seed} * 100000 + number);
            CHECK_NOTHROW(body(number));
        }
    };
    const std::array threads{std::jthread{work}, std::jthread{work}, std::jthread{work}, std::jthread{work}};
}

/// Hold it shared to make an FFT plan, which can fail beside an open capture.
inline std::shared_mutex capture_mutex;

/// Does the work directly or, as often, through the second instance of a graph.
inline void run(const std::function<void()>& work) {
    if (draw(0, 1) == 0) {
        return work();
    }
    std::unique_lock lock{capture_mutex};
    const Graph graph = Graph::capture(gpu_stream(), work);
    lock.unlock();
    const std::array instances{graph.instantiate(), graph.instantiate()};
    instances[1].launch(gpu_stream()).wait();
}

template <class T>
const T& one_of(const std::vector<T>& choices) {
    return choices[draw(0, choices.size() - 1)];
}

/// From 1 to `most`, and as often small as large.
inline std::size_t draw_size(std::size_t most) {
    return draw(1, draw(0, 1) == 0 ? most : std::min<std::size_t>(most, 9));
}

/// The axes in a random order.
inline Index draw_order(std::size_t rank) {
    Index order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), generator());
    return order;
}

/// A shape whose axes vary from fastest to slowest in the given order. Two in three have gaps.
inline Shape draw_shape(const Index& extents, const Index& order) {
    const bool gaps = draw(0, 2) != 0;
    Index strides(extents.size());
    std::size_t stride = gaps && draw(0, 2) == 0 ? draw(2, 3) : 1;
    for (const std::size_t axis : order) {
        strides[axis] = stride;
        stride *= extents[axis] + (gaps ? draw(0, 3) : 0);
    }
    return Shape::strided(extents, strides);
}

/// A row-major matrix whose columns sum to 1. A sum over a part of one is too large for 16 bits, or loses that 1.
template <class T>
std::vector<T> cancelling(std::size_t rows, std::size_t columns) {
    std::vector<T> values(rows * columns, narrow<T>(-8));
    std::fill_n(values.begin(), rows / 2 * columns, narrow<T>(8));
    std::fill_n(values.begin(), columns, narrow<T>(9));
    return values;
}

/// A capture that cushim knows nothing of.
inline Graph capture_raw(const std::function<void()>& work) {
    const auto current = gpu_stream().context().make_current();
    check(api::cuStreamBeginCapture(gpu_stream().get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    work();
    CUgraph graph = nullptr;
    check(api::cuStreamEndCapture(gpu_stream().get(), &graph));
    return Graph::borrow(gpu_stream().context(), graph, std::shared_ptr<void>{graph, &api::cuGraphDestroy});
}

/// `work(input, output)` uses one object. Four graphs of it and a direct call run at once, each on operands of its own,
/// and must give what they give alone.
template <class In, class Out>
void check_side_by_side(std::size_t input_size, std::size_t output_size,
                        const std::function<void(const BufferView<In>&, const BufferView<Out>&)>& work) {
    std::vector<Data<In>> inputs;
    std::vector<Data<Out>> outputs;
    for (std::size_t i = 0; i < 5; ++i) {
        inputs.emplace_back(input_size);
        work(inputs[i].device, outputs.emplace_back(output_size).device);
        outputs[i].host = outputs[i].download();
    }
    std::vector<GraphExec> graphs;
    std::vector<Stream> streams;
    for (std::size_t i = 0; i < 4; ++i) {
        const auto capture = [&] {
            const auto once = [&] { work(inputs[i].device, outputs[i].device); };
            return i % 2 == 1 ? Graph::capture(gpu_stream(), once) : capture_raw(once);
        };
        const Graph graph = capture();
        const GraphExec first = graph.instantiate();
        graphs.push_back(graph.instantiate());
        streams.emplace_back(gpu_stream().context());
        if (i < 2) { // an instance holds the workspace of the graph that updated it
            graphs.back().update(capture());
        }
    }
    for (int round = 0; round < 5; ++round) {
        for (int launch = 0; launch < 20; ++launch) {
            for (std::size_t i = 0; i < 4; ++i) {
                graphs[i].launch(streams[i]);
            }
            work(inputs[4].device, outputs[4].device);
        }
        gpu_stream().context().synchronize();
        for (const Data<Out>& output : outputs) {
            CHECK(output.error() < tolerance<Out>);
        }
    }
}

/// Threads run `work` through `object.on` all at once, on streams of every kind and in the branches of a graph. Each
/// must get what the object gives alone.
template <class In, class Out, class Object, class Work>
void check_on_streams(const Object& object, std::size_t input_size, std::size_t output_size, const Work& work) {
    const Context context = gpu_stream().context();
    std::vector<Data<In>> inputs;
    std::vector<Data<Out>> outputs;
    for (std::size_t i = 0; i < 5; ++i) {
        inputs.emplace_back(input_size);
        work(object, inputs[i].device, outputs.emplace_back(output_size).device);
        outputs[i].host = outputs[i].download();
    }
    const auto run_on = [&](const Stream& stream, std::size_t i) {
        work(object.on(stream), inputs[i].device, outputs[i].device);
    };
    const auto check_all = [&](const char* what, const std::function<void()>& queue) {
        for (const Data<Out>& output : outputs) {
            output.reset();
        }
        queue();
        context.synchronize();
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            INFO(what, ", output ", i);
            CHECK(outputs[i].error() < tolerance<Out>);
        }
    };

    check_all("threads", [&] {
        const std::array<std::function<Stream()>, 5> streams{
            [own = Stream{context}] { return own; }, [&] { return Stream{context}; },
            [&] { return Stream::borrow(context, CU_STREAM_PER_THREAD); },
            [&] { return Stream::borrow(context, CU_STREAM_PER_THREAD); }, [home = gpu_stream()] { return home; }};
        std::vector<std::jthread> threads;
        threads.reserve(streams.size());
        for (std::size_t i = 0; i < streams.size(); ++i) {
            threads.emplace_back([&, i] {
                for (int round = 0; round < 40; ++round) {
                    const Stream stream = streams.at(i)();
                    CHECK_NOTHROW(run_on(stream, i));
                    if (i == 1) { // its next stream does not follow this one
                        stream.synchronize();
                    }
                }
            });
        }
    });
    check_all("a graph", [&] {
        std::vector<Stream> streams;
        while (streams.size() < outputs.size()) {
            streams.emplace_back(context);
        }
        const Graph graph = capture_raw([&] {
            for (std::size_t i = 0; i < streams.size(); ++i) {
                streams[i].wait(gpu_stream());
                run_on(streams[i], i);
            }
            for (const Stream& stream : streams) {
                gpu_stream().wait(stream);
            }
        });
        const std::array instances{graph.instantiate(), graph.instantiate()};
        for (int round = 0; round < 20; ++round) {
            instances[1].launch(gpu_stream());
        }
    });
}

} // namespace cushim::test
