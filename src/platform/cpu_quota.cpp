#include "platform/cpu_quota.hpp"

#include "platform/files.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdint>

namespace cushim::platform {
namespace {

/// Removes the text up to the first separator from `rest`, and returns it.
std::string_view take(std::string_view& rest, char separator) {
    const std::string_view piece = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
    return piece;
}

bool names_cpu(std::string_view controllers) {
    while (!controllers.empty()) {
        if (take(controllers, ',') == "cpu") {
            return true;
        }
    }
    return false;
}

/// Zero for "max", "-1" and anything else that sets no limit.
std::uint64_t leading_number(std::string_view text) {
    std::uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

std::optional<unsigned> quota_in(const std::string& folder, bool unified) {
    const auto read = [&](const char* name) { return File{join(folder, name)}.read_all().value_or(""); };
    const std::string text = read(unified ? "cpu.max" : "cpu.cfs_quota_us");
    std::string_view rest = text;
    const std::uint64_t quota = leading_number(take(rest, ' '));
    if (quota == 0) {
        return std::nullopt;
    }
    const std::uint64_t period = unified ? leading_number(rest) : leading_number(read("cpu.cfs_period_us"));
    if (period == 0) {
        return std::nullopt;
    }
    return static_cast<unsigned>(std::clamp<std::uint64_t>(quota / period, 1, UINT_MAX));
}

/// From lines such as "4:cpu,cpuacct:/docker/a" and "0::/user.slice".
std::optional<std::string_view> own_group(std::string_view groups, bool unified) {
    while (!groups.empty()) {
        std::string_view line = take(groups, '\n');
        take(line, ':');
        const std::string_view controllers = take(line, ':');
        if (line.starts_with('/') && (unified ? controllers.empty() : names_cpu(controllers))) {
            return line;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<unsigned> cgroup_cpu_quota(const std::string& root) {
    const std::string groups = File{root + "/proc/self/cgroup"}.read_all().value_or("");
    const std::string mounts = File{root + "/proc/self/mountinfo"}.read_all().value_or("");
    std::optional<unsigned> tightest;
    for (std::string_view lines = mounts; !lines.empty();) {
        // id parent device top point options [tags] - type source controllers
        std::string_view line = take(lines, '\n');
        for (int field = 0; field < 3; ++field) {
            take(line, ' ');
        }
        const std::string_view top = take(line, ' ');
        const std::string_view point = take(line, ' ');
        while (!line.empty() && take(line, ' ') != "-") {
        }
        const std::string_view type = take(line, ' ');
        take(line, ' ');
        const bool unified = type == "cgroup2";
        if (!unified && !(type == "cgroup" && names_cpu(line))) {
            continue;
        }

        // A container often has only its own part of the tree mounted.
        std::string_view below = own_group(groups, unified).value_or("");
        if (top != "/") {
            below = below.starts_with(top) ? below.substr(top.size()) : "";
        }
        for (;; below = parent_of(below)) {
            if (const auto quota = quota_in(root + std::string{point} + std::string{below}, unified)) {
                tightest = std::min(*quota, tightest.value_or(UINT_MAX));
            }
            if (below.size() <= 1) {
                break;
            }
        }
    }
    return tightest;
}

} // namespace cushim::platform
