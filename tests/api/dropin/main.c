/* Plain driver code, in files that disagree on the default stream. */
#include <cuda.h>

#include <stdio.h>

CUresult fill_on_own_stream(CUdeviceptr memory);
CUresult read_back(unsigned* value, CUdeviceptr memory);

int main(void) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CUdeviceptr memory = 0;
    unsigned value = 0;
    const char* name = NULL;
    const CUresult started = cuInit(0);
    if (started != CUDA_SUCCESS) {
        cuGetErrorName(started, &name);
        printf("on the CPU: %s\n", name);
        return 0;
    }
    if (cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&memory, sizeof value) || cuMemsetD32(memory, 1, 1) || cuStreamSynchronize(NULL) ||
        fill_on_own_stream(memory) || read_back(&value, memory) || cuMemFree(memory) ||
        cuDevicePrimaryCtxRelease(device)) {
        return 1;
    }
    printf("on the GPU: %u\n", value);
    return 0;
}
