find_package(cxxopts REQUIRED)

gpusim_folder_units(sources . EXCEPT main.cpp
                    SELDOM_RUN checkpoint drivers/batch drivers/bench drivers/commands
                               drivers/verify timing)
add_library(gpusim_sim_archive STATIC ${sources})
set_target_properties(gpusim_sim_archive PROPERTIES OUTPUT_NAME gpusim_sim)
target_link_libraries(gpusim_sim_archive PUBLIC gpusim_io gpusim_kernels PRIVATE ${CMAKE_DL_LIBS})
# Headers only, and only in .cpp files, so the installed package does not need Boost.
target_include_directories(gpusim_sim_archive SYSTEM PRIVATE ${Boost_INCLUDE_DIR})
gpusim_precompile(gpusim_sim_archive <fmt/format.h> <nlohmann/json.hpp>)

# Observers, propagators and force terms register themselves, as variants do: so link them all.
add_library(gpusim_sim INTERFACE)
target_link_libraries(gpusim_sim INTERFACE
  "$<BUILD_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim_sim_archive>>"
  "$<INSTALL_INTERFACE:$<LINK_LIBRARY:WHOLE_ARCHIVE,gpusim::sim_archive>>")

# What the program and Python's module link. In a wheel they share one copy.
if(SKBUILD)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(gpusim_core SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  set_target_properties(gpusim_core PROPERTIES OUTPUT_NAME gpusim
                        LINK_LIBRARY_OVERRIDE_gpusim_io WHOLE_ARCHIVE)
  target_link_libraries(gpusim_core PRIVATE gpusim_sim
                        PUBLIC gpusim_layouts HDF5::HDF5 fmt::fmt nlohmann_json::nlohmann_json)
  target_link_options(gpusim_core PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs=libfftw3f.a)
else()
  add_library(gpusim_core ALIAS gpusim_sim)
endif()

add_executable(gpusim main.cpp)
target_link_libraries(gpusim PRIVATE gpusim_core cxxopts::cxxopts)
set_target_properties(gpusim PROPERTIES ENABLE_EXPORTS ON)  # Plugins call into it.
