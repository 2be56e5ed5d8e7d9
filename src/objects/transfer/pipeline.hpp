// One copy through a ring. The thread pool moves slices between the caller's memory and the ring. The calling thread
// does so too, and alone talks to the driver, so that "the current context" and "this thread's stream" keep their
// meaning.
#pragma once

#include "objects/transfer/ring.hpp"
#include "objects/transfer/rows.hpp"

namespace cushim::detail {

/// The copy is done when this returns. If it throws, no thread uses the caller's memory any more, but transfers of the
/// ring may still be queued.
void copy_through(Ring& ring, const BlockCopy& copy, unsigned workers);

} // namespace cushim::detail
