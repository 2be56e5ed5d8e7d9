// The mode `summary`. Each thread counts for itself, and the counts meet at exit.
#include "base/text.hpp"
#include "platform/observer.hpp"
#include "trace/allocations.hpp"
#include "trace/recorder.hpp"
#include "trace/tally.hpp"
#include "trace/values.hpp"

#include <cuda.h>

#include <map>

namespace cushim::trace {
namespace {

struct FunctionTally {
    std::atomic<const Traced*> traced{nullptr};
    Counter failures;
    Histogram durations;
};

struct CopyTally {
    Counter copies;
    Counter bytes;
};

class Summary final : public Recorder {
public:
    using Recorder::Recorder;

    std::unique_ptr<ThreadRecorder> make_thread() override;
    void at_exit(Deadline deadline) override;

    Allocations allocations;

private:
    [[nodiscard]] std::string function_table() const;
    [[nodiscard]] std::string copy_lines() const;
    std::string allocation_lines(Deadline deadline);
};

class ThreadSummary final : public ThreadRecorder, Effects {
public:
    explicit ThreadSummary(Allocations& allocations) noexcept : allocations_{allocations} {}

    // Before the call, since another thread may be given the address as soon as it is free.
    void before(Call& call) override {
        if (call.traced.function.effect == Effect::frees) {
            apply_effect(call);
        }
    }

    void after(Call& call) override {
        FunctionTally& tally = functions[call.traced.number / page_size][call.traced.number % page_size];
        tally.traced.store(&call.traced, std::memory_order_release);
        tally.durations.add(static_cast<std::uint64_t>(call.duration));
        tally.failures.add(call.outcome == Outcome::failure ? 1 : 0);

        const Effect effect = call.traced.function.effect;
        if (call.outcome == Outcome::success &&
            (effect == Effect::copies || effect == Effect::allocates || effect == Effect::retains)) {
            apply_effect(call);
        }
        // A static destructor's free finds the driver shut down, and is no leak of the app's.
        if (call.freed.from != nullptr && call.outcome != Outcome::success && call.code != CUDA_ERROR_DEINITIALIZED) {
            allocations_.add(call.freed);
        }
    }

    static constexpr std::size_t page_size = 128;
    SparseArray<SparseArray<FunctionTally, page_size>, page_size> functions;
    std::array<CopyTally, direction_count> directions;

private:
    void apply_effect(Call& call) {
        call_ = &call;
        call.traced.unit.apply_effect(call.traced.index, call.arguments, *this);
    }

    using Effects::copies;
    void copies(Direction direction, std::uint64_t bytes) override {
        directions.at(direction).copies.add(1);
        directions.at(direction).bytes.add(bytes);
    }

    void allocates(Address address, std::uint64_t bytes) override {
        if (address.value != 0) {
            allocations_.add({address.value, bytes, &call_->traced});
        }
    }

    void retains(Address address) override { allocations_.retain(address.value); }
    void frees(Address address) override { call_->freed = allocations_.take(address.value); }

    Allocations& allocations_;
    Call* call_ = nullptr;
};

std::unique_ptr<ThreadRecorder> Summary::make_thread() {
    return std::make_unique<ThreadSummary>(allocations);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
    return detail::concat(count, ' ', count == 1 ? one : many);
}

std::string duration_text(std::uint64_t nanoseconds) {
    std::string text;
    add_duration(text, nanoseconds);
    return text;
}

std::string Summary::function_table() const {
    std::map<std::string_view, FunctionTally> totals;
    for_each_thread<ThreadSummary>([&](const ThreadSummary& thread) {
        thread.functions.for_each([&](std::size_t, const auto& page) {
            page.for_each([&](std::size_t, const FunctionTally& tally) {
                if (const Traced* traced = tally.traced.load(std::memory_order_acquire)) {
                    totals[traced->symbol].failures.add(tally.failures.get());
                    totals[traced->symbol].durations.add(tally.durations);
                }
            });
        });
    });

    using Row = std::array<std::string, 6>;
    std::multimap<std::uint64_t, Row, std::greater<>> rows{
        {UINT64_MAX, {"function", "calls", "failures", "total", "median", "longest"}}};
    for (const auto& [symbol, tally] : totals) {
        const Histogram& times = tally.durations;
        rows.emplace(times.total(),
                     Row{std::string{symbol}, std::to_string(times.count()), std::to_string(tally.failures.get()),
                         duration_text(times.total()), duration_text(times.median()), duration_text(times.most())});
    }
    std::array<std::size_t, std::tuple_size_v<Row>> widths{};
    for (const auto& [total, row] : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), row.at(column).size());
        }
    }
    std::string text;
    for (const auto& [total, row] : rows) {
        text.append(row[0]).append(widths[0] - row[0].size(), ' ');
        for (std::size_t column = 1; column < row.size(); ++column) {
            text.append(2 + widths.at(column) - row.at(column).size(), ' ').append(row.at(column));
        }
        text += '\n';
    }
    return text;
}

std::string Summary::copy_lines() const {
    constexpr std::array<std::pair<Direction, const char*>, direction_count> titles{{{to_device, "host to device"},
                                                                                     {to_host, "device to host"},
                                                                                     {on_device, "device to device"},
                                                                                     {on_host, "host to host"}}};
    std::string text;
    for (const auto& title : titles) {
        std::uint64_t copies = 0;
        std::uint64_t bytes = 0;
        for_each_thread<ThreadSummary>([&](const ThreadSummary& thread) {
            copies += thread.directions.at(title.first).copies.get();
            bytes += thread.directions.at(title.first).bytes.get();
        });
        text += detail::concat("copied ", title.second, ": ", counted(bytes, "byte", "bytes"), " in ",
                               counted(copies, "copy", "copies"), '\n');
    }
    return text;
}

std::string Summary::allocation_lines(Deadline deadline) {
    const Allocations::Remaining remaining = allocations.remaining(deadline);
    std::string text = detail::concat("never freed: ", counted(remaining.bytes, "byte", "bytes"), " in ",
                                      counted(remaining.count, "allocation", "allocations"), '\n');
    for (const Allocation& allocation : remaining.largest) {
        add_number(text += detail::concat("  ", counted(allocation.bytes, "byte", "bytes"), " at 0x"),
                   allocation.address, 0, 16);
        text += detail::concat(" from ", allocation.from->symbol, '\n');
    }
    return text;
}

void Summary::at_exit(Deadline deadline) {
    output.append(detail::concat("cushim trace summary of ", detail::printable(platform::own_binary()), ", process ",
                                 platform::process_id(), '\n', function_table(), copy_lines(),
                                 allocation_lines(deadline)));
}

} // namespace

std::unique_ptr<Recorder> make_summary(const std::string& path) {
    return std::make_unique<Summary>(path);
}

} // namespace cushim::trace
