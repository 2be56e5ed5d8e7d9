// The throwing forms of init.hpp, apart so that a program without them links neither Error nor the diagnosis.
#include <cushim/init.hpp>

namespace cushim::detail {

void initialise_or_throw(const char* file, int line) {
    if (const CUresult result = initialise(); is_error(result)) {
        throw Error{Error{result, "cuInit", explain(), {file, line}}, ErrorKind::unavailable};
    }
}

void require_available(SourceLocation where) {
    ensure_init(where);
    if (!available()) {
        if (const CUresult fault = sticky_fault; is_error(fault)) {
            throw Error{fault, {}, {}, where};
        }
        int version = 0;
        const bool too_old = is_ok(api::cuDriverGetVersion(&version)) && version < oldest_driver;
        // CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, which older headers lack.
        constexpr auto needs_newer_driver = static_cast<CUresult>(36);
        throw Error{Error{too_old ? needs_newer_driver : CUDA_ERROR_NO_DEVICE, "cuInit", explain(), where},
                    ErrorKind::unavailable};
    }
}

} // namespace cushim::detail
