// Lets a host function that launches a kernel be parsed, as a device function that nothing calls. NVIDIA's two calls of
// a programmatic launch do not compile before sm_90, so they get other names.
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#define cudaGridDependencySynchronize __cushim_nvidia_grid_wait
#define cudaTriggerProgrammaticLaunchCompletion __cushim_nvidia_grid_trigger
#include <cuda_device_runtime_api.h>
#undef cudaTriggerProgrammaticLaunchCompletion
#undef cudaGridDependencySynchronize
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
