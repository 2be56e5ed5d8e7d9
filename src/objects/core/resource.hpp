// What an object of the library is made of. Objects, views, graphs and other resources hold shares of it.
//
//     const auto state = make_resource<HandleState<CUarray>>(context);
//     state->context().allocating([&] { call_driver<&api::cuArrayCreate>(&state->handle, &descriptor); });
//     state->own<&api::cuArrayDestroy>(Freeing::when_idle, bytes);
//
// With the last share it is deleted, and its `Cleanup` goes to the context's queue with the streams that used it.
#pragma once

#include "objects/core/context_state.hpp"
#include "status/reject.hpp"

#include <span>

namespace cushim::detail {

class Resource : public Droppable, public std::enable_shared_from_this<Resource> {
public:
    explicit Resource(const Context& context);

    [[nodiscard]] ContextState& context() const noexcept { return *state_; }
    [[nodiscard]] const Context& public_context() const noexcept { return context_; }
    [[nodiscard]] Owner share() noexcept { return weak_from_this().lock(); }

    /// The driver's handle, as a number.
    [[nodiscard]] virtual std::uint64_t raw() const noexcept { return 0; }
    /// The same in all wrappers of one thing.
    [[nodiscard]] virtual std::uint64_t identity() const noexcept { return raw(); }
    /// Its handle or address is being given out, so from now on cushim does not see every use.
    virtual void expose() noexcept;
    [[nodiscard]] bool is_exposed() const noexcept { return exposed_; }
    /// What a graph holds, whose work uses this.
    [[nodiscard]] virtual Owner share_for_graph() { return share(); }

    /// For work about to be queued there.
    void note_use(Timeline& timeline) {
        if (!timeline.is_noted_by(id_)) [[unlikely]] {
            add_use(timeline);
        }
    }
    /// Whether any work outside a graph has used it.
    [[nodiscard]] bool has_uses();
    /// The timelines whose work may still be using it.
    [[nodiscard]] Timelines busy_uses();
    /// The work that has used this counts as having used those too.
    void pass_uses_to(std::span<const Owner> others);

    /// For what is borrowed, whose owner stands for about this much memory.
    void hold(KeepAlive keep_alive, std::size_t bytes = 0);

    /// Lets a graph find it by an address in this range.
    void add_addresses(std::uint64_t address, std::size_t bytes) {
        context().addresses.add(share(), address, bytes, places_);
    }

    Cleanup cleanup;
    /// Whether it is memory that a capture handed on from a dropped buffer, which each launch of that graph overwrites.
    enum class Reuse : unsigned char { none, before_launch, launched };
    std::atomic<Reuse> reuse{Reuse::none};
    /// What its work uses too. They take over its uses when it is dropped.
    std::vector<Owner> parts;

protected:
    /// Runs first in its drop, with the context current unless that is gone. `busy` has the timelines that may still be
    /// using it. It may deal with them itself, and take them out.
    virtual void on_drop(Timelines& /*busy*/, bool /*context_exists*/) {}

private:
    void end() noexcept final;
    void add_use(Timeline& timeline);

    const Context context_;
    ContextState* const state_;
    /// Never used again.
    const std::uint64_t id_;
    std::atomic<bool> exposed_{false};
    std::vector<AddressMap::Place> places_;
    /// Guards the two below.
    std::mutex uses_mutex_;
    Timelines uses_;
    std::size_t prune_uses_at_{16};
};

/// A resource that is one handle of the driver's or a library's.
template <class Raw>
struct HandleState : Resource {
    using Resource::Resource;

    [[nodiscard]] std::uint64_t raw() const noexcept override { return (std::uint64_t)handle; } // NOLINT(*-casting)

    /// From now on the driver's `Destroy(handle)` ends it.
    template <auto Destroy>
    void own(Freeing freeing, std::size_t bytes = 0) noexcept {
        cleanup.freeing = freeing;
        cleanup.bytes = bytes;
        cleanup.free = [raw = handle] { driver<Destroy>(raw); };
    }

    Raw handle{};
};

template <class T = Resource>
[[nodiscard]] std::shared_ptr<T> make_resource(const Context& context) {
    return std::shared_ptr<T>{new T{context}, Droppable::drop};
}

/// The state for someone else's handle. Throws `Error` in the name of `call` for a null one.
template <class State, class Raw>
[[nodiscard]] std::shared_ptr<State> borrow_resource(const Context& context, Raw handle, KeepAlive keep_alive,
                                                     const char* call) {
    if (handle == Raw{}) {
        reject(call, "the handle is null");
    }
    auto state = make_resource<State>(context);
    state->context().may_print = true;
    state->handle = handle;
    state->hold(std::move(keep_alive));
    return state;
}

/// The state behind an object of class `type`. Throws `Error` if that is empty or was moved from.
template <class T = Resource>
[[nodiscard]] T& state_as(const Owner& owner, const char* type) {
    if (!owner) [[unlikely]] {
        reject_empty(type);
    }
    return static_cast<T&>(*owner);
}

} // namespace cushim::detail
