#pragma once

#include <cushim/pool.hpp>

#if __has_include(<memory_resource>)
#include <memory_resource>
#endif

namespace cushim {

namespace detail {

class PinnedHeap;

[[nodiscard]] std::shared_ptr<PinnedHeap> make_pinned_heap(const Context& context, const PoolOptions& options);
[[nodiscard]] void* allocate_from(PinnedHeap& heap, std::size_t bytes, std::size_t alignment);
void deallocate_to(PinnedHeap& heap, void* address, std::size_t bytes) noexcept;
[[nodiscard]] PoolInfo info_of(PinnedHeap& heap);
void trim(PinnedHeap& heap) noexcept;

} // namespace detail

#if __has_include(<memory_resource>)

/// Page-locked memory for `std::pmr` containers, which copies and transfers use without staging. It is thread-safe, and
/// must outlive its containers. What is deallocated is reused at once, so the work that uses it must have finished.
///
/// An allocation throws `std::bad_alloc` if memory is short, and `Error` for any other failure.
class PinnedResource final : public std::pmr::memory_resource {
public:
    explicit PinnedResource(const Context& context, const PoolOptions& options = {})
        : heap_{detail::make_pinned_heap(context, options)} {}
    PinnedResource(const PinnedResource&) = delete;
    PinnedResource& operator=(const PinnedResource&) = delete;
    ~PinnedResource() override = default;

    [[nodiscard]] PoolInfo info() const { return detail::info_of(*heap_); }
    /// Drops the memory that it keeps for reuse.
    void trim() const noexcept { detail::trim(*heap_); }

private:
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
        return detail::allocate_from(*heap_, bytes, alignment);
    }
    void do_deallocate(void* address, std::size_t bytes, std::size_t /*alignment*/) override {
        detail::deallocate_to(*heap_, address, bytes);
    }
    [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
        return this == &other;
    }

    std::shared_ptr<detail::PinnedHeap> heap_;
};

#endif

} // namespace cushim
