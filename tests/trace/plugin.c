/* A plugin with its own cushim and its own trace, which frees its memory as it goes. */
#include <cuda.h>

static CUdeviceptr memory;

#ifdef _WIN32
__declspec(dllexport)
#endif
void plugin_work(int calls) {
    cuMemAlloc(&memory, 64);
    for (CUcontext context = NULL; calls > 0; --calls) {
        cuCtxGetCurrent(&context);
    }
}

__attribute__((destructor)) static void free_memory(void) {
    cuMemFree(memory);
}
