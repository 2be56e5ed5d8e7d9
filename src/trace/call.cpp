// How a wrapper gets into its slot, and what it does around each call.
//
// A wrapper first calls what its slot held, which loads the library and comes to `cushim_trace_intercept` again. That
// call is bound to `Traced::next`, so a missing function is traced as any other, and `retry` works as ever.
#include "trace/call.hpp"

#include "trace/tracer.hpp"

#include <cushim/detail/compiler.hpp>

#include <cstring>
#include <new>
#include <utility>

namespace cushim::trace {
namespace {

/// The function whose wrapper is on its way to the binder.
constinit thread_local const Traced* binding = nullptr;

Traced* hook_function(const Unit& unit, std::size_t index, std::size_t number, AnyFunction& slot) noexcept {
    const Function& function = unit.functions[index];
    // If this is the wrapper already, the hook has been set too.
    const AnyFunction binder = std::atomic_ref{slot}.load(std::memory_order_acquire);
    std::unique_ptr<Traced> made{new (std::nothrow)
                                     Traced{unit, function, unit.names + function.name, index, number, binder, binder}};
    Traced* known = nullptr;
    return unit.hooks[index].compare_exchange_strong(known, made.get()) ? made.release() : known;
}

AnyFunction wrap(AnyFunction& slot, LibraryId library, const char* symbol) noexcept {
    std::size_t number = 0;
    for (const Unit* unit : units()) {
        for (std::size_t index = 0; unit->library == library && index < unit->functions.size(); ++index) {
            if (std::strcmp(unit->names + unit->functions[index].name, symbol) == 0 &&
                hook_function(*unit, index, number + index, slot) != nullptr) {
                std::atomic_ref{slot}.store(unit->wrapper(index), std::memory_order_release);
                return unit->wrapper(index);
            }
        }
        number += unit->functions.size();
    }
    return nullptr;
}

template <class Work>
void record(ThreadRecorder& thread, Work work) noexcept {
    const Recording recording{thread};
    try {
        work();
    } catch (...) { // NOLINT(bugprone-empty-catch): out of memory, which must not reach the app
    }
}

void judge(Call& call) noexcept {
    const Unit& unit = call.traced.unit;
    const Function& function = call.traced.function;
    if (function.failure == Failure::status) {
        std::memcpy(&call.code, static_cast<const char*>(call.result) + unit.fields[function.result].place,
                    sizeof call.code);
        call.outcome = call.code == unit.success     ? Outcome::success
                       : call.code == unit.not_ready ? Outcome::not_ready
                                                     : Outcome::failure;
    } else if (function.failure == Failure::negative) {
        std::int64_t wide = 0;
        if (unit.types[unit.fields[function.result].type].size == sizeof wide) {
            std::memcpy(&wide, call.result, sizeof wide);
            call.code = static_cast<int>(std::min<std::int64_t>(wide, 0));
        } else {
            std::memcpy(&call.code, call.result, sizeof call.code);
        }
        call.outcome = call.code < 0 ? Outcome::failure : Outcome::success;
    }
}

} // namespace

Call::Call(const Hook& hook, const void* const* argument_addresses) noexcept
    : traced{*hook.load(std::memory_order_acquire)}, arguments{argument_addresses}, next{CUSHIM_READ_SLOT(traced.next)},
      thread{this_thread()} {
    if (thread != nullptr) {
        if (traced.function.effect != Effect::none) {
            record(*thread, [this] { thread->before(*this); });
        }
        outer = std::exchange(thread->current, this);
        start = thread->clock.now();
    }
    if (next == traced.binder) {
        binding = &traced;
    }
}

void Call::end(const void* result_address) noexcept {
    if (thread == nullptr) {
        return;
    }
    duration = thread->clock.now() - start;
    thread->current = outer;
    result = result_address;
    judge(*this);
    record(*thread, [this] { thread->after(*this); });
}

/// What the link flags ask for, since the loader has a `cushim_trace_intercept` of its own.
extern "C" CUSHIM_HIDDEN void cushim_trace_link();
void cushim_trace_link() {}

extern "C" AnyFunction cushim_trace_intercept(void** slot, LibraryId library, const char* symbol) noexcept {
    if (!is_on()) {
        return nullptr;
    }
    if (const Traced* own = std::exchange(binding, nullptr)) {
        *slot = &own->next;
        return nullptr;
    }
    return wrap(*static_cast<AnyFunction*>(*slot), library, symbol);
}

} // namespace cushim::trace
