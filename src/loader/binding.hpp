// What the generated tables are built on: binding a slot, and standing in for a function that is missing.
#pragma once

#include <cushim/detail/table.hpp>

#include <array>
#include <cerrno>
#include <span>
#include <type_traits>

namespace cushim::detail {

using AnyFunction = void (*)();

/// Finds the symbol and stores it in the slot. If it is missing, returns null and leaves the slot as it is, so that a
/// later call finds a library that `retry` has loaded. A `relay` is stored in the symbol's place. While the trace is
/// on, the slot gets the trace's wrapper, whose own call comes here again.
AnyFunction bind(void* slot, LibraryId library, const char* symbol, AnyFunction relay = nullptr) noexcept;

/// The same for a pointer that is no slot of a table, and so is never traced.
AnyFunction bind_pointer(void* pointer, LibraryId library, const char* symbol) noexcept;

/// A call that cushim answered because the library or the symbol is missing.
struct Miss {
    Symbol symbol{};
    bool library_loaded = false;
    int result = 0;
    /// The library whose status type the result has.
    LibraryId result_owner{};
    bool is_variable = false;
};

/// The result for the call whose `bind` has just failed on this thread, which becomes the thread's last miss.
int missed(LibraryId result_owner, int no_library, int no_symbol) noexcept;

/// The same result, without a miss.
int missing_result(LibraryId library, int no_library, int no_symbol) noexcept;

/// This thread's last miss, once; its symbol's name is null if there is none.
Miss take_last_miss() noexcept;

/// Replaces the token n by the value of the library's variable `names[n - 1]`, and leaves any other pointer as it is.
/// Fails as `bind` does.
bool translate_token(void*& pointer, LibraryId library, std::span<const char* const> names) noexcept;

/// The text for an error-string function to give if `result` is what stands for a missing function; or null.
const char* miss_text(LibraryId library, int result, int no_library, int no_symbol) noexcept;

/// One library's fallbacks. The generator picks one for each function.
template <LibraryId Library, class Status, int NoLibrary, int NoSymbol>
struct Binding {
    static AnyFunction bind(void* slot, const char* symbol) noexcept { return detail::bind(slot, Library, symbol); }

    /// For a function that stays between the caller and the library.
    template <class Function>
    static Function bind_relay(Function& slot, const char* symbol, Function relay) noexcept {
        return reinterpret_cast<Function>(
            detail::bind(static_cast<void*>(&slot), Library, symbol, reinterpret_cast<AnyFunction>(relay)));
    }

    /// The library's function behind a relay.
    template <class Function>
    static Function bind_once(Function& real, const char* symbol) noexcept {
        const Function bound = CUSHIM_READ_SLOT(real);
        return bound != nullptr ? bound
                                : reinterpret_cast<Function>(bind_pointer(static_cast<void*>(&real), Library, symbol));
    }

    static Status status() noexcept { return Traits::from(missed(Traits::library, NoLibrary, NoSymbol)); }
    static const char* empty_text() noexcept { return ""; }

    template <class Result>
    static Result zero() noexcept {
        return Result();
    }

    template <class Result>
    static Result minus_one() noexcept {
        errno = ENOSYS;
        return static_cast<Result>(-1);
    }

    /// Clears each number that an argument points to.
    template <class... Arguments>
    static Status store_zero(Arguments... arguments) noexcept {
        (clear(arguments), ...);
        return status();
    }

    static void store_text(char* text, std::size_t size) noexcept { clear(size != 0 ? text : nullptr); }

    /// Calls with the library's own variables in place of the tokens that stand for them.
    template <class Token, const auto& Names, class Function, class... Arguments>
    static Status translate(Function real, Arguments... arguments) noexcept {
        return real != nullptr && (translated<Token>(arguments, Names) && ...) ? real(arguments...) : status();
    }

    template <class Function, class... Output>
    static auto error_name(Function real, Status result, Output... output) noexcept {
        return text(real, result, nullptr, output...);
    }

    template <class Function, class... Output>
    static auto error_string(Function real, Status result, Output... output) noexcept {
        return text(real, result, miss_text(Library, static_cast<int>(result), NoLibrary, NoSymbol), output...);
    }

private:
    using Traits = ResultTraits<Status>;

    template <class Argument>
    static void clear([[maybe_unused]] Argument argument) noexcept {
        if constexpr (std::is_pointer_v<Argument> && std::is_arithmetic_v<std::remove_pointer_t<Argument>>) {
            if (argument != nullptr) {
                *argument = 0;
            }
        }
    }

    template <class Token, class Argument>
    static bool translated([[maybe_unused]] Argument& argument,
                           [[maybe_unused]] std::span<const char* const> names) noexcept {
        bool found = true;
        if constexpr (std::is_same_v<Argument, Token>) {
            void* pointer = argument;
            found = translate_token(pointer, Library, names);
            argument = static_cast<Token>(pointer);
        }
        return found;
    }

    template <class Function>
    static const char* text(Function real, Status result, const char* own) noexcept {
        const char* theirs = real != nullptr ? real(result) : nullptr;
        return theirs != nullptr ? theirs : own != nullptr ? own : Traits::name(static_cast<int>(result));
    }

    /// An old driver does not know newer results, among them the one for a symbol that it lacks, and stores null.
    template <class Function>
    static Status text(Function real, Status result, const char* own, const char** output) noexcept {
        const Status answer = real != nullptr ? real(result, output) : status_keeping_last_miss();
        if (answer == Traits::success || output == nullptr) {
            return answer;
        }
        const char* name = Traits::name(static_cast<int>(result));
        *output = own != nullptr ? own : name;
        return name != unrecognized_result ? Traits::success : answer;
    }

    static Status status_keeping_last_miss() noexcept {
        return Traits::from(missing_result(Library, NoLibrary, NoSymbol));
    }
};

} // namespace cushim::detail
