#include "trace/output.hpp"

#include "base/text.hpp"
#include "platform/observer.hpp"

#include <array>

namespace cushim::trace {

void complain(std::initializer_list<std::string_view> parts) noexcept {
    constexpr std::string_view start = "cushim: ";
    constexpr std::size_t longest_part = 300;
    std::array<char, 1024> line{};
    std::size_t size = start.copy(line.data(), start.size());
    for (const std::string_view part : parts) {
        size += part.copy(line.data() + size, std::min(longest_part, line.size() - 1 - size));
    }
    line[size++] = '\n';
    (void)platform::LogFile{""}.append({line.data(), size});
}

Output::Output(const std::string& path) : shown_path_{detail::printable(path)}, file_{path} {}

void Output::append(std::string_view lines) noexcept {
    const platform::Unnoticed unnoticed;
    if (!has_failed()) {
        note(file_.open_error() != 0 ? file_.open_error() : file_.append(lines));
    }
}

void Output::insert(std::string_view opening, std::string_view lines, std::string_view ending) noexcept {
    const platform::Unnoticed unnoticed;
    if (!has_failed()) {
        note(file_.insert(opening, lines, ending));
    }
}

void Output::note(int error) noexcept {
    if (error == 0 || failed_.exchange(true) || shown_path_.empty()) {
        return;
    }
    std::array<char, 256> words{};
    complain({"not tracing to ", shown_path_, " (CUSHIM_TRACE_FILE): ",
              error == platform::LogFile::other_contents
                  ? "it holds something other than a whole timeline. Delete it, or name another file"
                  : platform::LogFile::error_text(error, words)});
}

} // namespace cushim::trace
