// Dropping an object where the driver must not be called.
#pragma once

namespace cushim::detail {

/// What a last share ends through `drop`, in place of `delete`.
class Droppable {
public:
    Droppable() noexcept = default;
    Droppable(const Droppable&) = delete;
    Droppable& operator=(const Droppable&) = delete;
    virtual ~Droppable() = default;

    /// Ends the object. A callback leaves that to `end_left_by_callbacks`, and takes no lock.
    static void drop(Droppable* object) noexcept;
    static void end_left_by_callbacks() noexcept;

private:
    virtual void end() noexcept { delete this; }

    Droppable* next_left_{};
};

} // namespace cushim::detail
