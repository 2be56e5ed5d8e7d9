#include "compiler/link/linker.hpp"

#include <cushim/api/nvjitlink.hpp>
#include <cushim/compile.hpp>

#include "base/text.hpp"
#include "compiler/c_calls.hpp"
#include "image/declarations.hpp"
#include "loader/state.hpp"
#include "loader/version.hpp"
#include "platform/isolation.hpp"
#include "platform/shared_mutex.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <deque>
#include <thread>

namespace cushim::detail {
namespace {

using Release = std::pair<int, int>;

/// Releases before 12.3 cannot say which they are, and count as 12.2.
Release linker_release() {
    // Through the loader, since the headers may be older than the function.
    void* library = handle_of(LibraryId::nvjitlink);
    const auto loaded = library != nullptr ? ask_version(descriptor_of(LibraryId::nvjitlink), library) : Version{};
    return std::max<Release>({loaded.major, loaded.minor}, {12, 2});
}

/// What a CUBIN's header and notes say. `vet_image` has seen that the header is whole.
struct CubinTarget {
    explicit CubinTarget(std::string_view elf) {
        const auto byte = [&](std::size_t offset) { return int{static_cast<unsigned char>(elf[offset])}; };
        constexpr int relocatable_type = 1;
        relocatable = byte(16) == relocatable_type;
        arch = cubin_arch(elf);
        // Version 8 of the ABI moved the release from e_version to a note.
        if (byte(8) < 8) {
            release = {byte(20) / 10, byte(20) % 10};
            return;
        }
        constexpr std::string_view words = "Cuda compilation tools, release ";
        if (const std::size_t at = elf.rfind(words); at != std::string_view::npos) {
            const char* end = elf.data() + elf.size();
            const char* dot = std::from_chars(elf.data() + at + words.size(), end, release.first).ptr;
            std::from_chars(dot == end ? end : dot + 1, end, release.second);
        }
    }

    bool relocatable{};
    int arch{};
    Release release{};
};

/// nvJitLink drops a finished CUBIN in silence, and never recovers from refusing one of the others.
void check_cubin(const CubinTarget& cubin, const std::string& name, Arch arch) {
    if (!cubin.relocatable) {
        reject_link(name + " is a finished CUBIN, whose kernels cannot be linked: compile it with -rdc=true");
    }
    // From sm_100 on, releases differ in which older members of a family they take.
    const bool same_family = cubin.arch / 10 == arch.major_version() && cubin.arch < arch.number() && cubin.arch < 100;
    if (cubin.arch != arch.number() && !same_family) {
        reject_link(concat(name, " is a CUBIN for sm_", cubin.arch, ", which cannot be linked for ", arch.name(),
                           ": compile it for that architecture, or to PTX or LTO IR"));
    }
    if (cubin.release > linker_release()) {
        reject_link(concat(name, " was made by CUDA ", cubin.release.first, '.', cubin.release.second,
                           ", which is newer than ", report(LibraryId::nvjitlink).path, ": install a newer nvJitLink"));
    }
}

/// From 12.5 on, nvJitLink keeps a lock of its own when it refuses a CUBIN, and any other thread then waits for ever.
/// `check_cubin` leaves only damaged files to refuse. Each CUBIN is added while no other step runs, so that none is
/// caught waiting.
struct LinkerLock {
    platform::SharedMutex mutex;
    bool stuck{false};
};

LinkerLock& linker_lock() {
    static LinkerLock lock;
    return lock;
}

template <class Lock, class Step>
nvJitLinkResult run_step(const Step& step) {
    const Lock lock{linker_lock().mutex};
    if (linker_lock().stuck) {
        throw Error{NVJITLINK_ERROR_INTERNAL, "link",
                    "nvJitLink has refused a damaged CUBIN, after which it hangs: only a new process can link again"};
    }
    nvJitLinkResult result{};
    platform::run_isolated([&] { result = step(); });
    return result;
}

using BesideOthers = std::shared_lock<platform::SharedMutex>;
using Alone = std::unique_lock<platform::SharedMutex>;

class Linker {
public:
    explicit Linker(Arch arch) : arch_{arch} {}
    Linker(const Linker&) = delete;
    Linker& operator=(const Linker&) = delete;
    ~Linker() {
        if (can_destroy_) {
            api::nvJitLinkDestroy(&handle_);
        }
    }

    void open(std::vector<std::string> options) {
        options_ = std::move(options);
        options_.insert(options_.begin(), "-arch=" + arch_.name());
        // nvJitLink's own cache lives in the driver, which it would load.
        if (linker_release() >= Release{12, 5}) {
            options_.emplace_back("-no-cache");
        }
        std::vector<const char*> pointers = c_strings(options_);
        const nvJitLinkResult result = run_step<BesideOthers>([&] {
            return api::nvJitLinkCreate(&handle_, static_cast<std::uint32_t>(pointers.size()), pointers.data());
        });
        // A refusal leaves a handle for the log, which early releases crash in destroying.
        can_destroy_ = handle_ != nullptr && (is_ok(result) || linker_release() >= Release{12, 9});
        if (!loadable(LibraryId::nvjitlink)) {
            check(result, "nvJitLinkCreate");
        }
        check_step(result, "nvJitLinkCreate", "cannot link with " + options_.front() + " and the other options");
    }

    void add(const LinkInput& input) {
        const BinaryKind kind = input.binary.kind();
        // A copy, since early releases write to their input.
        std::string& bytes = inputs_.emplace_back(input.binary.text());
        nvJitLinkInputType type = kind == BinaryKind::lto_ir ? NVJITLINK_INPUT_LTOIR : NVJITLINK_INPUT_CUBIN;
        if (kind == BinaryKind::ptx) {
            bytes += '\0';
            type = NVJITLINK_INPUT_PTX;
        }
        // Its later messages read the name through this pointer.
        const char* name = inputs_.emplace_back(input.name).c_str();
        const auto add_data = [&] { return api::nvJitLinkAddData(handle_, type, bytes.data(), bytes.size(), name); };
        nvJitLinkResult result{};
        if (kind == BinaryKind::cubin && bytes.starts_with("\177ELF")) {
            check_cubin(CubinTarget{bytes}, input.name, arch_);
            const bool keeps_lock = linker_release() >= Release{12, 5};
            result = run_step<Alone>([&] {
                const nvJitLinkResult added = add_data();
                linker_lock().stuck = keeps_lock && is_error(added);
                return added;
            });
        } else {
            result = run_step<BesideOthers>(add_data);
        }
        check_step(result, "nvJitLinkAddData", input.name + " is refused");
    }

    [[nodiscard]] std::string complete(BinaryKind output) {
        nvJitLinkResult result = run_step<BesideOthers>([&] { return api::nvJitLinkComplete(handle_); });
        // Some faults are logged and still called a success.
        if (is_ok(result) && errors().find("error") != std::string::npos) {
            result = NVJITLINK_ERROR_INVALID_INPUT;
        }
        check_step(result, "nvJitLinkComplete", "the inputs do not link");
        if (output == BinaryKind::ptx) {
            return without_nul(fetch<&api::nvJitLinkGetLinkedPtxSize, &api::nvJitLinkGetLinkedPtx>(handle_));
        }
        return fetch<&api::nvJitLinkGetLinkedCubinSize, &api::nvJitLinkGetLinkedCubin>(handle_);
    }

    [[nodiscard]] std::string log() const {
        if (handle_ == nullptr) {
            return "";
        }
        return without_nul(errors() + fetch<&api::nvJitLinkGetInfoLogSize, &api::nvJitLinkGetInfoLog>(handle_));
    }

private:
    [[nodiscard]] std::string errors() const {
        return fetch<&api::nvJitLinkGetErrorLogSize, &api::nvJitLinkGetErrorLog>(handle_);
    }

    void check_step(nvJitLinkResult result, const char* function, const std::string& what) const {
        if (is_ok(result)) {
            return;
        }
        const std::string text = log();
        const LibraryReport linker = report(LibraryId::nvjitlink);
        throw CompileError{Error{result, function, concat(what, " (with ", linker.path, "):\n", trim(text))}, text};
    }

    Arch arch_;
    nvJitLinkHandle handle_{};
    bool can_destroy_{};
    /// All that nvJitLink was given a pointer to.
    std::vector<std::string> options_;
    std::deque<std::string> inputs_;
};

/// A failed link leaves thread-local state in nvJitLink on which a later link can crash, so from then on each link gets
/// a new thread. Until then none does, since a library's static constructor cannot safely wait for one.
constinit std::atomic<bool> link_has_failed{false};

constinit thread_local bool thread_has_linked = false;

void run_link(const std::function<void()>& work, bool needs_new_thread) {
    std::exception_ptr failure;
    const auto attempt = [&] {
        try {
            thread_has_linked = true;
            work();
        } catch (...) {
            failure = std::current_exception();
            link_has_failed = true;
        }
    };
    if (needs_new_thread || link_has_failed) {
        std::thread{attempt}.join();
    } else {
        attempt();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace

void reject_link(const std::string& reason) {
    throw Error{NVJITLINK_ERROR_INVALID_INPUT, "link", reason};
}

// It has no list, and releases refuse an unknown one at different steps. 12.9 crashes if the thread has linked before.
bool linker_knows(Arch arch) try {
    static constinit std::atomic<int> last_known{0};
    const auto probe = [&] {
        Linker linker{arch};
        linker.open({});
        linker.add({{BinaryKind::ptx, 75, ".version 7.0\n.target sm_75\n.address_size 64\n"}, "an empty input"});
    };
    if (last_known != arch.number()) {
        run_link(probe, thread_has_linked);
        last_known = arch.number();
    }
    return true;
} catch (const CompileError&) {
    return false;
}

Linked run_linker(std::span<const LinkInput> inputs, Arch arch, BinaryKind output, std::vector<std::string> options) {
    if (std::any_of(inputs.begin(), inputs.end(), [](auto& one) { return one.binary.kind() == BinaryKind::lto_ir; })) {
        options.emplace_back("-lto");
    }
    if (output == BinaryKind::ptx) {
        options.emplace_back("-ptx");
    }
    Linked linked;
    const auto work = [&] {
        Linker linker{arch};
        linker.open(std::move(options));
        for (const LinkInput& input : inputs) {
            linker.add(input);
        }
        linked.code = linker.complete(output);
        linked.log = linker.log();
    };
    run_link(work, false);
    return linked;
}

} // namespace cushim::detail
