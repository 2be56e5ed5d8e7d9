#pragma once

#include <cushim/context.hpp>
#include <cushim/detail/timeout.hpp>
#include <cushim/extent.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace cushim {

namespace detail {

class Timeline;
struct CallbackRange;

/// The end of a stream's work up to and including `number`.
struct Fence {
    std::shared_ptr<Timeline> timeline{};
    std::uint64_t number{};
    std::shared_ptr<CUevent_st> event{};
};

/// The callbacks that come before some point in the work. Null for none.
using EarlierCallbacks = std::shared_ptr<const std::vector<CallbackRange>>;

[[noreturn]] void reject_dimension(std::uint64_t magnitude, bool negative);
[[noreturn]] void reject_count(bool negative);
[[noreturn]] void reject_grid(char axis, std::uint64_t elements, unsigned block);

/// CUDA's `dim3` and `uint3`, and whatever else has just their three members.
template <class T>
concept HasXyz = sizeof(T) == 3 * sizeof(unsigned) && std::same_as<decltype(T::x), unsigned> &&
                 std::same_as<decltype(T::y), unsigned> && std::same_as<decltype(T::z), unsigned>;

/// How many elements there are along each axis.
struct ElementCounts {
    template <std::integral X, std::integral Y = unsigned, std::integral Z = unsigned>
    constexpr ElementCounts(X x_count, Y y_count = 1, Z z_count = 1)
        : x{widen(x_count)}, y{widen(y_count)}, z{widen(z_count)} {}
    constexpr ElementCounts(const Extent& extent) noexcept : x{extent.width}, y{extent.height}, z{extent.depth} {}
    template <HasXyz T>
    constexpr ElementCounts(const T& counts) noexcept : x{counts.x}, y{counts.y}, z{counts.z} {}

    template <class T>
    static constexpr std::uint64_t widen(T count) {
        const bool negative = count != T{} && !(count > T{});
        if (negative || static_cast<T>(static_cast<std::uint64_t>(count)) != count) {
            reject_count(negative);
        }
        return static_cast<std::uint64_t>(count);
    }

    std::uint64_t x;
    std::uint64_t y;
    std::uint64_t z;
};

} // namespace detail

/// The size of a grid, a block or a cluster. It takes CUDA's `dim3` or `uint3`, or any integer types, and throws
/// `Error` for a value that is negative or needs more than 32 bits.
struct Dim3 {
    unsigned x{1};
    unsigned y{1};
    unsigned z{1};

    constexpr Dim3() noexcept = default;

    template <std::integral X, std::integral Y = unsigned, std::integral Z = unsigned>
    constexpr Dim3(X x_size, Y y_size = 1, Z z_size = 1) : x{narrow(x_size)}, y{narrow(y_size)}, z{narrow(z_size)} {}
    template <detail::HasXyz T>
    constexpr Dim3(const T& size) noexcept : x{size.x}, y{size.y}, z{size.z} {}

    friend bool operator==(const Dim3&, const Dim3&) = default;

private:
    template <class T>
    static constexpr unsigned narrow(T size) {
        const auto bits = static_cast<std::uint64_t>(size);
        if (bits > 0xffffffffU) {
            const bool negative = std::is_signed_v<T> && bits >> 63U != 0;
            detail::reject_dimension(negative ? 0 - bits : bits, negative);
        }
        return static_cast<unsigned>(bits);
    }
};

/// The smallest grid of such blocks that has a thread for each element: `grid_for(n, 256)`, `grid_for({w, h}, {16,
/// 16})` or `grid_for(image.extent(), block)`. No elements give an empty grid. Throws `Error` for a negative count, an
/// empty block, or more than 4294967295 blocks along an axis.
[[nodiscard]] constexpr Dim3 grid_for(const detail::ElementCounts& elements, const Dim3& block) {
    const auto blocks = [](char axis, std::uint64_t count, unsigned size) {
        if (size == 0 || count > std::uint64_t{0xffffffffU} * size) {
            detail::reject_grid(axis, count, size);
        }
        return (count + size - 1) / size;
    };
    return {blocks('x', elements.x, block.x), blocks('y', elements.y, block.y), blocks('z', elements.z, block.z)};
}

struct LaunchConfig {
    /// In blocks. With none along any axis, nothing is launched.
    Dim3 grid{};
    /// In threads.
    Dim3 block{};
    /// Dynamic shared memory per block. Above 48 KB, the kernel is opted in for you.
    std::size_t shared_bytes{0};
    /// In blocks; it must divide the grid. Left alone, the kernel's own cluster size applies, if it has one.
    Dim3 cluster{};
    /// All blocks are resident at once, so that the grid can synchronise.
    bool cooperative{false};
    /// The kernel may start before the one ahead of it has ended. It must call cudaGridDependencySynchronize(), and do
    /// so before it touches memory that earlier work uses. Code for a GPU before sm_90 runs in the usual order.
    bool programmatic_launch{false};
};

/// A kernel or a graph in flight, to wait for. There is no need to keep it, or anything that the work uses.
class Launch {
public:
    Launch() noexcept = default;
    Launch(Launch&&) noexcept = default;
    Launch& operator=(Launch&&) noexcept = default;
    ~Launch() = default;

    explicit operator bool() const noexcept { return static_cast<bool>(context_); }

    /// These three rethrow what an earlier callback threw. They throw `Error` if the kernel, or an earlier one,
    /// faulted, or if it was captured and so never ran.
    void wait() const { finish(detail::no_timeout, "Launch::wait"); }
    [[nodiscard]] bool done() const { return finish({}, "Launch::done"); }
    /// Takes any std::chrono duration. False if the work has not finished by then.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    bool wait_for(detail::Timeout timeout) const { return finish(timeout, "Launch::wait_for"); }

private:
    friend detail::Access;
    Launch(Context context, detail::Fence fence, detail::EarlierCallbacks callbacks) noexcept
        : context_{std::move(context)}, fence_{std::move(fence)}, callbacks_{std::move(callbacks)} {}
    bool finish(detail::Timeout timeout, const char* call) const;

    Context context_;
    detail::Fence fence_;
    detail::EarlierCallbacks callbacks_;
};

} // namespace cushim
