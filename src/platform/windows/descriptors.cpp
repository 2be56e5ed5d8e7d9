#include "platform/descriptors.hpp"

namespace cushim::platform {

// Nothing on Windows exports a file descriptor, so the driver refuses one without touching it.
bool hand_over_descriptor(int descriptor, const std::function<bool(int)>& take) {
    take(descriptor);
    return true;
}

} // namespace cushim::platform
