#include "platform/demangle.hpp"

#include <cstdlib>
#include <memory>

#ifndef _MSC_VER
#include <cxxabi.h>
#endif

namespace cushim::platform {

std::string demangle([[maybe_unused]] const std::string& symbol) {
#ifndef _MSC_VER
    // Any other name would be read as a type: "f" as "float".
    if (symbol.starts_with("_Z")) {
        const std::unique_ptr<char, void (*)(void*)> text{
            abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free};
        return text ? text.get() : "";
    }
#endif
    return {};
}

} // namespace cushim::platform
