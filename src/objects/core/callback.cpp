#include "objects/core/callback.hpp"

#include "loader/log.hpp"
#include "objects/core/submission.hpp"
#include "platform/static_mutex.hpp"
#include "status/reject.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <list>

namespace cushim::detail {

struct CallbackSeries {
    /// Those that can still run.
    std::atomic<std::size_t> alive{0};
    std::uint64_t numbered{0};
    /// How many entries of the list below are its own.
    long exceptions{0};
};

namespace {

/// An exception that no wait has rethrown yet.
struct Thrown {
    const ContextState* context;
    CallbackRange from; ///< with no series after a graph's raw launch, which may be on any stream
    std::exception_ptr exception;
    Thrown* next{};
};

/// Guards the list and every series and order. Callbacks take it, so no driver call and no user's code runs under it.
constinit platform::StaticMutex callbacks_mutex;
/// Oldest first.
constinit Thrown* thrown_list = nullptr;
constinit Thrown** thrown_end = &thrown_list;
constinit std::atomic<bool> any_thrown{false};

template <class Filter>
std::unique_ptr<Thrown> take_thrown(const Filter& filter) noexcept {
    if (!any_thrown) [[likely]] {
        return nullptr;
    }
    const std::scoped_lock lock{callbacks_mutex};
    for (Thrown** link = &thrown_list; *link != nullptr; link = &(*link)->next) {
        if (filter(**link)) {
            std::unique_ptr<Thrown> taken{std::exchange(*link, (*link)->next)};
            if (*link == nullptr) {
                thrown_end = link;
            }
            any_thrown = thrown_list != nullptr;
            if (const auto series = std::move(taken->from.series)) {
                --series->exceptions;
            }
            return taken;
        }
    }
    return nullptr;
}

template <class Filter>
void rethrow_first(const Filter& filter) {
    if (const auto thrown = take_thrown(filter)) {
        std::rethrow_exception(thrown->exception);
    }
}

/// The caller holds the lock. Either may be null.
void note_end(CallbackRange* place, Thrown* thrown) noexcept {
    if (place != nullptr) {
        --place->series->alive;
    }
    if (thrown == nullptr) {
        return;
    }
    if (place != nullptr) {
        thrown->from = std::move(*place);
        ++thrown->from.series->exceptions;
    }
    *std::exchange(thrown_end, &thrown->next) = thrown;
    any_thrown = true;
}

/// The resource that stands for a callback in the work that it is part of.
struct CallbackHolder final : Resource {
    using Resource::Resource;
    Callback* callback{};
};

/// Whether nothing more can come of these callbacks.
bool is_spent(const CallbackRange& range) noexcept {
    return range.series->alive == 0 && range.series->exceptions == 0;
}

} // namespace

/// The release queue or a graph holds it, so the function and what it owns are destroyed on one of the app's threads.
struct Callback final : std::enable_shared_from_this<Callback> {
    Callback(const ContextState& of, std::function<void()> body) : context{&of}, function{std::move(body)} {}
    Callback(const Callback&) = delete;
    Callback& operator=(const Callback&) = delete;
    ~Callback() {
        for (const CallbackRange& place : places) {
            --place.series->alive;
        }
    }

    static void CUDA_CB run(void* self) noexcept {
        run_as_callback(
            [](void* callback) noexcept {
                // A fault on another stream ends every fence, even while this runs.
                if (const auto held = static_cast<Callback*>(callback)->weak_from_this().lock()) {
                    held->call();
                }
            },
            self);
    }

    void call() noexcept {
        Thrown* thrown = nullptr;
        try {
            function();
        } catch (...) {
            thrown = new (std::nothrow) Thrown{context, {}, std::current_exception()};
        }
        const std::scoped_lock lock{callbacks_mutex};
        note_end(places.empty() ? nullptr : &places.front(), thrown);
        if (!places.empty()) {
            places.pop_front();
        }
    }

    const ContextState* context;
    std::function<void()> function;
    /// Where each of its coming runs was queued, oldest first.
    std::list<CallbackRange> places;
};

EarlierCallbacks CallbackOrder::get_pruned() {
    const std::scoped_lock lock{callbacks_mutex};
    if (legacy_) {
        if (legacy_->own_) {
            merge(std::array{CallbackRange{legacy_->own_, legacy_->own_->numbered}});
        }
        legacy_->prune();
    }
    prune();
    return earlier_;
}

void CallbackOrder::prune() noexcept {
    if (earlier_ && std::all_of(earlier_->begin(), earlier_->end(), is_spent)) {
        earlier_.reset();
        any_ = false;
    }
}

void CallbackOrder::merge(std::span<const CallbackRange> more) {
    auto all = std::make_shared<std::vector<CallbackRange>>(more.begin(), more.end());
    if (earlier_) {
        all->insert(all->end(), earlier_->begin(), earlier_->end());
    }
    std::erase_if(*all, is_spent);
    // Of each series, the longest range stays.
    std::sort(all->begin(), all->end(), [](const CallbackRange& a, const CallbackRange& b) {
        return a.series != b.series ? a.series < b.series : a.last > b.last;
    });
    const auto same = [](const CallbackRange& a, const CallbackRange& b) { return a.series == b.series; };
    all->erase(std::unique(all->begin(), all->end(), same), all->end());
    earlier_ = std::move(all);
    any_ = true;
    if (legacy_) {
        legacy_->merge(more);
    }
}

void CallbackOrder::add(const EarlierCallbacks& more) {
    if (more) {
        const std::scoped_lock lock{callbacks_mutex};
        merge(*more);
    }
}

void CallbackOrder::assign(EarlierCallbacks all) {
    if (all || any_) {
        const std::scoped_lock lock{callbacks_mutex};
        earlier_ = std::move(all);
        any_ = earlier_ != nullptr;
    }
}

CallbackRange CallbackOrder::add_next(std::size_t count) {
    const std::scoped_lock lock{callbacks_mutex};
    if (!own_) {
        own_ = std::make_shared<CallbackSeries>();
    }
    own_->alive += count;
    CallbackRange range{own_, ++own_->numbered};
    merge({&range, 1});
    return range;
}

void queue_callback(StreamState& stream, std::function<void()> function) {
    const auto callback = std::make_shared<Callback>(stream.context(), std::move(function));
    const auto holder = make_resource<CallbackHolder>(stream.public_context());
    holder->callback = callback.get();
    holder->cleanup.keep_alive = callback;

    Submission submission{stream, Until::queued, "Stream::add_callback"};
    submission.use(*holder);
    if (!submission.capture()) {
        callback->places.push_back(stream.callbacks().add_next(1));
    }
    call_driver<&api::cuLaunchHostFunc>(stream.handle, &Callback::run, callback.get());
}

void fail_next_wait(StreamState& stream, std::exception_ptr exception) {
    end_callback(&stream.context(), stream.callbacks().add_next(1), std::move(exception));
}

void end_callback(const ContextState* context, CallbackRange place, std::exception_ptr exception) noexcept {
    Thrown* const thrown = exception ? new (std::nothrow) Thrown{context, {}, std::move(exception)} : nullptr;
    const std::scoped_lock lock{callbacks_mutex};
    note_end(&place, thrown);
}

std::exception_ptr take_exception(const EarlierCallbacks& earlier) noexcept {
    const auto taken = take_thrown([&](const Thrown& thrown) {
        return earlier && std::any_of(earlier->begin(), earlier->end(), [&](const CallbackRange& range) {
                   return range.series == thrown.from.series && range.last >= thrown.from.last;
               });
    });
    return taken ? taken->exception : nullptr;
}

std::vector<Callback*> callbacks_among(std::span<const Owner> held) {
    std::vector<Callback*> callbacks;
    for (const Owner& resource : held) {
        if (const auto* holder = dynamic_cast<CallbackHolder*>(resource.get())) {
            callbacks.push_back(holder->callback);
        }
    }
    return callbacks;
}

CUresult launch_graph(CUgraphExec graph, std::span<Callback* const> callbacks, StreamState& stream) {
    if (callbacks.empty()) [[likely]] {
        return driver<&api::cuGraphLaunch>(graph, stream.handle);
    }
    const CallbackRange place = stream.callbacks().add_next(callbacks.size());
    std::list<CallbackRange> places(callbacks.size(), place);
    std::unique_lock lock{callbacks_mutex};
    for (Callback* callback : callbacks) {
        callback->places.splice(callback->places.end(), places, places.begin());
    }
    lock.unlock();
    const CUresult result = driver<&api::cuGraphLaunch>(graph, stream.handle);
    if (result != CUDA_SUCCESS) {
        lock.lock();
        for (Callback* callback : callbacks) {
            place.series->alive -= callback->places.remove(place);
        }
    }
    return result;
}

void rethrow_from_callbacks(const ContextState& context, const EarlierCallbacks& earlier) {
    if (const std::exception_ptr exception = earlier ? take_exception(earlier) : nullptr) {
        std::rethrow_exception(exception);
    }
    rethrow_first([&](const Thrown& thrown) {
        const auto& series = thrown.from.series;
        return thrown.context == &context && (!series || series.use_count() == series->exceptions);
    });
}

void rethrow_from_callbacks(const ContextState& context, CallbackOrder& order) {
    if (any_thrown) [[unlikely]] {
        rethrow_from_callbacks(context, order.get());
    }
}

void rethrow_from_callbacks(const ContextState& context) {
    rethrow_first([&](const Thrown& thrown) { return thrown.context == &context; });
}

void log_callback_exceptions(const ContextState& context) noexcept {
    constexpr const char* lost = "a stream callback threw, and its context ended before any wait followed it";
    while (const auto thrown = take_thrown([&](const Thrown& each) { return each.context == &context; })) {
        try {
            std::rethrow_exception(thrown->exception);
        } catch (const std::exception& exception) {
            log(LogLevel::error, lost, ": ", exception.what());
        } catch (...) {
            log(LogLevel::error, lost);
        }
    }
}

} // namespace cushim::detail
