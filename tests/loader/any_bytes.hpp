// What must hold of the header readers whatever they are given; for the property tests and the fuzzer.
#pragma once

#include "loader/shared_object.hpp"
#include "platform/loader_cache.hpp"

#include <algorithm>

namespace cushim::test {

class MemoryBytes final : public detail::Bytes {
public:
    explicit MemoryBytes(std::string_view bytes) : bytes_{bytes} {}
    [[nodiscard]] std::uint64_t size() const noexcept override { return bytes_.size(); }
    [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> into) const noexcept override {
        return offset <= bytes_.size() ? bytes_.copy(into.data(), into.size(), offset) : 0;
    }

private:
    std::string_view bytes_;
};

/// A rejection has a reason, and every name that a reader gives stands in the bytes.
inline bool readers_behave(std::string_view bytes) {
    const auto in_bytes = [&](std::string_view name) { return bytes.find(name) != std::string_view::npos; };
    const auto sound = [&](const detail::Image& image) {
        return (image.fate == Fate::accepted) == image.detail.empty() && in_bytes(image.soname) &&
               in_bytes(image.run_path) && std::all_of(image.needed.begin(), image.needed.end(), in_bytes);
    };
    const char* const names[] = {"libcuda.so.1"};
    const auto paths = platform::cached_paths(bytes, names);
    return sound(detail::read_elf(MemoryBytes{bytes})) && sound(detail::read_pe(MemoryBytes{bytes})) &&
           std::all_of(paths.begin(), paths.end(), in_bytes);
}

} // namespace cushim::test
