#include "objects/core/lease.hpp"

#include "objects/core/capture.hpp"
#include "objects/core/stream_state.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim {
namespace detail {
namespace {

/// Asking about an event costs a fifteenth of a launch, so leases that nobody is waiting on are looked at in batches.
constexpr std::size_t look_interval = 64;

/// The longest cycle of different launches that keeps renewing its leases.
constexpr std::size_t renewal_window = 8;

Lease& queued(Lease* lease, const char* call) {
    if (lease == nullptr) {
        reject_empty("Launch");
    }
    if (lease->serial == 0) {
        fail(CUDA_ERROR_CAPTURED_EVENT, call, "this launch was captured into a graph and has not run; ",
             "wait for the graph's launch instead");
    }
    return *lease;
}

} // namespace

LeaseBook::~LeaseBook() {
    while (spare_ != nullptr) {
        delete std::exchange(spare_, spare_->next);
    }
}

void LeaseBook::destroy_events() noexcept {
    for (const Lease* lease = spare_; lease != nullptr; lease = lease->next) {
        if (lease->event != nullptr) {
            api::cuEventDestroy(lease->event);
        }
    }
}

Lease* LeaseBook::open() {
    std::unique_lock lock{mutex_};
    if (spare_ == nullptr) {
        if (abandoned_.capacity() == made_) {
            abandoned_.reserve(2 * made_ + 1);
        }
        auto fresh = std::make_unique<Lease>(Lease{.stream = &stream_});
        fresh->held.reserve(8);
        spare_ = fresh.release();
        ++made_;
    }
    if (spare_->event == nullptr) {
        const QueueScope scope{stream_.context()};
        call<&api::cuEventCreate>(&spare_->event, CU_EVENT_DISABLE_TIMING);
    }
    Lease* lease = std::exchange(spare_, spare_->next);
    lock.unlock();
    lease->next = nullptr;
    lease->serial = 0;
    lease->held.push_back(stream_.hold());
    return lease;
}

Lease* LeaseBook::renew(std::span<Resource* const> resources) noexcept {
    const auto same = [](const Hold& held, const Resource* resource) { return held.get() == resource; };
    const std::scoped_lock lock{mutex_};
    auto place = abandoned_.end();
    for (std::size_t left = std::min(abandoned_.size(), renewal_window); left != 0; --left) {
        Lease* lease = *--place;
        if (std::equal(lease->held.begin() + 1, lease->held.end(), resources.begin(), resources.end(), same)) {
            abandoned_.erase(place);
            return lease;
        }
    }
    return nullptr;
}

void LeaseBook::record(Lease& lease) {
    const std::scoped_lock lock{order_mutex_};
    call<&api::cuEventRecord>(lease.event, stream_.handle);
    lease.serial = ++last_serial_;
    lease.callbacks = stream_.callbacks->get();
}

void LeaseBook::note_finished(const Lease& lease) noexcept {
    // A lower serial from another thread only costs a query later.
    if (stream_.is_one_queue()) {
        finished_serial_.store(lease.serial, std::memory_order_release);
    }
}

void LeaseBook::end(Lease* chain) noexcept {
    const Hold stream = std::move(chain->held.front()); // this book must outlive the lock below
    Lease* last = chain;
    for (Lease* lease = chain; lease != nullptr; lease = lease->next) {
        lease->held.clear();
        last = lease;
    }
    const std::scoped_lock lock{mutex_};
    last->next = std::exchange(spare_, chain);
}

void LeaseBook::abandon(Lease* lease) noexcept {
    ContextState& context = stream_.context();
    if (context.forked()) {
        delete lease;
        return;
    }
    if (in_callback()) {
        const auto keep = context.weak_from_this().lock(); // another thread may end the lease at once
        ++context.backlog;
        push(context.left_by_callbacks, lease, lease->next);
        return;
    }
    if (lease->serial <= finished_serial_.load(std::memory_order_acquire)) {
        const Hold stream = lease->held.front(); // while it exists, its later work keeps the releases from waiting
        const NoWaiting no_waiting;
        end(lease);
        return;
    }

    // Once the lock is gone another thread may end the lease, and with it the stream.
    Hold stream;
    bool frees_something = false;
    {
        const std::scoped_lock lock{mutex_};
        if (!std::exchange(in_backlog_, true)) {
            ++context.backlog;
        }
        auto place = abandoned_.end();
        while (place != abandoned_.begin() && (*(place - 1))->serial > lease->serial) {
            --place;
        }
        abandoned_.insert(place, lease);
        frees_something = std::any_of(lease->held.begin(), lease->held.end(), [](auto& h) { return h->dropped(); });
        if (frees_something || abandoned_.size() >= left_at_last_look_ + look_interval) {
            stream = lease->held.front();
        }
    }
    if (!stream) {
        return;
    }
    const NoWaiting no_waiting;
    if (frees_something) {
        collect(context, Collect::without_waiting);
    } else {
        end_finished(false);
    }
}

bool LeaseBook::finished(const Lease& lease) const noexcept {
    if (lease.serial <= finished_serial_.load(std::memory_order_acquire)) {
        return true;
    }
    const CUresult result = api::cuEventQuery(lease.event);
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) {
        return result == CUDA_SUCCESS;
    }
    // A fault has stopped all work, and so fails every query. An error that passes says nothing about the work.
    return api::cuEventQuery(lease.event) != CUDA_ERROR_NOT_READY;
}

Lease* LeaseBook::take_finished(bool driver_usable) noexcept {
    const std::scoped_lock lock{mutex_};
    const auto is_finished = [&](const Lease* lease) { return !driver_usable || finished(*lease); };
    const auto first = abandoned_.begin();
    auto unfinished = abandoned_.end();
    if (!stream_.is_one_queue()) {
        unfinished = std::find_if_not(first, unfinished, is_finished);
    } else if (first != unfinished && !is_finished(abandoned_.back())) {
        unfinished = std::partition_point(first, unfinished - 1, is_finished);
    }

    Lease* chain = nullptr;
    for (auto lease = first; lease != unfinished; ++lease) {
        (*lease)->next = std::exchange(chain, *lease);
    }
    abandoned_.erase(first, unfinished);
    left_at_last_look_ = abandoned_.size();
    if (abandoned_.empty() && std::exchange(in_backlog_, false)) {
        --stream_.context().backlog;
    }
    return chain;
}

void LeaseBook::end_finished(bool wait) noexcept {
    std::unique_lock lock{mutex_};
    if (!in_backlog_) {
        return;
    }
    CUevent newest = wait && !abandoned_.empty() ? abandoned_.back()->event : nullptr;
    lock.unlock();

    Lease* chain = nullptr;
    {
        const ReleaseScope scope{stream_.context()};
        if (scope && newest != nullptr &&
            (!stream_.is_one_queue() || api::cuEventSynchronize(newest) != CUDA_SUCCESS)) {
            wait_for_work(stream_.context());
        }
        chain = take_finished(static_cast<bool>(scope));
    }
    if (chain != nullptr) {
        end(chain);
    }
}

NewLease::NewLease(StreamState& stream, std::span<Resource* const> resources) : captured_{stream.capturing()} {
    if (!captured_ && stream.is_one_queue()) {
        lease_ = stream.leases.renew(resources);
    }
    const bool renewed = lease_ != nullptr;
    if (!renewed) {
        lease_ = stream.leases.open();
    }
    launch_ = Access::make<Launch>(lease_);
    if (renewed) {
        return;
    }
    for (Resource* resource : resources) {
        lease_->held.push_back(resource->hold());
        if (&resource->context() != &stream.context()) [[unlikely]] {
            stream.context().has_leased_foreign = true;
        }
    }
    foreign_ = captured_ && !keep_for_capture(stream, std::span{lease_->held}.subspan(1));
}

Launch NewLease::commit() {
    if (!captured_) {
        try {
            lease_->stream->leases.record(*lease_);
        } catch (const Error&) {
            // The work is queued and nothing will tell when it ends.
            if (const ReleaseScope scope{lease_->stream->context()}) {
                wait_for_work(lease_->stream->context());
            }
            throw;
        }
    }
    return std::move(launch_);
}

} // namespace detail

Launch::~Launch() {
    if (lease_ != nullptr) {
        lease_->stream->leases.abandon(lease_);
    }
}

void Launch::wait() const {
    const detail::Lease& lease = detail::queued(lease_, "Launch::wait");
    const detail::DriverScope scope{lease.stream->context()};
    detail::call<&api::cuEventSynchronize>(lease.event);
    lease.stream->leases.note_finished(lease);
    detail::run_deferred_load(lease.stream->context());
    detail::collect(lease.stream->context(), detail::Collect::without_waiting);
    detail::rethrow_from_callbacks(lease.stream->context(), lease.callbacks);
}

bool Launch::done() const {
    const detail::Lease& lease = detail::queued(lease_, "Launch::done");
    const detail::DriverScope scope{lease.stream->context()};
    if (!detail::is_done(api::cuEventQuery(lease.event), "cuEventQuery")) {
        return false;
    }
    lease.stream->leases.note_finished(lease);
    detail::rethrow_from_callbacks(lease.stream->context(), lease.callbacks);
    return true;
}

} // namespace cushim
