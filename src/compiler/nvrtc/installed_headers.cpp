#include "compiler/nvrtc/installed_headers.hpp"

#include "platform/std_path.hpp"
#include "platform/storage.hpp"

#include <algorithm>
#include <array>

namespace cushim::detail {
namespace {

/// One of the packages that NVIDIA splits the device headers into.
struct Package {
    /// A path that only this package installs.
    std::string_view marker;
    std::string_view wheel_12;
    std::string_view wheel;
    std::string_view conda;
    /// How its headers' names begin.
    std::array<std::string_view, 8> prefixes;
};

constexpr std::array<Package, 3> packages{{
    {"cuda_fp16.h",
     "nvidia-cuda-runtime-cu12",
     "nvidia-cuda-runtime",
     "cuda-cudart-dev",
     {"cuda_", "cuda.h", "cuComplex.h", "cooperative_groups", "mma.h", "vector_", "math_constants.h", "device_"}},
    {"cuda/std", "nvidia-cuda-cccl-cu12", "nvidia-cuda-cccl", "cuda-cccl", {"cuda/", "nv/", "cub/", "thrust/"}},
    {"crt/host_defines.h", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-crt", "cuda-crt", {"crt/"}},
}};

bool holds(const std::string& folder, const Package& package) {
    return platform::file_stamp((folder + '/').append(package.marker)).kind != platform::FileStamp::Kind::absent;
}

std::vector<std::string> layout_folders(const std::string& library) {
    const std::string folder{platform::parent_of(library)};
    const std::string prefix{platform::parent_of(folder)};
    const std::string above{platform::parent_of(prefix)};
    if (prefix.ends_with("/cuda_nvrtc")) {
        return {above + "/cuda_runtime/include", above + "/cuda_cccl/include", above + "/cuda_nvcc/include"};
    }
    // bin/x64 on Windows, and lib/x86_64-linux-gnu on Debian, are one level deeper than lib.
    const bool deep = prefix.ends_with("/bin") || prefix.ends_with("/lib");
    const std::string include = (deep ? above : prefix) + "/include";
    return {include, include + "/cccl", include + "/targets/x64", include + "/targets/x64/cccl"};
}

} // namespace

std::vector<std::string> installed_include_dirs(const std::string& library) {
    // Conda's lib/ holds links into the real tree. Other package managers link each part of one tree to its own store.
    const std::string given = platform::absolute_path(platform::as_path(library).lexically_normal());
    std::vector<std::string> best;
    std::size_t most = 0;
    for (const std::string& path : {platform::with_slashes(platform::real_path(library)), given}) {
        std::vector<std::string> found;
        std::array<bool, packages.size()> have{};
        for (const std::string& folder : layout_folders(path)) {
            const auto before = have;
            for (std::size_t i = 0; i < packages.size(); ++i) {
                have[i] = have[i] || holds(folder, packages[i]);
            }
            if (have != before) {
                found.push_back(folder);
            }
        }
        if (const auto count = static_cast<std::size_t>(std::count(have.begin(), have.end(), true)); count > most) {
            most = count;
            best = std::move(found);
        }
        if (most == packages.size()) {
            break;
        }
    }
    return best;
}

bool is_installed_header(std::string_view path, std::span<const std::string> installed_dirs) {
    return std::any_of(installed_dirs.begin(), installed_dirs.end(),
                       [&](const std::string& folder) { return path.starts_with(folder + '/'); });
}

std::string missing_header_advice(std::string_view log, const std::string& library,
                                  std::span<const std::string> installed_dirs, int major_version) {
    constexpr std::string_view message = "open source file \"";
    const std::size_t at = log.find(message);
    if (at == std::string_view::npos) {
        return "";
    }
    log.remove_prefix(at + message.size());
    const std::string header{log.substr(0, log.find('"'))};

    bool is_wanted = false;
    std::string wheels;
    std::string conda;
    for (const Package& package : packages) {
        if (std::any_of(installed_dirs.begin(), installed_dirs.end(),
                        [&](const std::string& folder) { return holds(folder, package); })) {
            continue;
        }
        for (const std::string_view prefix : package.prefixes) {
            is_wanted = is_wanted || (!prefix.empty() && header.starts_with(prefix));
        }
        wheels.append(" ").append(major_version == 12 ? package.wheel_12 : package.wheel);
        conda.append(" ").append(package.conda);
    }
    if (!is_wanted) {
        return "";
    }
    return header + " is a CUDA header that is not installed with " + library + ". Install the CUDA " +
           std::to_string(major_version) + " Toolkit, or add the headers beside that library with \"pip install" +
           wheels + "\" or \"conda install" + conda + "\", or name their folder in CompileOptions::include_dirs.";
}

} // namespace cushim::detail
