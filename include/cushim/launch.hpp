#pragma once

#include <cushim/detail/owner.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace cushim {

namespace detail {
struct Lease;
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

/// A kernel in flight. It leases its module, stream and buffers until it is destroyed and the kernel has finished, so
/// they may be dropped at any time. There is no need to keep it.
class Launch {
public:
    Launch() noexcept = default;
    Launch(Launch&& other) noexcept : lease_{std::exchange(other.lease_, nullptr)} {}
    Launch& operator=(Launch&& other) noexcept {
        Launch taken{std::move(other)};
        std::swap(lease_, taken.lease_);
        return *this;
    }

    /// Never blocks: an unfinished lease passes to the stream, which ends it later.
    ~Launch();

    explicit operator bool() const noexcept { return lease_ != nullptr; }

    /// These two rethrow what an earlier callback threw. They throw `Error` if the kernel, or an earlier one, faulted,
    /// or if it was captured and so never ran.
    void wait() const;
    [[nodiscard]] bool done() const;

private:
    friend detail::Access;
    explicit Launch(detail::Lease* lease) noexcept : lease_{lease} {}

    detail::Lease* lease_{};
};

} // namespace cushim
