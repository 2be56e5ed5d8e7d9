#include <cushim/arch.hpp>

#include <cushim/api/cuda.hpp>
#include <cushim/error.hpp>

#include "base/text.hpp"

#include <charconv>

namespace cushim {
namespace {

[[noreturn]] void reject_text(const std::string& text) {
    throw Error{CUDA_ERROR_INVALID_VALUE, "Arch",
                text + R"( is not a GPU architecture: write it like 90, "sm_90", "sm_90a" or "sm_100f")"};
}

Arch parse(std::string_view name) {
    std::string text = detail::lower(detail::trim(name));
    for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
        if (text.starts_with(prefix)) {
            text.erase(0, prefix.size());
            break;
        }
    }
    auto features = Arch::Features::baseline;
    if (text.ends_with('a') || text.ends_with('f')) {
        features = text.back() == 'a' ? Arch::Features::specific : Arch::Features::family;
        text.pop_back();
    }
    if (text.size() >= 3 && text[text.size() - 2] == '.') {
        text.erase(text.size() - 2, 1);
    }

    int number = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc{} || stop != end) {
        reject_text('"' + std::string{name} + '"');
    }
    return {number, features};
}

} // namespace

Arch::Arch(std::string_view name) : Arch{parse(name)} {}

void Arch::reject(int number) {
    reject_text(std::to_string(number));
}

std::string Arch::name() const {
    std::string text = "sm_" + std::to_string(number_);
    if (features_ != Features::baseline) {
        text += features_ == Features::specific ? 'a' : 'f';
    }
    return text;
}

} // namespace cushim
