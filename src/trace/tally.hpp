// Counts that one thread makes and another may read at any time, without a lock or a locked instruction.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace cushim::trace {

class Counter {
public:
    [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
    void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
    void add(std::uint64_t more) noexcept { set(get() + more); }

private:
    std::atomic<std::uint64_t> value_{0};
};

/// An array whose elements take no memory until they are first written.
template <class T, std::size_t Size>
class SparseArray {
public:
    SparseArray() = default;
    SparseArray(const SparseArray&) = delete;
    SparseArray& operator=(const SparseArray&) = delete;
    ~SparseArray() {
        for (const std::atomic<T*>& element : elements_) {
            delete element.load(std::memory_order_relaxed);
        }
    }

    T& operator[](std::size_t index) {
        T* element = elements_.at(index).load(std::memory_order_relaxed);
        if (element == nullptr) [[unlikely]] {
            element = new T{};
            elements_[index].store(element, std::memory_order_release);
        }
        return *element;
    }

    /// Calls `visit(index, element)` for those that there are, in order.
    template <class Visit>
    void for_each(Visit visit) const {
        for (std::size_t index = 0; index < Size; ++index) {
            if (const T* element = elements_[index].load(std::memory_order_acquire)) {
                visit(index, *element);
            }
        }
    }

private:
    std::array<std::atomic<T*>, Size> elements_{};
};

/// Durations, in sixteen steps to each doubling: the middle of a step is within 4% of all that it holds.
class Histogram {
public:
    void add(std::uint64_t value) {
        if (count_.get() == 0 || value < least_.get()) {
            least_.set(value);
        }
        if (value > most_.get()) {
            most_.set(value);
        }
        // Row 0 holds 0 to 15, and row n from 16 << (n - 1) on.
        const auto row = static_cast<std::size_t>(std::bit_width(value / steps));
        rows_[row][(value >> shift(row)) % steps].add(1);
        total_.add(value);
        count_.add(1);
    }

    void add(const Histogram& other) {
        if (other.count() == 0) {
            return;
        }
        least_.set(count() == 0 ? other.least_.get() : std::min(least_.get(), other.least_.get()));
        most_.set(std::max(most(), other.most()));
        total_.add(other.total());
        count_.add(other.count());
        other.rows_.for_each([this](std::size_t row, const Row& counts) {
            for (std::size_t step = 0; step < steps; ++step) {
                rows_[row][step].add(counts[step].get());
            }
        });
    }

    [[nodiscard]] std::uint64_t count() const noexcept { return count_.get(); }
    [[nodiscard]] std::uint64_t total() const noexcept { return total_.get(); }
    [[nodiscard]] std::uint64_t most() const noexcept { return most_.get(); }

    /// Of two middle values, the lower.
    [[nodiscard]] std::uint64_t median() const {
        std::uint64_t seen = 0;
        std::uint64_t middle = 0;
        rows_.for_each([&](std::size_t row, const Row& counts) {
            for (std::size_t step = 0; step < steps && 2 * seen < count(); ++step) {
                seen += counts[step].get();
                middle = ((row == 0 ? step : steps + step) << shift(row)) + ((std::uint64_t{1} << shift(row)) / 2);
            }
        });
        return std::min(std::max(middle, least_.get()), most());
    }

private:
    static constexpr std::size_t steps = 16;
    using Row = std::array<Counter, steps>;

    static constexpr std::size_t shift(std::size_t row) noexcept { return row == 0 ? 0 : row - 1; }

    Counter count_;
    Counter total_;
    Counter least_;
    Counter most_;
    SparseArray<Row, 61> rows_;
};

} // namespace cushim::trace
