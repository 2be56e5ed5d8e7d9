#include "platform/scratch_file.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace cushim::platform {

ScratchFile::ScratchFile() {
    // Writing past this limit raises SIGXFSZ, which ends the process.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < rlim_t{256} << 20U) {
        return;
    }
    descriptor_ = memfd_create("cushim", MFD_CLOEXEC);
    if (descriptor_ >= 0) {
        path_ = "/proc/self/fd/" + std::to_string(descriptor_);
    }
}

ScratchFile::~ScratchFile() {
    if (descriptor_ >= 0) {
        close(descriptor_);
    }
}

} // namespace cushim::platform
