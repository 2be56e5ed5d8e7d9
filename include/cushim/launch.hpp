#pragma once

#include <cushim/context.hpp>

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

} // namespace detail

/// The size of a grid, a block or a cluster. It takes any integer types, and throws `Error` for a value that is
/// negative or needs more than 32 bits.
struct Dim3 {
    unsigned x{1};
    unsigned y{1};
    unsigned z{1};

    constexpr Dim3() noexcept = default;

    template <std::integral X, std::integral Y = unsigned, std::integral Z = unsigned>
    constexpr Dim3(X x_size, Y y_size = 1, Z z_size = 1) : x{narrow(x_size)}, y{narrow(y_size)}, z{narrow(z_size)} {}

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

struct LaunchConfig {
    /// In blocks.
    Dim3 grid{};
    /// In threads.
    Dim3 block{};
    /// Dynamic shared memory per block. Above 48 KB, the kernel is opted in for you.
    std::size_t shared_bytes{0};
    /// In blocks; it must divide the grid. Left alone, the kernel's own cluster size applies, if it has one.
    Dim3 cluster{};
    /// All blocks are resident at once, so that the grid can synchronise.
    bool cooperative{false};
};

/// A kernel or a graph in flight, to wait for. There is no need to keep it, or anything that the work uses.
class Launch {
public:
    Launch() noexcept = default;
    Launch(Launch&&) noexcept = default;
    Launch& operator=(Launch&&) noexcept = default;
    ~Launch() = default;

    explicit operator bool() const noexcept { return static_cast<bool>(context_); }

    /// These two rethrow what an earlier callback threw. They throw `Error` if the kernel, or an earlier one, faulted,
    /// or if it was captured and so never ran.
    void wait() const { finish(true, "Launch::wait"); }
    [[nodiscard]] bool done() const { return finish(false, "Launch::done"); }

private:
    friend detail::Access;
    Launch(Context context, detail::Fence fence, detail::EarlierCallbacks callbacks) noexcept
        : context_{std::move(context)}, fence_{std::move(fence)}, callbacks_{std::move(callbacks)} {}
    bool finish(bool wait, const char* call) const;

    Context context_;
    detail::Fence fence_;
    detail::EarlierCallbacks callbacks_;
};

} // namespace cushim
