// Seeded random data on the GPU, beside its copy in double precision on the host.
#pragma once

#include "support/test.hpp"

#include <cushim/error.hpp>
#include <cushim/graph.hpp>
#include <cushim/tensor_view.hpp>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace cushim::test {

using Z = std::complex<double>;
using Zs = std::vector<Z>;

/// Each thread has its own.
inline const Stream& gpu_stream() {
    thread_local const Stream stream{Context{Device{0}}};
    return stream;
}

inline std::mt19937_64& generator() {
    thread_local std::mt19937_64 random{6}; // NOLINT(bugprone-random-generator-seed)
    return random;
}

inline std::size_t draw(std::size_t least, std::size_t most) {
    return std::uniform_int_distribution<std::size_t>{least, most}(generator());
}

template <class T>
T narrow(Z value) {
    if constexpr (detail::IsComplex<T>) {
        return T(value);
    } else if constexpr (std::is_arithmetic_v<T>) {
        return static_cast<T>(value.real());
    } else {
        return T(static_cast<float>(value.real()));
    }
}

template <class T>
Z widen(T value) {
    if constexpr (std::is_arithmetic_v<T> || detail::IsComplex<T>) {
        return Z(value);
    } else {
        return static_cast<float>(value);
    }
}

template <class T>
constexpr double tolerance = std::is_same_v<detail::Real<T>, double> ? 1e-11
                             : sizeof(T) == 2                        ? 1e-2
                                                                     : 1e-4;

/// The greatest difference, relative to the greatest value or to 1. Infinite if there is a NaN.
inline double distance(const Zs& got, const Zs& expected) {
    double worst = 0;
    double scale = 1;
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const double difference = std::abs(got.at(i) - expected[i]);
        worst = std::isnan(difference) ? HUGE_VAL : std::max(worst, difference);
        scale = std::max(scale, std::abs(expected[i]));
    }
    return worst / scale;
}

template <class T>
bool same_bits(const T& a, const T& b) {
    return std::memcmp(reinterpret_cast<const char*>(&a), reinterpret_cast<const char*>(&b), sizeof(T)) == 0;
}

/// A test changes `host` as the GPU should change `device`. Random guard values lie before and after it.
template <class T>
struct Data {
    /// It starts `skew` elements past a multiple of 256 bytes.
    explicit Data(std::size_t size, double range = 1, std::size_t skew = 0)
        : start_{guards + skew}, uploaded_(start_ + size + guards),
          whole_{Buffer<T>{gpu_stream().context(), uploaded_.size()}.view()} {
        std::uniform_real_distribution<double> uniform{-range, range};
        for (T& value : uploaded_) {
            value = narrow<T>({uniform(generator()), uniform(generator())});
        }
        whole_.copy_from(uploaded_, gpu_stream());
        device = whole_.view(start_, size);
        host = download();
    }
    void upload() {
        std::transform(host.begin(), host.end(), &uploaded_[start_], narrow<T>);
        whole_.copy_from(uploaded_, gpu_stream());
        host = download();
    }
    /// Puts back on the device what was uploaded last.
    void reset() const { whole_.copy_from(uploaded_, gpu_stream()); }
    [[nodiscard]] Zs download() const {
        Zs values;
        for (const T& value : device.to_vector(gpu_stream())) {
            values.push_back(widen(value));
        }
        return values;
    }
    /// Infinite if a bit has changed in a guard, or in an element that the test left as it was uploaded.
    [[nodiscard]] double error() const {
        const std::vector<T> now = whole_.to_vector(gpu_stream());
        Zs got;
        Zs expected;
        for (std::size_t i = 0; i < now.size(); ++i) {
            const bool inside = i >= start_ && i - start_ < host.size();
            if (inside && !same_bits(host[i - start_], widen(uploaded_[i]))) {
                got.push_back(widen(now[i]));
                expected.push_back(host[i - start_]);
            } else if (!same_bits(now[i], uploaded_[i])) {
                return HUGE_VAL;
            }
        }
        return distance(got, expected);
    }

    Zs host;
    BufferView<T> device;

private:
    static constexpr std::size_t guards = 256;
    std::size_t start_;
    std::vector<T> uploaded_;
    BufferView<T> whole_;
};

/// Whether every bit is as it was uploaded.
template <class... All>
bool unchanged(const All&... data) {
    return ((data.error() == 0) && ...);
}

using Index = std::vector<std::size_t>;

inline std::vector<Index> indices(Shape::Sizes extents) {
    std::vector<Index> all{{}};
    for (const std::size_t extent : extents) {
        for (const Index& index : std::exchange(all, {})) {
            for (std::size_t i = 0; i < extent; ++i) {
                all.emplace_back(index).push_back(i);
            }
        }
    }
    return all;
}

/// Where the elements lie, with the last index varying fastest.
inline Index offsets(const Shape& shape) {
    Index all{0};
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
        const std::size_t extent = shape.extent(axis);
        const std::size_t stride = shape.stride(axis);
        for (const std::size_t offset : std::exchange(all, {})) {
            for (std::size_t i = 0; i < extent; ++i) {
                all.push_back(offset + i * stride);
            }
        }
    }
    return all;
}

template <class T>
struct Tensor : Data<T> {
    explicit Tensor(const Shape& shape, std::size_t skew = 0)
        : Data<T>{shape.footprint(), 1, skew}, view{this->device, shape} {}
    /// The elements, with the last index varying fastest.
    [[nodiscard]] Zs elements() const {
        Zs values;
        for (const std::size_t offset : offsets(view.shape())) {
            values.push_back(this->host[offset]);
        }
        return values;
    }
    void expect(const Zs& values) {
        auto next = values.begin();
        for (const std::size_t offset : offsets(view.shape())) {
            this->host[offset] = *next++;
        }
    }
    /// For an output that must not be read.
    void poison() {
        expect(Zs(view.shape().size(), NAN));
        this->upload();
    }
    Z& operator[](const Index& index) {
        std::size_t offset = 0;
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            offset += index[axis] * view.shape().stride(axis);
        }
        return this->host.at(offset);
    }
    TensorView<T> view;
};

/// Drops an object during a capture that is not cushim's, and says whether the capture survived.
template <class T>
bool capture_survives_drop(T object) {
    const Stream other{gpu_stream().context()};
    const auto current = other.context().make_current();
    check(api::cuStreamBeginCapture(other.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    static_cast<void>(T{std::move(object)});
    CUgraph graph = nullptr;
    return is_ok(api::cuStreamEndCapture(other.get(), &graph)) && is_ok(api::cuGraphDestroy(graph));
}

} // namespace cushim::test
