#include "trace/kernel_names.hpp"

#include "base/json.hpp"
#include "platform/demangle.hpp"
#include "platform/observer.hpp"
#include "trace/questions.hpp"
#include "trace/values.hpp"

namespace cushim::trace {
namespace {

constexpr std::size_t longest_kernel_name = 512;
/// Beyond this, new names are left out. Only a program that makes up names without end gets there.
constexpr std::size_t most_name_bytes = std::size_t{32} << 20U;

} // namespace

const KernelName* KernelNames::intern(std::string_view symbol) {
    if (const auto known = by_symbol_.find(symbol); known != by_symbol_.end()) {
        return &known->second;
    }
    if (name_bytes_ > most_name_bytes) {
        return nullptr;
    }
    std::string plain = platform::demangle(std::string{symbol});
    plain = plain.empty() ? symbol : plain;
    if (plain.size() > longest_kernel_name) {
        plain = plain.substr(0, longest_kernel_name) + "...";
    }
    KernelName name{{}, in_quotes(plain), detail::json_string(plain)};
    name_bytes_ += symbol.size() + name.for_terminal.size() + name.for_json.size() + (2 * sizeof name);
    const auto added = by_symbol_.emplace(symbol, std::move(name)).first;
    added->second.symbol = added->first;
    return &added->second;
}

void KernelNames::remember(std::uint64_t kernel, Known known) {
    const auto [place, is_new] = by_handle_.try_emplace(kernel, known);
    if (is_new || place->second.owner != known.owner) {
        by_owner_.emplace(known.owner, kernel);
    }
    if (is_new || place->second.name != known.name) {
        ++changes_;
    }
    place->second = known;
}

void KernelNames::Reader::before(Call& call) {
    if (call.traced.function.effect != Effect::launches) {
        return;
    }
    call.traced.unit.apply_effect(call.traced.index, call.arguments, *this);
    call.kernel_handle = launched_;
    Recent& recent = this->recent(launched_);
    const std::uint64_t changes = names_.changes_.load(std::memory_order_acquire);
    if (recent.kernel != launched_ || recent.changes != changes) {
        const std::scoped_lock lock{names_.mutex_};
        const auto known = names_.by_handle_.find(launched_);
        recent = {launched_, changes, known != names_.by_handle_.end() ? known->second.name : nullptr, nullptr};
    }
    call.kernel = recent.name;
}

void KernelNames::Reader::after(Call& call) {
    const Effect effect = call.traced.function.effect;
    if (call.outcome != Outcome::success) {
        return;
    }
    if (effect == Effect::names || effect == Effect::unloads) {
        const platform::Unnoticed unnoticed;
        call.traced.unit.apply_effect(call.traced.index, call.arguments, *this);
    } else if (effect == Effect::launches && call.kernel == nullptr && call.traced.unit.library == LibraryId::cuda) {
        // The handle came some other way, and may be reused unseen too, so the driver is asked each time.
        if (const char* symbol = ask_kernel_symbol(call.kernel_handle)) {
            const KernelName*& told = recent(call.kernel_handle).told;
            if (told == nullptr || told->symbol != symbol) {
                const std::scoped_lock lock{names_.mutex_};
                told = names_.intern(symbol);
            }
            call.kernel = told;
        }
    }
}

void KernelNames::Reader::launches(Address kernel) {
    launched_ = kernel.value;
}

void KernelNames::Reader::names(Address kernel, Address owner, const char* name) {
    const std::scoped_lock lock{names_.mutex_};
    names_.remember(kernel.value, {owner.value, names_.intern(name)});
}

void KernelNames::Reader::names(Address kernel, Address same_kernel) {
    const std::scoped_lock lock{names_.mutex_};
    const auto known = names_.by_handle_.find(same_kernel.value);
    names_.remember(kernel.value, known != names_.by_handle_.end() ? known->second : Known{});
}

void KernelNames::Reader::unloads(Address owner) {
    const std::scoped_lock lock{names_.mutex_};
    const auto [first, last] = names_.by_owner_.equal_range(owner.value);
    for (auto owned = first; owned != last; ++owned) {
        if (const auto known = names_.by_handle_.find(owned->second);
            known != names_.by_handle_.end() && known->second.owner == owner.value) {
            names_.by_handle_.erase(known);
        }
    }
    names_.by_owner_.erase(first, last);
    ++names_.changes_;
}

} // namespace cushim::trace
