// The one file that differs between the builds of the library.
#include "fake/tables.hpp"

#include <climits>

int cushim::fake::newest_version() {
#ifdef CUSHIM_FAKE_NEWEST_VERSION
    return CUSHIM_FAKE_NEWEST_VERSION;
#else
    return INT_MAX;
#endif
}
