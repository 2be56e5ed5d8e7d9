// What must hold of the readers of untrusted bytes. The property tests and the fuzz target share it.
#pragma once

#include "compiler/cache/entry.hpp"

#include <string>
#include <string_view>

namespace cushim::test {

/// Adds a right checksum, so that damage reaches the parser behind it.
inline std::string sealed(std::string_view body) {
    return std::string{body}.append(detail::view(detail::digest(body)));
}

/// Whether the bytes are either refused or exactly the encoding of what they decode to.
inline bool is_refused_or_canonical(const detail::Digest& key, std::string_view bytes) {
    const auto entry = detail::decode_entry(key, bytes);
    return !entry || detail::encode_entry(key, *entry) == bytes;
}

} // namespace cushim::test
