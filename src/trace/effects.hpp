// What the rows of tools/generate/effects.ini are written in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cushim::trace {

enum Direction : std::uint8_t { on_host, to_device, to_host, on_device };
inline constexpr std::size_t direction_count = 4;

constexpr Direction between(bool from_device, bool onto_device) noexcept {
    return from_device ? (onto_device ? on_device : to_host) : onto_device ? to_device : on_host;
}

/// A handle or an address, whichever type the library gives it.
struct Address {
    template <class T>
    Address(T given) noexcept { // NOLINT(*-explicit-constructor, *-explicit-conversions)
        if constexpr (std::is_integral_v<T>) {
            value = given;
        } else {
            value = reinterpret_cast<std::uintptr_t>(given);
        }
    }

    std::uint64_t value;
};

struct Copy {
    Direction direction;
    std::uint64_t bytes;
};

template <class... Factors>
constexpr std::uint64_t product(Factors... factors) noexcept {
    return (static_cast<std::uint64_t>(factors) * ...);
}

/// Asks the driver. Managed memory is a device's, and so is null, which stands for an array or a symbol.
bool is_on_device(Address address) noexcept;

inline Direction direction(Address from, Address to) noexcept {
    return between(is_on_device(from), is_on_device(to));
}

/// Each mode overrides those that it needs. `frees` and `launches` come before the call. The others come after it has
/// succeeded, so their rows may read what it has read or written.
class Effects {
public:
    Effects() = default;
    Effects(const Effects&) = delete;
    Effects& operator=(const Effects&) = delete;
    virtual ~Effects() = default;

    virtual void copies(Direction /*direction*/, std::uint64_t /*bytes*/) {}
    virtual void allocates(Address /*address*/, std::uint64_t /*bytes*/) {}
    /// It then takes one more free.
    virtual void retains(Address /*address*/) {}
    virtual void frees(Address /*address*/) {}
    virtual void launches(Address /*kernel*/) {}
    /// The kernel lasts until its owner, a module or a library, is unloaded.
    virtual void names(Address /*kernel*/, Address /*owner*/, const char* /*name*/) {}
    virtual void names(Address /*kernel*/, Address /*same_kernel*/) {}
    virtual void unloads(Address /*owner*/) {}

    template <class CopyAt>
    void copies(std::size_t count, CopyAt copy_at)
        requires std::is_class_v<CopyAt>
    {
        for (std::size_t at = 0; at < count; ++at) {
            const Copy copy = copy_at(at);
            copies(copy.direction, copy.bytes);
        }
    }
};

} // namespace cushim::trace
