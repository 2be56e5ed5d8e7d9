#include "objects/stress/stress.hpp"

#include <numeric>

namespace cushim::test {

void StressThread::read_by_transfer() {
    if (round_trips_.size() == 4) {
        check_round_trip();
    }
    const Stream home = some_stream();
    const Stream stream = below(2) == 0 ? home : some_stream();
    const unsigned most_bits = below(16) != 0 ? 15 : world_.on_fake || on_cpu() ? 19 : 23;
    const std::size_t count = 1 + below(std::size_t{1} << (most_bits - below(3)));
    std::list<RoundTrip> made(1);
    RoundTrip& trip = made.front();
    trip.sent.resize(count);
    trip.received.resize(count);
    std::iota(trip.sent.begin(), trip.sent.end(), world_.next_value++ * 1'000'003U);

    // The memory, and often the streams, are dropped before the transfers run.
    const auto memory =
        below(2) == 0 ? Buffer<unsigned>::stream_ordered(home, count) : Buffer<unsigned>{context_, count};
    some_module().kernel<unsigned>("delay")({}, home, below(4) == 0 ? below(300'000) : 0);
    trip.up = memory.upload(trip.sent, home);
    stream.wait(home);
    trip.down = memory.download(trip.received, stream);
    // Some are left to their destructors.
    if (below(8) != 0) {
        round_trips_.splice(round_trips_.end(), made);
    }
}

void StressThread::check_round_trip() {
    std::list<RoundTrip> oldest;
    oldest.splice(oldest.end(), round_trips_, round_trips_.begin());
    const RoundTrip& trip = oldest.front();
    const auto waited = attempt([&] {
        trip.down.wait();
        trip.up.wait();
    });
    if (waited) {
        require(trip.received == trip.sent, "a transfer of " + std::to_string(trip.sent.size()) + " values went wrong");
        ++world_.checked;
    } else {
        require(world_.on_fake && waited.error().kind() == ErrorKind::out_of_memory, waited.error().what());
    }
}

} // namespace cushim::test
