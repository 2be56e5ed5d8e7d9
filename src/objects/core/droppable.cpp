#include "objects/core/droppable.hpp"

#include "objects/core/current_context.hpp"

#include <atomic>

namespace cushim::detail {
namespace {

constinit std::atomic<Droppable*> left_by_callbacks{};

} // namespace

void Droppable::drop(Droppable* object) noexcept {
    if (!in_callback()) {
        object->end();
        return;
    }
    object->next_left_ = left_by_callbacks.load();
    while (!left_by_callbacks.compare_exchange_weak(object->next_left_, object)) {
    }
}

void Droppable::end_left_by_callbacks() noexcept {
    if (left_by_callbacks.load(std::memory_order_relaxed) == nullptr || in_callback()) {
        return;
    }
    for (Droppable* next = left_by_callbacks.exchange(nullptr); next != nullptr;) {
        std::exchange(next, next->next_left_)->end();
    }
}

} // namespace cushim::detail
