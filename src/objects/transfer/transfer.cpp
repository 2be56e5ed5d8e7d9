// `upload` and `download`: how each is queued, and how it ends.
#include "loader/log.hpp"
#include "objects/core/pacer.hpp"
#include "objects/core/wait.hpp"
#include "objects/transfer/host_copy.hpp"
#include "objects/transfer/limits.hpp"
#include "objects/transfer/staging.hpp"

#include <cushim/transfer.hpp>

namespace cushim {
namespace detail {

struct TransferState {
    explicit TransferState(Context of) noexcept : context{std::move(of)} {}
    TransferState(const TransferState&) = delete;
    TransferState& operator=(const TransferState&) = delete;

    ~TransferState() {
        if (!context_state().forked()) {
            end_place(!finish() && in_callback() ? "it was dropped in a callback before it had finished" : nullptr);
        }
    }

    /// Says why it was cut short, or with null that it was not.
    void end_place(const char* why) noexcept {
        if (!place.series) {
            return;
        }
        std::exception_ptr exception;
        try {
            if (why != nullptr) {
                fail(CUDA_ERROR_NOT_PERMITTED, "cushim::Transfer", "a transfer was cut short: ", why);
            }
        } catch (const std::exception&) {
            exception = std::current_exception();
        }
        end_callback(&context_state(), std::exchange(place, {}), std::move(exception));
    }

    /// The staging thread is polling for the stream to get there, so a long wait leaves that to it. Gives the time
    /// left.
    Timeout sleep_until_reached(Timeout timeout) noexcept {
        const ContextState& state = context_state();
        const BackendScope route = state.route();
        // Only an event tells of a fault. The fake may run the work only in a wait of the driver's.
        if (!staged || !fence.event || (timeout == no_timeout && work_is_on_host())) {
            return timeout;
        }
        Pacer pacer{timeout};
        while (!staged->is_reached() && pacer.elapsed() < Pacer::usual_spin && pacer.pause()) {
        }
        const auto start = std::chrono::steady_clock::now() - pacer.elapsed();
        const auto left = [&]() -> Timeout { return timeout - (std::chrono::steady_clock::now() - start); };
        // After a fault it never gets there.
        constexpr Timeout between_checks = std::chrono::milliseconds{5};
        for (Fence own = fence; left().count() > 0 && !staged->sleep_until_reached(std::min(left(), between_checks)) &&
                                !Timeline::has_passed(own, state, Waiting::no);) {
        }
        return left();
    }

    /// Waits until nothing uses the host's memory. False if the transfer was cut short. A callback cannot wait, since
    /// the transfer may be waiting for it.
    bool finish() noexcept {
        // The wait may give the fence an event, so each caller has a copy.
        if (Fence own = fence; own.timeline && !in_callback()) {
            sleep_until_reached(no_timeout);
            static_cast<void>(Timeline::has_passed(own, context_state(), Waiting::yes));
        }
        return !staged || staged->stop();
    }

    bool wait_for(Timeout timeout) {
        require_callable(context_state());
        timeout = checked_timeout(timeout, "Transfer::wait_for");
        try {
            if (!launch.wait_for(sleep_until_reached(timeout))) {
                return false;
            }
        } catch (...) {
            finish();
            throw;
        }
        const bool is_whole = finish();
        if (failure) {
            std::rethrow_exception(failure);
        }
        if (!is_whole) {
            fail(CUDA_ERROR_NOT_PERMITTED, "Transfer::wait", "the transfer was cut short");
        }
        return true;
    }

    [[nodiscard]] ContextState& context_state() const noexcept { return *Access::state(context); }

    const Context context;
    /// A staged transfer's place among its stream's callbacks, so that all later work learns if it is cut short.
    CallbackRange place{};
    Fence fence;
    Launch launch;
    std::optional<StagedTransfer> staged;
    /// What went wrong as it was queued.
    std::exception_ptr failure;
};

namespace {

/// False if something that staging needs is not to be had.
bool queue_staged(const BlockCopy& copy, TransferState& state, Timeline& timeline,
                  std::optional<StagingBuffers::Taken>& taken) try {
    auto& staging = copy.stream.context().attachment<Staging>();
    StagingBuffer& buffer = taken.emplace(staging.buffers, timeline, copy.bytes()).buffer();
    const unsigned threads = copy.bytes() < mebibyte ? 1 : copy_threads_on(platform::allowed_cpus());
    state.place = copy.stream.callbacks().add_next(1);
    const auto on_abandon = [&state] { state.end_place("the process is exiting"); };
    if (!state.staged.emplace(copy, buffer.plan(copy), threads).start(on_abandon)) {
        log(LogLevel::info, "no thread can be started, so a transfer waits for its stream");
        return false;
    }
    buffer.queue(copy, state.staged->plan);
    ++staging.copies;
    return true;
} catch (const Error& error) {
    if (taken && error.code() != CUDA_ERROR_NOT_SUPPORTED) {
        throw;
    }
    log(LogLevel::info, "a transfer cannot be staged, so it waits for its stream: ", error.what());
    return false;
}

/// The driver takes a small upload into its own queue at once, which is right if no earlier work is left to write it.
bool is_quicker_unstaged(const BlockCopy& copy) {
    constexpr std::size_t largest = std::size_t{64} << 10U;
    return copy.upload && copy.bytes() <= largest && is_packed(copy.host) && is_packed(copy.device) &&
           !copy.stream.timeline().is_blocking() &&
           is_done(driver<&api::cuStreamQuery>(copy.stream.handle), "cuStreamQuery");
}

} // namespace

Transfer transfer(const Block& to, const Block& from, const Stream& stream) {
    const bool upload = from.side == Side::host;
    const char* caller = upload ? "Buffer::upload" : "Buffer::download";
    StreamState& on = state_of(stream);
    const BlockCopy copy{upload, upload ? from : to, upload ? to : from, on};
    check_copy(to, from, caller);
    auto state = std::make_unique<TransferState>(on.public_context());
    // It is given back once its fence is known.
    std::optional<StagingBuffers::Taken> taken;
    Submission submission{on, Until::queued, caller};
    if (submission.capture()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, caller, "the stream is capturing, and a graph cannot hold a ",
             "transfer; use an _async copy of a PinnedBuffer");
    }
    submission.check_target(to.span.owner.get(), caller);
    submission.use(*copy.device.span.owner);
    try {
        if (copy.bytes() == 0) {
            // It still follows the stream's earlier work.
        } else if (on.context().device.is_cpu() || is_known_to_driver(copy.host) || is_quicker_unstaged(copy)) {
            queue_copy(to, from, on);
        } else if (!queue_staged(copy, *state, submission.timeline(), taken)) {
            state->staged.reset();
            copy_host(copy, submission.timeline());
        }
    } catch (const std::exception&) {
        state->staged.reset();
        state->failure = std::current_exception();
    }
    submission.count();
    try {
        state->fence = submission.timeline().record();
    } catch (const std::exception&) {
        // Without an event there is no waiting later.
        state->fence = submission.timeline().fence();
        state->finish();
        state->failure = state->failure ? state->failure : std::current_exception();
    }
    if (taken) {
        taken->buffer().last_use = state->fence;
    }
    if (state->failure) {
        fail_next_wait(on, state->failure);
    }
    state->launch = Access::make<Launch>(on.public_context(), state->fence, on.callbacks().get());
    return Access::make<Transfer>(std::move(state));
}

Transfer transfer(const Span& to, Side to_side, const Span& from, Side from_side, std::size_t element_size,
                  const Stream& stream) {
    return transfer(as_block(to, to_side, element_size), as_block(from, from_side, element_size), stream);
}

} // namespace detail

Transfer::Transfer() noexcept = default;
Transfer::Transfer(std::unique_ptr<detail::TransferState> state) noexcept : state_{std::move(state)} {}
Transfer::Transfer(Transfer&& other) noexcept = default;
Transfer& Transfer::operator=(Transfer&& other) noexcept = default;
Transfer::~Transfer() = default;

void Transfer::wait() const {
    wait_for(detail::no_timeout);
}

bool Transfer::done() const {
    return wait_for({});
}

bool Transfer::wait_for(detail::Timeout timeout) const {
    return !state_ || state_->wait_for(timeout);
}

} // namespace cushim
