# Finds the CUDA Toolkit and sets GPUSIM_HAS_CUDA, and GPUSIM_GPU_SUPPORT for --version.

set(GPUSIM_CUDA AUTO CACHE STRING "Build the GPU back end: AUTO (where nvcc is found), ON or OFF")
option(GPUSIM_ALL_GPUS "Build for every GPU from sm_75 to the newest that nvcc knows" OFF)
set(GPUSIM_HAS_CUDA OFF)
set(GPUSIM_GPU_SUPPORT "without CUDA")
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

# CMake's own test of the compiler would fail without saying why.
find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc NO_CACHE)
execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE codes ERROR_QUIET)
string(REGEX MATCHALL "[0-9]+" known "${codes}")
list(SORT known COMPARE NATURAL)
if(GPUSIM_ALL_GPUS AND known)
  # Code for sm_X0 serves the whole generation X. Later generations compile the newest one's PTX.
  set(architectures ${known})
  list(FILTER architectures INCLUDE REGEX "^(75|[89]0|[1-9][0-9]0)$")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(REMOVE_ITEM architectures 110)  # Only Arm boards have it.
  endif()
  list(POP_BACK architectures newest)
  list(TRANSFORM architectures APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest})
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)
endif()
set(wanted ${CMAKE_CUDA_ARCHITECTURES})
if(NOT wanted)
  set(wanted $ENV{CUDAARCHS})
endif()
string(REGEX MATCHALL "[0-9]+" wanted "${wanted}")
foreach(architecture IN LISTS wanted)
  if(known AND NOT architecture IN_LIST known)
    list(JOIN known ", " known)
    message(FATAL_ERROR "${nvcc} cannot build for the GPU sm_${architecture}: it knows ${known}. "
                        "Give a CUDA Toolkit that can in CUDACXX and a new build folder (a V100, "
                        "sm_70, needs CUDA 12), or another GPU in -DCMAKE_CUDA_ARCHITECTURES, or "
                        "build for the CPU with -DGPUSIM_CUDA=OFF.")
  endif()
endforeach()

enable_language(CUDA)
find_package(CUDAToolkit 12.3 REQUIRED)
set(GPUSIM_HAS_CUDA ON)

set(targets ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM targets REPLACE "^([0-9]+[af]?)$" "sm_\\1 with PTX")
list(TRANSFORM targets REPLACE "^([0-9]+[af]?)-real$" "sm_\\1")
list(TRANSFORM targets REPLACE "^([0-9]+[af]?)-virtual$" "PTX for sm_\\1")
list(JOIN targets ", " targets)
set(GPUSIM_GPU_SUPPORT "CUDA ${CUDAToolkit_VERSION} for ${targets}")
message(STATUS "Building with ${GPUSIM_GPU_SUPPORT}")
