// Several threads make, use, capture, replay, borrow and drop every kind of object.
//
// Each piece of memory holds one value of its own, from before any other thread sees it. Work reads that value after a
// delay, by when the memory has often been dropped. Memory that was freed too early holds another's value on a GPU, and
// is reported by the fake.
#pragma once

#include "objects/device.hpp"
#include "platform/shared_mutex.hpp"

#include <cushim/array.hpp>
#include <cushim/cushim.hpp>
#include <cushim/texture.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <random>
#include <variant>

namespace cushim::test {

inline void require(bool condition, const std::string& what) {
    if (!condition) {
        throw std::logic_error{what};
    }
}

/// Something whose first element is `value`.
struct Source {
    std::variant<BufferView<unsigned>, PitchedView<unsigned>, ArrayView<unsigned>, Texture> memory;
    unsigned value{};
};

/// What the threads share.
struct StressWorld {
    Context context{test_device()};
    bool on_fake{};
    std::atomic<unsigned> next_value{1};
    std::atomic<std::size_t> checked{0};
    /// Every keep-alive and callback has a share.
    std::shared_ptr<int> token{std::make_shared<int>()};
    /// As in any app, captures begun outside cushim are kept apart from calls on the whole context.
    platform::SharedMutex raw_captures;

    std::mutex mutex;
    std::array<std::optional<Source>, 24> sources;
    std::array<Stream, 4> streams;
    std::array<Module, 3> modules;
};

class StressThread {
public:
    StressThread(StressWorld& world, unsigned seed);

    /// Throws `std::logic_error` for a wrong value.
    void step();
    void check_all();

private:
    /// A value that is on its way to a slot.
    struct Reading {
        std::size_t slot;
        unsigned value;
        /// The fake runs no kernels.
        bool by_kernel;
    };
    struct Replay {
        GraphExec exec;
        Reading reading;
    };
    /// Values on their way up and down again.
    struct RoundTrip {
        std::vector<unsigned> sent;
        std::vector<unsigned> received;
        Transfer up{};
        Transfer down{};
    };
    static constexpr std::size_t graph_slots = 8;
    static constexpr std::size_t all_slots = 40;

    [[nodiscard]] unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }
    /// A shared object, which this may replace or take away.
    template <class T, std::size_t N, class Make>
    [[nodiscard]] T shared(std::array<T, N>& all, const Make& make);
    [[nodiscard]] Source some_source();
    [[nodiscard]] Source new_source();
    [[nodiscard]] BufferView<unsigned> new_buffer(std::size_t count);
    [[nodiscard]] Stream some_stream();
    [[nodiscard]] Stream new_stream(bool for_capture);
    [[nodiscard]] Module some_module();

    [[nodiscard]] Reading read(const Source& source, std::size_t slot, const Stream& stream);
    void expect(const Reading& reading, const Stream& stream);
    [[nodiscard]] std::size_t next_slot();
    void read_directly();
    void read_through_pool();
    void read_in_callback();
    void read_by_transfer();
    void check_round_trip();
    void capture();
    void replay();
    void use_math();
    void provoke();

    StressWorld& world_;
    const Context context_;
    std::mt19937 random_;
    Stream own_;
    const PinnedBuffer<unsigned> slots_;
    std::size_t used_slots_{graph_slots};
    std::array<std::optional<Replay>, graph_slots> graphs_;
    std::vector<std::pair<Reading, Event>> pending_;
    std::list<RoundTrip> round_trips_;
};

} // namespace cushim::test
