// A plugin with its own copy of cushim.
#include "objects/transfer/staging_fixture.hpp"

/// With `keep`, its objects live until it is unloaded.
extern "C" [[gnu::visibility("default")]] bool stage_a_copy(bool keep) {
    const cushim::test::Link link;
    if (keep) {
        static const cushim::test::Link kept = link;
    }
    return link.warm_up() && link.round_trip(6 * cushim::test::mib) && link.round_trip_by_transfers(cushim::test::mib);
}
