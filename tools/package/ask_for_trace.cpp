// Makes the linker take the trace from its archive. It defines no symbol, so it may be linked twice.
#ifdef _MSC_VER
#pragma comment(linker, "/INCLUDE:cushim_trace_link")
#else
extern "C" void cushim_trace_link();

namespace {

[[gnu::used]] void (*const wanted)() = cushim_trace_link;

} // namespace
#endif
