cmake_minimum_required(VERSION 3.25)
project(gpusim VERSION 0.2.0 LANGUAGES C CXX)

option(GPUSIM_TESTS "Build the tests" ON)
option(GPUSIM_PYTHON "Build the Python package, for Python_EXECUTABLE" OFF)
option(GPUSIM_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # Libraries from modules or conda are found again.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(tools/cmake/dependencies.cmake)
include(tools/cmake/cuda.cmake)
include(tools/cmake/mpi.cmake)
include(tools/cmake/flags.cmake)
include(tools/cmake/units.cmake)

add_subdirectory(layouts)
add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(sim)
if(GPUSIM_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)  # A wheel holds the package and the program alone.
  include(tools/cmake/install.cmake)
endif()

if(GPUSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
