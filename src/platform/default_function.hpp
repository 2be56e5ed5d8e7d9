// Begins the definition of a C function that gives way to one of the same name elsewhere in the binary, without pulling
// that from its archive. A weak reference would not do: in a position-independent program, gold leaves it not null.
#pragma once

#ifdef _MSC_VER
#define CUSHIM_DEFAULT_FUNCTION(Result, name)                                                                          \
    __pragma(comment(linker, "/alternatename:" #name "=" #name "_default")) extern "C" Result name##_default
#else
#define CUSHIM_DEFAULT_FUNCTION(Result, name) extern "C" __attribute__((weak)) Result name
#endif
