#pragma once

#include <string>

namespace cushim::platform {

/// An empty, private file that a library in this process can open by name and write. It goes with this object. On Linux
/// it is in memory, so it needs no folder and a killed process leaves nothing behind.
class ScratchFile {
public:
    ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile();

    /// Empty if there is no such file to be had.
    [[nodiscard]] const std::string& path() const noexcept { return path_; }

private:
    std::string path_;
    [[maybe_unused]] int descriptor_{-1};
};

} // namespace cushim::platform
