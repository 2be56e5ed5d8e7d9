#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <cuda.h>

CUresult fill_on_own_stream(CUdeviceptr memory) {
    const CUresult result = cuMemsetD32(memory, 42, 1);
    return result != CUDA_SUCCESS ? result : cuStreamSynchronize(NULL);
}
