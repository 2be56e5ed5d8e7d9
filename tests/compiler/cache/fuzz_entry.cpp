// libFuzzer target for the cache entry reader.
#include "compiler/cache/entry_checks.hpp"

#include "compiler/cache/record.hpp"

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace cushim;
    const std::string_view input{reinterpret_cast<const char*>(data), size};
    const detail::Digest key{};
    detail::RecordWriter body;
    body.raw("CUSHIMKC").number(detail::entry_format).raw(detail::view(key)).raw(input);
    if (!test::is_refused_or_canonical(key, input) || !test::is_refused_or_canonical(key, test::sealed(body.bytes()))) {
        std::abort();
    }
    return 0;
}
