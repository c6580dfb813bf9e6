include(${PROJECT_SOURCE_DIR}/tools/cmake/fftw.cmake)

gpusim_folder_units(sources . EXCEPT backend/mpi/with_mpi.cpp backend/mpi/without_mpi.cpp)
if(GPUSIM_HAS_MPI)
  list(APPEND sources backend/mpi/with_mpi.cpp)
else()
  list(APPEND sources backend/mpi/without_mpi.cpp)
endif()

add_library(gpusim_kernels_archive STATIC ${sources})
gpusim_precompile(gpusim_kernels_archive)
target_include_directories(gpusim_kernels_archive SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(gpusim_kernels_archive PUBLIC gpusim_layouts PRIVATE gpusim::fftw ${CMAKE_DL_LIBS})

if(GPUSIM_HAS_MPI)
  # Only one file gets MPI's flags, so that a compiler cache serves builds with and without it.
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  set_source_files_properties(backend/mpi/with_mpi.cpp PROPERTIES COMPILE_OPTIONS "${mpi_includes}"
                              COMPILE_DEFINITIONS "${MPI_CXX_COMPILE_DEFINITIONS}"
                              SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(gpusim_kernels_archive INTERFACE $<LINK_ONLY:MPI::MPI_CXX>)
endif()

if(GPUSIM_HAS_CUDA)
  # nvcc finds the toolkit's headers, CCCL among them, by itself. So the C++ files compile with the
  # same flags with and without CUDA, and a compiler cache serves both builds.
  target_link_libraries(gpusim_kernels_archive INTERFACE $<LINK_ONLY:CUDA::cufft>
                        $<LINK_ONLY:CUDA::cudart_static>)
else()
  # What a .cu file has for the GPU alone stands under #ifdef __CUDACC__.
  list(FILTER sources INCLUDE REGEX "[.]cu$")
  set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
endif()

# Nothing refers to a variant's object file, which registers itself: so link them all.
add_library(gpusim_kernels INTERFACE)
target_link_libraries(gpusim_kernels INTERFACE
  "$<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim_kernels_archive>>"
  "$<INSTALL_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim::kernels_archive>>")
