// The raw layers, for a program built with -fno-exceptions and -fno-rtti.
#include <cushim/init.hpp>
#include <cushim/log.hpp>

#include <cstdio>

int main() {
    int count = -1;
    const CUresult result = cushim::try_ensure_init();
    const bool counted = cushim::is_ok(cushim::api::cuDeviceGetCount(&count));
    std::printf("%s %d %d %s\n", cushim::name(result), static_cast<int>(counted), count,
                cushim::name(cushim::diagnose().cause));
}
