// The generator says which pointers a function reads or writes. A call that fails may have been given a bad one, and a
// newer header may fool the generator, so the system does the reading.
#include "trace/values.hpp"

#include "base/text.hpp"
#include "platform/observer.hpp"
#include "trace/kernel_names.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace cushim::trace {
namespace {

constexpr std::size_t longest_string = 256;
constexpr std::size_t most_strings = 16;
constexpr std::size_t largest_followed = 1024;

template <class T>
T load(const void* address) noexcept {
    T value;
    std::memcpy(static_cast<void*>(&value), address, sizeof value); // NOLINT(bugprone-sizeof-expression)
    return value;
}

/// An integer's or a pointer's bits, without the sign's extension.
std::uint64_t bits_at(const void* address, const Type& type) noexcept {
    return type.size == 1   ? load<std::uint8_t>(address)
           : type.size == 2 ? load<std::uint16_t>(address)
           : type.size == 4 ? load<std::uint32_t>(address)
                            : load<std::uint64_t>(address);
}

bool is_negative(std::uint64_t bits, const Type& type) noexcept {
    return type.kind == Kind::signed_number && (bits >> ((8 * type.size) - 1)) != 0;
}

const char* enumerator_name(const Unit& unit, const Type& type, std::uint64_t bits) noexcept {
    for (const Enumerator& enumerator : std::span{unit.enumerators + type.first, type.count}) {
        if (enumerator.value == bits) {
            return unit.names + enumerator.name;
        }
    }
    return nullptr;
}

void add_address(std::string& text, std::uint64_t address) {
    text += address == 0 ? "NULL" : "0x";
    if (address != 0) {
        add_number(text, address, 0, 16);
    }
}

template <class Real>
void add_real(std::string& text, Real value) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

class Writer {
public:
    Writer(std::string& text, const Call& call) noexcept : text_{text}, call_{call}, unit_{call.traced.unit} {}

    void arguments(bool has_ended) {
        bool is_named = call_.kernel == nullptr;
        for (std::size_t position = 0; position < call_.traced.function.count; ++position) {
            const Field& field = parameter(position);
            const void* argument = call_.arguments[position];
            text_.append(position == 0 ? "" : ", ").append(unit_.names + field.name) += '=';
            this->argument(field, argument, has_ended);
            if (!is_named && unit_.types[field.type].kind == Kind::pointer &&
                load<std::uintptr_t>(argument) == call_.kernel_handle) {
                text_.append(" ").append(call_.kernel->for_terminal);
                is_named = true;
            }
        }
    }

    void argument(const Field& field, const void* address, bool may_follow) {
        if (field.access == Access::value) {
            value(field, address);
        } else if (const auto* pointer = load<const void*>(address); !may_follow || !follow(field, pointer)) {
            add_address(text_, reinterpret_cast<std::uintptr_t>(pointer));
        }
    }

private:
    [[nodiscard]] const Field& parameter(std::size_t position) const noexcept {
        return unit_.fields[unit_.lists[call_.traced.function.first + position]];
    }

    /// What the parameter that goes with a string or a list says.
    [[nodiscard]] std::size_t bound(const Field& field) const noexcept {
        if (field.place == 0) {
            return SIZE_MAX;
        }
        const Type& type = unit_.types[parameter(field.place - 1).type];
        const std::uint64_t bits = bits_at(call_.arguments[field.place - 1], type);
        return is_negative(bits, type) ? 0 : bits;
    }

    // NOLINTNEXTLINE(misc-no-recursion): as deep as structures nest
    void value(const Field& field, const void* address) {
        const Type& type = unit_.types[field.type];
        if (type.kind == Kind::structure) {
            text_ += type.count == 0 ? "{..." : "{";
            for (std::size_t at = 0; at < type.count; ++at) {
                const Field& member = unit_.fields[unit_.lists[type.first + at]];
                text_.append(at == 0 ? "" : ", ").append(unit_.names + member.name) += '=';
                value(member, static_cast<const char*>(address) + member.place);
            }
            text_ += '}';
        } else if (type.kind == Kind::real) {
            type.size == sizeof(float) ? add_real(text_, load<float>(address)) : add_real(text_, load<double>(address));
        } else if (type.kind == Kind::pointer) {
            add_address(text_, bits_at(address, type));
        } else if (type.kind == Kind::nothing) {
            text_ += "void";
        } else {
            integer(field, type, bits_at(address, type));
        }
    }

    void integer(const Field& field, const Type& type, std::uint64_t bits) {
        if (const char* name = enumerator_name(unit_, type, bits)) {
            text_ += name;
        } else if (type.size == 1 && type.kind == Kind::signed_number && bits >= 'A' && bits <= 'Z') {
            text_ += {'\'', static_cast<char>(bits), '\''};
        } else if (field.hexadecimal) {
            add_number(text_ += "0x", bits, 0, 16);
        } else if (is_negative(bits, type)) {
            add_number(text_ += '-', (0 - bits) & (UINT64_MAX >> (64 - (8 * type.size))));
        } else {
            add_number(text_, bits);
        }
    }

    /// False, with nothing added, if there is nothing to show but the pointer.
    bool follow(const Field& field, const void* pointer) {
        const bool is_output =
            field.access != Access::input && field.access != Access::text && field.access != Access::texts;
        if (pointer == nullptr || (is_output && call_.outcome != Outcome::success)) {
            return false;
        }
        const std::size_t before = text_.size();
        text_ += is_output ? "->" : "";
        const bool is_shown = field.access == Access::input || field.access == Access::output ? pointee(field, pointer)
                              : field.access == Access::texts       ? strings(pointer, bound(field))
                              : field.access == Access::text_output ? string_at(pointer)
                                                                    : string(pointer, bound(field));
        if (!is_shown) {
            text_.resize(before);
        }
        return is_shown;
    }

    bool pointee(const Field& field, const void* pointer) {
        const Type& type = unit_.types[field.type];
        if (type.size > largest_followed || (type.kind == Kind::structure && type.count == 0)) {
            return false;
        }
        std::string bytes(type.size, '\0');
        if (platform::copy_if_readable(pointer, bytes) != bytes.size()) {
            return false;
        }
        value(field, bytes.data());
        return true;
    }

    bool string(const void* pointer, std::size_t most) {
        std::string bytes(std::min(most, longest_string + 1), '\0');
        bytes.resize(platform::copy_if_readable(pointer, bytes, true));
        if (bytes.empty()) {
            return false;
        }
        const std::size_t length = std::min(bytes.find('\0'), bytes.size());
        const bool is_whole = length <= longest_string && (length < bytes.size() || length == most);
        text_.append(in_quotes(bytes.substr(0, std::min(length, longest_string)))).append(is_whole ? "" : "...");
        return true;
    }

    /// For a pointer to a string's address.
    bool string_at(const void* pointer) {
        std::array<char, sizeof(void*)> bytes{};
        if (platform::copy_if_readable(pointer, bytes) != bytes.size()) {
            return false;
        }
        if (const auto* start = load<const void*>(bytes.data()); start == nullptr || !string(start, SIZE_MAX)) {
            add_address(text_, reinterpret_cast<std::uintptr_t>(start));
        }
        return true;
    }

    bool strings(const void* pointer, std::size_t count) {
        text_ += '[';
        for (std::size_t at = 0; at < std::min(count, most_strings); ++at) {
            text_ += at == 0 ? "" : ", ";
            if (!string_at(static_cast<const char*>(pointer) + (at * sizeof(void*)))) {
                return false;
            }
        }
        text_ += count > most_strings ? ", ...]" : "]";
        return true;
    }

    std::string& text_;
    const Call& call_;
    const Unit& unit_;
};

} // namespace

std::string in_quotes(std::string_view text) {
    const std::string escaped = detail::replace_all(detail::replace_all(std::string{text}, "\\", "\\\\"), "\"", "\\\"");
    return '"' + detail::printable(escaped) + '"';
}

void add_number(std::string& text, std::uint64_t number, std::size_t width, int base) {
    std::array<char, 20> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr;
    const auto count = static_cast<std::size_t>(end - digits.data());
    text.append(std::max(width, count) - count, '0').append(digits.data(), count);
}

void add_duration(std::string& text, std::uint64_t nanoseconds) {
    constexpr std::array units{" us", " ms", " s"};
    if (nanoseconds < 1000) {
        add_number(text, nanoseconds);
        text += " ns";
        return;
    }
    std::size_t unit = 0;
    std::uint64_t hundredths = nanoseconds / 10;
    for (; hundredths >= 100'000 && unit + 1 < units.size(); ++unit) {
        hundredths /= 1000;
    }
    add_number(text, hundredths / 100);
    add_number(text += '.', hundredths % 100, 2);
    text += units.at(unit);
}

const char* name_of_status(const Traced& traced, int code) noexcept {
    const Unit& unit = traced.unit;
    return enumerator_name(unit, unit.types[unit.fields[traced.function.result].type],
                           static_cast<std::uint32_t>(code));
}

void add_arguments(std::string& text, const Call& call, bool has_ended) {
    Writer{text, call}.arguments(has_ended);
}

void add_result(std::string& text, const Call& call) {
    const Field& field = call.traced.unit.fields[call.traced.function.result];
    Writer{text, call}.argument(field, static_cast<const char*>(call.result) + field.place, true);
}

} // namespace cushim::trace
