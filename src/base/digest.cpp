#include "base/digest.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace cushim::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "every platform that CUDA runs on is little-endian");

using State = std::array<std::uint64_t, 8>;
using DigestBlock = std::array<std::uint64_t, 16>;

constexpr State initial{0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1,
                        0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179};

/// The order in which each round takes the block's words, one hexadecimal digit to a word.
constexpr std::array<std::uint64_t, 10> schedule{
    0x0123456789ABCDEF, 0xEA489FD61C02B753, 0xB8C052FDAE367194, 0x7931DCBE265A40F8, 0x905724AFE1BC683D,
    0x2C6A0B834D75FE19, 0xC51FED4A0763928B, 0xDB7EC13950F4862A, 0x6FE9B308C2D714A5, 0xA2847615FB9E3CD0};

/// One of the 96 mixing steps: eight to a round, the first four on columns and the rest on diagonals.
template <unsigned Step>
inline void mix(std::uint64_t* v, const std::uint64_t* words) {
    constexpr unsigned lane = Step % 4;
    constexpr unsigned slant = Step / 4 % 2;
    constexpr std::uint64_t pair = schedule[Step / 8 % 10] >> (56 - 8 * (Step % 8));
    std::uint64_t& a = v[lane];
    std::uint64_t& b = v[4 + (lane + slant) % 4];
    std::uint64_t& c = v[8 + (lane + 2 * slant) % 4];
    std::uint64_t& d = v[12 + (lane + 3 * slant) % 4];
    a += b + words[pair >> 4U & 15U];
    d = (d ^ a) >> 32U | (d ^ a) << 32U;
    c += d;
    b = (b ^ c) >> 24U | (b ^ c) << 40U;
    a += b + words[pair & 15U];
    d = (d ^ a) >> 16U | (d ^ a) << 48U;
    c += d;
    b = (b ^ c) >> 63U | (b ^ c) << 1U;
}

template <unsigned... Steps>
void compress(State& state, std::string_view bytes, std::uint64_t total, bool last,
              std::integer_sequence<unsigned, Steps...> /*steps*/) {
    DigestBlock words{};
    bytes.copy(reinterpret_cast<char*>(words.data()), sizeof words);
    DigestBlock v{};
    std::memcpy(v.data(), state.data(), sizeof state);
    std::memcpy(&v[8], initial.data(), sizeof initial);
    v[12] ^= total;
    if (last) {
        v[14] = ~v[14];
    }
    (mix<Steps>(v.data(), words.data()), ...);
    for (std::size_t i = 0; i < state.size(); ++i) {
        state[i] ^= v[i] ^ v[i + 8];
    }
}

} // namespace

Digest digest(std::string_view bytes) noexcept {
    Digest result{};
    State state = initial;
    state[0] ^= 0x01010000U | result.size();
    std::size_t done = 0;
    do {
        const std::string_view block = bytes.substr(done, sizeof(DigestBlock));
        done += block.size();
        compress(state, block, done, done == bytes.size(), std::make_integer_sequence<unsigned, 96>{});
    } while (done < bytes.size());
    std::memcpy(result.data(), state.data(), result.size());
    return result;
}

std::string to_hex(const Digest& digest) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const char c : digest) {
        text += digits[static_cast<unsigned char>(c) / 16];
        text += digits[static_cast<unsigned char>(c) % 16];
    }
    return text;
}

} // namespace cushim::detail
