// OpenGL's buffers and images in CUDA. No OpenGL header is needed.
#pragma once

#include <cushim/array.hpp>

namespace cushim {

class GraphicsMapping;

/// What CUDA will do with the contents.
enum class GraphicsAccess {
    read_write,
    read_only,
    write_discard, ///< it overwrites all of them, and reads none
};

struct GraphicsOptions {
    GraphicsAccess access{GraphicsAccess::read_write};
    /// For images only, as in `ArrayOptions`.
    bool surface{false};
    bool gather{false};
};

/// A shared handle to a graphics API's buffer or image that is registered with CUDA. Its OpenGL context must be current
/// on the thread that registers, maps, unmaps or finally drops it. OpenGL may delete it next, so that drop waits for
/// the work that uses it.
class GraphicsResource : public detail::Handle<GraphicsResource, CUgraphicsResource> {
public:
    GraphicsResource() noexcept = default;

    /// A buffer object that has its storage.
    [[nodiscard]] static GraphicsResource from_gl_buffer(const Context& context, unsigned name,
                                                         const GraphicsOptions& options = {});

    /// A texture or a renderbuffer. `target` is GL_TEXTURE_2D, GL_RENDERBUFFER or the like.
    [[nodiscard]] static GraphicsResource from_gl_image(const Context& context, unsigned name, unsigned target,
                                                        const GraphicsOptions& options = {});

    /// Wraps what someone else registered, from any graphics API, and never unregisters it.
    [[nodiscard]] static GraphicsResource borrow(const Context& context, CUgraphicsResource handle,
                                                 KeepAlive keep_alive = {});

    /// Whether a mapping made by `map` is still in force.
    [[nodiscard]] bool mapped() const;

    /// Hands it to CUDA: the graphics calls made so far finish before the stream's later work. Throws `Error` if it is
    /// mapped already, or if the stream is capturing.
    [[nodiscard]] GraphicsMapping map(const Stream& stream) const;

private:
    static constexpr const char* type_name = "GraphicsResource";
    friend detail::Access;
    explicit GraphicsResource(detail::Owner owner) noexcept : Handle{std::move(owner)} {}
};

/// A resource while CUDA has it. It is unmapped, after the work that uses it, as soon as the mapping and the views,
/// arrays, textures and surfaces made from it are gone. A graph keeps it mapped only through a texture or a surface.
class [[nodiscard]] GraphicsMapping {
public:
    GraphicsMapping() noexcept = default;
    GraphicsMapping(GraphicsMapping&&) noexcept = default;
    GraphicsMapping& operator=(GraphicsMapping&&) noexcept = default;
    ~GraphicsMapping() = default;

    /// False after `unmap` or a move.
    explicit operator bool() const noexcept { return owner_ != nullptr; }

    /// A buffer's contents. Throws `Error` for an image, or unless they are whole elements of `T`.
    template <class T = std::byte>
    [[nodiscard]] BufferView<T> buffer() const {
        return detail::Access::make<BufferView<T>>(find_buffer().as(sizeof(T), alignof(T)));
    }

    /// One level of one layer or cubemap face of an image. Throws `Error` for a buffer, or unless `T` has its format.
    template <class T>
    [[nodiscard]] Array<T> array(unsigned layer = 0, unsigned level = 0) const {
        return detail::Access::make<Array<T>>(find_array(detail::element_of<T>(), layer, level));
    }

    /// All levels of an image.
    template <class T>
    [[nodiscard]] MipmappedArray<T> mipmapped_array() const {
        return detail::Access::make<MipmappedArray<T>>(find_mipmap(detail::element_of<T>()));
    }

    /// Unmaps now, and reports a failure, which the destructor cannot. Throws `Error`, and stays mapped, while anything
    /// made from it is left or the stream is capturing.
    void unmap();

private:
    friend detail::Access;
    explicit GraphicsMapping(detail::Owner owner) noexcept : owner_{std::move(owner)} {}

    [[nodiscard]] detail::Span find_buffer() const;
    [[nodiscard]] detail::ArrayBox find_array(detail::Element element, unsigned layer, unsigned level) const;
    [[nodiscard]] detail::Mipmap find_mipmap(detail::Element element) const;

    detail::Owner owner_;
};

} // namespace cushim
