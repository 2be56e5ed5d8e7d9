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

CUdeviceptr Workspace::reserve(std::size_t bytes, const MathScope& scope) {
    if (bytes == 0) {
        return 0;
    }
    if (scope.capturing()) {
        if (capture_.lock() != scope.capture() || captured_.bytes < bytes) {
            captured_ = {nullptr, allocate_workspace(bytes, scope).address, bytes};
            capture_ = scope.capture();
        }
        return captured_.address;
    }
    if (direct_.bytes < bytes) {
        scope.count_work();
        direct_ = {};
        direct_ = allocate_workspace(bytes, scope);
    }
    scope.use(*direct_.owner);
    return direct_.address;
}

} // namespace cushim::detail
