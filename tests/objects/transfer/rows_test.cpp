// Staging of padded rows and volumes, on any device.
#include "objects/device.hpp"
#include "objects/transfer/staging_fixture.hpp"
#include "support/errors.hpp"

#include <cushim/array.hpp>

namespace cushim::test {
namespace {

struct PaddedCase {
    Extent extent;
    PitchedLayout host;
    PitchedLayout device;

    [[nodiscard]] std::size_t bytes(const PitchedLayout& layout) const {
        return layout.pitch * layout.slice_height * extent.depth;
    }

    /// `to` with the elements of `from`.
    [[nodiscard]] std::vector<char> merged(std::vector<char> to, const PitchedLayout& to_layout,
                                           const std::vector<char>& from, const PitchedLayout& from_layout) const {
        for (std::size_t z = 0; z < extent.depth; ++z) {
            for (std::size_t y = 0; y < extent.height; ++y) {
                std::memcpy(&to[(z * to_layout.slice_height + y) * to_layout.pitch],
                            &from[(z * from_layout.slice_height + y) * from_layout.pitch], extent.width);
            }
        }
        return to;
    }
};

} // namespace

TEST_CASE("padded rows and volumes are staged, and no padding is touched") {
    NEED_DEVICE();
    const Link link{.context = Context{test_device()}};
    const bool stages_copies = link.warm_up();
    const std::array<PaddedCase, 7> cases{{
        {{7681, 601}, {7700, 601}, {8192, 601}},                     // both have padded rows
        {{7681, 601}, {7681, 601}, {7683, 601}},                     // only the device, and oddly
        {{301, 15'001}, {333, 15'001}, {301, 15'001}},               // only the host, with short rows
        {{1500, 13, 251}, {1500, 14}, {1536, 15}},                   // many small slices
        {{4001, 701, 3}, {4002, 703}, {4096, 702}},                  // chunks end inside slices
        {{2 * mib + 5, 2, 2}, {2 * mib + 6, 3}, {2 * mib + 512, 2}}, // rows longer than a chunk
        {{3000, 500, 3}, {3000, 500}, {3000, 501}},                  // only the device's slices
    }};
    for (std::size_t index = 0; index < 2 * cases.size(); ++index) {
        CAPTURE(index);
        const PaddedCase& shape = cases.at(index / 2);
        const bool blocking = index % 2 == 0;
        const std::vector<char> source = pattern(shape.bytes(shape.host), index);
        const std::vector<char> before = pattern(shape.bytes(shape.device), 100);
        const std::vector<char> on_device = shape.merged(before, shape.device, source, shape.host);
        std::vector<char> back = pattern(source.size(), 101);
        const std::vector<char> on_host = shape.merged(back, shape.host, source, shape.host);

        const auto memory = Buffer<char>::from(before, link.stream);
        const PitchedView<char> rows = memory.as_pitched(shape.extent, shape.device);
        const std::uint64_t staged = link.staged();
        if (blocking) {
            rows.copy_from(source, link.stream, shape.host);
            rows.copy_to(back, link.stream, shape.host);
        } else {
            const Transfer up = rows.upload(source, link.stream, shape.host);
            rows.download(back, link.stream, shape.host).wait();
        }
        CHECK(link.staged() - staged == ((blocking ? stages_copies : !on_cpu()) ? 2 : 0));
        CHECK((back == on_host));
        CHECK((memory.to_vector(link.stream) == on_device));
    }
}

TEST_CASE("rows can come from bytes, with a pitch that is no whole number of elements") {
    NEED_DEVICE();
    const Link link{.context = Context{test_device()}};
    const std::vector<std::uint16_t> elements{0x0101, 0x0202, 0x0303, 0x0404};
    const std::vector<unsigned char> bytes{1, 1, 2, 2, 9, 3, 3, 4, 4};
    const PitchedLayout layout{.pitch = 5};
    const PitchedBuffer<std::uint16_t> plane{link.context, 2, 2};
    const Array<std::uint16_t> array{link.context, 2, 2};
    plane.upload(bytes, link.stream, layout).wait();
    array.copy_from(std::as_bytes(std::span{bytes}), link.stream, layout);
    CHECK(plane.to_vector(link.stream) == elements);
    CHECK(array.to_vector(link.stream) == elements);

    std::vector<unsigned char> back(bytes.size(), 9);
    plane.copy_to(back, link.stream, layout);
    CHECK(back == bytes);
    CHECK_ERROR(plane.copy_from(bytes, link.stream), "take 8 bytes", "has 9");
    CHECK_ERROR(plane.download(std::span{back}.first(8), link.stream, layout), "past the end");
}

} // namespace cushim::test
