#pragma once

#include <cushim/extent.hpp>
#include <cushim/stream.hpp>

#include <cstddef>
#include <cstdint>

namespace cushim {
class MemoryPool;
}

namespace cushim::detail {

enum class Side { device, host };

/// Whether a call returns once its work is queued, or once it is done.
enum class Until { queued, done };

/// Rows and slices of elements in linear memory. Ordinary host memory has no owner.
struct Block {
    Span span{}; ///< from the first element to the end of the last
    Side side{};
    std::size_t element_size{};
    Extent extent{};
    PitchedLayout layout{}; ///< with no zero left in it

    /// Lays `extent` over `memory`. Throws `Error` if it does not fit, or if a packed layout leaves memory over.
    [[nodiscard]] static Block over(Span memory, Side side, std::size_t element_size, const Extent& extent,
                                    PitchedLayout layout);

    /// Throws `Error` unless the part lies inside.
    [[nodiscard]] Block part(const Offset& offset, const Extent& size) const;

    [[nodiscard]] std::size_t row_bytes() const noexcept { return extent.width * element_size; }
};

/// Ordinary host memory.
template <class R>
[[nodiscard]] Span host_span(R& range) {
    return {nullptr, reinterpret_cast<std::uintptr_t>(range_data(range)), range_bytes(range)};
}

/// `span`, of an object of class `type`. Throws `Error` if that is empty or was moved from.
inline const Span& live(const Span& span, const char* type) {
    if (!span.owner) {
        reject_empty(type);
    }
    return span; // NOLINT(bugprone-return-const-ref-from-parameter): callers pass members
}

[[nodiscard]] Span allocate_device(const Context& context, std::size_t count, std::size_t element_size);
[[nodiscard]] Span allocate_ordered(const Stream& stream, std::size_t count, std::size_t element_size);
[[nodiscard]] Span allocate_pooled(const MemoryPool& pool, const Stream& stream, std::size_t count,
                                   std::size_t element_size);
[[nodiscard]] Span allocate_managed(const Context& context, std::size_t count, std::size_t element_size);
[[nodiscard]] Block allocate_pitched(const Context& context, const Extent& extent, std::size_t element_size);
[[nodiscard]] Span allocate_pinned(const Context& context, std::size_t count, std::size_t element_size, unsigned flags);
[[nodiscard]] Span register_host(const Context& context, const Span& host, unsigned flags, KeepAlive keep_alive);
[[nodiscard]] Span borrow_memory(const Context& context, std::uint64_t address, std::size_t count,
                                 std::size_t element_size, KeepAlive keep_alive);

/// The device's address range for page-locked memory.
[[nodiscard]] Span mapped_span(const Span& pinned);

/// A null `device` is the host.
void prefetch(const Span& managed, const Device* device, const Stream& stream);
void advise(const Span& managed, CUmem_advise advice, const Device* device);

void copy(const Span& to, Side to_side, const Span& from, Side from_side, std::size_t element_size,
          const Stream& stream, Until until);
void copy(const Block& to, const Block& from, const Stream& stream, Until until);

/// `value` points at one element.
void fill(const Span& to, const void* value, std::size_t element_size, const Stream& stream, Until until);
void fill(const Block& to, const void* value, const Stream& stream, Until until);

} // namespace cushim::detail
