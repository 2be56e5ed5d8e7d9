// cuStreamAddCallback, unlike cuLaunchHostFunc, promises one call after a fault too. It fails once the fault has
// happened, and a thread of the context's then stands in for the driver's.
#include "objects/core/on_done.hpp"

#include "loader/log.hpp"
#include "objects/core/pacer.hpp"
#include "objects/core/submission.hpp"

namespace cushim::detail {
namespace {

constexpr const char* on_done_name = "Stream::on_done";

/// Calls no driver.
Error as_error(const std::exception_ptr& exception) {
    constexpr const char* thrown = "an earlier callback threw";
    try {
        std::rethrow_exception(exception);
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc& error) {
        return Error{CUDA_ERROR_OUT_OF_MEMORY, on_done_name, concat(thrown, ": ", error.what())};
    } catch (const std::exception& error) {
        return Error{CUDA_ERROR_UNKNOWN, on_done_name, concat(thrown, ": ", error.what())};
    } catch (...) {
        return Error{CUDA_ERROR_UNKNOWN, on_done_name, thrown};
    }
}

/// One call of `on_done`. The release queue holds it too, so unless there is a fault, the function and what it owns are
/// destroyed on one of the app's threads.
struct Completion {
    static void CUDA_CB run(CUstream /*stream*/, CUresult status, void* self) noexcept {
        static_cast<Completion*>(self)->status = status;
        run_as_callback(
            [](void* completion) noexcept {
                // The context's end waits for `running`, so that goes last.
                const auto running = std::move(static_cast<Completion*>(completion)->pending);
                std::exchange(static_cast<Completion*>(completion)->itself, {})->call();
            },
            self);
    }

    void call() noexcept {
        find_failure();
        std::exception_ptr thrown;
        try {
            function(failed ? &failure : nullptr);
        } catch (...) {
            thrown = std::current_exception();
        }
        end_callback(context, std::move(place), std::move(thrown));
    }

    /// It takes all earlier exceptions, or the next request would be blamed for one.
    void find_failure() noexcept try {
        const EarlierCallbacks followed = std::move(earlier);
        if (status != CUDA_SUCCESS) {
            failed = true;
            const BackendScope route{backend_of(device)};
            if (!device.is_cpu()) {
                LaunchLog::record_in_callback(status, device.ordinal());
            }
            failure = Error{status, on_done_name};
        }
        while (const std::exception_ptr exception = take_exception(followed)) {
            if (std::exchange(failed, true)) {
                log(LogLevel::error, "on_done reports one failure, and there was also: ", as_error(exception).what());
            } else {
                failure = as_error(exception);
            }
        }
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): `failure` says so
    }

    /// It may be gone after a fault.
    const ContextState* context;
    Device device;
    std::function<void(const Error*)> function;
    /// These two are held until it has run.
    std::shared_ptr<void> pending;
    std::shared_ptr<Completion> itself{};
    EarlierCallbacks earlier{};
    CallbackRange place{};
    CUresult status{CUDA_SUCCESS};
    bool failed{false};
    Error failure{CUDA_ERROR_OUT_OF_MEMORY, on_done_name, "the work failed, and no memory is left to say why"};
};

class Completions final : public Attachment {
public:
    Completions() = default;
    Completions(const Completions&) = delete;
    Completions& operator=(const Completions&) = delete;
    ~Completions() override { join(); }

    /// The caller of `on_done` may hold a lock that the function takes, so it is not the one to run it.
    void run_late(Completion& completion) {
        std::unique_lock lock{mutex_};
        late_.push_back(&completion);
        if (std::exchange(serving_, true)) {
            return;
        }
        join();
        started_ = thread_.start([](void* self) { static_cast<Completions*>(self)->serve(); }, this, "cushim-done");
        if (!started_) {
            lock.unlock();
            serve();
        }
    }

    /// Each completion that has yet to run holds a share.
    const std::shared_ptr<void> pending{std::make_shared<char>()};

private:
    /// A fault ends every fence at once, and the driver's calls come a moment later.
    void free_all() noexcept override {
        for (Pacer pacer{std::chrono::seconds{10}}; pending.use_count() != 1 && pacer.pause();) {
        }
    }

    void serve() noexcept {
        std::unique_lock lock{mutex_};
        for (; !late_.empty(); lock.lock()) {
            Completion* const next = late_.front();
            late_.pop_front();
            lock.unlock();
            Completion::run(nullptr, CUDA_SUCCESS, next);
        }
        serving_ = false;
    }

    void join() noexcept {
        if (std::exchange(started_, false)) {
            thread_.join();
        }
    }

    std::mutex mutex_;
    std::list<Completion*> late_;
    bool serving_{false};
    bool started_{false};
    platform::Thread thread_;
};

void give_to_driver(StreamState& stream, const std::shared_ptr<Completion>& completion) {
    const auto holder = make_resource(stream.public_context());
    holder->cleanup.keep_alive = completion;
    Submission submission{stream, Until::queued, on_done_name};
    if (submission.capture()) {
        fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, on_done_name, "the stream is capturing, and a graph can run many ",
             "times or never; call it after the graph's launch, or use add_callback");
    }
    submission.use(*holder);
    call_driver<&api::cuStreamAddCallback>(stream.handle, &Completion::run, completion.get(), 0U);
}

} // namespace

void queue_on_done(StreamState& stream, std::function<void(const Error*)> function) {
    ContextState& context = stream.context();
    require_callable(context);
    auto& completions = context.attachment<Completions>();
    const auto completion =
        std::make_shared<Completion>(Completion{&context, context.device, std::move(function), completions.pending});
    completion->earlier = stream.callbacks().get();
    completion->place = stream.callbacks().add_next(1);
    completion->itself = completion;
    try {
        try {
            give_to_driver(stream, completion);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::device_fault) {
                throw;
            }
            completion->failed = true;
            completion->failure = error;
            completions.run_late(*completion);
        }
    } catch (...) {
        end_callback(&context, std::move(completion->place), nullptr);
        completion->earlier.reset();
        completion->pending.reset();
        completion->itself.reset();
        throw;
    }
}

} // namespace cushim::detail
