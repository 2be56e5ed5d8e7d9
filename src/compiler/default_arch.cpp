#include "compiler/default_arch.hpp"

#include <cushim/device.hpp>
#include <cushim/init.hpp>

#include "base/text.hpp"

namespace cushim::detail {

Arch default_arch(const char* function, const char* options_type) {
    if (available()) {
        return Device{0}.arch();
    }
    const CUresult result = try_ensure_init();
    throw Error{is_ok(result) ? CUDA_ERROR_NO_DEVICE : result, function,
                concat(options_type, "::arch is not set, and there is no device to take it from. ", explain())};
}

} // namespace cushim::detail
