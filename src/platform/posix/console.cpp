#include "platform/console.hpp"

#include "platform/environment.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace cushim::platform {

std::vector<std::string> arguments(int count, char** values) {
    return {values + (count > 0 ? 1 : 0), values + count};
}

std::optional<Terminal> terminal(std::FILE* stream) {
    const int file = ::fileno(stream);
    if (::isatty(file) == 0) {
        return std::nullopt;
    }
    Terminal found{.colour = environment("TERM") != "dumb"};
    winsize size{};
    if (::ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        found.columns = size.ws_col;
    }
    return found;
}

} // namespace cushim::platform
