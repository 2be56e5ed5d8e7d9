// Kernels for the tests of the host's side.
#include <cassert>

struct Mixed {
    char c;
    double d;
    short s[3];
};

__device__ int counter = 5;
__constant__ float table[4];

__global__ void add(int* data, int amount) {
    data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void echo(double* out, bool b, short s, long long l, float f, Mixed m) {
    const double all[] = {double(b), double(s), double(l), f, double(m.c), m.d, double(m.s[2])};
    out[threadIdx.x] = all[threadIdx.x];
}

__global__ void use_globals(float* out) {
    out[threadIdx.x] = 2 * table[threadIdx.x];
    atomicAdd(&counter, 1);
}

__global__ void __launch_bounds__(64) sum_shared(unsigned long long* out, unsigned words) {
    extern __shared__ unsigned dynamic[];
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x) {
        dynamic[i] = i;
    }
    __syncthreads();
    for (unsigned i = 0; threadIdx.x == 0 && i < words; ++i) {
        *out += dynamic[i];
    }
}

__global__ void wait_for_host(unsigned* gate, int* out) {
    while (atomicAdd(gate, 0U) == 0) {
    }
    *out = 1;
}

__global__ void sample(float* out, cudaTextureObject_t image) {
    out[threadIdx.y * blockDim.x + threadIdx.x] = tex2D<float>(image, threadIdx.x + 1.0F, threadIdx.y + 0.5F);
}

__global__ void require_positive(int value) {
    assert(value > 0);
}

__global__ void never_meet() {
    if (threadIdx.x == 0) {
        __syncwarp();
    }
    __syncthreads();
}

__global__ void lane(unsigned* out) {
    asm("mov.u32 %0, %%laneid;" : "=r"(out[threadIdx.x]));
}

/// Notes whether `follow` starts within so many ticks, and takes a while longer for its result.
__global__ void lead(int* state, long long ticks) {
    cudaTriggerProgrammaticLaunchCompletion();
    for (const long long start = clock64(); atomicAdd(&state[0], 0) == 0 && clock64() - start < ticks;) {
    }
    state[1] = atomicAdd(&state[0], 0);
    for (const long long start = clock64(); clock64() - start < ticks / 256;) {
    }
    state[2] = 42;
}

__global__ void follow(int* state) {
    atomicExch(&state[0], 1);
    cudaGridDependencySynchronize();
    state[3] = state[2];
}
