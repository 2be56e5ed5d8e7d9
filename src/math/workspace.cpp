#include "math/workspace.hpp"

namespace cushim::detail {
namespace {

Span allocate_workspace(std::size_t bytes, const MathScope& scope) try {
    Span memory = allocate_device(scope.public_context(), bytes, 1);
    scope.use(*memory.owner);
    return memory;
} catch (const Error& error) {
    fail(static_cast<CUresult>(error.code()), scope.call(), "its workspace of ", bytes,
         " bytes could not be allocated");
}

} // namespace

const Span& Workspace::block(std::size_t bytes, const MathScope& scope) {
    const QueueKey queue{scope.stream_state(), scope.capturing()};
    PerStream& blocks = scope.capturing() ? captured_ : direct_;
    Span* found = blocks.find(queue, scope.capture());
    if (found == nullptr) {
        blocks.put(queue, blocks.take_unused(), scope.capture());
        found = blocks.find(queue, scope.capture());
    }
    if (found->bytes < bytes) {
        scope.count_work();
        *found = {};
        *found = allocate_workspace(bytes, scope);
        if (scope.capturing()) {
            found->owner = nullptr;
        }
    } else if (!scope.capturing()) {
        scope.use(*found->owner);
    }
    return *found;
}

} // namespace cushim::detail
