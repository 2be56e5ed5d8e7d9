// The way in to the CPU device.
#include "cpu/device/entry.hpp"
#include "cpu/device/module.hpp"

#include <cushim/cpu.hpp>
#include <cushim/detail/owner.hpp>
#include <cushim/init.hpp>

#include <array>
#include <cstdio>

namespace cushim {
namespace detail::cpu {
namespace {

/// The thread's last failure. A destructor would keep a plugin from unloading.
struct LastFailure {
    CUresult result{};
    std::array<char, 2048> reason{};
};
constinit thread_local LastFailure last_failure{};

CUresult note_failure(CUresult result, const char* reason, const char* more = "") noexcept {
    last_failure.result = result;
    static_cast<void>(std::snprintf(last_failure.reason.data(), last_failure.reason.size(), "%s%s", reason, more));
    return result;
}

constexpr Backend backend{
    .take_reason =
        [](int result) {
            const bool is_last = result == last_failure.result;
            last_failure.result = CUDA_SUCCESS;
            return std::string{is_last ? last_failure.reason.data() : ""};
        },
    .lack =
        [](const char* function) noexcept {
            return note_failure(CUDA_ERROR_NOT_SUPPORTED, "this needs a GPU: the CPU device has no ", function);
        },
    .load_bundle = &load_bundle,
};

} // namespace

CUresult result_of_exception() noexcept {
    try {
        throw;
    } catch (const Refusal& refusal) {
        return note_failure(refusal.result, refusal.reason.c_str());
    } catch (const std::bad_alloc&) {
        return note_failure(CUDA_ERROR_OUT_OF_MEMORY, "");
    } catch (const std::exception& error) {
        return note_failure(CUDA_ERROR_UNKNOWN, error.what());
    }
}

} // namespace detail::cpu

Device cpu_device() {
    using namespace detail::cpu;
    static const Device device = [] {
        for (const auto provide_some :
             {provide_device, provide_contexts, provide_streams, provide_events, provide_captures, provide_memory,
              provide_pools, provide_copies, provide_arrays, provide_modules, provide_graphs}) {
            provide_some();
        }
        return detail::Access::make<Device>(backend);
    }();
    return device;
}

Device gpu_or_cpu() {
    return available() ? Device{0} : cpu_device();
}

Device gpu_or_cpu(const Bundle& bundle) {
    return available() && bundle.runs_on(Device{0}.arch()) ? Device{0} : cpu_device();
}

} // namespace cushim
