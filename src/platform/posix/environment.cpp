#include "platform/environment.hpp"

#include <cstdlib>

namespace cushim::platform {

std::optional<std::string> environment(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

} // namespace cushim::platform
