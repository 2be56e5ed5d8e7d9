#pragma once

#include "fake/image.hpp"
#include "fake/memory.hpp"

namespace cushim::fake {

struct Function : Resource {
    static constexpr std::string_view kind = "function";
    [[nodiscard]] std::string details() const override { return " (" + info.name + ')'; }
    [[nodiscard]] std::size_t get(CUfunction_attribute which) const {
        return static_cast<std::size_t>(attributes.at(which));
    }

    Id module = 0;
    KernelDeclaration info{};
    std::map<int, int> attributes{};
};

[[nodiscard]] bool is_fill_kernel(const KernelDeclaration& kernel);
/// Makes `work` write what this launch of the fill kernel would.
void imitate_fill_kernel(Work& work, const Launch& launch);

/// How many blocks fit on one multiprocessor at once.
std::size_t resident_blocks(const Function& function, std::size_t threads, std::size_t dynamic_shared_bytes);
/// An attribute of the resource's device.
std::size_t device_limit(const Resource& resource, CUdevice_attribute which);

} // namespace cushim::fake
