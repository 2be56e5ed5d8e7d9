#pragma once

#include <cushim/kernel_argument.hpp>
#include <cushim/launch.hpp>
#include <cushim/stream.hpp>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cushim {

class Module;

namespace detail {
struct FunctionState;
using Arguments = std::span<const Argument>;
} // namespace detail

/// Memory sizes are in bytes. `Function::attribute` has the rest.
struct FunctionAttributes {
    int max_threads_per_block{};
    int registers{};
    std::size_t static_shared_bytes{};
    std::size_t max_dynamic_shared_bytes{};
    std::size_t constant_bytes{};
    std::size_t local_bytes{};
    int ptx_version{};
    int binary_version{};
};

/// The block size with the highest occupancy, and the smallest grid that fills the device with it.
struct BlockSuggestion {
    int block_size{};
    int min_grid_size{};
};

/// A shared handle to a kernel whose parameter types are not stated. It keeps its module loaded.
class Function {
public:
    Function() noexcept = default;

    /// Null if default-constructed or moved from.
    [[nodiscard]] CUfunction get() const noexcept;
    explicit operator bool() const noexcept { return owner_ != nullptr; }
    [[nodiscard]] const Context& context() const;
    [[nodiscard]] Module module() const;
    /// The name that it was asked for by.
    [[nodiscard]] const std::string& name() const;

    /// The size of each parameter in bytes. Before CUDA 12.4, none for a borrowed module or a compressed fatbin.
    [[nodiscard]] const std::optional<std::vector<std::size_t>>& parameter_sizes() const;

    [[nodiscard]] FunctionAttributes attributes() const;
    [[nodiscard]] int attribute(CUfunction_attribute attribute) const;
    void set_attribute(CUfunction_attribute attribute, int value) const;
    void set_cache_config(CUfunc_cache config) const;

    /// How many blocks one multiprocessor can hold at once. `flags` are CU_OCCUPANCY_* bits.
    [[nodiscard]] int max_active_blocks(int block_size, std::size_t shared_bytes = 0, unsigned flags = 0) const;
    /// The share of a multiprocessor's warps that those blocks fill, from 0 to 1.
    [[nodiscard]] double occupancy(int block_size, std::size_t shared_bytes = 0) const;
    [[nodiscard]] BlockSuggestion suggest_block_size(std::size_t shared_bytes = 0, int block_size_limit = 0) const;

    /// An untyped launch: see `Module::launch`.
    template <detail::LaunchArgument... Args>
    Launch launch(const LaunchConfig& config, const Stream& stream, const Args&... arguments) const {
        return launch_untyped(config, stream,
                              std::array<detail::Argument, sizeof...(Args)>{detail::as_argument(arguments)...});
    }
    Launch launch(const LaunchConfig& config, const Stream& stream, std::span<const KernelArgument> arguments) const;

protected:
    /// Throws `Error` unless the loaded code takes arguments of these types. False if it takes only some of their
    /// values, which leaves every launch to `enqueue`.
    [[nodiscard]] bool expect(std::span<const detail::ArgumentType> types) const;
    void enqueue(const LaunchConfig& config, const Stream& stream, detail::Arguments arguments) const;
    /// The usual case, in the fewest instructions. False, with nothing done, if it takes `enqueue`.
    [[nodiscard]] bool enqueue_at_once(const LaunchConfig& config, const Stream& stream, void** arguments,
                                       std::span<const detail::Argument* const> pointers) const;

private:
    friend detail::Access;
    Function(detail::Owner module, detail::FunctionState* state) noexcept : owner_{std::move(module)}, state_{state} {}
    [[nodiscard]] Launch launch_untyped(const LaunchConfig& config, const Stream& stream,
                                        detail::Arguments arguments) const;

    detail::Owner owner_;
    detail::FunctionState* state_{};
};

/// A kernel with its parameter types, checked once against the loaded code.
template <class... Args>
class Kernel : public Function {
public:
    Kernel() noexcept = default;

    /// Throws `Error` if the count or a type of the parameters differs.
    explicit Kernel(Function function)
        : Function{std::move(function)},
          takes_every_value_{
              expect(std::array<detail::ArgumentType, sizeof...(Args)>{detail::type_of<std::remove_cv_t<Args>>()...})} {
    }

    /// Queues the kernel. A `T*` parameter takes a buffer or view of `T`, or a raw device pointer. The buffers
    /// and the module may be dropped at once. Throws `Error`
    /// for a number that its parameter cannot hold, and for host memory that the device cannot reach.
    void operator()(const LaunchConfig& config, const Stream& stream,
                    typename detail::ParameterOf<Args>::Type... arguments) const {
        if constexpr (!(detail::HandleArgument<std::remove_cv_t<Args>> || ...)) {
            // The null at the end is what a driver that cannot count the parameters meets for a forgotten one.
            std::array<void*, sizeof...(Args) + 1> values{detail::ParameterOf<Args>::address(arguments)..., nullptr};
            std::array<const detail::Argument*, (std::size_t{0} + ... + std::is_pointer_v<Args>)> pointers;
            [[maybe_unused]] auto* next = pointers.data();
            (detail::ParameterOf<Args>::list_pointer(arguments, next), ...);
            if ((takes_every_value_ && ... && detail::ParameterOf<Args>::fits(arguments)) &&
                enqueue_at_once(config, stream, values.data(), pointers)) [[likely]] {
                return;
            }
        }
        enqueue(config, stream,
                std::array<detail::Argument, sizeof...(Args)>{detail::ParameterOf<Args>::get(arguments)...});
    }

private:
    bool takes_every_value_{};
};

} // namespace cushim
