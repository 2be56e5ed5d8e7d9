#include "status/wording.hpp"

#include "base/text.hpp"
#include "status/judge.hpp"

#include <iterator>

namespace cushim {

const char* name(Cause cause) noexcept {
    static constexpr const char* names[] = {// NOLINT(modernize-avoid-c-arrays)
                                            "ok",
                                            "disabled",
                                            "no-driver",
                                            "stub-driver",
                                            "damaged-library",
                                            "missing-dependency",
                                            "driver-too-old",
                                            "driver-mismatch",
                                            "no-device",
                                            "devices-hidden",
                                            "no-permission",
                                            "driver-hung",
                                            "driver-crashed",
                                            "forked",
                                            "init-failed",
                                            "no-kernel-module",
                                            "no-uvm",
                                            "fabric-not-ready",
                                            "sandboxed",
                                            "out-of-memory",
                                            "mps-unavailable",
                                            "self-test-failed",
                                            "device-fault"};
    static_assert(std::size(names) == static_cast<std::size_t>(Cause::device_fault) + 1);
    const auto index = static_cast<std::size_t>(cause);
    return index < std::size(names) ? names[index] : "unrecognized cause";
}

namespace detail {

std::string substitute(std::string_view pattern, Values values) {
    std::string text;
    for (const std::string_view value : values) {
        const std::size_t gap = pattern.find("{}");
        if (gap == std::string_view::npos) {
            break;
        }
        text.append(pattern.substr(0, gap)).append(value);
        pattern.remove_prefix(gap + 2);
    }
    return printable(text.append(pattern));
}

Diagnosis verdict(Cause cause, std::string_view summary, std::string_view remedy, Values values) {
    return {cause, std::string{summary}, substitute(remedy, values)};
}

std::string sentence(const Diagnosis& diagnosis) {
    std::string text =
        substitute("{}{}{}.", {diagnosis.summary, diagnosis.remedy.empty() ? "" : ": ", diagnosis.remedy});
    // A name such as cuBLAS keeps its spelling.
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
    if (end > 0 && text[end] == ' ') {
        text.front() = static_cast<char>(text.front() - 'a' + 'A');
    }
    return text;
}

std::string cuda_version_text(int version) {
    return substitute("{}.{}", {std::to_string(version / 1000), std::to_string(version % 1000 / 10)});
}

const platform::Card* card_held_by(const platform::Machine& machine, std::string_view driver) {
    if (machine.cards) {
        for (const platform::Card& card : *machine.cards) {
            if (card.driver == driver) {
                return &card;
            }
        }
    }
    return nullptr;
}

bool has_card(const platform::Machine& machine) {
    return machine.cards && !machine.cards->empty();
}

unsigned count_nodes(const platform::Machine& machine, platform::DeviceNode::Role role, bool only_granted) {
    unsigned count = 0;
    for (const platform::DeviceNode& node : machine.nodes) {
        count += node.role == role && (!only_granted || node.access == platform::DeviceNode::Access::granted) ? 1 : 0;
    }
    return count;
}

bool shows_gpu(const platform::Machine& machine) {
    return !machine.module_release.empty() || count_nodes(machine, platform::DeviceNode::Role::gpu) > 0;
}

bool surely_no_card(const platform::Machine& machine) {
    // The GPUs of WSL and Jetson are not on the bus, and a sandbox may show their nodes but an empty bus.
    const bool on_bus = machine.system == platform::System::native_linux || machine.system == platform::System::windows;
    return on_bus && machine.cards && machine.cards->empty() && !shows_gpu(machine);
}

std::string rival_driver_remedy(const platform::Machine& machine) {
    if (card_held_by(machine, "nvidia") != nullptr) {
        return {};
    }
    const std::string_view where = machine.container ? " on the host" : "";
    for (const char* driver : {"nouveau", "NovaCore", "nova-core"}) {
        if (const platform::Card* card = card_held_by(machine, driver)) {
            return substitute("the NVIDIA card at {} is driven by {}, which has no CUDA, so install NVIDIA's driver{}, "
                              "blacklist the other, rebuild the initramfs and reboot",
                              {card->address, driver, where});
        }
    }
    for (const char* driver : {"vfio-pci", "pci-stub"}) {
        if (const platform::Card* card = card_held_by(machine, driver)) {
            return substitute(
                "the NVIDIA card at {} is reserved for virtual machines by {}, so run inside one, or bind the "
                "card to NVIDIA's driver{}",
                {card->address, driver, where});
        }
    }
    return {};
}

} // namespace detail
} // namespace cushim
