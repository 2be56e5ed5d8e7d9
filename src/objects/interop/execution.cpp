#include "objects/launch/launch.hpp"
#include "platform/std_path.hpp"
#include "status/reject.hpp"

#include <cushim/execution.hpp>

#include <algorithm>
#include <cstring>

namespace cushim {
namespace {

using detail::concat;
using detail::reject;
using platform::as_path;

std::string in_quotes(std::string_view text) {
    return concat("\"", detail::printable(text), "\"");
}

/// The newest file with an extension wins. The name as it is comes last, because a program is often named like its
/// module.
std::filesystem::path find_module(const std::filesystem::path& module) {
    constexpr std::array<std::string_view, 3> extensions{".cubin", ".fatbin", ".ptx"};
    const std::string given = platform::as_text(module);
    if (given.empty() || given.find('\0') != std::string::npos) {
        reject("cushim::Execution", in_quotes(given), " is no name for a module");
    }
    const std::string path = platform::absolute(given);
    const auto exists = [](const std::string& file) {
        return platform::File{file}.status() != platform::File::Status::absent && !platform::is_folder(file);
    };

    const std::string lowered = detail::lower(given);
    if (std::any_of(extensions.begin(), extensions.end(), [&](auto ending) { return lowered.ends_with(ending); })) {
        return as_path(path);
    }
    std::filesystem::path newest;
    auto newest_time = std::filesystem::file_time_type::min();
    for (const std::string_view extension : extensions) {
        const std::string file = concat(path, extension);
        std::error_code unknown; // gives the earliest time, and loading the file says what is wrong with it
        const auto time = std::filesystem::last_write_time(as_path(file), unknown);
        if (exists(file) && (newest.empty() || time > newest_time)) {
            newest = as_path(file);
            newest_time = time;
        }
    }
    if (!newest.empty()) {
        return newest;
    }
    if (!exists(path)) {
        detail::fail(CUDA_ERROR_FILE_NOT_FOUND, "cushim::Execution", "there is no module file ", in_quotes(path),
                     ", with or without .cubin, .fatbin or .ptx");
    }
    return as_path(path);
}

void check_type(const ParameterInfo& info, const detail::HostElements& type, const char* call) {
    if (info.scalar_type != type.scalar_type || info.element_size != type.element_size) {
        reject(call, "parameter ", in_quotes(info.name), " holds ",
               detail::value_name(info.scalar_type, info.element_size), ", not ",
               detail::value_name(type.scalar_type, type.element_size));
    }
}

struct Parameter {
    ParameterInfo info;
    KernelArgument argument;
    /// An array's.
    BufferView<std::byte> memory{};
    bool has_result{false};
};

Parameter make_value(std::string_view name, const KernelArgument& value) {
    static_cast<void>(detail::as_argument(value));
    return {{std::string{name}, value.kind(), value.scalar_type(), value.size()}, value};
}

Parameter make_array(std::string_view name, const detail::HostElements& elements, Direction direction,
                     const Stream& stream, const char* call) {
    if (direction != Direction::in && direction != Direction::out && direction != Direction::in_out) {
        reject(call, "there is no Direction with the value ", static_cast<int>(direction));
    }
    const Buffer<std::byte> memory{stream.context(), detail::byte_count(elements.count, elements.element_size, call)};
    if (direction != Direction::out) {
        memory.copy_from(std::span{static_cast<const std::byte*>(elements.data), memory.size()}, stream);
    }
    return {{std::string{name}, ArgumentKind::buffer, elements.scalar_type, elements.element_size, elements.count,
             direction},
            memory,
            memory,
            direction == Direction::in_out};
}

} // namespace

struct Execution::State {
    explicit State(Function kernel)
        : function{std::move(kernel)}, stream{function.context()}, start{function.context()}, stop{function.context()} {
    }

    /// `"x", "y", "n"`.
    [[nodiscard]] std::string names() const {
        std::string list;
        for (const Parameter& parameter : parameters) {
            list += concat(list.empty() ? "" : ", ", in_quotes(parameter.info.name));
        }
        return list.empty() ? "none" : list;
    }

    /// As an untyped launch does, but before the last results are zeroed, and with the parameters' names.
    void check(const LaunchConfig& config, detail::Arguments arguments) const {
        detail::FunctionState& kernel = detail::state_of(function);
        try {
            const detail::CheckedArguments checked{kernel, arguments};
        } catch (const Error& error) {
            if (error.code() != CUDA_ERROR_INVALID_VALUE) {
                throw;
            }
            reject("Execution::launch", error.reason(), " (the parameters are ", names(), ")");
        }
        const detail::CurrentContext scope{function.context()};
        detail::prepare_launch(kernel, config);
    }

    Function function;
    Stream stream;
    Event start;
    Event stop;
    std::filesystem::path path;
    std::vector<Parameter> parameters;
    std::optional<float> elapsed_ms;
};

Execution::Execution(const Context& context, const std::filesystem::path& module, std::string_view function) {
    std::filesystem::path path = find_module(module);
    state_ = std::make_unique<State>(Module::load_file(context, path).function(function));
    state_->path = std::move(path);
}

Execution::Execution(const Device& device, const std::filesystem::path& module, std::string_view function)
    : Execution{Context{device}, module, function} {}

Execution::Execution(const Module& module, std::string_view function)
    : state_{std::make_unique<State>(module.function(function))} {}

Execution::Execution() noexcept = default;
Execution::Execution(Execution&& other) noexcept = default;
Execution& Execution::operator=(Execution&& other) noexcept = default;
Execution::~Execution() = default;

Execution::State& Execution::state() const {
    if (!state_) {
        detail::reject_empty("Execution");
    }
    return *state_;
}

Device Execution::device() const {
    return context().device();
}

const Context& Execution::context() const {
    return function().context();
}

Module Execution::module() const {
    return function().module();
}

const std::filesystem::path& Execution::module_path() const {
    return state().path;
}

const Function& Execution::function() const {
    return state().function;
}

const Stream& Execution::stream() const {
    return state().stream;
}

std::size_t Execution::parameter_count() const {
    return state().parameters.size();
}

std::optional<float> Execution::elapsed_ms() const {
    return state().elapsed_ms;
}

std::optional<std::size_t> Execution::index_of(std::string_view name) const {
    for (std::size_t i = 0; i < parameter_count(); ++i) {
        if (state_->parameters[i].info.name == name) {
            return i;
        }
    }
    return std::nullopt;
}

std::size_t Execution::position(ParameterKey key, const char* call) const {
    const auto index = key.index_ ? static_cast<std::size_t>(*key.index_) : index_of(key.name_);
    if (!index || *index >= parameter_count()) {
        detail::fail(CUDA_ERROR_NOT_FOUND, call, "there is no parameter ",
                     key.index_ ? concat(*key.index_, " (counting from 0)") : in_quotes(key.name_),
                     "; the parameters are ", state_->names());
    }
    return *index;
}

void Execution::check_new_name(std::string_view name) const {
    if (index_of(name)) {
        reject("Execution::add", "there is a parameter ", in_quotes(name), " already; set() replaces one");
    }
    if (name.empty()) {
        reject("Execution::add", "a parameter needs a name");
    }
}

ParameterInfo Execution::parameter(ParameterKey key) const {
    return state().parameters[position(key, "Execution::parameter")].info;
}

Execution& Execution::add(std::string_view name, const KernelArgument& value) {
    check_new_name(name);
    state_->parameters.push_back(make_value(name, value));
    return *this;
}

Execution& Execution::add_array(std::string_view name, const detail::HostElements& elements, Direction direction) {
    check_new_name(name);
    state_->parameters.push_back(make_array(name, elements, direction, stream(), "Execution::add"));
    return *this;
}

Execution& Execution::set(ParameterKey key, const KernelArgument& value) {
    Parameter& parameter = state().parameters[position(key, "Execution::set")];
    parameter = make_value(parameter.info.name, value);
    return *this;
}

Execution& Execution::set_array(ParameterKey key, const detail::HostElements& elements, Direction direction) {
    Parameter& parameter = state().parameters[position(key, "Execution::set")];
    parameter = make_array(parameter.info.name, elements, direction, stream(), "Execution::set");
    return *this;
}

void Execution::clear() {
    state().parameters.clear();
    state_->elapsed_ms.reset();
}

float Execution::launch(const LaunchConfig& config) {
    State& run = state();
    std::vector<detail::Argument> arguments;
    arguments.reserve(run.parameters.size());
    for (const Parameter& parameter : run.parameters) {
        arguments.push_back(detail::as_argument(parameter.argument));
        if (parameter.info.direction) {
            // An array's memory is held as bytes.
            arguments.back().type.scalar = parameter.info.scalar_type;
        }
    }
    run.check(config, arguments);

    for (Parameter& parameter : run.parameters) {
        if (parameter.info.direction == Direction::out) {
            parameter.has_result = false;
            parameter.memory.fill_async(std::byte{0}, run.stream);
        }
    }
    run.start.record(run.stream);
    detail::launch_typed(detail::state_of(run.function), config, run.stream, arguments);
    run.stop.record(run.stream);
    const float milliseconds = Event::elapsed_ms(run.start, run.stop);
    for (Parameter& parameter : run.parameters) {
        parameter.has_result = true;
    }
    run.elapsed_ms = milliseconds;
    return milliseconds;
}

BufferView<std::byte> Execution::result_memory(ParameterKey key, const detail::HostElements& type) const {
    constexpr const char* caller = "Execution::result";
    const Parameter& parameter = state().parameters[position(key, caller)];
    if (parameter.info.direction.value_or(Direction::in) == Direction::in) {
        reject(caller, "parameter ", in_quotes(parameter.info.name), " is no array marked out or in_out");
    }
    check_type(parameter.info, type, caller);
    if (!parameter.has_result) {
        reject(caller, "no launch has written parameter ", in_quotes(parameter.info.name), " yet");
    }
    return parameter.memory;
}

void Execution::copy_value(ParameterKey key, const detail::HostElements& type, void* into) const {
    constexpr const char* caller = "Execution::value";
    const Parameter& parameter = state().parameters[position(key, caller)];
    if (parameter.info.kind != ArgumentKind::scalar && parameter.info.kind != ArgumentKind::structure) {
        reject(caller, "parameter ", in_quotes(parameter.info.name), " is no number or struct");
    }
    check_type(parameter.info, type, caller);
    std::memcpy(into, parameter.argument.data(), type.element_size);
}

} // namespace cushim
