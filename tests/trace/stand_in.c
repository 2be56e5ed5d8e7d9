/* A driver for what the fake cannot be: it has no lock and no record, works after fork, takes any name, has libraries,
 * and gives the same handles again and again. It is also the runtime and cuBLAS, which cannot run on the fake. It
 * includes no header of NVIDIA's, so it exports the same with each. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { invalid_value = 1, invalid_device = 101, file_not_found = 301 };

/* Of the one kernel, and of the device. */
static char name[1 << 17] = "stand-in";
static char handles[3];
/* The host can read it, so a trace that follows a pointer to it shows a value. */
static _Alignas(16) char device[8192];

static int give(void** handle, int which) {
    *handle = &handles[which];
    return 0;
}

static int give_named(void** handle, int which, const char* wanted) {
    snprintf(name, sizeof name, "%s", wanted);
    return give(handle, which);
}

static int tell_name(const char** text, const void* handle, int which) {
    if (handle != &handles[which]) {
        return invalid_value;
    }
    *text = name;
    return 0;
}

/* Most of these leave out the last parameters, which they do not use. */
int cuDriverGetVersion(int* version) {
    *version = 12080;
    return 0;
}

int cuCtxGetCurrent(void** context) {
    return give(context, 0);
}

/* Like strncpy, it leaves a name that fills the buffer without an end. */
int cuDeviceGetName(char* into, int size) {
    const size_t whole = strlen(name) + 1;
    memcpy(into, name, whole < (size_t)size ? whole : (size_t)size);
    return 0;
}

int cuCtxSetLimit(int limit, size_t milliseconds) {
    const struct timespec time = {0, (long)milliseconds * 1000000};
    nanosleep(&time, NULL);
    return limit;
}

int cuMemAlloc_v2(uint64_t* address) {
    static _Atomic uint64_t last;
    *address = atomic_fetch_add(&last, 0x10000) + 0x10000;
    return 0;
}

int cuMemCreate(uint64_t* handle) {
    return cuMemAlloc_v2(handle);
}

/* Here an allocation's address is its handle. */
int cuMemRetainAllocationHandle(uint64_t* handle, uint64_t address) {
    *handle = address;
    return 0;
}

int cuModuleLoad(void) {
    errno = ENOENT;
    return file_not_found;
}

int cuModuleLoadData(void** module, const char* ptx) {
    const char* entry = strstr(ptx, ".entry ") + strlen(".entry ");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry, "("), entry);
    return give(module, 0);
}

int cuModuleLoadDataEx(void** module) {
    return give(module, 0);
}

int cuLibraryLoadData(void** library, const char* ptx) {
    return cuModuleLoadData(library, ptx);
}

int cuModuleGetFunction(void** function, void* module, const char* wanted) {
    (void)module;
    return give_named(function, 1, wanted);
}

int cuLibraryGetKernel(void** kernel, void* library, const char* wanted) {
    (void)library;
    return give_named(kernel, 2, wanted);
}

int cuModuleEnumerateFunctions(void** functions) {
    return give(functions, 1);
}

int cuLibraryEnumerateKernels(void** kernels) {
    return give(kernels, 2);
}

int cuKernelGetFunction(void** function) {
    return give(function, 1);
}

int cuFuncGetName(const char** text, const void* function) {
    return tell_name(text, function, 1);
}

int cuKernelGetName(const char** text, const void* kernel) {
    return tell_name(text, kernel, 2);
}

int cuLaunchKernel(const void* function, unsigned blocks) {
    return function == NULL || blocks == 0 ? invalid_value : 0;
}

int cuGraphAddEmptyNode(void** node) {
    return give(node, 0);
}

int cuPointerGetAttributes(unsigned count, const int* attributes, unsigned** answers, uintptr_t address) {
    enum { memory_type = 2, on_device = 2 };
    for (unsigned index = 0; index < count; ++index) {
        *answers[index] =
            attributes[index] == memory_type && address - (uintptr_t)device < sizeof device ? on_device : 0;
    }
    return 0;
}

int cudaRuntimeGetVersion(int* version) {
    *version = RUNTIME_VERSION;
    return 0;
}

int cudaMalloc(void** memory, size_t size) {
    static size_t used;
    *memory = device + used;
    used += size;
    return 0;
}

int cudaSetDevice(void) {
    return invalid_device;
}

int cublasGetProperty(int part, int* number) {
    *number = part == 0 ? RUNTIME_VERSION / 1000 : 0;
    return 0;
}

int cublasCreate_v2(void** handle) {
    return give(handle, 0);
}

#define DOES_NOTHING(function)                                                                                         \
    int function(void) {                                                                                               \
        return 0;                                                                                                      \
    }

DOES_NOTHING(cuCtxGetStreamPriorityRange)
DOES_NOTHING(cuCtxSynchronize)
DOES_NOTHING(cuGraphGetNodes)
DOES_NOTHING(cuInit)
DOES_NOTHING(cuLaunchKernelEx)
DOES_NOTHING(cuLibraryUnload)
DOES_NOTHING(cuMemFree_v2)
DOES_NOTHING(cuMemRelease)
DOES_NOTHING(cuMemPoolSetAccess)
DOES_NOTHING(cuMemcpyHtoD_v2)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuStreamBatchMemOp_v2)
DOES_NOTHING(cublasDestroy_v2)
DOES_NOTHING(cublasSdot_v2)
DOES_NOTHING(cublasSetPointerMode_v2)
DOES_NOTHING(cublasSscal_v2)
DOES_NOTHING(cudaFree)
DOES_NOTHING(cudaGetDeviceCount)
DOES_NOTHING(cudaMemcpy)
DOES_NOTHING(cudaMemcpy2D)
DOES_NOTHING(cudaMemcpyAsync)
