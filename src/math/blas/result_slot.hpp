// Page-locked memory for a number that a call returns. Given ordinary memory, cuBLAS waits for the stream, and spins.
#pragma once

#include "objects/core/context_state.hpp"
#include "objects/core/fake_driver.hpp"

#include <array>

namespace cushim::detail {

class ResultSlots final : public Attachment {
public:
    /// It holds any of cuBLAS's scalars.
    struct alignas(16) Slot {
        std::array<std::byte, 16> bytes;
    };

    /// Zeroed, and at the same address on the device. Null if there is none to be had. The context must be current.
    [[nodiscard]] Slot* take() {
        const std::scoped_lock lock{mutex_};
        if (!std::exchange(allocated_, true)) {
            allocate();
        }
        for (std::size_t index = 0; slots_ != nullptr && index < taken_.size(); ++index) {
            if (!taken_[index].exchange(true)) {
                slots_[index] = {};
                return &slots_[index];
            }
        }
        return nullptr;
    }

    /// Only once the work that writes it is known to have finished.
    void give_back(const Slot* slot) noexcept { taken_[static_cast<std::size_t>(slot - slots_)] = false; }

private:
    void allocate() {
        // Beside the fake, whose waits sleep, a stand-in for cuBLAS writes no device memory.
        if (on_fake_driver() || driver<&api::cuMemHostAlloc>(&memory_, taken_.size() * sizeof(Slot),
                                                             CU_MEMHOSTALLOC_DEVICEMAP) != CUDA_SUCCESS) {
            return;
        }
        if (CUdeviceptr address = 0; driver<&api::cuMemHostGetDevicePointer>(&address, memory_, 0) == CUDA_SUCCESS &&
                                     address == reinterpret_cast<std::uintptr_t>(memory_)) {
            slots_ = static_cast<Slot*>(memory_);
        }
    }

    void free_all() noexcept override {
        if (memory_ != nullptr) {
            driver<&api::cuMemFreeHost>(memory_);
        }
    }

    std::mutex mutex_;
    bool allocated_{false};
    void* memory_{};
    Slot* slots_{};
    std::array<std::atomic<bool>, 256> taken_{};
};

} // namespace cushim::detail
