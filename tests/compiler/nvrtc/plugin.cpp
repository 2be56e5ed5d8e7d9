// A plugin with a cushim of its own, for plugin_host.cpp.
#include <cushim/attempt.hpp>
#include <cushim/compile.hpp>

extern "C" [[gnu::visibility("default")]] bool compiles(const char* source, const char* option) {
    return cushim::attempt([&] { return cushim::compile(source, {.arch = 80, .options = {option}, .cache = false}); })
        .has_value();
}
