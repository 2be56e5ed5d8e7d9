#include "trace/scenario.hpp"

#include <cuda.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace cushim::test {
namespace {

constexpr std::size_t any_page_size = 1 << 16;
char* last_forbidden = nullptr;

#ifdef _WIN32
void* open_plugin(const std::string& path) {
    return LoadLibraryA(path.c_str());
}
void* find_in_plugin(void* plugin) {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(plugin), "plugin_work"));
}
void close_plugin(void* plugin) {
    FreeLibrary(static_cast<HMODULE>(plugin));
}
void note_ids(const std::string& /*argument*/) {
    note("process", GetCurrentProcessId());
    note("thread", GetCurrentThreadId());
}
#else
void* open_plugin(const std::string& path) {
    return dlopen(path.c_str(), RTLD_NOW);
}
void* find_in_plugin(void* plugin) {
    return dlsym(plugin, "plugin_work");
}
void close_plugin(void* plugin) {
    dlclose(plugin);
}
void note_ids(const std::string& /*argument*/) {
    note("process", static_cast<std::uint64_t>(getpid()));
    note("thread", static_cast<std::uint64_t>(syscall(SYS_gettid)));
}
#endif

/// Each call's `len` is its number, from 1 on.
void numbered_calls(int count) {
    std::vector<char> name(static_cast<std::size_t>(count));
    for (int number = 1; number <= count; ++number) {
        (void)cuDeviceGetName(name.data(), number, 0);
    }
}

template <class Work>
void on_threads(std::size_t count, const Work& work) {
    std::vector<std::thread> threads;
    while (threads.size() < count) {
        threads.emplace_back(work, threads.size());
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
}

void calls(const std::string& count) {
    numbered_calls(std::stoi(count));
}

void eight_threads(const std::string& count) {
    on_threads(8, [&](std::size_t) { calls(count); });
}

void short_threads(const std::string& count) {
    for (int started = 0; started < std::stoi(count); started += 4) {
        on_threads(4, [](std::size_t) { numbered_calls(2); });
    }
}

/// Starts two threads that call until the process ends.
void busy_threads(const std::string& /*argument*/) {
    static std::atomic<int> made{0};
    for (int thread = 0; thread < 2; ++thread) {
        std::thread{[] {
            for (CUcontext context = nullptr;; ++made) {
                (void)cuCtxGetCurrent(&context);
                std::this_thread::yield();
            }
        }}.detach();
    }
    while (made < 20) {
        std::this_thread::yield();
    }
}

std::array<CUdeviceptr, 4> owned{};
std::atomic<std::size_t> freed_count{0};

/// It has no members, since MinGW frees a thread's variables before it runs their destructors.
struct FreesNext {
    FreesNext() = default;
    FreesNext(const FreesNext&) = delete;
    FreesNext& operator=(const FreesNext&) = delete;
    ~FreesNext() {
        if (const CUdeviceptr memory = owned[freed_count++]; memory != 0) {
            (void)cuMemFree(memory);
        }
    }
};

/// Made before the first call, so it is destroyed after whatever that call makes.
const FreesNext static_owner;

void destructors(const std::string& /*argument*/) {
    const auto own_on_thread = [](std::size_t) {
        [[maybe_unused]] thread_local const FreesNext owner;
        numbered_calls(1);
    };
    own_on_thread(0);
    for (CUdeviceptr& memory : owned) {
        (void)cuMemAlloc(&memory, 10);
    }
    on_threads(2, own_on_thread);
}

std::vector<void*> plugins;

void load(const std::string& path) {
    plugins.push_back(open_plugin(path));
}

/// Each plugin makes that many calls, on a thread of its own.
void plugins_work(const std::string& count) {
    on_threads(plugins.size(), [&](std::size_t index) {
        reinterpret_cast<void (*)(int)>(find_in_plugin(plugins[index]))(std::stoi(count));
    });
}

void unload(const std::string& /*argument*/) {
    close_plugin(plugins.back());
    plugins.pop_back();
}

void fault(const std::string& /*argument*/) {
    *static_cast<volatile char*>(forbidden_page()) = 1;
}

void fault_in_call(const std::string& /*argument*/) {
    SHOW(cuCtxGetCurrent(reinterpret_cast<CUcontext*>(forbidden_page())));
}

void rest(const std::string& milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds{std::stoi(milliseconds)});
}

/// Says so, and goes on when the input ends.
void await_input(const std::string& /*argument*/) {
    std::puts("waiting");
    (void)std::getchar();
}

#ifndef _WIN32
/// The app's own, which ends it with 42 or lets the faulting instruction succeed.
void handler(const std::string& kind) {
    struct sigaction action{};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* fault, void*) { _exit(fault->si_addr == last_forbidden ? 42 : 43); };
    if (kind == "mends") {
        action.sa_sigaction = [](int, siginfo_t*, void*) {
            mprotect(last_forbidden, any_page_size, PROT_READ | PROT_WRITE);
        };
    }
    sigaction(SIGSEGV, &action, nullptr);
}

/// The child makes three calls, and ends with "exit" or "_exit".
void fork_child(const std::string& ending) {
    const pid_t child = fork();
    if (child == 0) {
        numbered_calls(3);
        (ending == "exit" ? std::exit : _exit)(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    note("child", static_cast<std::uint64_t>(child));
    if (status != 0) {
        std::printf("the child's status is %d\n", status);
        _exit(1);
    }
}

/// As a daemon does. The app's own file then gets the numbers that were closed.
void close_all(const std::string& own_file) {
    for (int descriptor = 3; descriptor < 1100; ++descriptor) {
        close(descriptor);
    }
    for (int opened = 0; opened < 20; ++opened) {
        (void)open(own_file.c_str(), O_RDWR | O_CREAT, 0600); // NOLINT(android-cloexec-open)
    }
}

/// Calls until a signal's handler exits, which runs a destructor that frees.
void exit_on_signal(const std::string& microseconds) {
    (void)cuMemAlloc(owned.data(), 10);
    std::signal(SIGALRM, [](int) { std::exit(0); }); // NOLINT(bugprone-signal-handler, cert-msc54-cpp, cert-sig30-c)
    // One address, so that the heap, whose lock would stop any program here, is soon left alone.
    const auto churn = [] { (void)cuMemFree(owned[0] + 1); };
    for (int warming = 0; warming < 1000; ++warming) {
        churn();
    }
    ualarm(static_cast<useconds_t>(std::stoul(microseconds)), 0);
    for (;;) {
        churn();
    }
}

void limit_files(const std::string& bytes) {
    const rlimit limit{std::stoul(bytes), std::stoul(bytes)};
    setrlimit(RLIMIT_FSIZE, &limit);
}

void change_folder(const std::string& path) {
    SHOW(chdir(path.c_str()));
}
#endif

} // namespace

char* forbidden_page() {
#ifdef _WIN32
    void* pages = VirtualAlloc(nullptr, 2 * any_page_size, MEM_RESERVE, PAGE_NOACCESS);
    VirtualAlloc(pages, any_page_size, MEM_COMMIT, PAGE_READWRITE);
#else
    void* pages = mmap(nullptr, 2 * any_page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, any_page_size, PROT_READ | PROT_WRITE);
#endif
    last_forbidden = static_cast<char*>(pages) + any_page_size;
    return last_forbidden;
}

std::span<const Step> process_steps() {
    static constexpr Step steps[] = {
        {"ids", note_ids},
        {"calls", calls},
        {"eight-threads", eight_threads},
        {"short-threads", short_threads},
        {"busy-threads", busy_threads},
        {"destructors", destructors},
        {"load", load},
        {"plugins-work", plugins_work},
        {"unload", unload},
        {"fault", fault},
        {"fault-in-call", fault_in_call},
        {"abort", [](const std::string&) { std::abort(); }},
        {"rest", rest},
        {"await-input", await_input},
#ifndef _WIN32
        {"handler", handler},
        {"fork", fork_child},
        {"exit-on-signal", exit_on_signal},
        {"end-main-thread", [](const std::string&) { pthread_exit(nullptr); }},
        {"close-all", close_all},
        {"limit-files", limit_files},
        {"change-folder", change_folder},
        {"effective-user", [](const std::string&) { note("user", geteuid()); }},
#endif
    };
    return steps;
}

} // namespace cushim::test
