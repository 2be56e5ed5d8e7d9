// Pieces that several diagnoses share.
#pragma once

#include "platform/machine.hpp"

#include <cushim/diagnosis.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cushim::detail {

using Values = std::initializer_list<std::string_view>;

/// The pattern with each {} replaced by the next value, made printable. No template, so that many texts stay small.
std::string substitute(std::string_view pattern, Values values);

/// A diagnosis whose remedy is filled in.
Diagnosis verdict(Cause cause, std::string_view summary, std::string_view remedy, Values values = {});

/// "12.4" for 12040.
std::string cuda_version_text(int version);

/// The first card that this kernel driver holds ("" for none), or null.
const platform::Card* card_held_by(const platform::Machine& machine, std::string_view driver);

bool has_card(const platform::Machine& machine);

unsigned count_nodes(const platform::Machine& machine, platform::DeviceNode::Role role, bool only_granted = false);

/// Whether the kernel module or a GPU's node is there. /dev/nvidiactl tells nothing: run by root, the driver library
/// makes it on any machine.
bool shows_gpu(const platform::Machine& machine);

/// Whether the bus was read and nothing at all points to an NVIDIA GPU.
bool surely_no_card(const platform::Machine& machine);

/// What to do about a card that nouveau or a virtual machine holds; empty if there is none.
std::string rival_driver_remedy(const platform::Machine& machine);

inline constexpr std::string_view no_card_remedy =
    "there is no NVIDIA card on the PCI bus, so use a machine that has one, or attach one to this virtual machine";
inline constexpr std::string_view give_container_gpu =
    "start the container with GPU access (docker run --gpus all, with the NVIDIA Container Toolkit on the host)";

} // namespace cushim::detail
