// Calling a C function that the program may or may not link, without pulling it from its archive.
#pragma once

#include <cushim/detail/compiler.hpp>

#ifdef _MSC_VER
extern "C" __declspec(selectany) char cushim_absent_symbol = 0;
#define CUSHIM_OPTIONAL_SYMBOL(Type, name)                                                                             \
    extern "C" Type name;                                                                                              \
    __pragma(comment(linker, "/alternatename:" #name "=cushim_absent_symbol"))
// Through a volatile, or the compiler takes two names for two addresses.
#define CUSHIM_IS_LINKED(name)                                                                                         \
    ([] {                                                                                                              \
        void* volatile found = &name;                                                                                  \
        return found != &cushim_absent_symbol;                                                                         \
    }())
#else
#define CUSHIM_OPTIONAL_SYMBOL(Type, name) extern "C" __attribute__((weak)) CUSHIM_HIDDEN Type name;
#define CUSHIM_IS_LINKED(name) (&(name) != nullptr)
#endif
