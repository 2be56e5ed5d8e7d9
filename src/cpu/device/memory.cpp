#include "cpu/device/context.hpp"

#include <cstring>

namespace cushim::detail::cpu {
namespace {

std::uintptr_t number_of(const void* address) noexcept {
    return reinterpret_cast<std::uintptr_t>(address);
}

std::byte* allocate_lent(std::size_t bytes) {
    Heap& heap = current_context().machine->heap;
    return heap.lend({heap.allocate(bytes)});
}

/// As in the driver, only the free of stream-ordered memory does not wait for the context's work.
void free_lent(const void* address) {
    CpuContext& context = current_context();
    if (const Heap::Lent lent = context.machine->heap.take_back(address); lent.pool == nullptr) {
        context.wait_for_all();
    }
}

/// All of it is reported as page-locked host memory, whose addresses launch checks do not remember: the heap gives
/// them to the app next.
void get_pointer_attributes(unsigned count, const CUpointer_attribute* attributes, void** answers,
                            CUdeviceptr address) {
    const auto range = current_context().machine->heap.find(bytes_at(address));
    for (unsigned index = 0; index < count; ++index) {
        const auto answer = [&](auto value) {
            value = range ? value : decltype(value){};
            std::memcpy(answers[index], &value, sizeof value);
        };
        const Heap::Range known = range.value_or(Heap::Range{});
        switch (attributes[index]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            answer(unsigned{CU_MEMORYTYPE_HOST});
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
            answer(address);
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            answer(CUdeviceptr{number_of(known.start)});
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
            answer(known.bytes);
            break;
        default:
            lack("pointer attribute ", static_cast<int>(attributes[index]));
        }
    }
}

} // namespace

std::shared_ptr<std::byte> Heap::allocate(std::size_t bytes, std::size_t alignment) {
    // The system would promise more than it has, and end the process once that is touched.
    if (bytes > total_ - std::min(used(), total_)) {
        throw std::bad_alloc{};
    }
    return list({static_cast<std::byte*>(operator new(bytes, std::align_val_t{alignment})), bytes}, alignment);
}

std::shared_ptr<std::byte> Heap::adopt(Range range) {
    return list(range, 0);
}

// An alignment of 0 stands for the app's memory.
std::shared_ptr<std::byte> Heap::list(Range range, std::size_t alignment) {
    const std::uintptr_t end = number_of(range.start) + range.bytes;
    std::unique_lock lock{mutex_};
    const auto next = ranges_.upper_bound(number_of(range.start));
    if (alignment == 0 && next != ranges_.end() && number_of(next->second.start) < end) {
        throw Refusal{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
    }
    const std::size_t owned = alignment != 0 ? range.bytes : 0;
    ranges_.insert_or_assign(end, range);
    used_ += owned;
    lock.unlock();
    return {range.start, [this, end, owned, alignment](std::byte* start) {
                {
                    const std::scoped_lock held{mutex_};
                    ranges_.erase(end);
                    used_ -= owned;
                }
                if (alignment != 0) {
                    operator delete(start, std::align_val_t{alignment});
                }
            }};
}

std::optional<Heap::Range> Heap::find(const void* address) {
    const std::scoped_lock lock{mutex_};
    const auto next = ranges_.upper_bound(number_of(address));
    if (next == ranges_.end() || number_of(next->second.start) > number_of(address)) {
        return std::nullopt;
    }
    return next->second;
}

std::byte* Heap::lend(Lent lent) {
    std::byte* const start = lent.memory.get();
    const std::scoped_lock lock{mutex_};
    lent_[start] = std::move(lent);
    return start;
}

Heap::Lent Heap::take_back(const void* address) {
    const std::scoped_lock lock{mutex_};
    auto taken = lent_.extract(address);
    if (taken.empty()) {
        throw Refusal{CUDA_ERROR_INVALID_VALUE, "no allocation of the CPU device starts at this address"};
    }
    return std::move(taken.mapped());
}

std::size_t Heap::used() {
    const std::scoped_lock lock{mutex_};
    return used_;
}

void provide_memory() {
    provide<&api::cuMemAlloc, &api::cuMemAllocManaged, &api::cuMemHostAlloc>(
        [](auto* address, std::size_t bytes, auto... /*flags*/) { give(address, allocate_lent(bytes)); });
    provide<&api::cuMemAllocPitch>(
        [](CUdeviceptr* address, std::size_t* pitch, std::size_t row, std::size_t rows, unsigned /*access*/) {
            *pitch = (row + memory_alignment - 1) / memory_alignment * memory_alignment;
            give(address, allocate_lent(*pitch * rows));
        });
    provide<&api::cuMemHostRegister>([](void* start, std::size_t bytes, unsigned /*flags*/) {
        Heap& heap = current_context().machine->heap;
        heap.lend({heap.adopt({static_cast<std::byte*>(start), bytes})});
    });

    provide<&api::cuMemFree>([](CUdeviceptr address) { free_lent(bytes_at(address)); });
    provide<&api::cuMemFreeHost, &api::cuMemHostUnregister>([](void* address) { free_lent(address); });
    provide<&api::cuMemFreeAsync>([](CUdeviceptr address, CUstream stream) {
        const Heap::Lent lent = current_context().machine->heap.take_back(bytes_at(address));
        if (LockedStream locked{stream}; locked->queue->backlog() != 0) {
            locked.add(keep_until_run(lent.memory));
            auto& frees = locked->queued_frees;
            constexpr std::size_t most_to_search = 256;
            while (!frees.empty() && (frees.front().memory.expired() || frees.size() >= most_to_search)) {
                frees.pop_front();
            }
            if (lent.pool != nullptr) {
                frees.push_back({lent.memory, lent.pool, lent.bytes});
            }
        }
    });

    provide<&api::cuMemGetInfo>([](std::size_t* free, std::size_t* total) {
        Heap& heap = current_context().machine->heap;
        *total = heap.total();
        *free = *total - std::min(heap.used(), *total);
    });
    provide<&api::cuMemHostGetDevicePointer>(
        [](CUdeviceptr* address, void* host, unsigned /*flags*/) { give(address, host); });
    provide<&api::cuPointerGetAttributes>([](auto... arguments) { get_pointer_attributes(arguments...); });
    provide<&api::cuMemPrefetchAsync_v1, &api::cuMemAdvise_v1>([] {});
}

} // namespace cushim::detail::cpu
