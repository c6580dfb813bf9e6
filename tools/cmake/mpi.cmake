# Finds MPI and sets GPUSIM_HAS_MPI, and GPUSIM_MPI_SUPPORT for --version.

set(GPUSIM_MPI AUTO CACHE STRING "Run across MPI ranks: AUTO (where MPI is found), ON or OFF")
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Only MPI's C interface is used")
if(GPUSIM_MPI STREQUAL "AUTO")
  find_package(MPI 3 COMPONENTS CXX)
elseif(GPUSIM_MPI)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
endif()

if(GPUSIM_MPI AND MPI_CXX_FOUND)
  set(GPUSIM_HAS_MPI ON)
  set(GPUSIM_MPI_SUPPORT "with MPI")
else()
  set(GPUSIM_HAS_MPI OFF)
  set(GPUSIM_MPI_SUPPORT "without MPI")
endif()
message(STATUS "Building ${GPUSIM_MPI_SUPPORT}")
