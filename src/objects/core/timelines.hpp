// A set of timelines. Most have one member, and then making and dropping a resource allocates nothing for it.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace cushim::detail {

class Timeline;

class Timelines {
public:
    using Member = std::shared_ptr<Timeline>;

    Timelines() noexcept = default;
    Timelines(std::initializer_list<Member> members) { insert(members.begin(), members.end()); }

    [[nodiscard]] const Member* begin() const noexcept { return only_ ? &only_ : several_.data(); }
    [[nodiscard]] const Member* end() const noexcept { return begin() + size(); }
    [[nodiscard]] std::size_t size() const noexcept { return only_ ? 1 : several_.size(); }
    [[nodiscard]] bool empty() const noexcept { return size() == 0; }
    [[nodiscard]] std::size_t count(const Member& member) const noexcept {
        return std::binary_search(begin(), end(), member) ? 1 : 0;
    }

    void insert(Member member) {
        if (empty()) {
            only_ = std::move(member);
        } else if (count(member) == 0) {
            spread();
            const auto place = std::lower_bound(several_.begin(), several_.end(), member);
            several_.insert(place, std::move(member));
        }
    }
    template <class Iterator>
    void insert(Iterator first, Iterator last) {
        spread();
        several_.insert(several_.end(), first, last);
        std::sort(several_.begin(), several_.end());
        several_.erase(std::unique(several_.begin(), several_.end()), several_.end());
    }
    template <class Predicate>
    void erase_if(const Predicate& predicate) {
        spread();
        std::erase_if(several_, predicate);
    }

private:
    void spread() {
        if (only_) {
            several_.push_back(std::move(only_));
        }
    }

    /// One of the two is empty.
    Member only_;
    /// Sorted.
    std::vector<Member> several_;
};

} // namespace cushim::detail
