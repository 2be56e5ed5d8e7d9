#include "compiler/cache/settings.hpp"

#include "base/text.hpp"
#include "platform/environment.hpp"
#include "platform/std_path.hpp"
#include "platform/storage.hpp"

#include <algorithm>
#include <optional>

namespace cushim::detail {
namespace {

constexpr std::uint64_t megabyte = std::uint64_t{1} << 20U;
constexpr std::uint64_t default_megabytes = 1024;

/// Reads "512" or "0.5" whatever the locale.
std::optional<std::uint64_t> megabytes_as_bytes(std::string_view text) {
    double value = 0;
    double scale = 1;
    const std::size_t point = text.find('.');
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (i == point && text.size() > 1) {
            continue;
        }
        if (!is_digit(text[i]) || i > 30) {
            return std::nullopt;
        }
        value = value * 10 + (text[i] - '0');
        scale *= i > point ? 10 : 1;
    }
    return static_cast<std::uint64_t>(std::min(value / scale, 1e12) * megabyte);
}

std::string setting(const char* name) {
    return std::string{unquote(platform::environment(name).value_or(""))};
}

std::string cache_folder() {
    std::string folder = setting("CUSHIM_CACHE_DIR");
    if (folder.empty()) {
        const auto parent = platform::user_cache_folder();
        return parent ? platform::absolute_path(platform::as_path(*parent) / "cushim") : "";
    }
    // Service files and container definitions pass "~" on unexpanded.
    if (folder.starts_with("~/")) {
        const std::string home = platform::environment("HOME").value_or("");
        if (home.empty()) {
            return "";
        }
        folder.replace(0, 1, home);
    }
    return platform::absolute_path(platform::as_path(folder));
}

} // namespace

CacheSettings cache_settings() {
    CacheSettings settings{.folder = cache_folder(), .max_bytes = default_megabytes * megabyte};
    const std::string bound = setting("CUSHIM_CACHE_MAX_MB");
    if (!bound.empty()) {
        const auto bytes = megabytes_as_bytes(bound);
        settings.max_bytes = bytes.value_or(settings.max_bytes);
        if (!bytes) {
            settings.note = "CUSHIM_CACHE_MAX_MB=" + bound + " is ignored: write a plain number of megabytes, like 512";
        }
    }
    if (settings.max_bytes == 0) {
        settings.note = "CUSHIM_CACHE_MAX_MB is 0";
    } else if (settings.folder.empty()) {
        settings.note = "this user has no home folder of their own: set CUSHIM_CACHE_DIR";
    }
    return settings;
}

} // namespace cushim::detail
