// The stream-ordered memory of one capture. The driver's allocation nodes would limit the graph to one instance, so it
// is ordinary memory, which a later buffer takes over once the graph orders it after every use of the earlier one.
#pragma once

#include "objects/core/capture_order.hpp"
#include "objects/core/resource.hpp"

#include <deque>

namespace cushim::detail {

class Submission;

/// Throws `Error` in the name of `call`, for work outside a graph that counts on the contents of a reused block.
[[noreturn]] void reject_reused(const char* call, const char* what);

/// The capture holds exactly one share of each block, and its lock guards this.
class Temporaries {
public:
    struct Found {
        /// Null if no block can be reused.
        Owner memory;
        /// Whether one would have, had it been up to twice as large.
        bool outgrown{};
    };
    /// A block of at least `bytes` and at most twice that, for the work that the stream captures from now on.
    [[nodiscard]] Found reuse(CUstream stream, std::size_t bytes);
    void add(const Owner& memory);

    /// For work that is about to be captured, and once it has been. Other resources than the blocks are ignored.
    void before_use(const Resource& resource, const Submission& work);
    void after_use(const Submission& work) noexcept;

private:
    struct Block {
        std::weak_ptr<Resource> memory;
        std::size_t bytes;
        /// The buffer's uses have ended when these nodes have.
        std::vector<CUgraphNode> uses{};
        /// The same for the buffer that had the memory before.
        std::vector<CUgraphNode> former_uses{};
        /// How many uses are not in `uses`. One whose nodes cannot be learnt stays counted.
        std::size_t unknown_uses{};
        /// Whether `uses` also covers raw work, which may be any node from before the drop.
        bool covers_raw_work{};
    };

    /// Whether its buffer is gone, and no work but this capture's has named it.
    [[nodiscard]] static Owner if_dropped(const Block& block);

    std::deque<Block> blocks_;
    std::unordered_map<const Resource*, Block*> by_resource_;
    std::vector<std::pair<const Submission*, Block*>> being_used_;
    CaptureOrder order_;
};

} // namespace cushim::detail
