// What the driver's own log says about a call that has just failed.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace cushim::detail {

/// Whether the text begins with the name of one of the driver's functions.
[[nodiscard]] constexpr bool names_driver_function(std::string_view text) noexcept {
    return text.size() > 2 && text.starts_with("cu") && text[2] >= 'A' && text[2] <= 'Z';
}

/// Reads the driver's log for one thread, from where it last stopped.
class DriverLogReader {
public:
    /// The driver's `cuLogsDumpToMemory` and `cuLogsCurrent`.
    struct Calls {
        CUresult (*dump)(unsigned* iterator, char* buffer, std::size_t* size, unsigned flags);
        CUresult (*current)(unsigned* iterator, unsigned flags);
    };

    /// As `add_driver_log`, where the caller knows that the driver may be called.
    void add_failure(std::string& reason, int result, std::string_view function, Calls calls);

private:
    unsigned unread_ = 0;
    bool has_read_ = false;
};

/// Appends, as printable text, what was logged for this thread's newest failure of `function` with this result. With no
/// function, the thread's newest failure of all must have the result. Each is given once. Never loads the driver.
void add_driver_log(std::string& reason, int result, std::string_view function);

} // namespace cushim::detail
