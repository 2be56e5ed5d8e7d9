// The two calls of a programmatic launch, which nvcc declares and NVRTC 13 does not. Before sm_90 launches do not
// overlap, so they do nothing. They are templates, so that NVIDIA's may be declared too.
#pragma once

template <int = 0>
inline __device__ void cudaGridDependencySynchronize() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

template <int = 0>
inline __device__ void cudaTriggerProgrammaticLaunchCompletion() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
