cmake_minimum_required(VERSION 3.18)
project(fetched C)

include(FetchContent)
FetchContent_Declare(cushim GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${TAG}" SOURCE_SUBDIR tools/cmake)
FetchContent_MakeAvailable(cushim)
cushim_provide_cuda_targets()

find_package(CUDAToolkit REQUIRED)
add_executable(app ../c/main.c)
target_link_libraries(app PRIVATE CUDA::cuda_driver)

add_executable(traced EXCLUDE_FROM_ALL ../c/main.c)
target_link_libraries(traced PRIVATE CUDA::cuda_driver cushim::trace)

if(WITH_KERNELS)
  add_subdirectory(../kernels kernels)
endif()
