#include "image/bundle_choice.hpp"
#include "image/declarations.hpp"
#include "image/load_failure.hpp"
#include "image/vet.hpp"
#include "objects/launch/module_state.hpp"
#include "platform/std_path.hpp"
#include "status/reject.hpp"

#include <cushim/detail/cpu_code.hpp>

#include <chrono>

namespace cushim {
namespace detail {
namespace {

/// The driver's option lists, and the logs that it writes to.
class Jit {
public:
    Jit(const JitOptions& options, const char* call, bool wants_logs) {
        if (options.optimization_level > 4U) {
            reject(call, "optimization_level is ", *options.optimization_level, ", and must be 0 to 4");
        }
        if (options.threads_per_block && options.target) {
            reject(call, "threads_per_block and target cannot be given together");
        }
        if (wants_logs || options.verbose) {
            info_ = add_log(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
            errors_ = add_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
        }
        add(CU_JIT_MAX_REGISTERS, options.max_registers);
        add(CU_JIT_THREADS_PER_BLOCK, options.threads_per_block);
        add(CU_JIT_OPTIMIZATION_LEVEL, options.optimization_level);
        add(CU_JIT_FALLBACK_STRATEGY, options.fallback);
        if (options.target) {
            add(CU_JIT_TARGET, target_number(*options.target));
        }
        if (options.line_info) {
            add(CU_JIT_GENERATE_LINE_INFO, 1U);
        }
        if (options.debug_info) {
            add(CU_JIT_GENERATE_DEBUG_INFO, 1U);
        }
        if (options.verbose) {
            add(CU_JIT_LOG_VERBOSE, 1U);
        }
    }

    CUresult load(CUmodule& module, const char* image) noexcept {
        return driver<&api::cuModuleLoadDataEx>(&module, image, static_cast<unsigned>(keys_.size()), keys_.data(),
                                                values_.data());
    }

    [[nodiscard]] std::string info_log() const { return info_ ? info_.get() : ""; }
    [[nodiscard]] std::string error_log() const { return errors_ ? errors_.get() : ""; }

private:
    using Log = std::unique_ptr<char[]>; // NOLINT(modernize-avoid-c-arrays)

    static unsigned target_number(const Arch& arch) noexcept {
        const auto number = static_cast<unsigned>(arch.number());
        if (arch.features() == Arch::Features::baseline) {
            return number;
        }
        // Headers before 12.9 do not name the base for families, which is twice the other.
        return number + CU_COMPUTE_ACCELERATED_TARGET_BASE * (arch.features() == Arch::Features::family ? 2U : 1U);
    }

    void add(CUjit_option key, std::optional<std::uintptr_t> value) {
        if (value) {
            keys_.push_back(key);
            values_.push_back(reinterpret_cast<void*>(*value)); // NOLINT(performance-no-int-to-ptr)
        }
    }

    Log add_log(CUjit_option buffer_key, CUjit_option size_key) {
        constexpr std::size_t size = 64 << 10;
        // Left uninitialised: most loads write no log, and touching the pages would cost as much as loading a CUBIN.
        Log log{new char[size]};
        log[0] = '\0';
        log[size - 1] = '\0';
        add(buffer_key, reinterpret_cast<std::uintptr_t>(log.get()));
        add(size_key, size - 1);
        return log;
    }

    std::vector<CUjit_option> keys_;
    std::vector<void*> values_;
    Log info_;
    Log errors_;
};

/// A NUL must follow the code. Where the driver refuses it, `refusal(result)` starts the error's text.
template <class Refusal>
std::shared_ptr<ModuleState> load_code(const Context& context, std::string_view code, Jit jit, const Refusal& refusal) {
    const CurrentContext scope{context};
    auto state = make_resource<ModuleState>(context);
    const auto start = std::chrono::steady_clock::now();
    state->context().allocating([&] {
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
        if (const CUresult result = jit.load(state->handle, code.data())) {
            const std::string log{trim(jit.error_log())};
            fail(result, "cuModuleLoadDataEx", refusal(result), log.empty() ? "" : ". The compiler's log:\n", log);
        }
    });
    state->own<&api::cuModuleUnload>(Freeing::when_idle, code.size());
    // A fatbin may be compressed, and a large image is not worth searching.
    if (is_fatbin(code) || code.size() > std::size_t{1} << 20U || code.find("vprintf") != std::string_view::npos) {
        state->context().may_print = true;
    }
    state->load_time_ms = std::chrono::duration<float, std::milli>{std::chrono::steady_clock::now() - start}.count();
    state->info_log = jit.info_log();
    state->error_log = jit.error_log();
    return state;
}

std::shared_ptr<ModuleState> load_module(const Context& context, std::string_view bytes, std::string_view subject,
                                         const JitOptions& options, const char* call, const Binary* binary = nullptr) {
    require_gpu(context.device(), call, "way to run PTX or a CUBIN; it loads a bundle from cushim-embed --cpu");
    VettedImage image = vet_image(bytes, subject, call);
    auto state = load_code(context, image.bytes, {options, call, true}, [&](CUresult result) {
        return concat(subject, ' ', explain_load_failure(result, image.bytes, binary));
    });
    state->signatures = std::move(image.signatures);
    return state;
}

std::shared_ptr<ModuleState> load_host_code(const Context& context, const Bundle& bundle, const Backend& backend) {
    const CurrentContext scope{context};
    auto state = make_resource<ModuleState>(context);
    state->context().allocating([&] { check(backend.load_bundle(&state->handle, &bundle), "Module::load"); });
    state->own<&api::cuModuleUnload>(Freeing::after_fence);
    state->name_table = bundle.cpu_code()->name_table;
    return state;
}

/// cushim-embed has vetted the images.
std::shared_ptr<ModuleState> load_bundle(const Context& context, const Bundle& bundle, const JitOptions& options) {
    if (const Backend* backend = backend_of(context.device())) {
        return load_host_code(context, bundle, *backend);
    }
    const Arch gpu = context.device().arch();
    std::exception_ptr first_refusal;
    for (const BundleImage* image = nullptr; (image = best_image(bundle, gpu, image)) != nullptr;) {
        try {
            // Nothing is compiled for a CUBIN, and in a new process each page of the logs would be a page fault.
            Jit jit{options, "Module::load", image->kind == BinaryKind::ptx};
            auto state = load_code(context, image->code, std::move(jit), [&](CUresult result) {
                return concat(subject(bundle), ' ', explain_load_failure(result, image->code));
            });
            state->name_table = image->name_table;
            if (const cpu::Code* code = bundle.cpu_code()) {
                code->loaded_by_driver(*code, state->handle);
            }
            return state;
        } catch (const Error& error) {
            // Only the driver knows that a Jetson takes no desktop's CUBIN, or that CUDA_FORCE_PTX_JIT is in force.
            if (error.code() != CUDA_ERROR_NO_BINARY_FOR_GPU) {
                throw;
            }
            first_refusal = first_refusal ? first_refusal : std::current_exception();
        }
    }
    if (first_refusal) {
        std::rethrow_exception(first_refusal);
    }
    reject_gpu(bundle, gpu, context.device().name());
}

std::string read_module_file(const std::string& path, std::string_view subject) {
    if (path.find('\0') != std::string::npos) {
        reject("Module::load_file", "the path ", subject, " holds a NUL");
    }
    using Status = platform::File::Status;
    const platform::File file{path};
    const Status status = file.status();
    if (status == Status::open) {
        check_image_size(file.size(), subject, "Module::load_file");
        if (auto bytes = file.read_all(file.size())) {
            return std::move(*bytes);
        }
    }
    const char* problem = status == Status::not_a_file ? " is not a file" : " cannot be read";
    if (status == Status::absent || status == Status::dangling_link) {
        problem = " does not exist";
    }
    fail(CUDA_ERROR_FILE_NOT_FOUND, "Module::load_file", subject, problem);
}

} // namespace
} // namespace detail

Module Module::load(const Context& context, const ModuleImage& image, const JitOptions& options) {
    const Binary* binary = image.binary_;
    if (binary != nullptr && binary->kind() != BinaryKind::cubin && binary->kind() != BinaryKind::ptx) {
        detail::fail(CUDA_ERROR_INVALID_IMAGE, "Module::load", "the Binary is ", name(binary->kind()),
                     ", and only a CUBIN or PTX can be loaded");
    }
    const auto state = detail::load_module(context, image.bytes_, "the image", options, "Module::load", binary);
    if (binary != nullptr) {
        detail::add_declared_types(state->signatures, *binary);
        if (!binary->lowered_names().empty()) {
            state->binary = *binary;
        }
    }
    return Module{state};
}

Module Module::load_file(const Context& context, const std::filesystem::path& path, const JitOptions& options) {
    const std::string file = platform::as_text(path);
    const std::string subject = detail::concat("\"", detail::printable(file), "\"");
    const std::string bytes = detail::read_module_file(file, subject);
    return Module{detail::load_module(context, bytes, subject, options, "Module::load_file")};
}

Module Module::load(const Context& context, const Bundle& bundle, const JitOptions& options) {
    return Module{detail::load_bundle(context, bundle, options)};
}

Module Module::load(int device, const Bundle& bundle, const JitOptions& options) {
    return load(Context{Device{device}}, bundle, options);
}

Module Module::load(int device, const ModuleImage& image, const JitOptions& options) {
    return load(Context{Device{device}}, image, options);
}

Module Module::load_file(int device, const std::filesystem::path& path, const JitOptions& options) {
    return load_file(Context{Device{device}}, path, options);
}

} // namespace cushim
