// Telling a function how a stream's work ended.
#pragma once

#include "objects/core/stream_state.hpp"

namespace cushim::detail {

/// `Stream::on_done`. The function runs once, unless this throws.
void queue_on_done(StreamState& stream, std::function<void(const Error*)> function);

} // namespace cushim::detail
