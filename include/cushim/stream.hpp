#pragma once

#include <cushim/context.hpp>
#include <cushim/detail/standard.hpp>
#include <cushim/event.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace cushim {

template <class T>
class BufferView;
class Error;
class Graph;

namespace detail {
template <class T>
concept StreamWord = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);
}

struct StreamOptions {
    /// Smaller is more urgent. The driver clamps it to `Context::stream_priority_range`.
    int priority{0};
    /// A blocking stream waits for the legacy stream's work, and makes it wait.
    bool blocking{false};
};

/// What a stream waits for in a word of memory.
enum class WaitUntil {
    at_least,      ///< word - value >= 0, as a signed difference, so a counter may wrap
    equal,         ///< word == value
    any_bit_set,   ///< (word & value) != 0
    any_bit_clear, ///< ~(word | value) != 0
};

/// A write to, or a wait on, the first element of a view of 32- or 64-bit integers, for `Stream::batch`.
class StreamOperation {
public:
    template <detail::StreamWord T>
        requires detail::Mutable<T>
    [[nodiscard]] static StreamOperation write(const BufferView<T>& word, std::type_identity_t<T> value) {
        return {detail::Access::span(word).slice(0, 1, sizeof(T)), static_cast<std::uint64_t>(value), true, {}};
    }

    template <detail::StreamWord T>
    [[nodiscard]] static StreamOperation wait(const BufferView<T>& word, std::type_identity_t<T> value,
                                              WaitUntil until = WaitUntil::at_least) {
        return {detail::Access::span(word).slice(0, 1, sizeof(T)), static_cast<std::uint64_t>(value), false, until};
    }

private:
    friend class Stream;
    StreamOperation(detail::Span word, std::uint64_t value, bool writes, WaitUntil until) noexcept
        : word_{std::move(word)}, value_{value}, writes_{writes}, until_{until} {}

    detail::Span word_;
    std::uint64_t value_;
    bool writes_;
    WaitUntil until_;
};

/// A shared handle to a queue of work. Destroying it neither waits for that work nor cancels it.
class Stream : public detail::Handle<Stream, CUstream> {
public:
    Stream() noexcept = default;

    explicit Stream(const Context& context, const StreamOptions& options = {});

    /// Wraps someone else's stream, and never destroys it. A null handle is the legacy stream, for which `get` gives
    /// CU_STREAM_LEGACY: that means the same under either default-stream mode.
    [[nodiscard]] static Stream borrow(const Context& context, CUstream handle, KeepAlive keep_alive = {});

    /// CU_STREAM_* bits.
    [[nodiscard]] unsigned flags() const;
    [[nodiscard]] int priority() const;

    /// Whether all its work has finished. If it has, rethrows what a callback threw. Throws `Error` if a kernel faulted
    /// or the stream is capturing.
    [[nodiscard]] bool done() const;

    /// Waits for all its work. Throws as `done` does.
    void synchronize() const;
    /// The same for at most this long, which is any std::chrono duration. False if the work has not finished by then.
    bool wait_for(detail::Timeout timeout) const; // NOLINT(modernize-use-nodiscard)

    /// Later work on this stream waits for the event, or for what is on `other` at present. The caller does not wait.
    void wait(const Event& event) const;
    void wait(const Stream& other) const;

    /// A new event, recorded here.
    [[nodiscard]] Event record(const EventOptions& options = {}) const;

    /// Runs `callback` on a thread of the driver's, after earlier work and before later work. It must not call CUDA,
    /// but it may own and drop cushim objects. What it throws is rethrown once, by the next wait that follows it.
    void add_callback(std::function<void()> callback) const;

    /// A callback that is told how the earlier work ended, and runs exactly once, also after a fault. `failure` is
    /// null, or else the fault or what an earlier callback or transfer threw, which no wait then rethrows. It lasts for
    /// the call. Throws `Error`, and does not run the function, if the stream is capturing.
    void on_done(std::function<void(const Error* failure)> function) const;

    template <class T>
    void write_value(const BufferView<T>& word, std::type_identity_t<T> value) const {
        batch({StreamOperation::write(word, value)});
    }
    template <class T>
    void wait_value(const BufferView<T>& word, std::type_identity_t<T> value,
                    WaitUntil until = WaitUntil::at_least) const {
        batch({StreamOperation::wait(word, value, until)});
    }

    /// Queues the operations, in order.
    void batch(std::span<const StreamOperation> operations) const;
    void batch(std::initializer_list<StreamOperation> operations) const;

    /// Until `end_capture`, work is recorded and not run. `Graph::capture` pairs the two, also on an exception.
    /// In the stricter modes the driver polices raw calls, and the capture must end on the thread that began it.
    void begin_capture(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED) const;
    [[nodiscard]] Graph end_capture() const;

    /// Whether it is part of a capture, whoever began that.
    [[nodiscard]] bool capturing() const;

private:
    static constexpr const char* type_name = "Stream";
    explicit Stream(detail::Owner owner) noexcept : Handle{std::move(owner)} {}
    friend detail::Access;
};

} // namespace cushim
