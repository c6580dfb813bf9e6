include(${PROJECT_SOURCE_DIR}/tools/cmake/fftw.cmake)

gpusim_folder_units(cpp_sources . with_mpi.cpp without_mpi.cpp)
if(GPUSIM_HAS_MPI)
  list(APPEND cpp_sources ranks/with_mpi.cpp)
else()
  list(APPEND cpp_sources ranks/without_mpi.cpp)
endif()

# A .cu file that no unit names is compiled alone.
file(GLOB_RECURSE cu_sources CONFIGURE_DEPENDS *.cu)
macro(gpusim_cuda_unit name pattern)
  gpusim_unit(cu_sources ${name}.cu "kernels/(${pattern})[.]cu")
endmacro()
gpusim_cuda_unit(halos "analysis/(halo_finder|halo_sums|link_cells|whole_groups)")
gpusim_cuda_unit(structure "analysis/(basins|halo_structure|sphere_masses|unbinding)")
gpusim_cuda_unit(meshes "analysis/(projector|spectrum_meter|tile_deposit)")
gpusim_cuda_unit(backend "backend/(fft3d|gpu_count|gpu_device|plane_fft)")
gpusim_cuda_unit(cub "backend/(scan|sort)")
gpusim_cuda_unit(gravity "gravity/(bodies|exact_forces|extended_pairs|far_gather|force_targets|padded_mesh|push_by_pulls|tree)")
gpusim_cuda_unit(particles "ops/(drift|generate|motion|particle_copy|readout|third_order)|state/(patches|tile_list)")
gpusim_cuda_unit(ranks "ranks/(ghost_planes|migration|neighbours|slab_balance|slab_fft)|solver/(corrected|slab|split)_solver")
gpusim_cuda_unit(solver "solver/(gpu_solver|plane_totals|sweep_solver)")
gpusim_cuda_unit(adjoint "adjoint/(fields|lpt_from_noise|reversal_check|solver_adjoint)")
gpusim_cuda_unit(arrays "ops/(arithmetic_rate|arrays|mesh_density)")
gpusim_cuda_unit(orders "stages/(order/(morton|random|tiles)|permute/(gather|scatter))")
gpusim_cuda_unit(copies "stages/(convert/(memcpy2d|staged)|reset/(copy_array|copy_linear|surface))")
gpusim_cuda_unit(sources "stages/sources/(readonly|shared|soa)")
gpusim_cuda_unit(untiled "stages/(deposit/atomic|gather/(global|texture))")

add_library(gpusim_kernels_archive STATIC ${cpp_sources} ${cu_sources})
gpusim_precompile(gpusim_kernels_archive)
target_include_directories(gpusim_kernels_archive SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_link_libraries(gpusim_kernels_archive PUBLIC gpusim_layouts PRIVATE gpusim::fftw)

if(GPUSIM_HAS_MPI)
  # Only one file gets MPI's flags, so that a compiler cache serves builds with and without it.
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  set_source_files_properties(ranks/with_mpi.cpp PROPERTIES COMPILE_OPTIONS "${mpi_includes}"
                              COMPILE_DEFINITIONS "${MPI_CXX_COMPILE_DEFINITIONS}"
                              SKIP_PRECOMPILE_HEADERS ON)
  target_link_libraries(gpusim_kernels_archive INTERFACE $<LINK_ONLY:MPI::MPI_CXX>)
endif()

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
