#include "platform/files.hpp"

#include <algorithm>

namespace cushim::platform {

std::string join(std::string_view folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    path += folder;
    if (!path.empty() && path_separators.find(path.back()) == std::string_view::npos) {
        path += path_separators.front();
    }
    path += name;
    return path;
}

std::string_view parent_of(std::string_view path) {
    const std::size_t last = path.find_last_of(path_separators);
    return last == std::string_view::npos ? std::string_view{} : path.substr(0, std::max<std::size_t>(last, 1));
}

std::string_view file_name_of(std::string_view path) {
    return path.substr(path.find_last_of(path_separators) + 1);
}

std::optional<std::string> File::read_all(std::uint64_t limit) const {
    if (!*this || size_ > limit) {
        return std::nullopt;
    }
    error_ = 0;
    std::string bytes(std::max<std::size_t>(static_cast<std::size_t>(size_) + 1, 512), '\0');
    std::size_t length = 0;
    while ((length += read(length, std::span{bytes}.subspan(length))) == bytes.size() && length <= limit) {
        bytes.resize(2 * bytes.size());
    }
    bytes.resize(length);
    return error_ == 0 && length <= limit ? std::optional{std::move(bytes)} : std::nullopt;
}

} // namespace cushim::platform
