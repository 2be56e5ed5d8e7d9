// What `on(stream)` must do in every library, seen from the stand-in.
#pragma once

#include "math/fixture.hpp"
#include "math/per_stream.hpp"
#include "math/stand_in.hpp"
#include "platform/shared_library.hpp"

#include <cushim/fake.hpp>
#include <cushim/graph.hpp>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <set>
#include <thread>

namespace cushim::test {

/// What this thread's last product or transform was given. `variable` names the library's file.
inline StandInCall last_call(const char* variable) {
    std::string error;
    const auto library = platform::open_library(std::getenv(variable), error); // NOLINT(concurrency-mt-unsafe)
    StandInCall call;
    reinterpret_cast<decltype(&stand_in_last_call)>(platform::find_function(library.get(), "stand_in_last_call"))(
        &call);
    return call;
}

/// A stream that someone else owns.
struct TheirStream {
    explicit TheirStream(Context of) : context{std::move(of)} {
        const auto current = context.make_current();
        check(api::cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING));
    }
    TheirStream(const TheirStream&) = delete;
    TheirStream& operator=(const TheirStream&) = delete;
    ~TheirStream() { api::cuStreamDestroy(handle); }

    [[nodiscard]] Stream borrow() const { return Stream::borrow(context, handle); }

    Context context;
    CUstream handle{};
};

/// `work(object)` makes a call that needs a workspace. The object is on `home`.
template <class Object, class Work>
void check_on_streams(const char* variable, const Object& object, const Stream& home, const Work& work) {
    const Context& context = home.context();
    fake::Driver& driver = fake::driver();
    const auto workspace_on = [&](const Stream& stream) {
        work(object.on(stream));
        CHECK(last_call(variable).stream == stream.get());
        return last_call(variable).workspace;
    };
    work(object);
    const void* original = last_call(variable).workspace;
    REQUIRE(original != nullptr);

    SUBCASE("each stream has a workspace, and keeps it") {
        const Stream first{context}, second{context}, legacy = Stream::borrow(context, nullptr);
        const TheirStream theirs{context};
        const auto all = [&] {
            return std::vector{workspace_on(first), workspace_on(second), workspace_on(legacy),
                               workspace_on(theirs.borrow()), workspace_on(home)};
        };
        const auto workspaces = all();
        CHECK(std::set(workspaces.begin(), workspaces.end()).size() == workspaces.size());
        CHECK(workspaces.back() == original);
        driver.clear_records();
        CHECK(all() == workspaces);
        CHECK(driver.count("cuMemAlloc") == 0);
        work(object.on(second).on(first));
        CHECK(last_call(variable).workspace == workspaces.front());
    }
    SUBCASE("a workspace outlasts its stream for as long as it is in use") {
        std::set<const void*> busy{original};
        driver.set_pace(fake::Pace::until_waited);
        for (int i = 0; i < 3; ++i) {
            const Stream own{context};
            const TheirStream theirs{context};
            for (const Stream& stream : {own, theirs.borrow()}) {
                stream.add_callback([] {});
                CHECK(busy.insert(workspace_on(stream)).second);
            }
        }
        driver.set_pace(fake::Pace::immediate);
    }
    SUBCASE("short-lived streams share one workspace in turn") {
        std::set<const void*> used;
        for (int i = 0; i < 50; ++i) {
            used.insert(workspace_on(Stream{context}));
            used.insert(workspace_on(TheirStream{context}.borrow()));
        }
        CHECK(used.size() == 1);
    }
    SUBCASE("many streams at once take no more than the limit") {
        std::vector<Stream> streams;
        std::set<const void*> used;
        while (streams.size() < 3 * detail::PerStream::usual_size) {
            used.insert(workspace_on(streams.emplace_back(context)));
        }
        CHECK(used.size() <= detail::PerStream::usual_size);
    }
    SUBCASE("a server's streams keep theirs while all are busy") {
        std::vector<Stream> own;
        std::list<TheirStream> theirs;
        while (own.size() < 20) {
            own.emplace_back(context);
            theirs.emplace_back(context);
        }
        const auto all = [&] {
            std::vector<const void*> used;
            const auto use = [&](const Stream& stream) {
                stream.add_callback([] {});
                used.push_back(workspace_on(stream));
            };
            std::for_each(own.begin(), own.end(), use);
            std::for_each(theirs.begin(), theirs.end(), [&](const TheirStream& one) { use(one.borrow()); });
            return used;
        };
        driver.set_pace(fake::Pace::until_waited);
        const auto workspaces = all();
        CHECK(std::set(workspaces.begin(), workspaces.end()).size() == workspaces.size());
        CHECK(all() == workspaces);
        driver.set_pace(fake::Pace::immediate);
    }
    SUBCASE("borrowed branches keep theirs after many captures") {
        for (std::size_t i = 0; i < detail::PerStream::capacity; ++i) {
            static_cast<void>(Graph::capture(home, [&] { work(object); }));
        }
        const TheirStream first{context}, second{context};
        std::set<const void*> used;
        static_cast<void>(Graph::capture(home, [&] {
            for (int i = 0; i < 6; ++i) {
                const Stream branch = (i % 2 == 0 ? first : second).borrow();
                branch.wait(home);
                used.insert(workspace_on(branch));
                home.wait(branch);
            }
        }));
        CHECK(used.size() == 2);
    }
    SUBCASE("the branches of a graph share none") {
        const Stream own{context};
        const TheirStream theirs{context};
        std::set<const void*> used{original, workspace_on(own)};
        static_cast<void>(Graph::capture(home, [&] {
            own.wait(home);
            theirs.borrow().wait(home);
            for (int i = 0; i < 3; ++i) {
                used.insert({workspace_on(home), workspace_on(own), workspace_on(theirs.borrow())});
            }
            home.wait(own);
            home.wait(theirs.borrow());
        }));
        CHECK(used.size() == 5);
    }
    SUBCASE("threads have their own on the per-thread stream") {
        const Stream per_thread = Stream::borrow(context, CU_STREAM_PER_THREAD);
        std::array<std::set<const void*>, 3> used;
        {
            std::vector<std::jthread> threads;
            threads.reserve(used.size());
            for (auto& set : used) {
                threads.emplace_back([&, own = &set] {
                    for (int i = 0; i < 20; ++i) {
                        work(object.on(per_thread));
                        own->insert(last_call(variable).workspace);
                    }
                });
            }
        }
        std::set<const void*> all;
        for (const auto& set : used) {
            CHECK(set.size() == 1);
            all.insert(set.begin(), set.end());
        }
        CHECK(all.size() == used.size());
    }
    SUBCASE("bad input") {
        REJECTS(object.on(Stream{Context{Device{1}}}), "different contexts");
        REJECTS(object.on(Stream{}), "Stream is empty");
        REJECTS(Object{}.on(home), "empty or was moved from");
    }
    work(object);
    CHECK(last_call(variable).stream == home.get());
}

} // namespace cushim::test
