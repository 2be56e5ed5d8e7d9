#include "objects/core/temporaries.hpp"

#include "objects/core/submission.hpp"

namespace cushim::detail {

void reject_reused(const char* call, const char* what) {
    reject(call, what, " a buffer that was made in a capture and shares memory with a temporary that was dropped ",
           "there, so each launch of the graph overwrites it; make it before the capture, or as a plain Buffer");
}

Owner Temporaries::if_dropped(const Block& block) {
    Owner memory = block.unknown_uses == 0 && block.memory.use_count() == 1 ? block.memory.lock() : nullptr;
    // What other work wrote there must be the same at every launch.
    return memory && !memory->has_uses() ? memory : nullptr;
}

Temporaries::Found Temporaries::reuse(CUstream stream, std::size_t bytes) {
    const auto point = blocks_.empty() ? std::nullopt : CapturePoint::of(stream);
    if (!point) {
        return {};
    }
    std::optional<bool> follows_all;
    Found found;
    Block* best = nullptr;
    for (Block& block : blocks_) {
        Owner memory = if_dropped(block);
        if (!memory) {
            continue;
        }
        if (memory->is_exposed() && !block.covers_raw_work) {
            follows_all = follows_all ? *follows_all : order_.follows_all(*point);
            if (!*follows_all) {
                continue;
            }
            block.uses = point->nodes;
            block.covers_raw_work = true;
        }
        if (block.bytes < bytes) {
            found.outgrown = found.outgrown || bytes - block.bytes <= block.bytes;
        } else if (block.bytes - bytes <= bytes && (best == nullptr || block.bytes < best->bytes) &&
                   order_.follows(*point, block.uses)) {
            best = &block;
            found.memory = std::move(memory);
        }
    }
    if (best != nullptr) {
        best->former_uses = point->nodes;
        best->uses.clear();
        best->covers_raw_work = false;
        found.memory->reuse = Resource::Reuse::before_launch;
    }
    return found;
}

void Temporaries::add(const Owner& memory) {
    by_resource_[memory.get()] = &blocks_.emplace_back(Block{memory, memory->cleanup.bytes});
}

void Temporaries::before_use(const Resource& resource, const Submission& work) {
    const auto known = by_resource_.find(&resource);
    if (known == by_resource_.end()) {
        return;
    }
    Block& block = *known->second;
    being_used_.emplace_back(&work, &block);
    ++block.unknown_uses;
    if (block.former_uses.empty()) {
        return;
    }
    // A stream that has not waited for the one that allocated must still not meet the former buffer's work.
    if (const auto point = CapturePoint::of(work.stream()); !point || !order_.follows(*point, block.former_uses)) {
        call_driver<&api::cuStreamUpdateCaptureDependencies_v1>(
            work.stream(), block.former_uses.data(), block.former_uses.size(), CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
    }
}

void Temporaries::after_use(const Submission& work) noexcept {
    try {
        const auto point = being_used_.empty() ? std::nullopt : CapturePoint::of(work.stream());
        for (const auto& [user, block] : being_used_) {
            if (user == &work && point) {
                block->uses.insert(block->uses.end(), point->nodes.begin(), point->nodes.end());
                --block->unknown_uses;
            }
        }
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): those blocks are not reused
    }
    std::erase_if(being_used_, [&](const auto& use) { return use.first == &work; });
}

} // namespace cushim::detail
