#pragma once

#include <cushim/detail/memory.hpp>

namespace cushim {

template <class T>
class PinnedView;

namespace detail {
struct TransferState;
}

/// An upload or a download in flight. The host's memory is in use until it has finished, so its destructor waits, and
/// so does assigning to it. A failure that `wait` has not thrown is thrown by the next wait that follows the transfer.
class [[nodiscard]] Transfer {
public:
    /// One that has finished, as a moved-from one has.
    Transfer() noexcept;
    Transfer(Transfer&& other) noexcept;
    Transfer& operator=(Transfer&& other) noexcept;
    ~Transfer();

    explicit operator bool() const noexcept { return state_ != nullptr; }

    /// These throw `Error` if the transfer failed, and otherwise as `Launch`'s do. Once one has found it finished or
    /// failed, the host's memory is the caller's again.
    void wait() const;
    [[nodiscard]] bool done() const;
    /// Takes any std::chrono duration. False if it has not finished by then.
    bool wait_for(detail::Timeout timeout) const; // NOLINT(modernize-use-nodiscard)

private:
    friend detail::Access;
    explicit Transfer(std::unique_ptr<detail::TransferState> state) noexcept;

    std::unique_ptr<detail::TransferState> state_;
};

namespace detail {

/// A range whose elements outlive the expression that names it.
template <class R>
concept NoTemporary =
    std::ranges::borrowed_range<R> ||
    std::is_base_of_v<PinnedView<std::remove_reference_t<std::ranges::range_reference_t<R>>>, std::remove_cvref_t<R>>;

/// One side is the host's.
Transfer transfer(const Block& to, const Block& from, const Stream& stream);
Transfer transfer(const Span& to, Side to_side, const Span& from, Side from_side, std::size_t element_size,
                  const Stream& stream);

} // namespace detail
} // namespace cushim
