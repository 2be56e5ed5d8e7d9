#include "platform/scratch_file.hpp"

#include "platform/isolation.hpp"
#include "platform/windows/win32.hpp"

#include <array>

namespace cushim::platform {

ScratchFile::ScratchFile() {
    std::array<wchar_t, MAX_PATH + 1> folder{};
    std::array<wchar_t, MAX_PATH + 1> file{};
    const DWORD length = GetTempPathW(static_cast<DWORD>(folder.size()), folder.data());
    if (length != 0 && length < folder.size() && GetTempFileNameW(folder.data(), L"csh", 0, file.data()) != 0) {
        path_ = name_for_compiler(narrow(file.data()));
    }
}

ScratchFile::~ScratchFile() {
    if (!path_.empty()) {
        DeleteFileW(widen(path_).c_str());
    }
}

} // namespace cushim::platform
