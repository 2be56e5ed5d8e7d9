// The check of a launch's arguments against the kernel's parameters, which every way to launch shares.
#pragma once

#include "objects/launch/module_state.hpp"

#include <array>
#include <vector>

namespace cushim::detail {

inline constexpr const char* kernel_caller = "cushim::Kernel";

/// Room for `count` values, not initialised. Only more than 256 cause an allocation.
template <class T>
class SmallArray {
public:
    explicit SmallArray(std::size_t count) : many_(count > few_size ? count : 0) {}
    [[nodiscard]] T* data() noexcept { return many_.empty() ? few_.data() : many_.data(); }

private:
    static constexpr std::size_t few_size = 256;
    std::vector<T> many_;
    std::array<T, few_size> few_;
};

/// The arguments as the driver takes them, with numbers converted for floating-point parameters.
class CheckedArguments {
public:
    /// Throws `Error` unless the kernel would receive what the caller means. It refers to `arguments`.
    CheckedArguments(const FunctionState& function, Arguments arguments);
    CheckedArguments(const CheckedArguments&) = delete;
    CheckedArguments& operator=(const CheckedArguments&) = delete;
    ~CheckedArguments() = default;

    [[nodiscard]] void** data() noexcept { return pointers_.data(); }

private:
    SmallArray<void*> pointers_;
    SmallArray<std::uint64_t> converted_;
};

/// For a typed kernel: see `Function::expect`.
[[nodiscard]] bool check_types(const FunctionState& function, std::span<const ArgumentType> types);

[[nodiscard]] inline const void* bytes_of(const Argument& argument) noexcept {
    return argument.value != nullptr ? argument.value : &argument.handle;
}

/// "float", "uint64" or "a struct of 12 bytes".
[[nodiscard]] std::string value_name(ScalarType type, std::size_t size);

} // namespace cushim::detail
