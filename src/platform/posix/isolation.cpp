#include "platform/isolation.hpp"

#include "platform/files.hpp"
#include "platform/posix/signal_imports.hpp"

#include <array>
#include <cfenv>
#include <clocale>
#include <cstdint>
#include <mutex>

#include <sys/mman.h>
#include <ucontext.h>

// Null unless the program runs under AddressSanitizer, which must be told when the stack changes.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void**, const void*,
                                                                                         std::size_t);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(void*, const void**,
                                                                                          std::size_t*);
// NOLINTEND(bugprone-reserved-identifier)

namespace cushim::platform {
namespace {

/// The application's LC_NUMERIC, as it was before the first of the calls now under way.
struct SavedLocale {
    std::mutex mutex;
    int users{};
    std::array<char, 256> name{};
};
constinit SavedLocale saved;

std::string_view numeric_locale() {
    return std::setlocale(LC_NUMERIC, nullptr);
}

/// Early releases of NVRTC 12 leave the whole process with the C locale's numbers.
class LocaleGuard {
public:
    LocaleGuard() {
        const std::lock_guard lock{saved.mutex};
        if (saved.users++ == 0) {
            saved.name = {};
            numeric_locale().copy(saved.name.data(), saved.name.size() - 1);
        }
    }
    LocaleGuard(const LocaleGuard&) = delete;
    LocaleGuard& operator=(const LocaleGuard&) = delete;

    ~LocaleGuard() {
        const std::lock_guard lock{saved.mutex};
        --saved.users;
        if (numeric_locale() == "C" && numeric_locale() != saved.name.data()) {
            static_cast<void>(std::setlocale(LC_NUMERIC, saved.name.data()));
        }
    }
};

/// Gives this thread the C locale and the default floating-point environment for a while.
class NumericGuard {
public:
    NumericGuard() {
        std::fegetenv(&environment_);
        std::fesetenv(FE_DFL_ENV);
    }
    NumericGuard(const NumericGuard&) = delete;
    NumericGuard& operator=(const NumericGuard&) = delete;

    ~NumericGuard() {
        std::fesetenv(&environment_);
        uselocale(previous_);
        if (plain_ != nullptr) {
            freelocale(plain_);
        }
    }

private:
    locale_t plain_{newlocale(LC_ALL_MASK, "C", nullptr)};
    locale_t previous_{uselocale(plain_)};
    std::fenv_t environment_{};
};

// getcontext can return twice, which the optimiser takes badly in any larger function.
[[gnu::noinline]] bool prepare_context(ucontext_t& context) {
    return getcontext(&context) == 0;
}

/// What swapcontext does, without the warning that AddressSanitizer prints for it.
[[gnu::noinline]] void switch_context(ucontext_t& from, const ucontext_t& to) {
    volatile bool is_back = false;
    getcontext(&from);
    if (!is_back) {
        is_back = true;
        setcontext(&to);
    }
}

/// Address space only: pages are committed as the stack grows into them.
class LargeStack {
public:
    LargeStack() {
        for (; size_ >= smallest; size_ /= 4) {
            base_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
            if (base_ != MAP_FAILED) {
                mprotect(base_, guard, PROT_NONE);
                break;
            }
        }
    }
    LargeStack(const LargeStack&) = delete;
    LargeStack& operator=(const LargeStack&) = delete;

    ~LargeStack() {
        if (base_ != MAP_FAILED) {
            munmap(base_, size_);
        }
    }

    /// Falls back on the caller's stack if there is no other to be had.
    void run(const std::function<void()>& work) {
        ucontext_t inside{};
        if (base_ == MAP_FAILED || !prepare_context(inside)) {
            work();
            return;
        }
        work_ = &work;
        inside.uc_stack = {.ss_sp = base_, .ss_flags = 0, .ss_size = size_};
        inside.uc_link = &outside_;
        const auto address = static_cast<std::uint64_t>(reinterpret_cast<std::uintptr_t>(this));
        makecontext(&inside, reinterpret_cast<void (*)()>(&enter), 2, static_cast<unsigned>(address >> 32U),
                    static_cast<unsigned>(address));
        if (__sanitizer_start_switch_fiber != nullptr) {
            __sanitizer_start_switch_fiber(&sanitizer_state_, base_, size_);
        }
        switch_context(outside_, inside);
        if (__sanitizer_finish_switch_fiber != nullptr) {
            __sanitizer_finish_switch_fiber(sanitizer_state_, nullptr, nullptr);
        }
    }

private:
    static constexpr std::size_t guard = std::size_t{1} << 20U;
    static constexpr std::size_t smallest = 8 * guard;

    /// makecontext passes only ints.
    static void enter(unsigned high, unsigned low) {
        auto& self = *reinterpret_cast<LargeStack*>(std::uint64_t{high} << 32U | low);
        if (__sanitizer_finish_switch_fiber != nullptr) {
            __sanitizer_finish_switch_fiber(nullptr, &self.outside_base_, &self.outside_size_);
        }
        (*self.work_)();
        if (__sanitizer_start_switch_fiber != nullptr) {
            __sanitizer_start_switch_fiber(nullptr, self.outside_base_, self.outside_size_);
        }
    }

    void* base_{MAP_FAILED};
    std::size_t size_{512 * guard};
    const std::function<void()>* work_{};
    ucontext_t outside_{};
    void* sanitizer_state_{};
    const void* outside_base_{};
    std::size_t outside_size_{};
};

} // namespace

void run_isolated(const std::function<void()>& work) {
    disable_compilers_signal_calls();
    const LocaleGuard locale;
    const NumericGuard numbers;
    LargeStack{}.run(work);
}

std::string name_for_compiler(const std::string& path) {
    return path;
}

bool is_running_file(const std::string& real_path) {
    // The kernel adds " (deleted)" to the name of a mapped file that has been replaced.
    const auto maps = File{"/proc/self/maps"}.read_all();
    return !maps || maps->find(' ' + real_path + '\n') != std::string::npos;
}

} // namespace cushim::platform
