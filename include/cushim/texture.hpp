#pragma once

#include <cushim/array.hpp>
#include <cushim/detail/argument.hpp>

#include <array>
#include <optional>

namespace cushim {

/// What a coordinate outside the texture reads.
enum class AddressMode {
    clamp,  ///< the nearest element
    border, ///< `TextureOptions::border_color`
    wrap,   ///< the texture repeated; needs normalised coordinates
    mirror, ///< the texture reflected; needs normalised coordinates
};

/// One mode for all axes, or one for each.
struct AddressModes {
    AddressMode x;
    AddressMode y;
    AddressMode z;

    constexpr AddressModes(AddressMode all = AddressMode::clamp) noexcept : x{all}, y{all}, z{all} {}
    constexpr AddressModes(AddressMode in_x, AddressMode in_y, AddressMode in_z = AddressMode::clamp) noexcept
        : x{in_x}, y{in_y}, z{in_z} {}

    friend bool operator==(const AddressModes&, const AddressModes&) = default;
};

enum class FilterMode {
    point,  ///< the nearest element
    linear, ///< a blend of the neighbours; the kernel must read floats
};

enum class ReadMode {
    element,          ///< as stored; `__half` is read as float
    normalized_float, ///< 8- and 16-bit integers as floats from 0, or if signed from -1, to 1
};

struct TextureOptions {
    AddressModes address{};
    FilterMode filter{FilterMode::point};
    ReadMode read{ReadMode::element};
    /// Coordinates run from 0 to 1, not from 0 to the size. A mipmapped array needs this.
    bool normalized_coordinates{false};
    /// For a texture that is read as integers, these are converted to them.
    std::array<float, 4> border_color{};
    /// Converts 8-bit sRGB to linear colour; needs `ReadMode::normalized_float`.
    bool srgb{false};
    /// Filters across the edges of a cubemap's faces.
    bool seamless_cubemap{false};
    /// 1 to 16.
    unsigned max_anisotropy{1};
    /// Between the levels of a mipmapped array.
    FilterMode mipmap_filter{FilterMode::point};
    float mipmap_bias{0};
    float min_mipmap_level{0};
    /// Left out, the last level.
    std::optional<float> max_mipmap_level{};
    /// Another format for an array's elements, or a range of its levels or layers.
    std::optional<CUDA_RESOURCE_VIEW_DESC> view{};
};

/// A shared handle to a texture object, which a kernel takes as a `cudaTextureObject_t`. It keeps its memory alive.
///
/// The constructors throw `Error` for options that the hardware would refuse or ignore, and for memory that is empty,
/// misaligned or beyond the device's limits.
class Texture : public detail::Handle<Texture, CUtexObject> {
public:
    Texture() noexcept = default;

    template <class T>
    explicit Texture(const Array<T>& array, const TextureOptions& options = {})
        : Handle{create(detail::Access::block(array), options)} {}

    template <class T>
    explicit Texture(const MipmappedArray<T>& array, const TextureOptions& options = {.normalized_coordinates = true})
        : Handle{create(detail::Access::block(array), options)} {}

    /// For tex1Dfetch, which neither filters nor has address modes.
    template <class T>
    explicit Texture(const BufferView<T>& memory, const TextureOptions& options = {})
        : Handle{create(detail::Access::span(memory), detail::element_of<T>(), options)} {}

    /// For tex2D: one plane.
    template <class T>
    explicit Texture(const PitchedView<T>& memory, const TextureOptions& options = {})
        : Handle{create(detail::Access::block(memory), detail::element_of<T>(), options)} {}

    /// Wraps someone else's texture object, and never destroys it.
    [[nodiscard]] static Texture borrow(const Context& context, CUtexObject handle, KeepAlive keep_alive = {});

    /// As the driver has them.
    [[nodiscard]] CUDA_RESOURCE_DESC resource_descriptor() const;
    [[nodiscard]] CUDA_TEXTURE_DESC texture_descriptor() const;
    /// None if it was made without a view.
    [[nodiscard]] std::optional<CUDA_RESOURCE_VIEW_DESC> view_descriptor() const;

private:
    static constexpr const char* type_name = "Texture";
    friend detail::Access;
    explicit Texture(detail::Owner owner) noexcept : Handle{std::move(owner)} {}

    static detail::Owner create(const detail::ArrayBox& array, const TextureOptions& options);
    static detail::Owner create(const detail::Mipmap& mipmap, const TextureOptions& options);
    static detail::Owner create(const detail::Span& memory, detail::Element element, const TextureOptions& options);
    static detail::Owner create(const detail::Block& memory, detail::Element element, const TextureOptions& options);
};

/// A shared handle to a surface object, which a kernel takes as a `cudaSurfaceObject_t` to read and write an array.
/// It lives as a `Texture` does.
class Surface : public detail::Handle<Surface, CUsurfObject> {
public:
    Surface() noexcept = default;

    /// Throws `Error` unless the array was made with `{.surface = true}`.
    template <class T>
    explicit Surface(const Array<T>& array) : Handle{create(detail::Access::block(array))} {}

    /// Wraps someone else's surface object, and never destroys it.
    [[nodiscard]] static Surface borrow(const Context& context, CUsurfObject handle, KeepAlive keep_alive = {});

    /// As the driver has it.
    [[nodiscard]] CUDA_RESOURCE_DESC resource_descriptor() const;

private:
    static constexpr const char* type_name = "Surface";
    friend detail::Access;
    explicit Surface(detail::Owner owner) noexcept : Handle{std::move(owner)} {}

    static detail::Owner create(const detail::ArrayBox& array);
};

namespace detail {

template <>
struct HandleTraits<Texture> {
    static constexpr ArgumentKind kind = ArgumentKind::texture;
    static Argument as_argument(const Texture& texture) {
        return handle_argument({kind, {}, sizeof(CUtexObject)}, Access::owner(texture),
                               raw_handle(Access::owner(texture)), "Texture");
    }
};

template <>
struct HandleTraits<Surface> {
    static constexpr ArgumentKind kind = ArgumentKind::surface;
    static Argument as_argument(const Surface& surface) {
        return handle_argument({kind, {}, sizeof(CUsurfObject)}, Access::owner(surface),
                               raw_handle(Access::owner(surface)), "Surface");
    }
};

} // namespace detail
} // namespace cushim
