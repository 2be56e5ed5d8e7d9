// What a context knows of the pools that keep memory in it.
#pragma once

#include <cushim/api/cuda.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace cushim::detail {

class ContextState;

/// Whatever keeps memory for reuse.
class Pool {
public:
    Pool() noexcept = default;
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;
    virtual ~Pool() = default;

    /// Gives back what is not in use. It does not wait.
    virtual void trim() noexcept = 0;
    /// Whether that device's kernels may use the memory.
    virtual void set_access(CUdevice /*peer*/, bool /*allowed*/) {}
};

class Pools {
public:
    /// Lists it for as long as it lives, and opens it to the context's peers.
    void add(const std::shared_ptr<Pool>& pool);
    void trim_all();
    /// The driver's pools ignore the peer access of contexts, and have their own for each device.
    void set_peer(const ContextState& peer, bool allowed);

    /// The pool of `Buffer::stream_ordered`, which `make` gives on first use.
    template <class Make>
    [[nodiscard]] const std::shared_ptr<Pool>& shared(const Make& make) {
        if (!has_shared_.load(std::memory_order_acquire)) [[unlikely]] {
            offer_shared(make());
        }
        return shared_;
    }
    /// As the context ends.
    void drop_shared() noexcept { shared_.reset(); }

private:
    void offer_shared(const std::shared_ptr<Pool>& pool);
    [[nodiscard]] std::vector<std::shared_ptr<Pool>> living() const;

    /// Guards what follows.
    std::mutex mutex_;
    std::vector<std::weak_ptr<Pool>> all_;
    /// The devices of the contexts that have access, by those contexts' numbers.
    std::map<unsigned long long, CUdevice> peers_;
    std::shared_ptr<Pool> shared_;
    std::atomic<bool> has_shared_{false};
};

} // namespace cushim::detail
