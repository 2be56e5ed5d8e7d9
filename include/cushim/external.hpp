// Memory and semaphores that Vulkan, Direct3D or another API exports.
#pragma once

#include <cushim/array.hpp>

#include <cstdint>
#include <optional>

namespace cushim {

struct ExternalMemoryOptions {
    /// The other API allocated it for one image or buffer. Set for you for Direct3D resources, which always are.
    bool dedicated{false};
};

/// A shared handle to imported memory. What is mapped from it keeps it alive.
class ExternalMemory : public detail::Handle<ExternalMemory, CUexternalMemory> {
public:
    ExternalMemory() noexcept = default;

    /// Any kind of handle, in the driver's terms.
    ExternalMemory(const Context& context, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC& descriptor);

    /// An opaque file descriptor, as vkGetMemoryFdKHR gives it. `bytes` is the size of the whole allocation. This
    /// closes the descriptor, unless it throws.
    [[nodiscard]] static ExternalMemory from_fd(const Context& context, int fd, std::size_t bytes,
                                                const ExternalMemoryOptions& options = {});

    /// A Windows handle of Vulkan or Direct3D, which stays the caller's.
    [[nodiscard]] static ExternalMemory from_win32(const Context& context, CUexternalMemoryHandleType type,
                                                   void* handle, std::size_t bytes,
                                                   const ExternalMemoryOptions& options = {});

    /// Wraps someone else's import of `bytes` bytes, and never destroys it.
    [[nodiscard]] static ExternalMemory borrow(const Context& context, CUexternalMemory handle, std::size_t bytes,
                                               KeepAlive keep_alive = {});

    /// 0 if default-constructed or moved from.
    [[nodiscard]] std::size_t size_bytes() const noexcept;

    /// `count` elements from `byte_offset`, or as many as fit. Throws `Error` unless they are aligned and inside.
    template <class T = std::byte>
    [[nodiscard]] Buffer<T> buffer(std::size_t byte_offset = 0, std::optional<std::size_t> count = {}) const {
        return detail::Access::make<Buffer<T>>(map_buffer(byte_offset, count, sizeof(T), alignof(T)));
    }

    /// Maps an image. Its format, extent, levels and options must be those that the other API made it with.
    template <class T>
    [[nodiscard]] MipmappedArray<T> mipmapped_array(std::size_t byte_offset, const Extent& extent, unsigned levels,
                                                    const ArrayOptions& options = {}) const {
        return detail::Access::make<MipmappedArray<T>>(
            map_mipmap(byte_offset, detail::element_of<T>(), extent, levels, options));
    }

private:
    static constexpr const char* type_name = "ExternalMemory";
    friend detail::Access;
    explicit ExternalMemory(detail::Owner owner) noexcept : Handle{std::move(owner)} {}

    [[nodiscard]] detail::Span map_buffer(std::size_t offset, std::optional<std::size_t> count,
                                          std::size_t element_size, std::size_t alignment) const;
    [[nodiscard]] detail::Mipmap map_mipmap(std::size_t offset, detail::Element element, const Extent& extent,
                                            unsigned levels, const ArrayOptions& options) const;
};

enum class SemaphoreKind {
    binary,   ///< each signal lets one wait pass
    timeline, ///< a counter that only grows
};

/// A shared handle to an imported semaphore, fence or keyed mutex.
class ExternalSemaphore : public detail::Handle<ExternalSemaphore, CUexternalSemaphore> {
public:
    ExternalSemaphore() noexcept = default;

    /// Any kind of handle, in the driver's terms.
    ExternalSemaphore(const Context& context, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC& descriptor);

    /// An opaque file descriptor, as vkGetSemaphoreFdKHR gives it. This closes it, unless it throws.
    [[nodiscard]] static ExternalSemaphore from_fd(const Context& context, int fd, SemaphoreKind kind);

    /// A Windows handle of Vulkan or Direct3D, which stays the caller's.
    [[nodiscard]] static ExternalSemaphore from_win32(const Context& context, CUexternalSemaphoreHandleType type,
                                                      void* handle);

    /// Wraps someone else's import, and never destroys it.
    [[nodiscard]] static ExternalSemaphore borrow(const Context& context, CUexternalSemaphore handle,
                                                  CUexternalSemaphoreHandleType type, KeepAlive keep_alive = {});

    [[nodiscard]] CUexternalSemaphoreHandleType type() const;

    /// Queue a signal after the stream's work so far, or make its later work wait. The caller does not wait. `value` is
    /// a timeline's or a fence's value, or a keyed mutex's key: they throw `Error` without one, as a binary semaphore
    /// does with one. A binary semaphore's signal must be submitted before its wait.
    void signal(const Stream& stream, std::optional<std::uint64_t> value = {}) const;
    void wait(const Stream& stream, std::optional<std::uint64_t> value = {}) const;

private:
    static constexpr const char* type_name = "ExternalSemaphore";
    friend detail::Access;
    explicit ExternalSemaphore(detail::Owner owner) noexcept : Handle{std::move(owner)} {}
};

} // namespace cushim
