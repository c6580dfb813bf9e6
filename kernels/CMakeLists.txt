find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
include(${PROJECT_SOURCE_DIR}/tools/cmake/fftw.cmake)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

file(GLOB_RECURSE cpp_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cu_sources CONFIGURE_DEPENDS *.cu)
add_library(gpusim_kernels_archive STATIC ${cpp_sources} ${cu_sources})
target_include_directories(gpusim_kernels_archive SYSTEM PRIVATE ${FFTW_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR})
target_link_libraries(gpusim_kernels_archive PUBLIC gpusim_layouts PRIVATE gpusim::fftw)

if(GPUSIM_HAS_CUDA)
  # nvcc finds the toolkit's headers, CCCL among them, by itself. So the C++ files compile with the
  # same flags with and without CUDA, and a compiler cache serves both builds.
  target_link_libraries(gpusim_kernels_archive INTERFACE $<LINK_ONLY:CUDA::cufft>
                        $<LINK_ONLY:CUDA::cudart_static> ${CMAKE_DL_LIBS})
else()
  # What a .cu file has for the GPU alone stands under #ifdef __CUDACC__.
  set_source_files_properties(${cu_sources} PROPERTIES LANGUAGE CXX)
endif()

# Nothing refers to a variant's object file, which registers itself: so link them all.
add_library(gpusim_kernels INTERFACE)
target_link_libraries(gpusim_kernels INTERFACE
  "$<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim_kernels_archive>>"
  "$<INSTALL_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim::kernels_archive>>")
