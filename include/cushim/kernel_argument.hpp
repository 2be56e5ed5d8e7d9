#pragma once

#include <cushim/detail/argument.hpp>

#include <bit>
#include <cstddef>
#include <string>

namespace cushim {

/// One argument of an untyped launch, with its type known only at run time: a copy of a bool, an integer, a float, a
/// double or a plain struct, or a share of a buffer, a texture or a surface. For a raw pointer, use `Buffer::borrow`.
class KernelArgument {
public:
    template <detail::UntypedArgument T>
    KernelArgument(const T& value) : KernelArgument{detail::as_argument(value), detail::type_of<T>()} {}

    /// A pointer `byte_offset` bytes into the view. Throws `Error` if that is past its end.
    template <class T>
    KernelArgument(const BufferView<T>& view, std::size_t byte_offset) : KernelArgument{view} {
        advance(byte_offset, view.size_bytes());
    }

    [[nodiscard]] ArgumentKind kind() const noexcept { return state_.kind; }
    [[nodiscard]] ScalarType scalar_type() const noexcept {
        return kind() == ArgumentKind::scalar ? state_.scalar : ScalarType::none;
    }
    /// The bytes that the kernel receives: 8 for a buffer.
    [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }
    [[nodiscard]] const void* data() const noexcept { return bytes_.data(); }
    /// The byte offset given with a buffer, and otherwise 0.
    [[nodiscard]] std::size_t offset() const noexcept { return offset_; }

private:
    friend detail::Access;
    KernelArgument(const detail::Argument& argument, const detail::ArgumentType& type);
    void advance(std::size_t byte_offset, std::size_t view_bytes);

    std::string bytes_; // holds small values without allocating
    detail::Owner owner_;
    std::size_t offset_{};
    detail::ArgumentType state_;
};

namespace detail {
/// Throws `Error` if it was moved from.
[[nodiscard]] Argument as_argument(const KernelArgument& argument);

template <class T>
concept LaunchArgument = UntypedArgument<T> || std::is_same_v<T, KernelArgument>;
} // namespace detail

} // namespace cushim
