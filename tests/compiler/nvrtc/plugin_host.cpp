// Gets signals while plugins compile. NVRTC goes for the handlers in a process's first compile, hence a program.
//   plugin-host together FIRST SECOND   both plugins compile at once
//   plugin-host unloaded PLUGIN NVRTC   NVRTC first parses after the plugin has gone
//   plugin-host unhandled PLUGIN SIGNAL the signal has no handler
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <future>
#include <string>

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;

constexpr const char* kernel = "__global__ void k() {}";
constexpr std::array signals{SIGINT, SIGTERM, SIGXFSZ};
std::array<std::atomic<bool>, NSIG> caught{};

void note_signal(int signal) {
    caught[static_cast<std::size_t>(signal)] = true;
}

bool compiles(void* plugin, const char* source, const char* option = "-DUNUSED") {
    return reinterpret_cast<bool (*)(const char*, const char*)>(dlsym(plugin, "compiles"))(source, option);
}

bool compiles_without_cushim(void* nvrtc) {
    using Create = int (*)(void**, const char*, const char*, int, const void*, const void*);
    using Compile = int (*)(void*, int, const void*);
    using Destroy = int (*)(void**);
    void* program = nullptr;
    reinterpret_cast<Create>(dlsym(nvrtc, "nvrtcCreateProgram"))(&program, kernel, "k.cu", 0, nullptr, nullptr);
    const int result = reinterpret_cast<Compile>(dlsym(nvrtc, "nvrtcCompileProgram"))(program, 0, nullptr);
    reinterpret_cast<Destroy>(dlsym(nvrtc, "nvrtcDestroyProgram"))(&program);
    return result == 0;
}

/// Sends each signal to the process over and over while `work` runs, and says whether every one reached the handler.
template <class Work>
void under_signals(const Work& work) {
    for (const int signal : signals) {
        static_cast<void>(std::signal(signal, note_signal));
    }
    auto done = std::async(std::launch::async, work);
    bool handled = true;
    while (handled && done.wait_for(200us) != std::future_status::ready) {
        for (const int signal : signals) {
            std::atomic<bool>& flag = caught[static_cast<std::size_t>(signal)];
            flag = false;
            kill(getpid(), signal);
            for (int tries = 0; tries < 100'000 && !flag; ++tries) {
                usleep(200);
            }
            handled = handled && flag;
        }
    }
    std::printf("%s %s ", done.get() ? "compiled" : "failed", handled ? "handled" : "missed");
}

void unload(void* plugin, const char* path) {
    dlclose(plugin);
    std::printf("%s ", dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr ? "unloaded" : "loaded");
}

} // namespace

/// An unloaded plugin leaves the loader's records behind, which LeakSanitizer cannot name to suppress them.
extern "C" int __lsan_is_turned_off() { // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
    return 1;
}

int main(int count, char** arguments) {
    void* first = count == 4 ? dlopen(arguments[2], RTLD_NOW) : nullptr;
    if (first == nullptr) {
        return 2;
    }
    const std::string mode = arguments[1];
    if (mode == "together") {
        void* second = dlopen(arguments[3], RTLD_NOW);
        under_signals([&] {
            auto other = std::async(std::launch::async, [&] { return compiles(second, kernel); });
            return compiles(first, kernel) && other.get();
        });
        unload(first, arguments[2]);
        under_signals([&] { return compiles(second, kernel); });
        unload(second, arguments[3]);
        return 0;
    }
    // NVRTC refuses the option before it parses.
    if (std::async(std::launch::async, compiles, first, kernel, "--no-such-option").get()) {
        return 3;
    }
    if (mode == "unloaded") {
        unload(first, arguments[2]);
        under_signals([&] { return compiles_without_cushim(dlopen(arguments[3], RTLD_NOW | RTLD_NOLOAD)); });
        return 0;
    }
    const int signal = std::stoi(arguments[3]);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    static_cast<void>(std::signal(signal, SIG_DFL));
    const char* slow = "constexpr int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
                       "template <int N> constexpr int sum = f(17) + sum<N - 1>;\n"
                       "template <> constexpr int sum<0> = 0;\n__device__ int all = sum<150>;";
    auto done = std::async(std::launch::async, [&] { return compiles(first, slow); });
    done.wait_for(50ms);
    kill(getpid(), signal);
    return done.get() ? 0 : 1;
}
