// The names of kernels, learnt from the calls that look them up, so that even a failed launch has one.
#pragma once

#include "platform/static_mutex.hpp"
#include "trace/call.hpp"
#include "trace/effects.hpp"

#include <array>
#include <map>
#include <string>
#include <unordered_map>

namespace cushim::trace {

/// It is never freed, since a timeline may write it after its module is gone.
struct KernelName {
    std::string_view symbol;
    /// Demangled, cut to length and in quotes.
    std::string for_terminal;
    std::string for_json;
};

class KernelNames {
public:
    /// One thread's way in. Its launches of known kernels take no lock.
    class Reader : Effects {
    public:
        explicit Reader(KernelNames& names) noexcept : names_{names} {}

        /// Sets `call.kernel`, or learns from the call.
        void before(Call& call);
        void after(Call& call);

    private:
        void launches(Address kernel) override;
        void names(Address kernel, Address owner, const char* name) override;
        void names(Address kernel, Address same_kernel) override;
        void unloads(Address owner) override;

        struct Recent {
            std::uint64_t kernel;
            std::uint64_t changes;
            const KernelName* name;
            /// The driver's last answer, for a handle with no name.
            const KernelName* told;
        };

        Recent& recent(std::uint64_t kernel) noexcept { return recent_[spread(kernel) % recent_.size()]; }

        KernelNames& names_;
        std::array<Recent, 64> recent_{};
        std::uint64_t launched_ = 0;
    };

private:
    struct Known {
        std::uint64_t owner;
        const KernelName* name;
    };

    /// These need the lock.
    const KernelName* intern(std::string_view symbol);
    void remember(std::uint64_t kernel, Known known);

    /// Counts from 1 the times that a handle has gained or lost its name.
    std::atomic<std::uint64_t> changes_{1};
    platform::StaticMutex mutex_;
    std::unordered_map<std::uint64_t, Known> by_handle_;
    std::unordered_multimap<std::uint64_t, std::uint64_t> by_owner_;
    std::map<std::string, KernelName, std::less<>> by_symbol_;
    std::size_t name_bytes_ = 0;
};

} // namespace cushim::trace
