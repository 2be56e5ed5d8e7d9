// The driver takes a module's image without its length, so it would read past the end of one that is cut short.
#pragma once

#include <cushim/binary.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace cushim::detail {

/// How many parameters each kernel has, by symbol. The driver tells only by failing a question about one more, which
/// compute-sanitizer reports as the app's error. Kernels in compressed parts of a fatbin are missing.
using ParameterCounts = std::unordered_map<std::string, std::size_t>;

struct VettedImage {
    /// Safe to hand to the driver: a whole CUBIN or fatbin, or clean PTX.
    std::string bytes{};
    ParameterCounts parameter_counts{};
};

/// Throws `Error` in the name of `call` for other bytes. `subject` starts its sentence: "the image", or a file's name.
[[nodiscard]] VettedImage vet_image(std::string_view bytes, std::string_view subject, const char* call);

/// Whether the code alone, without `BinaryDetails::signatures`, gives the parameter types of all its kernels.
[[nodiscard]] bool spells_its_signatures(const Binary& binary);

} // namespace cushim::detail
