#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// The one encoding of cache keys and cache files: numbers are eight bytes, least significant first, and a text is
/// its length and then its bytes. No two sequences of fields of the same types share an encoding.
namespace cushim::detail {

class RecordWriter {
public:
    template <class Number>
    RecordWriter& number(Number value) {
        for (unsigned shift = 0; shift < 64; shift += 8) {
            bytes_ += static_cast<char>(static_cast<std::uint64_t>(value) >> shift);
        }
        return *this;
    }

    RecordWriter& text(std::string_view value) { return number(value.size()).raw(value); }

    template <class Texts>
    RecordWriter& texts(const Texts& values) {
        number(values.size());
        for (const auto& value : values) {
            text(value);
        }
        return *this;
    }

    RecordWriter& raw(std::string_view value) {
        bytes_ += value;
        return *this;
    }

    [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }

private:
    std::string bytes_;
};

/// After a field that is out of bounds or out of range, `ok` is false and every field is zero or empty.
class RecordReader {
public:
    explicit RecordReader(std::string_view bytes) noexcept : rest_{bytes} {}

    std::string_view raw(std::uint64_t size) noexcept {
        ok_ = ok_ && size <= rest_.size();
        const std::string_view field = rest_.substr(0, ok_ ? size : 0);
        rest_.remove_prefix(field.size());
        return field;
    }

    std::uint64_t number(std::uint64_t most = UINT64_MAX) noexcept {
        std::uint64_t value = 0;
        unsigned shift = 0;
        for (const char c : raw(8)) {
            value |= std::uint64_t{static_cast<unsigned char>(c)} << shift;
            shift += 8;
        }
        ok_ = ok_ && value <= most;
        return ok_ ? value : 0;
    }

    template <class Enum>
    Enum enumerator(Enum last) noexcept {
        return static_cast<Enum>(number(static_cast<std::uint64_t>(last)));
    }

    std::string_view text() noexcept { return raw(number()); }

    [[nodiscard]] bool ok() const noexcept { return ok_; }
    [[nodiscard]] bool finished() const noexcept { return ok_ && rest_.empty(); }

private:
    std::string_view rest_;
    bool ok_{true};
};

} // namespace cushim::detail
