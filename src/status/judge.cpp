// Why a driver that loaded does not work. cuInit has few results for many faults, so the machine's facts decide.
#include "status/judge.hpp"

#include "base/text.hpp"
#include "status/wording.hpp"

#include <cushim/init.hpp>

#include <charconv>

namespace cushim::detail {
namespace {

using platform::DeviceNode;
using platform::Machine;
using platform::System;
using Finding = std::optional<Diagnosis>;

constexpr std::string_view no_gpu = "the CUDA driver finds no GPU";
constexpr std::string_view cannot_start = "the CUDA driver cannot start";

std::string_view on_host(const Facts& facts) {
    return facts.machine.container ? " on the host" : "";
}

std::string_view system_log(const Facts& facts) {
    const bool windows = facts.machine.system == System::windows || facts.machine.system == System::wsl;
    return windows ? "Windows' Device Manager and Event Viewer" : "the kernel log (dmesg | grep NVRM)";
}

std::string failure(const Facts& facts) {
    const int result = facts.driver.result;
    return substitute("{} ({})", {ResultTraits<CUresult>::name(result), std::to_string(result)});
}

/// How many GPUs the process would have without CUDA_VISIBLE_DEVICES; 0 if that is unknown.
unsigned gpu_count(const Machine& machine) {
    const unsigned nodes = count_nodes(machine, DeviceNode::Role::gpu, true);
    return nodes == 0 && machine.cards ? static_cast<unsigned>(machine.cards->size()) : nodes;
}

/// The driver reads the list up to its first bad entry, so only that entry can hide every GPU.
enum class Selection { some, unknown_uuid, nothing };

Selection selection(const Facts& facts) {
    if (!facts.visible_devices) {
        return Selection::some;
    }
    const std::string_view value = trim(*facts.visible_devices);
    if (value.starts_with("GPU-") || value.starts_with("MIG-")) {
        return Selection::unknown_uuid;
    }
    unsigned first = 0;
    const bool number = std::from_chars(value.data(), value.data() + value.size(), first).ec == std::errc{};
    return number && (first == 0 || first < gpu_count(facts.machine)) ? Selection::some : Selection::nothing;
}

Diagnosis hidden(const Facts& facts, std::string_view problem) {
    const unsigned count = gpu_count(facts.machine);
    std::string range;
    if (count > 0) {
        range = count == 1 ? " (here only 0)" : substitute(" (here 0 to {})", {std::to_string(count - 1)});
    } else if (surely_no_card(facts.machine)) {
        range = ", though the PCI bus shows no NVIDIA card either";
    }
    return verdict(Cause::devices_hidden, "every GPU is hidden",
                   "CUDA_VISIBLE_DEVICES=\"{}\" {}, so unset it or set it to the numbers of the GPUs to use{}",
                   {facts.visible_devices.value_or(""), problem, range});
}

Finding check_permission(const Facts& facts) {
    const bool some_gpu = count_nodes(facts.machine, DeviceNode::Role::gpu, true) > 0;
    for (const DeviceNode& node : facts.machine.nodes) {
        // Schedulers keep each job from the other jobs' GPUs, which is no fault.
        if (node.access == DeviceNode::Access::granted || (node.role == DeviceNode::Role::gpu && some_gpu)) {
            continue;
        }
        return verdict(Cause::no_permission, "this process may not use the GPU",
                       node.access == DeviceNode::Access::blocked
                           ? "its cgroup or sandbox blocks {}, so ask for a GPU for this job or service (Slurm's "
                             "--gpus, systemd's DeviceAllow=), or create the container again if it had one before"
                           : "this user may not read and write {}, so join the group that owns it (often video) and "
                             "log in again, or allow it in SELinux or AppArmor",
                       {node.path});
    }
    return std::nullopt;
}

/// Whether release a, such as "580.65.06", comes before release b.
bool is_older(std::string_view a, std::string_view b) {
    const auto left = split(a, '.');
    const auto right = split(b, '.');
    for (std::size_t i = 0; i < left.size() && i < right.size(); ++i) {
        if (left[i] != right[i]) {
            return left[i].size() != right[i].size() ? left[i].size() < right[i].size() : left[i] < right[i];
        }
    }
    return false;
}

bool is_compat(const Facts& facts) {
    for (const std::string* path : {&facts.library.path, &facts.library_file}) {
        if (path->find("/compat/") != std::string::npos || path->find("/cuda-compat") != std::string::npos) {
            return true;
        }
    }
    return false;
}

Diagnosis mismatch(const Facts& facts) {
    const LibraryReport& library = facts.library;
    const std::string& module = facts.machine.module_release;
    std::string cure;
    if (facts.machine.system == System::windows) {
        cure = "restart Windows, and reinstall the driver if that does not help";
    } else if (is_compat(facts)) {
        cure = "take this compat folder off the library path or remove the cuda-compat package (it serves only "
               "data-centre GPUs on an older module), or upgrade the driver and reboot";
    } else if (!library.pinned_by.empty()) {
        cure = substitute("remove the path in {}, or reboot if the driver was just upgraded", {library.pinned_by});
    } else if (facts.machine.container) {
        cure = "take this library, or the compat folder that the image brings, off the library path to get the host's, "
               "or reboot the host if its driver was just upgraded";
    } else if (is_older(facts.library_release, module)) {
        cure =
            "remove this leftover library or install the module's release, and reboot if the driver was just changed";
    } else {
        cure = "reboot to load the module that came with it, and reinstall the driver if that does not help";
    }
    const std::string release = facts.library_release.empty()
                                    ? substitute("the one for CUDA {}", {cuda_version_text(facts.driver.version)})
                                    : facts.library_release;
    return verdict(Cause::driver_mismatch, "the CUDA driver library does not match the kernel module",
                   "{} (found through {}) is {} but the module is {}, so {}",
                   {library.path, library.source, release, module.empty() ? "another release" : module, cure});
}

Finding check_wsl_library(const Facts& facts) {
    // WSL's own library has no release in its name.
    if (facts.machine.system != System::wsl || facts.library_release.empty()) {
        return std::nullopt;
    }
    return verdict(Cause::driver_mismatch, "a Linux driver is in use under WSL",
                   "{} (found through {}) is release {} for a Linux kernel module, so remove it and use the library "
                   "in /usr/lib/wsl/lib, which comes with NVIDIA's driver for Windows",
                   {facts.library.path, facts.library.source, facts.library_release});
}

Finding check_kernel_module(const Facts& facts) {
    const Machine& machine = facts.machine;
    if (machine.system != System::native_linux || !has_card(machine) || card_held_by(machine, "nvidia") != nullptr) {
        return std::nullopt;
    }
    constexpr std::string_view summary = "NVIDIA's kernel module does not drive the card";
    if (const std::string rival = rival_driver_remedy(machine); !rival.empty()) {
        return verdict(Cause::no_kernel_module, summary, "{}", {rival});
    }
    const platform::Card* card = card_held_by(machine, "");
    if (card == nullptr || !machine.module_release.empty()) {
        return std::nullopt;
    }
    return verdict(Cause::no_kernel_module, summary,
                   "the NVIDIA card at {} has no kernel driver, so run sudo modprobe nvidia{}, and if that fails, "
                   "rebuild the module for this kernel (dkms autoinstall) or sign it for Secure Boot",
                   {card->address, on_host(facts)});
}

/// Faults that show as any of several results.
Finding check_machine(const Facts& facts) {
    for (const auto check : {check_wsl_library, check_kernel_module, check_permission}) {
        if (Finding finding = check(facts)) {
            return finding;
        }
    }
    const std::string& module = facts.machine.module_release;
    const std::string& library = facts.library_release;
    // A compat library is meant to be newer than the module.
    if (!module.empty() && !library.empty() && library != module && !(is_compat(facts) && is_older(module, library))) {
        return mismatch(facts);
    }
    return std::nullopt;
}

Diagnosis judge_no_device(const Facts& facts) {
    const Machine& machine = facts.machine;
    const Selection selected = selection(facts);
    if (selected == Selection::nothing) {
        return hidden(facts, trim(facts.visible_devices.value_or("")).empty() ? "is empty" : "names no GPU");
    }
    if (Finding finding = check_machine(facts)) {
        return *finding;
    }
    if (selected == Selection::unknown_uuid) {
        return hidden(facts, "matches no UUID that nvidia-smi -L lists");
    }
    if (surely_no_card(machine)) {
        return verdict(Cause::no_device, no_gpu, no_card_remedy);
    }
    if (machine.system == System::wsl) {
        return verdict(Cause::no_device, no_gpu,
                       "WSL passes no NVIDIA card on, so update NVIDIA's driver in Windows, run wsl --update and "
                       "restart WSL 2");
    }
    if (machine.system == System::native_linux && count_nodes(machine, DeviceNode::Role::gpu) == 0) {
        return verdict(Cause::no_device, no_gpu, "{}there is no /dev/nvidia0, so {}",
                       {has_card(machine) ? "there is an NVIDIA card but " : "",
                        machine.container ? give_container_gpu
                                          : "run sudo nvidia-modprobe -u -c 0, or let this service or sandbox see "
                                            "/dev/nvidia* (systemd's PrivateDevices=no)"});
    }
    return verdict(Cause::no_device, no_gpu,
                   "look in {} for a card that failed to start or that this driver does not support, and create an "
                   "instance if the GPU is in MIG mode",
                   {system_log(facts)});
}

Diagnosis judge_out_of_memory(const Facts& facts) {
    constexpr std::string_view summary = "the CUDA driver could not reserve its memory";
    if (facts.machine.address_sanitizer && facts.sanitizer_options.find("protect_shadow_gap=0") == std::string::npos) {
        return verdict(Cause::out_of_memory, summary,
                       "AddressSanitizer guards the addresses that it needs, so set ASAN_OPTIONS=protect_shadow_gap=0");
    }
    if (facts.machine.address_space_limit != 0) {
        return verdict(Cause::out_of_memory, summary,
                       "the address space is limited to {} MiB and the driver reserves more than the machine's memory, "
                       "so lift the limit (ulimit -v unlimited)",
                       {std::to_string(facts.machine.address_space_limit >> 20U)});
    }
    return verdict(Cause::out_of_memory, summary,
                   "free host and GPU memory (nvidia-smi lists who holds it); a program built with AddressSanitizer "
                   "also needs ASAN_OPTIONS=protect_shadow_gap=0");
}

Diagnosis judge_other_failure(const Facts& facts) {
    if (Finding finding = check_machine(facts)) {
        return *finding;
    }
    const Machine& machine = facts.machine;
    const int result = facts.driver.result;
    if (result == CUDA_ERROR_OPERATING_SYSTEM) {
        return verdict(Cause::sandboxed, "the system refused a call that the CUDA driver needs",
                       "{}, so let the sandbox allow /dev/nvidia*, Unix sockets, memfd_create and writing to "
                       "/proc/self/task (docker run --security-opt seccomp=unconfined is a quick test)",
                       {machine.seccomp ? "this process runs under a seccomp filter"
                                        : "that is usually the work of AppArmor, Landlock or systemd's hardening"});
    }
    if (result == CUDA_ERROR_UNKNOWN && machine.system == System::native_linux) {
        if (count_nodes(machine, DeviceNode::Role::uvm) == 0) {
            return verdict(Cause::no_uvm, cannot_start,
                           "/dev/nvidia-uvm is missing, so run sudo nvidia-modprobe -u -c 0{}",
                           {machine.container ? " on the host and create the container again" : ""});
        }
        return verdict(Cause::init_failed, cannot_start,
                       "it reports {}, as it often does after a suspend, so stop every CUDA program and run sudo "
                       "modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm{}, or reboot",
                       {failure(facts), on_host(facts)});
    }
    return verdict(Cause::init_failed, cannot_start, "it reports {}, so see what nvidia-smi and {} say, and reboot",
                   {failure(facts), system_log(facts)});
}

Diagnosis judge_initialised(const Facts& facts) {
    const DriverFacts& driver = facts.driver;
    const std::string version = cuda_version_text(driver.version);
    if (driver.version < oldest_driver) {
        return verdict(Cause::driver_too_old, "the CUDA driver is too old",
                       "{} runs CUDA {} and {} is needed, so upgrade NVIDIA's driver{} to release 525 or later",
                       {facts.library.path, version, cuda_version_text(oldest_driver),
                        facts.machine.system == System::wsl ? " in Windows" : on_host(facts)});
    }
    if (driver.device_count <= 0) {
        return judge_no_device(facts);
    }
    const std::string others =
        driver.device_count > 1 ? substitute(" and {} more", {std::to_string(driver.device_count - 1)}) : "";
    return {
        Cause::ok,
        substitute("using CUDA {} on {}{} through {}",
                   {version, driver.first_device.empty() ? "a GPU" : driver.first_device, others, facts.library.path}),
        {}};
}

} // namespace

Diagnosis judge(const Facts& facts) {
    const Descriptor& driver = descriptor_of(LibraryId::cuda);
    if (facts.lost_call) {
        return judge_lost_call(driver, *facts.lost_call);
    }
    if (!facts.library.loaded) {
        return judge_library(driver, facts.library, facts.machine);
    }
    switch (facts.driver.result) {
    case CUDA_SUCCESS:
        return judge_initialised(facts);
    case CUDA_ERROR_NOT_INITIALIZED:
        if (!facts.may_have_forked) {
            return judge_other_failure(facts);
        }
        return verdict(Cause::forked, "CUDA does not work in a process that was forked after the driver started",
                       "fork before the first CUDA call, or start workers with exec (Python's spawn method); if "
                       "nothing forked, look in {}",
                       {system_log(facts)});
    case CUDA_ERROR_STUB_LIBRARY: {
        const Candidate stub{facts.library.path, facts.library.source, Fate::stub};
        return judge_library(driver, {.pinned_by = facts.library.pinned_by, .candidates = {stub}}, facts.machine);
    }
    case CUDA_ERROR_OUT_OF_MEMORY:
        return judge_out_of_memory(facts);
    case CUDA_ERROR_NO_DEVICE:
        return judge_no_device(facts);
    case CUDA_ERROR_INVALID_DEVICE:
        return facts.visible_devices ? hidden(facts, "repeats a GPU or is otherwise invalid")
                                     : judge_other_failure(facts);
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return verdict(
            Cause::fabric_not_ready, "the GPUs' NVLink fabric is not ready",
            "install the fabric manager of the driver's exact release{}{}, start it{} (sudo systemctl "
            "enable --now nvidia-fabricmanager) and wait until it is up",
            {facts.machine.module_release.empty() ? "" : ", ", facts.machine.module_release, on_host(facts)});
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return check_wsl_library(facts).value_or(mismatch(facts));
    case CUDA_ERROR_MPS_CONNECTION_FAILED:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
    case CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED:
        return verdict(Cause::mps_unavailable, "the Multi-Process Service does not take this process",
                       "the driver reports {}, so check CUDA_MPS_PIPE_DIRECTORY, run fewer clients, or restart "
                       "nvidia-cuda-mps-control as this user",
                       {failure(facts)});
    default:
        return judge_other_failure(facts);
    }
}

} // namespace cushim::detail
