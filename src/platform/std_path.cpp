#include "platform/std_path.hpp"

#include <algorithm>

namespace cushim::platform {

std::filesystem::path as_path(std::string_view text) {
    return std::u8string{text.begin(), text.end()};
}

std::string as_text(const std::filesystem::path& path) {
    const std::u8string text = path.u8string();
    return {text.begin(), text.end()};
}

// generic_u8string() would make one slash of the two that begin a network path.
std::string with_slashes(std::string path) {
    std::replace(path.begin(), path.end(), path_separators.front(), '/');
    return path;
}

std::string absolute_path(const std::filesystem::path& path) {
    std::string text = with_slashes(absolute(path.empty() ? "." : as_text(path)));
    while (text.size() > 1 && (text.ends_with('/') || text.ends_with("/."))) {
        text.pop_back();
    }
    return text;
}

} // namespace cushim::platform
