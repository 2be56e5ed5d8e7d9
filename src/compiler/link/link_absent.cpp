// Takes the place of link.cpp where nvJitLink's header is not installed.
#include <cushim/compile.hpp>

namespace cushim {

Binary link(std::span<const Binary> /*inputs*/, const LinkOptions& /*options*/) {
    throw Error{
        Error{CUDA_ERROR_NOT_SUPPORTED, "link",
              "cushim was built without nvJitLink.h: install it (the CUDA Toolkit or the nvidia-nvjitlink Python "
              "package), keep nvjitlink in the libraries option, and build again"},
        ErrorKind::unavailable};
}

} // namespace cushim
