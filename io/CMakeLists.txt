find_package(HDF5 REQUIRED COMPONENTS C)
if(HDF5_VERSION AND HDF5_VERSION VERSION_LESS 1.10.5)  # For H5Dget_num_chunks.
  message(FATAL_ERROR "gpusim needs HDF5 1.10.5 or later, and found ${HDF5_VERSION}")
endif()
find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
include(${PROJECT_SOURCE_DIR}/tools/cmake/zip.cmake)

set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
add_custom_target(gpusim_version
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          "-DGPU_SUPPORT=${GPUSIM_GPU_SUPPORT}, ${GPUSIM_MPI_SUPPORT}"
          -DOUTPUT=${version_source} -DPLUGIN_STAMP=${PROJECT_BINARY_DIR}/package/plugin_stamp.cpp
          -P ${PROJECT_SOURCE_DIR}/tools/cmake/write_version.cmake
  BYPRODUCTS ${version_source}
  COMMENT "Checking the commit"
  VERBATIM)

gpusim_folder_units(sources . SELDOM_RUN config legacy report)
add_library(gpusim_io STATIC ${sources} ${version_source})
add_dependencies(gpusim_io gpusim_version)
target_link_libraries(gpusim_io PUBLIC gpusim_layouts HDF5::HDF5 fmt::fmt nlohmann_json::nlohmann_json
                                PRIVATE Iconv::Iconv PNG::PNG tomlplusplus::tomlplusplus
                                        Threads::Threads ZLIB::ZLIB gpusim::zip)
target_include_directories(gpusim_io SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
gpusim_precompile(gpusim_io <fmt/format.h>)
if(fmt_VERSION VERSION_LESS 11)  # It turns constexpr off under nvcc, and then fails in C++20.
  target_compile_definitions(gpusim_io INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
endif()
