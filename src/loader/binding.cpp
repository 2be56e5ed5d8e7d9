#include "loader/binding.hpp"

#include "loader/descriptor.hpp"
#include "loader/intercept.hpp"
#include "loader/log.hpp"
#include "loader/state.hpp"
#include "platform/default_function.hpp"
#include "platform/shared_library.hpp"

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <utility>

CUSHIM_DEFAULT_FUNCTION(cushim::detail::AnyFunction, cushim_trace_intercept)(void** /*slot*/,
                                                                             cushim::LibraryId /*library*/,
                                                                             const char* /*symbol*/) noexcept {
    return nullptr;
}

namespace cushim::detail {
namespace {

constinit thread_local Miss failed_bind{};
constinit thread_local Miss last_miss{};

/// The length of "name" in "name_12_4"; 0 if the symbol does not end in a release.
std::size_t length_without_release(std::string_view symbol) noexcept {
    for (int part = 0; part < 2; ++part) {
        const std::size_t mark = symbol.find_last_not_of("0123456789");
        if (mark == std::string_view::npos || mark + 1 == symbol.size() || symbol[mark] != '_') {
            return 0;
        }
        symbol.remove_suffix(symbol.size() - mark);
    }
    return symbol.size();
}

platform::AnyFunction find_symbol(void* handle, Symbol symbol) noexcept {
    if (handle == nullptr) {
        return nullptr;
    }
    platform::AnyFunction function = platform::find_function(handle, symbol.name);
    for (const char* suffix : descriptor_of(symbol.library).release_suffixes) {
        if (const auto length = static_cast<int>(length_without_release(symbol.name)); function == nullptr && length) {
            std::array<char, 128> other{};
            (void)std::snprintf(other.data(), other.size(), "%.*s%s", length, symbol.name, suffix);
            function = platform::find_function(handle, other.data());
        }
    }
    return function;
}

platform::AnyFunction store_function(void* pointer, platform::AnyFunction function) noexcept {
    std::atomic_ref{*static_cast<platform::AnyFunction*>(pointer)}.store(function, std::memory_order_release);
    return function;
}

} // namespace

const char* const unrecognized_result = "unrecognized result";

bool has_symbol(Symbol symbol) noexcept {
    return find_symbol(handle_of(symbol.library), symbol) != nullptr;
}

platform::AnyFunction bind(void* slot, LibraryId library, const char* symbol, platform::AnyFunction relay) noexcept {
    if (const platform::AnyFunction wrapper = cushim_trace_intercept(&slot, library, symbol)) {
        return wrapper;
    }
    return relay != nullptr ? store_function(slot, relay) : bind_pointer(slot, library, symbol);
}

platform::AnyFunction bind_pointer(void* pointer, LibraryId library, const char* symbol) noexcept {
    void* handle = handle_of(library);
    const platform::AnyFunction function = find_symbol(handle, {library, symbol});
    if (function != nullptr) {
        return store_function(pointer, function);
    }
    if (handle != nullptr) {
        log(LogLevel::debug, "the ", name(library), " library has no ", symbol);
    }
    failed_bind = {{library, symbol}, handle != nullptr};
    return nullptr;
}

int missed(LibraryId result_owner, int no_library, int no_symbol) noexcept {
    last_miss = failed_bind;
    last_miss.result_owner = result_owner;
    last_miss.result = last_miss.library_loaded ? no_symbol : no_library;
    return last_miss.result;
}

int missing_result(LibraryId library, int no_library, int no_symbol) noexcept {
    return loadable(library) ? no_symbol : no_library;
}

Miss take_last_miss() noexcept {
    return std::exchange(last_miss, {});
}

bool translate_token(void*& pointer, LibraryId library, std::span<const char* const> names) noexcept {
    const std::uintptr_t index = reinterpret_cast<std::uintptr_t>(pointer) - 1;
    if (index >= names.size()) {
        return true;
    }
    platform::AnyFunction address = nullptr;
    if (bind_pointer(static_cast<void*>(&address), library, names[index]) == nullptr) {
        failed_bind.is_variable = true;
        return false;
    }
    pointer = *reinterpret_cast<void* const*>(address);
    return true;
}

const char* miss_text(LibraryId library, int result, int no_library, int no_symbol) noexcept {
    if (result == no_library && !loadable(library)) {
        return library == LibraryId::cuda ? "no usable CUDA driver library was found"
                                          : "no usable copy of the library was found";
    }
    return result == no_symbol ? "the installed version of the library does not have this function" : nullptr;
}

} // namespace cushim::detail
