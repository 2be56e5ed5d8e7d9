#include "platform/storage.hpp"

#include <system_error>

namespace cushim::platform {

std::string File::error() const {
    return std::system_category().message(error_);
}

} // namespace cushim::platform
