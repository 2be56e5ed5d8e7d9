// The captures that were begun through cushim, and what their graphs must keep alive.
#pragma once

#include "objects/core/resource.hpp"

#include <atomic>
#include <initializer_list>
#include <span>
#include <unordered_set>

namespace cushim::detail {

/// How many exist, in all contexts.
extern std::atomic<int> open_captures;

/// Lists an open capture for as long as it lives.
class Capture {
public:
    Capture(const ContextState& context, cuuint64_t id);
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;
    ~Capture();

    /// What was kept so far.
    [[nodiscard]] std::vector<Hold> held() const;

private:
    friend bool keep_for_capture(const StreamState& stream, std::span<const Hold> resources);
    friend bool capture_open_in(const ContextState& context) noexcept;

    const ContextState& context_;
    cuuint64_t id_;
    std::unordered_set<Hold> held_;
    Capture* next_{};
};

[[nodiscard]] bool capture_open_in(const ContextState& context) noexcept;

/// The number of the capture that the stream is part of, if any. Its context must be current.
[[nodiscard]] std::optional<cuuint64_t> capture_id(const StreamState& stream);

/// Ends the stream's capture in the driver, and destroys the graph.
void abort_capture(CUstream stream) noexcept;

/// If the stream is part of a capture begun through cushim, has that keep the resources, and returns true.
bool keep_for_capture(const StreamState& stream, std::span<const Hold> resources);

/// Call it before queueing work that uses these resources; null ones are skipped. With no capture open it is one load.
void note_use(const StreamState& stream, std::span<Resource* const> resources);
inline void note_use(const StreamState& stream, std::initializer_list<Resource*> resources) {
    note_use(stream, std::span{resources.begin(), resources.size()});
}

} // namespace cushim::detail
