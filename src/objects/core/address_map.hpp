// Which resources an address belongs to, for graphs whose work names memory by a raw address.
#pragma once

#include <cushim/detail/owner.hpp>

#include <map>
#include <mutex>
#include <vector>

namespace cushim::detail {

class AddressMap {
    struct Range {
        std::size_t bytes;
        std::weak_ptr<Resource> resource;
    };
    /// Ranges may overlap, as borrowed ones do. They are sorted by the bit width of their size and then by their start,
    /// so that a search looks back only as far as a range of that width can reach.
    using Ranges = std::multimap<std::pair<int, std::uint64_t>, Range>;

public:
    using Place = Ranges::iterator;

    /// Does nothing if `places` has that range already.
    void add(const Owner& resource, std::uint64_t address, std::size_t bytes, std::vector<Place>& places);
    void remove(const std::vector<Place>& places) noexcept;

    /// Adds the resources that hold the address, or else those that end there.
    void find(std::uint64_t address, std::vector<Owner>& found);

private:
    std::mutex mutex_;
    Ranges ranges_;
};

} // namespace cushim::detail
