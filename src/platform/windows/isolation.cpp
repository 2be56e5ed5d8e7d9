#include "platform/isolation.hpp"

#include "platform/windows/win32.hpp"

#include <algorithm>
#include <cfenv>

namespace cushim::platform {
namespace {

struct Errand {
    const std::function<void()>* work;
    void* caller;
};

void WINAPI run_errand(void* parameter) {
    const auto* errand = static_cast<const Errand*>(parameter);
    std::fesetenv(FE_DFL_ENV);
    (*errand->work)();
    SwitchToFiber(errand->caller);
}

} // namespace

// NVIDIA's DLLs carry their own C runtime, so they share neither a locale nor signal handlers with the application.
void run_isolated(const std::function<void()>& work) {
    constexpr SIZE_T stack_size = SIZE_T{512} << 20U;
    const bool was_fiber = IsThreadAFiber() != 0;
    Errand errand{&work, was_fiber ? GetCurrentFiber() : ConvertThreadToFiberEx(nullptr, FIBER_FLAG_FLOAT_SWITCH)};
    void* fiber =
        errand.caller != nullptr ? CreateFiberEx(0, stack_size, FIBER_FLAG_FLOAT_SWITCH, run_errand, &errand) : nullptr;
    if (fiber != nullptr) {
        std::fenv_t environment{};
        std::fegetenv(&environment);
        SwitchToFiber(fiber);
        std::fesetenv(&environment);
        DeleteFiber(fiber);
    } else {
        work();
    }
    if (!was_fiber && errand.caller != nullptr) {
        ConvertFiberToThread();
    }
}

std::string name_for_compiler(const std::string& path) {
    if (std::all_of(path.begin(), path.end(), [](unsigned char letter) { return letter < 0x80; })) {
        return path;
    }
    const std::wstring wide = widen(path);
    const std::string short_form =
        text_from([&](wchar_t* buffer, DWORD size) { return GetShortPathNameW(wide.c_str(), buffer, size); });
    return short_form.empty() ? path : short_form;
}

// Windows refuses to overwrite or delete a loaded DLL.
bool is_running_file(const std::string& /*real_path*/) {
    return true;
}

} // namespace cushim::platform
