// A program for the tests that need a process of their own.
//   child VALUE [TROUBLE]
// compiles a program whose result is VALUE, and prints "hit" or "miss", the result, and the NVIDIA libraries it has
// open.
#include <cushim/attempt.hpp>
#include <cushim/compile.hpp>
#include <cushim/loader.hpp>

#include "compiler/answer.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include <link.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

std::string_view trouble;

int print_library(dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
    for (const char* name : {"libnvrtc.so", "libnvJitLink.so", "libcuda.so"}) {
        if (std::filesystem::path{library->dlpi_name}.filename().string().find(name) != std::string::npos) {
            std::printf(" %s", name);
        }
    }
    return 0;
}

bool prepare() {
    using namespace cushim;
    if (trouble == "size-limit" || trouble == "no-listing") {
        const rlim_t bytes = trouble == "size-limit" ? 100 : 100'000;
        const rlimit limit{bytes, bytes};
        return setrlimit(RLIMIT_FSIZE, &limit) == 0;
    }
    if (trouble == "memory-limit") {
        const rlimit limit{3'000'000'000, 3'000'000'000};
        return setrlimit(RLIMIT_AS, &limit) == 0;
    }
    if (trouble == "upgrade") {
        const std::string library = report(LibraryId::nvrtc).path;
        std::filesystem::rename(library + ".new", library);
    }
    if (trouble == "damaged-link") {
        std::string cubin{compile("__global__ void k() {}", {.arch = 80, .options = {"-rdc=true"}}).text()};
        cubin[7] = 1; // an ABI that is not CUDA's
        const auto linked = attempt([&] { return link({{BinaryKind::cubin, 80, cubin}}, {.arch = 80}); });
        std::printf("%s ", linked ? "linked" : "refused");
        trouble = "link";
    }
    // Root can write in a read-only folder.
    if (trouble == "unprivileged" && geteuid() == 0) {
        return loadable(LibraryId::nvrtc) && setuid(65534) == 0;
    }
    return true;
}

} // namespace

/// Takes the C library's place, to let the disk fill up or the process die halfway through an entry.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
    const bool is_entry = size > 100;
    if (is_entry && trouble == "full" && offset > 0) {
        errno = ENOSPC;
        return -1;
    }
    const bool is_cut = is_entry && (trouble == "full" || trouble == "killed");
    const long count = syscall(SYS_pwrite64, file, bytes, is_cut ? size / 2 : size, offset);
    if (is_cut && trouble == "killed") {
        static_cast<void>(std::raise(SIGKILL));
    }
    return count;
}

int main(int count, char** arguments) try {
    trouble = count > 2 ? arguments[2] : "";
    if (count < 2 || !prepare()) {
        return 2;
    }
    cushim::CompileOptions options{.output = cushim::BinaryKind::ptx};
    if (trouble != "default-arch") {
        options.arch = 80;
    }
    if (trouble.starts_with("--")) {
        options.options.emplace_back(trouble);
    }
    if (trouble == "link") {
        options.output = cushim::BinaryKind::lto_ir;
    }
    auto binary = cushim::compile(cushim::test::answering(arguments[1]), options);
    if (trouble == "link") {
        binary = cushim::link({binary}, {.arch = 80, .output = cushim::BinaryKind::ptx});
    }
    std::printf("%s", cushim::test::outcome(binary).c_str());
    dl_iterate_phdr(print_library, nullptr);
    return 0;
} catch (const std::exception& error) {
    std::printf("%s", error.what());
    return 1;
}
