#include "compiler/nvrtc/source_file.hpp"

#include "compiler/nvrtc/tokens.hpp"
#include "platform/files.hpp"
#include "platform/storage.hpp"

namespace cushim::detail {

CleanText read_source_file(const std::string& path) {
    using Kind = platform::FileStamp::Kind;
    const platform::FileStamp stamp = platform::file_stamp(path);
    if (stamp.kind == Kind::folder || stamp.kind == Kind::other) {
        return {.problem = "is not a plain file"};
    }
    if (stamp.size > largest_text) {
        return {.problem = too_large()};
    }
    const platform::File file{path};
    auto bytes = file.read_all(largest_text);
    return bytes ? CleanText{std::move(*bytes)} : CleanText{.problem = "is unreadable (" + file.error() + ')'};
}

bool lacks_suffix(std::string_view path) {
    return platform::file_name_of(path).find('.') == std::string_view::npos;
}

std::string contents_of(const platform::ScratchFile& file) {
    return platform::File{file.path()}.read_all(std::uint64_t{512} << 20U).value_or("");
}

} // namespace cushim::detail
