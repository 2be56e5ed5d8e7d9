#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cushim::fake {

struct Parameter {
    std::size_t offset = 0;
    std::size_t size = 0;
};

struct KernelInfo {
    std::string name{};
    std::vector<Parameter> parameters{};
    std::size_t shared_bytes = 0;
    std::size_t most_threads = 0; ///< 0 if the kernel sets no bound.
    std::array<int, 3> cluster{}; ///< Its __cluster_dims__, if it has them and is PTX.
};

struct GlobalInfo {
    std::string name{};
    std::size_t size = 0;
    std::vector<std::byte> initial{}; ///< The rest is zero.
};

/// What a module declares. Nothing of its code is read.
struct Image {
    std::vector<KernelInfo> kernels{};
    std::vector<GlobalInfo> globals{};
    int arch = 0; ///< 90 for sm_90.
    bool is_ptx = false;
};

struct BadImage {
    CUresult result;
    std::string log{};
};

// These throw BadImage.
Image read_ptx(std::string_view text);
/// Reads PTX, a CUBIN or an uncompressed fatbin, for a device of this architecture.
Image read_image(std::string_view bytes, int arch);
/// The bytes of an image that is given by its start alone. Like the real driver, this trusts the headers.
std::string_view measure_image(const void* start);

} // namespace cushim::fake
