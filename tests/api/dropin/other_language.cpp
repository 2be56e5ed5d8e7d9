// The typed entry points follow this file's choice of stream as well.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <cushim/api/cuda.hpp>

extern "C" CUresult read_back(unsigned* value, CUdeviceptr memory) {
    // A header's inline function stands behind this name when streams are per thread.
    static_assert(noexcept(cushim::api::cuGetProcAddress("", nullptr, 0, 0, nullptr)));
    const CUresult result = cushim::api::cuStreamQuery(nullptr);
    return result != CUDA_SUCCESS ? result : cuMemcpyDtoH(value, memory, sizeof *value);
}
