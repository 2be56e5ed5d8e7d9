#pragma once

#include <cushim/detail/argument_type.hpp>
#include <cushim/memory.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace cushim {

namespace detail {

/// One argument during a launch call. It points into the caller's objects.
struct Argument {
    ArgumentType type{};
    const void* value{}; ///< null: the value is in `handle`
    std::uint64_t handle{};
    const Owner* owner{};    ///< the resource that it names, if anything
    ScalarType too_narrow{}; ///< the type that a typed kernel states for this number, if that cannot hold it
};

/// An address or a texture object, as an argument. Throws `Error` if the object of class `name` was moved from.
[[nodiscard]] inline Argument handle_argument(const ArgumentType& type, const Owner& owner, std::uint64_t handle,
                                              const char* name) {
    if (!owner) {
        reject_empty(name);
    }
    return {type, nullptr, handle, &owner};
}

/// Specialised for each class that a kernel receives as a 64-bit handle, with a `static constexpr ArgumentKind kind`
/// and a `static Argument as_argument(const T&)`.
template <class T>
struct HandleTraits {};

template <class T>
concept HandleArgument = requires { HandleTraits<T>::kind; };

template <class T>
concept LinearArgument = std::is_base_of_v<DeviceMemory, T>;

template <class T>
concept PitchedArgument = std::is_base_of_v<PitchedView<typename T::value_type>, T> ||
                          std::is_base_of_v<PitchedView<const typename T::value_type>, T>;

/// A number, an enum or a plain struct. Pointers, spans and string views would carry a host address to the GPU.
template <class T>
concept ValueArgument = Plain<T> && !std::is_same_v<T, long double> &&
                        (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_union_v<T> ||
                         (std::is_class_v<T> && !std::ranges::borrowed_range<T> && !HandleArgument<T>));

template <class T>
concept UntypedArgument =
    ValueArgument<T> || LinearArgument<T> || PitchedArgument<T> || HandleArgument<T> || std::is_null_pointer_v<T>;

template <class T>
[[nodiscard]] constexpr ArgumentType type_of() noexcept {
    constexpr std::size_t handle_size = sizeof(std::uint64_t);
    if constexpr (std::is_pointer_v<T>) {
        return pointer_to(scalar_type_of<std::remove_pointer_t<T>>());
    } else if constexpr (LinearArgument<T> || PitchedArgument<T>) {
        return type_of<typename T::value_type*>();
    } else if constexpr (HandleArgument<T>) {
        return {HandleTraits<T>::kind, ScalarType::none, handle_size};
    } else if constexpr (std::is_null_pointer_v<T>) {
        return {ArgumentKind::null_pointer, ScalarType::none, handle_size};
    } else {
        return type_of_value<T>();
    }
}

template <UntypedArgument T>
[[nodiscard]] Argument as_argument(const T& argument) {
    if constexpr (LinearArgument<T>) {
        return handle_argument(type_of<T>(), Access::span(argument).owner, Access::span(argument).address, "Buffer");
    } else if constexpr (PitchedArgument<T>) {
        return handle_argument(type_of<T>(), Access::block(argument).span.owner, Access::block(argument).span.address,
                               "PitchedBuffer");
    } else if constexpr (HandleArgument<T>) {
        return HandleTraits<T>::as_argument(argument);
    } else if constexpr (std::is_null_pointer_v<T>) {
        return {type_of<T>()};
    } else {
        return {type_of<T>(), std::addressof(argument)};
    }
}

template <class Element, class T>
concept PointsAs = std::is_convertible_v<Element*, T*> && (SameOrLessConst<Element, T> || std::is_void_v<T>);

/// What a typed kernel takes for a `T*`: device memory of that type, or a raw device pointer.
template <class T>
class PointerArgument {
public:
    PointerArgument(T* pointer) noexcept
        : argument_{type_of<T*>(), nullptr, reinterpret_cast<std::uintptr_t>(pointer)} {}
    template <PointsAs<T> U>
    PointerArgument(const BufferView<U>& view) : argument_{as_argument(view)} {
        argument_.type = type_of<T*>();
    }
    template <PointsAs<T> U>
    PointerArgument(const PitchedView<U>& view) : argument_{as_argument(view)} {
        argument_.type = type_of<T*>();
    }

    [[nodiscard]] const Argument& get() const noexcept { return argument_; }

private:
    Argument argument_;
};

template <class T>
concept Number = (std::is_arithmetic_v<T> && scalar_type_of<T>() != ScalarType::none) || Half<T>;

/// What a typed kernel takes for a number: whatever converts to it. It remembers a value that the conversion changes.
template <Number T>
class NumberArgument {
public:
    NumberArgument() noexcept = default;

    template <class From>
        requires((std::is_arithmetic_v<From> && std::convertible_to<double, T>) || std::is_same_v<From, T>)
    NumberArgument(From number) noexcept {
        if (keeps_value<T>(number)) [[likely]] {
            // Outside nvcc, the halves of early CUDA 12 releases cannot be made from an integer.
            using Via = std::conditional_t<Half<T> && !Half<From>, double, From>;
            value_ = static_cast<T>(static_cast<Via>(number));
        } else {
            using Shown = std::conditional_t<Number<From>, From, double>;
            const auto shown = static_cast<Shown>(number);
            std::memcpy(&refused_bits_, &shown, sizeof shown);
            refused_ = type_of<Shown>();
        }
    }

    /// An enum, an atomic or another class that stands for a number.
    template <std::convertible_to<T> From>
        requires(!std::is_arithmetic_v<std::remove_cvref_t<From>> && !std::is_same_v<std::remove_cvref_t<From>, T>)
    NumberArgument(From&& other) // NOLINT(bugprone-forwarding-reference-overload): this class does not convert to T
        : NumberArgument{number_in(std::forward<From>(other))} {}

    [[nodiscard]] bool fits() const noexcept { return refused_.size == 0; }
    [[nodiscard]] const T& value() const noexcept { return value_; }
    [[nodiscard]] Argument get() const noexcept {
        return fits() ? as_argument(value_) : Argument{refused_, nullptr, refused_bits_, nullptr, scalar_type_of<T>()};
    }

private:
    template <class From>
    static auto number_in(From&& other) {
        if constexpr (Half<std::remove_reference_t<From>>) {
            return static_cast<float>(other);
        } else if constexpr (requires { requires std::is_arithmetic_v<decltype(+other)>; }) {
            return +other;
        } else {
            return static_cast<T>(std::forward<From>(other));
        }
    }

    T value_{};
    ArgumentType refused_{};
    std::uint64_t refused_bits_{};
};

/// How a typed kernel's parameter of type `T` is written in its call, and what it comes to.
template <class T>
struct Parameter {
    static_assert(ValueArgument<T> || HandleArgument<T>,
                  "a kernel's parameter is a number, a plain struct, a pointer, a texture or a surface");
    using Type = const T&;
    static Argument get(const T& value) { return as_argument(value); }
    static bool fits(const T& /*value*/) noexcept { return true; }
    static void* address(const T& value) noexcept { return const_cast<T*>(std::addressof(value)); }
    static void list_pointer(const T& /*value*/, const Argument**& /*next*/) noexcept {}
};

template <Number T>
struct Parameter<T> {
    using Type = const NumberArgument<T>&;
    static Argument get(Type number) noexcept { return number.get(); }
    static bool fits(Type number) noexcept { return number.fits(); }
    static void* address(Type number) noexcept { return const_cast<T*>(&number.value()); }
    static void list_pointer(Type /*number*/, const Argument**& /*next*/) noexcept {}
};

template <class T>
struct Parameter<T*> {
    using Type = const PointerArgument<T>&;
    static Argument get(Type pointer) noexcept { return pointer.get(); }
    static bool fits(Type /*pointer*/) noexcept { return true; }
    static void* address(Type pointer) noexcept { return const_cast<std::uint64_t*>(&pointer.get().handle); }
    static void list_pointer(Type pointer, const Argument**& next) noexcept { *next++ = &pointer.get(); }
};

template <class T>
using ParameterOf = Parameter<std::remove_cv_t<T>>;

} // namespace detail
} // namespace cushim
