# Finds the CUDA Toolkit and sets GPUSIM_HAS_CUDA.

set(GPUSIM_CUDA AUTO CACHE STRING "Build the GPU back end: AUTO (where nvcc is found), ON or OFF")
set(GPUSIM_HAS_CUDA OFF)
if(NOT GPUSIM_CUDA)
  return()
endif()

find_program(GPUSIM_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  if(GPUSIM_NVCC)
    set(CMAKE_CUDA_COMPILER ${GPUSIM_NVCC})
  elseif(GPUSIM_CUDA STREQUAL "AUTO")
    message(STATUS "No nvcc found: building for the CPU alone")
    return()
  endif()
endif()

# Build for this machine's first GPU. Without one (a login node), build for Hopper.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities ERROR_QUIET)
  set(architecture 90)
  if(capabilities MATCHES "^([0-9]+)\\.([0-9])")
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "GPU architectures, such as 80;90")
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12.3 REQUIRED)
set(GPUSIM_HAS_CUDA ON)
message(STATUS "Building for CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")
