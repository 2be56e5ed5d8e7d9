// `upload` and `download`, on any device.
#include "objects/device.hpp"
#include "objects/transfer/staging_fixture.hpp"
#include "support/errors.hpp"

#include <cushim/graph.hpp>

#include <future>

namespace cushim::test {
namespace {

using namespace std::chrono_literals;

/// Keeps a stream from going on. It gives up after a while, so that a call which wrongly waits only fails a check.
class HeldStream {
public:
    explicit HeldStream(const Stream& stream) {
        stream.add_callback([released = release_.get_future().share()] { released.wait_for(20s); });
    }
    void release() { release_.set_value(); }

private:
    std::promise<void> release_;
};

Link link_to_test_device() {
    return {.context = Context{test_device()}};
}

template <class R>
constexpr bool uploads = requires(BufferView<int> x, Stream stream) { x.upload(std::declval<R>(), stream); };
template <class R>
constexpr bool downloads = requires(PitchedView<int> x, Stream stream) { x.download(std::declval<R>(), stream); };

static_assert(uploads<const std::vector<int>&> && uploads<std::span<int>> && uploads<PinnedView<const int>>);
static_assert(!uploads<std::vector<int>> && !uploads<std::array<int, 2>> && !uploads<std::vector<float>&>);
static_assert(downloads<std::vector<int>&> && downloads<std::span<std::byte>> && downloads<PinnedView<int>>);
static_assert(!downloads<std::vector<int>> && !downloads<const std::vector<char>&> && !downloads<std::span<float>>);

} // namespace

TEST_CASE("transfers of every size bring the same bytes back") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    for (const std::size_t bytes : {std::size_t{0}, std::size_t{1}, mib / 16, mib / 16 + 1, mib - 1, 3 * mib + 77,
                                    8 * mib, 17 * mib + 1, std::size_t{4099}}) {
        CAPTURE(bytes);
        CHECK(link.round_trip_by_transfers(bytes, bytes));
    }
}

TEST_CASE("transfers return at once, and use the host's memory in the stream's order") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    for (const std::size_t bytes : {std::size_t{100}, 9 * mib}) {
        CAPTURE(bytes);
        const std::vector<char> data = pattern(bytes, 3);
        std::vector<char> source(bytes);
        std::vector<char> middle(bytes);
        std::vector<char> last(bytes);
        bool callback_saw_it = false;
        const Buffer<char> first{link.context, bytes};
        const Buffer<char> second{link.context, bytes};

        HeldStream held{link.stream};
        link.stream.add_callback([&] { std::copy(data.begin(), data.end(), source.begin()); });
        const std::array transfers{first.upload(source, link.stream), first.download(middle, link.stream),
                                   second.upload(middle, link.stream), second.download(last, link.stream)};
        link.stream.add_callback([&] { callback_saw_it = last == data; });
        CHECK_FALSE(transfers[0].done());
        CHECK_FALSE(transfers[3].wait_for(8ms));
        held.release();
        link.stream.synchronize();
        CHECK(callback_saw_it);
        CHECK((last == data));
        CHECK(transfers[3].done());
        CHECK(transfers[0].wait_for(0s));
    }
}

TEST_CASE("uploads on a blocking stream follow the legacy stream's work, and the other way round") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    static_cast<void>(link.warm_up());
    const std::array streams{Stream::borrow(link.context, nullptr), Stream{link.context, {.blocking = true}}};
    for (int index = 0; index < 8; ++index) {
        CAPTURE(index);
        const Stream& writer = streams.at(index % 2);
        const Stream& reader = streams.at(1 - index % 2);
        std::vector<char> host(index / 2 % 2 == 0 ? 4 : smallest_staged);
        const Buffer<char> device{link.context, host.size()};
        writer.add_callback([&] {
            std::this_thread::sleep_for(10ms);
            host.front() = 7;
        });
        if (index < 4) {
            device.upload(host, reader).wait();
        } else {
            device.copy_from(host, reader);
        }
        CHECK(device.view(0, 1).to_vector(reader).front() == 7);
    }
}

TEST_CASE("a stream that is held up does not hold up another's transfers") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    const Stream slow{link.context};
    const std::vector<char> data = pattern(2 * mib, 7);
    std::vector<char> back(data.size());
    const Buffer<char> device{link.context, data.size()};
    HeldStream held{slow};
    const Transfer up = device.upload(data, slow);
    const Transfer down = device.download(back, slow);
    CHECK(link.round_trip_by_transfers(2 * mib, 8));
    CHECK_FALSE(up.done());
    held.release();
    down.wait();
    CHECK((back == data));
}

TEST_CASE("dropping or replacing a transfer waits, and its buffer and stream may go first") {
    NEED_DEVICE();
    const Context context{test_device()};
    const std::vector<char> data = pattern(mib, 9);
    for (const bool replace : {false, true}) {
        std::vector<char> back(mib);
        std::optional<Transfer> down;
        {
            const Stream stream{context};
            const auto device = Buffer<char>::from(data, stream);
            stream.add_callback([] { std::this_thread::sleep_for(20ms); });
            down = device.download(back, stream);
        }
        CHECK(static_cast<bool>(*down));
        if (replace) {
            *down = {};
            CHECK(down->done());
            down->wait();
        } else {
            down.reset();
        }
        CHECK((back == data));
    }
}

TEST_CASE("a callback's exception reaches a transfer's wait, and its destructor leaves it to the stream") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    const auto device = Buffer<char>::from(pattern(100, 1), link.stream);
    std::vector<char> back(100);
    const auto spoil = [&] { link.stream.add_callback([] { throw std::runtime_error{"spoilt"}; }); };
    spoil();
    CHECK_THROWS_WITH(device.download(back, link.stream).wait(), "spoilt");
    CHECK((back == pattern(100, 1)));
    spoil();
    static_cast<void>(device.download(back, link.stream));
    CHECK_THROWS_WITH(link.stream.synchronize(), "spoilt");
}

TEST_CASE("page-locked memory is not staged, and one stream's transfers share one staging buffer") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    const std::vector<char> data = pattern(mib, 11);
    const Buffer<char> device{link.context, mib};
    const PinnedBuffer<char> pinned{link.context, 2 * mib};
    std::copy(data.begin(), data.end(), pinned.begin());
    const Transfer up = device.upload(pinned.view(0, mib), link.stream);
    device.download(std::span{pinned}.last(mib), link.stream).wait();
    CHECK(std::equal(data.begin(), data.end(), pinned.begin() + mib));
    CHECK(link.staged() + link.pinned() == 0);

    std::vector<char> back(mib);
    std::vector<Transfer> transfers;
    HeldStream held{link.stream};
    constexpr std::size_t part = mib / 64;
    for (std::size_t at = 0; at < mib; at += part) {
        transfers.push_back(device.view(at, part).download(std::span{back}.subspan(at, part), link.stream));
    }
    CHECK(link.pinned() == (on_cpu() ? 0 : 64 * 1024));
    held.release();
    transfers.back().wait();
    CHECK((back == data));
    for (int other = 0; other < 5; ++other) {
        device.view(0, part).download(std::span{back}.first(part), Stream{link.context}).wait();
    }
    CHECK(link.pinned() == (on_cpu() ? 0 : 64 * 1024));
}

TEST_CASE("a stream that is borrowed for each transfer has one staging buffer, and each thread's own stream another") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    const std::vector<char> data = pattern(mib, 13);
    const auto device = Buffer<char>::from(data, link.stream);
    std::vector back(6, std::vector<char>(mib));
    std::vector<Transfer> transfers(back.size());
    const Stream owner{link.context};
    const auto on = [&](std::size_t i) {
        return Stream::borrow(link.context, i % 2 == 0 ? owner.get() : CU_STREAM_PER_THREAD);
    };
    HeldStream held{owner};
    on(1).wait(owner);
    for (std::size_t i = 0; i < back.size(); ++i) {
        transfers[i] = device.download(back[i], on(i));
    }
    CHECK(link.pinned() == (on_cpu() ? 0 : 2 * mib));
    const auto elsewhere = [&] { return Link{link.context, on(1)}.round_trip_by_transfers(mib); };
    CHECK(std::async(std::launch::async, elsewhere).get());
    CHECK_FALSE(transfers.back().done());
    held.release();
    transfers.clear();
    CHECK((back == std::vector(6, data)));
}

TEST_CASE("threads transfer at once, also on one stream") {
    NEED_DEVICE();
    const Link shared = link_to_test_device();
    std::array<std::future<bool>, 6> threads;
    for (std::uint64_t seed = 0; seed < threads.size(); ++seed) {
        threads.at(seed) = std::async(std::launch::async, [&shared, seed] {
            const Link link = seed % 2 == 0 ? shared : Link{.context = shared.context};
            bool right = true;
            for (std::uint64_t round = 0; round < 4; ++round) {
                right = link.round_trip_by_transfers(mib + seed * mib / 7, 10 * seed + round) && right;
            }
            return right;
        });
    }
    for (auto& thread : threads) {
        CHECK(thread.get());
    }
}

TEST_CASE("a transfer is refused for a wrong size, an empty object or a capture, which goes on") {
    NEED_DEVICE();
    const Link link = link_to_test_device();
    const Buffer<int> device{link.context, 4};
    std::vector<int> host(5);
    CHECK_ERROR(device.upload(host, link.stream), "Buffer::upload", "5 elements", "destination 4");
    CHECK_ERROR(device.download(host, link.stream), "Buffer::download", "4 elements", "destination 5");
    CHECK_ERROR(Buffer<int>{}.upload(host, link.stream), "empty");
    host.pop_back();
    CHECK_ERROR(device.download(host, Stream{}), "empty");
    const Graph graph = Graph::capture(link.stream, [&] {
        CHECK_ERROR(device.upload(host, link.stream), "capturing", "PinnedBuffer");
        device.fill_async(7, link.stream);
    });
    graph.instantiate().launch(link.stream);
    device.download(host, link.stream).wait();
    CHECK(host == std::vector(4, 7));
}

TEST_CASE("a staged transfer that a callback drops before it has run is cut short, and the stream says so") {
    NEED_DEVICE();
    if (on_cpu()) {
        return;
    }
    const Link link = link_to_test_device();
    const std::vector<char> data = pattern(mib, 12);
    const auto device = Buffer<char>::from(data, link.stream);
    // The one in the middle, the first, and the last of those in one staging buffer.
    for (const std::size_t dropped : {1, 0, 2}) {
        CAPTURE(dropped);
        std::vector back(3, std::vector<char>(mib));
        std::array<Transfer, 3> transfers;
        HeldStream held{link.stream};
        std::promise<void> queued;
        link.stream.add_callback([&] {
            queued.get_future().wait();
            transfers.at(dropped) = {};
        });
        for (std::size_t i = 0; i < 3; ++i) {
            transfers.at(i) = device.download(back[i], link.stream);
        }
        const Event later = link.stream.record();
        queued.set_value();
        held.release();
        CHECK_ERROR(later.synchronize(), "cut short", "callback");
        for (std::size_t i = 0; i < 3; ++i) {
            CHECK((back[i] == (i == dropped ? std::vector<char>(mib) : data)));
        }
    }
}

} // namespace cushim::test
