#include "objects/launch/launch.hpp"
#include "objects/launch/module_state.hpp"
#include "status/reject.hpp"

#include <algorithm>

namespace cushim {
namespace detail {
namespace {

/// What the table answers for a function that the driver lacks. Older headers have no name for it.
[[maybe_unused]] bool needs_newer_driver(CUresult result) noexcept {
    return static_cast<int>(result) == 36;
}

/// The sizes alone. The driver tells their count only by failing a question about one more, which compute-sanitizer
/// reports as the app's error, so it is taken from `in_image` if there is one.
std::optional<Signature> ask_driver([[maybe_unused]] CUfunction function, [[maybe_unused]] const Signature* in_image) {
#if CUDA_VERSION >= 12040
    for (Signature sizes;;) {
        if (in_image != nullptr && sizes.size() == in_image->size()) {
            return sizes;
        }
        std::size_t offset = 0;
        std::size_t size = 0;
        const CUresult result = driver<&api::cuFuncGetParamInfo>(function, sizes.size(), &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE) {
            return sizes;
        }
        if (needs_newer_driver(result)) {
            break;
        }
        check(result, "cuFuncGetParamInfo");
        sizes.push_back({.type = {.size = size}});
    }
#endif
    return std::nullopt;
}

std::optional<std::vector<std::size_t>> sizes_in(const Signature& signature) {
    std::vector<std::size_t> sizes;
    for (const KernelParameter& parameter : signature) {
        if (parameter.type.size == 0) {
            return std::nullopt;
        }
        sizes.push_back(parameter.type.size);
    }
    return sizes;
}

[[noreturn]] void reject_ambiguous(std::string_view name_table, const std::string& name) {
    std::string overloads;
    for (const std::string& kernel : kernels_in(name_table)) {
        overloads += kernel.starts_with(name + '(') ? concat(" \"", printable(kernel), '"') : "";
    }
    reject("cushim::Module", "the name \"", printable(name), "\" fits more than one kernel or variable of the bundle: ",
           overloads.empty() ? "rename all but one" : "ask for one of", overloads);
}

} // namespace

ModuleState::~ModuleState() {
    for (const auto& bucket : functions_) {
        for (FunctionState* function = bucket; function != nullptr;) {
            delete std::exchange(function, function->next);
        }
    }
}

NamedSymbol ModuleState::look_up(std::string_view name) const {
    if (name.find('\0') != std::string_view::npos) {
        reject("cushim::Module", "the name \"", printable(name), "\" holds a NUL");
    }
    if (auto bundled = find_name(name_table, name)) {
        if (bundled->symbol.empty()) {
            reject_ambiguous(name_table, bundled->name);
        }
        return std::move(*bundled);
    }
    const std::string* lowered = binary ? binary->find_lowered_name(name) : nullptr;
    return {.symbol = lowered != nullptr ? *lowered : std::string{name}};
}

std::optional<std::vector<std::string>> ModuleState::kernel_names() const {
#if CUDA_VERSION >= 12040
    unsigned count = 0;
    const CUresult result = driver<&api::cuModuleGetFunctionCount>(&count, handle);
    if (!needs_newer_driver(result)) {
        check(result, "cuModuleGetFunctionCount");
        std::vector<CUfunction> functions(count);
        if (count != 0) {
            call_driver<&api::cuModuleEnumerateFunctions>(functions.data(), count, handle);
        }
        std::vector<std::string> names;
        for (CUfunction function : functions) {
            const char* name = nullptr;
            call_driver<&api::cuFuncGetName>(&name, function);
            names.emplace_back(name);
        }
        std::sort(names.begin(), names.end());
        return names;
    }
#endif
    return std::nullopt;
}

void ModuleState::reject_unknown(std::string_view name) const {
    std::string reason = concat("the module has no kernel named \"", printable(name), "\"");
    if (const auto names = name_table.empty() ? kernel_names() : kernels_in(name_table)) {
        reason += names->empty() ? "; it has no kernels" : "; it has ";
        for (const std::string& known : *names) {
            reason += concat(&known == names->data() ? "" : ", ", printable(known));
        }
        if (std::any_of(names->begin(), names->end(), [](const std::string& n) { return n.starts_with("_Z"); })) {
            reason += ". A kernel that is not extern \"C\" needs its mangled name, or a name expression when compiled";
        }
        if (!name_table.empty() && name.find('<') != std::string_view::npos) {
            reason +=
                ". A template's kernel is there if the source instantiates it or cushim-embed's --kernel names it";
        }
    }
    if (binary && !binary->lowered_names().empty()) {
        reason += ". Its name expressions are";
        for (const LoweredName& lowered : binary->lowered_names()) {
            reason += concat(" \"", lowered.expression, "\"");
        }
    }
    fail(CUDA_ERROR_NOT_FOUND, "Module::function", reason);
}

std::optional<Signature> ModuleState::find_signature(CUfunction function, const std::string& symbol) const {
    const auto known = signatures.find(symbol);
    const Signature* in_image = known != signatures.end() ? &known->second : nullptr;
    std::optional<Signature> signature = ask_driver(function, in_image);
    const auto learn = [&](const Signature& more) {
        if (signature) {
            refine(*signature, more);
        } else {
            signature = more;
        }
    };
    if (in_image != nullptr) {
        learn(*in_image);
    }
    if (const auto spelled = signature_in_symbol(symbol)) {
        learn(*spelled);
    }
    return signature;
}

std::unique_ptr<FunctionState> ModuleState::load_function(std::string_view name) {
    auto function = std::make_unique<FunctionState>();
    function->module = this;
    function->name = name;
    NamedSymbol named = look_up(name);
    function->launch_name.set(context(), quoted_kernel(name));
    const CUresult result = name.empty()
                                ? CUDA_ERROR_NOT_FOUND
                                : driver<&api::cuModuleGetFunction>(&function->handle, handle, named.symbol.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) {
        reject_unknown(name);
    }
    check(result, "cuModuleGetFunction");
    function->max_threads =
        static_cast<unsigned>(function_attribute(function->handle, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    function->signature = named.signature ? std::move(named.signature) : find_signature(function->handle, named.symbol);
    if (function->signature) {
        function->parameter_sizes = sizes_in(*function->signature);
    }
    return function;
}

FunctionState& ModuleState::function(std::string_view name) {
    auto& bucket = functions_[std::hash<std::string_view>{}(name) % functions_.size()];
    const auto find = [&] {
        FunctionState* known = bucket.load(std::memory_order_acquire);
        while (known != nullptr && known->name != name) {
            known = known->next;
        }
        return known;
    };
    if (FunctionState* known = find()) [[likely]] {
        return *known;
    }

    const CurrentContext scope{context()};
    const std::scoped_lock lock{mutex};
    if (FunctionState* known = find()) {
        return *known;
    }
    FunctionState* added = load_function(name).release();
    added->next = bucket.load(std::memory_order_relaxed);
    bucket.store(added, std::memory_order_release);
    return *added;
}

} // namespace detail

using detail::state_of;

Module Module::borrow(const Context& context, CUmodule handle, KeepAlive keep_alive) {
    return Module{
        detail::borrow_resource<detail::ModuleState>(context, handle, std::move(keep_alive), "Module::borrow")};
}

Device Module::device() const {
    return context().device();
}

const std::string& Module::info_log() const {
    return state_of(*this).info_log;
}

const std::string& Module::error_log() const {
    return state_of(*this).error_log;
}

float Module::load_time_ms() const {
    return state_of(*this).load_time_ms;
}

std::vector<std::string> Module::kernel_names() const {
    const detail::CurrentContext scope{context()};
    auto names = state_of(*this).kernel_names();
    if (!names) {
        detail::fail(CUDA_ERROR_NOT_SUPPORTED, "Module::kernel_names",
                     "listing kernels needs a driver and headers of CUDA 12.4 or later");
    }
    return std::move(*names);
}

Function Module::function(std::string_view name) const {
    return detail::Access::make<Function>(owner_, &state_of(*this).function(name));
}

detail::Span Module::find_global(std::string_view name) const {
    detail::ModuleState& state = state_of(*this);
    const detail::CurrentContext scope{state.context()};
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    const CUresult result =
        detail::driver<&api::cuModuleGetGlobal>(&address, &bytes, state.handle, state.look_up(name).symbol.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) {
        detail::fail(result, "Module::global", "the module has no variable named \"", detail::printable(name), "\"");
    }
    check(result, "cuModuleGetGlobal_v2");
    state.add_addresses(address, bytes);
    return {owner_, address, bytes};
}

Launch Module::launch(std::string_view name, const LaunchConfig& config, const Stream& stream,
                      std::span<const KernelArgument> arguments) const {
    return function(name).launch(config, stream, arguments);
}

Launch Module::launch(std::string_view name, const LaunchConfig& config, const Stream& stream,
                      std::initializer_list<KernelArgument> arguments) const {
    return launch(name, config, stream, std::span{arguments.begin(), arguments.size()});
}

Launch Module::launch_untyped(std::string_view name, const LaunchConfig& config, const Stream& stream,
                              detail::Arguments arguments) const {
    return detail::launch_untyped(state_of(*this).function(name), config, stream, arguments);
}

} // namespace cushim
