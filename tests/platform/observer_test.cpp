#include "platform/observer.hpp"
#include "platform/pages.hpp"
#include "platform/threads.hpp"
#include "support/test.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#ifdef _WIN32
#include "platform/windows/win32.hpp"
#else
#include <sys/mman.h>
#endif

using namespace cushim;

TEST_CASE("a careful copy gives the bytes before the first page that cannot be read") {
    constexpr std::size_t half = platform::huge_page_bytes;
    std::byte* pages = platform::map_pages(2 * half);
    std::byte* bad = pages + half;
    std::fill(bad - 8192, bad, std::byte{'x'});
#ifdef _WIN32
    REQUIRE(VirtualFree(bad, half, MEM_DECOMMIT) != 0);
#else
    REQUIRE(mprotect(bad, half, PROT_NONE) == 0);
#endif
    const auto copy = [](const void* from) {
        std::array<char, 4096> into{};
        return std::string{into.data(), platform::copy_if_readable(from, into)};
    };
    CHECK(copy(bad - 5000) == std::string(4096, 'x'));
    CHECK(copy(bad - 3) == "xxx");
    CHECK(copy(bad).empty());
    CHECK(copy(nullptr).empty());
    std::array<char, 8> into{};
    CHECK(platform::copy_if_readable("ab\0cd", into, true) == 3);
    CHECK(std::string_view{into.data(), into.size()} == std::string_view{"ab\0\0\0\0\0\0", 8});
    CHECK(platform::copy_if_readable(bad - 3, into, true) == 3);
    platform::unmap_pages(pages, 2 * half);
}

TEST_CASE("an unnoticed scope puts errno back") {
    errno = EDOM;
    {
        const platform::Unnoticed unnoticed;
        errno = ERANGE;
    }
    const int after = errno;
    CHECK(after == EDOM);
}

TEST_CASE("a thread has its own number and name, and the program its path") {
    struct Seen {
        unsigned long id;
        std::string name;
    } seen{};
    platform::Thread thread;
    const auto look = [](void* into) { *static_cast<Seen*>(into) = {platform::thread_id(), platform::thread_name()}; };
    REQUIRE(thread.start(look, &seen, "watched"));
    thread.join();
    CHECK(seen.id != platform::thread_id());
#ifndef _WIN32
    CHECK(platform::thread_id() == platform::process_id());
    CHECK(seen.name == "watched");
#endif
    CHECK(platform::own_binary() == test::own_path());
}
